import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, before, describe, it } from "node:test";
import type { CatalogIndex } from "../../provider/catalog/model.js";
import { openCatalog, type OpenContext } from "../../provider/catalog/open.js";
import type { CatalogLocation, CatalogSpec } from "../../provider/catalog/source.js";
import { type BundleOptions, crd } from "./bundles.js";
import type { Blob } from "./catalog-servers.js";

/** Gives the test file an empty cache, and returns a maker of folders that are removed afterwards. */
export function useScratch() {
  const root = mkdtempSync(join(tmpdir(), "pulumi-olm-test-"));
  after(() => rmSync(root, { recursive: true, force: true }));
  const folder = (files: Record<string, string | Uint8Array> = {}) => {
    const directory = mkdtempSync(join(root, "folder-"));
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(directory, path)), { recursive: true });
      writeFileSync(join(directory, path), content);
    }
    return directory;
  };
  const emptyCache = () => (process.env.PULUMI_OLM_CACHE = folder());
  emptyCache();
  return { folder, emptyCache };
}

export async function readyIndex(location: CatalogLocation, context?: OpenContext) {
  const opened = await openCatalog({ name: "hub", location }, context);
  assert.ok(opened.state === "Ready", "reason" in opened ? opened.reason : "");
  return opened.index;
}

export function bundleBlob(name: string, version: string, ...properties: object[]): Blob {
  return {
    schema: "olm.bundle",
    package: name,
    name: `${name}.v${version}`,
    image: `example.com/${name}-bundle:v${version}`,
    properties: [{ type: "olm.package", value: { packageName: name, version } }, ...properties],
  };
}

/** A package with one bundle, in the channel `stable`. */
export function packageBlobs(name: string, ...properties: object[]): Blob[] {
  return [
    { schema: "olm.package", name, defaultChannel: "stable" },
    { schema: "olm.channel", package: name, name: "stable", entries: [{ name: `${name}.v1.0.0` }] },
    bundleBlob(name, "1.0.0", ...properties),
  ];
}

const widget = { group: "example.com", version: "v1", kind: "Widget" };
const providesWidget = { type: "olm.gvk", value: widget };
const constraint = {
  type: "olm.constraint",
  value: { failureMessage: "naïve", all: { constraints: [{ gvk: widget }] } },
};
const requirements = [
  constraint,
  { type: "olm.gvk.required", value: widget },
  { type: "olm.label.required", value: { label: "fast" } },
  { type: "olm.package.required", value: { packageName: "widgets", versionRange: ">=1.2.0" } },
];
const newest = { name: "widgets.v1.10.0", replaces: "widgets.v1.2.0", skips: ["widgets.v1.1.0"], skipRange: "<1.10.0" };
const stable = [{ name: "widgets.v1.0.0" }, { name: "widgets.v1.2.0", replaces: "widgets.v1.0.0" }];

/** One catalog, as the objects of a file-based one and as bundles. The channel `fast` has two heads. */
export const SAMPLE = {
  blobs: [
    ...["1.10.0", "1.0.0", "1.2.0"].map((version) => bundleBlob("widgets", version, providesWidget)),
    ...packageBlobs("gadgets", ...requirements.toReversed()),
    { schema: "olm.channel", package: "widgets", name: "stable", entries: stable.toReversed() },
    { schema: "olm.channel", package: "widgets", name: "fast", entries: [newest, stable[0]] },
    { schema: "olm.package", name: "widgets", defaultChannel: "stable" },
    ...packageBlobs("broken").slice(0, 2),
    bundleBlob("broken", "1.0"),
    { schema: "example.note", package: "none" },
  ] as Blob[],
  deprecations: {
    schema: "olm.deprecations",
    package: "widgets",
    entries: [
      { reference: { schema: "olm.package" }, message: "Use gadgets." },
      { reference: { schema: "olm.channel", name: "fast" }, message: "Too fast." },
      { reference: { schema: "olm.bundle", name: "widgets.v1.0.0" }, message: "Too old." },
    ],
  },
  bundles: [
    { version: "1.0.0", channels: ["stable", "fast"], defaultChannel: "fast", crds: [crd()] },
    { version: "1.2.0", replaces: "1.0.0", crds: [crd()] },
    { ...newest, version: "1.10.0", channels: ["fast"], defaultChannel: null, crds: [crd()] },
    {
      package: "gadgets",
      dependencies: [
        { type: "olm.package", value: { packageName: "widgets", version: ">=1.2.0" } },
        { type: "olm.gvk", value: widget },
        { type: "olm.label", value: { label: "fast" } },
      ],
      properties: [constraint],
    },
    { package: "broken", version: "1.0" },
  ] as BundleOptions[],
};

export interface ServedSample {
  location: CatalogLocation;
  context?: OpenContext;
  /** Takes the package `gadgets` out of the catalog. */
  dropGadgets(): unknown;
  /** Makes the source unreachable. */
  stop?(): unknown;
}

/** What every source must answer. `serve` publishes the objects, or else `SAMPLE.bundles`. */
export function describeSource(
  title: string,
  serve: (blobs: Blob[], withoutGadgets: Blob[]) => Promise<ServedSample> | ServedSample,
  { deprecations = true, remote = true } = {},
) {
  describe(`a catalog from ${title}`, () => {
    let served: ServedSample;
    let index: CatalogIndex;
    const open = (onUnavailable?: CatalogSpec["onUnavailable"]) =>
      openCatalog({ name: "hub", location: served.location, onUnavailable }, served.context);
    before(async () => {
      const blobs = [...SAMPLE.blobs, SAMPLE.deprecations] as Blob[];
      served = await serve(
        blobs,
        blobs.filter((blob) => (blob.package ?? blob.name) !== "gadgets"),
      );
      index = await readyIndex(served.location, served.context);
    });
    after(() => served.stop?.());

    it("lists its packages", () => {
      assert.deepEqual(index.packageNames(), ["broken", "gadgets", "widgets"]);
      assert.equal(index.packageCount, 3);
      assert.match(index.digest, /^sha256:[0-9a-f]{64}$/);
      assert.equal(index.package("constructor"), undefined);
    });

    it("gives channels, edges and versions, even beside a channel with two heads", () => {
      const { defaultChannel, channels, bundles } = index.package("widgets")!;
      assert.equal(defaultChannel, "stable");
      assert.deepEqual(
        channels.map(({ name, entries }) => [name, entries]),
        [
          ["fast", [stable[0], newest]],
          ["stable", stable],
        ],
      );
      assert.deepEqual(
        bundles.map(({ version }) => version),
        ["1.0.0", "1.2.0", "1.10.0"],
      );
      const { source } = bundles[0];
      assert.match(Object.values(source)[0], /^example\.com\/widgets-bundle:v1\.0\.0$|^\/.*\/widgets\/1\.0\.0$/);
    });

    it("spells requirements one way", () => {
      const identity = { type: "olm.package", value: { packageName: "gadgets", version: "1.0.0" } };
      assert.deepEqual(index.package("gadgets")!.bundles[0].properties, requirements.toSpliced(3, 0, identity));
    });

    it("finds the providers of an API", () => {
      assert.deepEqual(index.providersOf(widget), ["widgets"]);
      assert.deepEqual(index.providersOf({ ...widget, version: "v2" }), []);
    });

    it("fails only whoever asks for a broken package", () => {
      assert.throws(() => index.package("broken"), /Package broken is broken in catalog "hub"/);
      assert.deepEqual(
        index.summaries().flatMap(({ name, broken }) => (broken ? name : [])),
        ["broken"],
      );
    });

    if (deprecations)
      it("puts each deprecation on its own subject", () => {
        const widgets = index.package("widgets")!;
        assert.deepEqual(
          [widgets, ...widgets.channels, ...widgets.bundles].map(({ deprecation }) => deprecation),
          ["Use gadgets.", "Too fast.", undefined, "Too old.", undefined, undefined],
        );
      });

    it("keeps its digest until its content changes", async () => {
      assert.equal((await readyIndex(served.location, served.context)).digest, index.digest);
      await served.dropGadgets();
      const changed = await readyIndex(served.location, served.context);
      assert.notEqual(changed.digest, index.digest);
      assert.deepEqual(changed.packageNames(), ["broken", "widgets"]);
    });

    if (remote)
      it("is held, skipped or read from the cache once it can't be reached", async () => {
        await served.stop?.();
        const [held, skipped, stale] = await Promise.all([open(), open("skip"), open("useCache")]);
        assert.deepEqual([held.state, skipped.state], ["Unavailable", "Skipped"]);
        assert.ok(stale.state === "Stale");
        assert.equal(stale.index.package("widgets")?.bundles.length, 3);
        assert.ok(stale.readAt <= new Date() && stale.reason.length > 0);
      });
  });
}
