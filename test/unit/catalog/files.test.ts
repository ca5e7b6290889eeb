import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { dump } from "js-yaml";
import { BlobReader, type Chunks } from "../../../provider/catalog/blobs.js";
import { cachePath } from "../../../provider/common/cache.js";
import { OlmError } from "../../../provider/common/errors.js";
import { jsonLines, type Blob } from "../../support/catalog-servers.js";
import { bundleBlob, packageBlobs, readyIndex, SAMPLE, useScratch } from "../../support/catalog-servers-suite.js";

const { folder, emptyCache } = useScratch();
const indexOf = (files: Record<string, string | Uint8Array>) => readyIndex({ directory: folder(files) });
const brokenIn = async (files: Record<string, string>) =>
  Object.fromEntries((await indexOf(files)).summaries().map(({ name, broken }) => [name, broken]));

const json = (blobs: Blob[], gap: string, indent?: number) =>
  blobs.map((blob) => JSON.stringify(blob, null, indent)).join(gap);
const yaml = (blobs: Blob[]) => blobs.map((blob) => dump(blob)).join("---\n");
const FORMATS: ((blobs: Blob[]) => string)[] = [
  jsonLines,
  (blobs) => json(blobs, ""),
  (blobs) => json(blobs, "\n\n", 4),
  (blobs) => json(blobs, "\n", 1).replace(/^ +/gm, ""),
  (blobs) => json(blobs, "\n  "),
  yaml,
  (blobs) => `# A catalog\n%YAML 1.1\n--- # first\n${yaml(blobs)}...\n---\n`,
];
const ENCODINGS: ((text: string) => Buffer)[] = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`),
  (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
];

async function parse(chunks: Chunks) {
  const parsed: unknown[] = [];
  for await (const item of new BlobReader().read(chunks, "file")) parsed.push(item);
  return parsed;
}

function* chunked(bytes: Buffer, size: number) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

test("any objects read back the same, whatever the format, encoding and chunk size", async () => {
  const text = fc.string({ unit: fc.constantFrom("{", "}", '"', "\\", "\n", "}\n{", "\n---\n", "é", "😀", "a", " ") });
  const blobs = fc.array(fc.record({ a: text, b: fc.array(fc.record({ c: text }), { maxLength: 3 }) }), {
    maxLength: 5,
  });
  await fc.assert(
    fc.asyncProperty(
      blobs,
      fc.constantFrom(...FORMATS),
      fc.constantFrom(...ENCODINGS),
      fc.integer({ min: 1, max: 90 }),
      async (values, format, encode, size) => {
        const parsed = await parse(chunked(encode(format(values)), size));
        assert.equal(JSON.stringify(parsed), JSON.stringify(values.map((value) => ({ value }))));
      },
    ),
    { seed: 1, numRuns: 400 },
  );
});

test("a damaged catalog gives an index or a clear error, and never a crash", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...FORMATS),
      fc.nat(),
      fc.nat(40),
      fc.constantFrom("", "{", '"', "null", "[]", "\n", ": ", "\0", "7"),
      async (format, position, length, insert) => {
        const whole = format(SAMPLE.blobs);
        const at = position % whole.length;
        try {
          const index = await indexOf({ "a.json": whole.slice(0, at) + insert + whole.slice(at + length) });
          for (const { name, broken } of index.summaries())
            if (broken) assert.doesNotMatch(broken, /undefined|not a function|Invalid Version/);
            else assert.ok(index.package(name)!.bundles.length > 0);
        } catch (error) {
          if (!(error instanceof OlmError)) throw error;
        }
      },
    ),
    { seed: 2, numRuns: 100 },
  );
});

test("megabytes of objects on one line stream too", async () => {
  const blobs = Array.from({ length: 300 }, (_, n) => ({ n, text: '}{\\"'.repeat(2000) }));
  assert.deepEqual(
    await parse(chunked(Buffer.from(json(blobs, "")), 65_537)),
    blobs.map((value) => ({ value })),
  );
});

test("the digest is of the content, not of its format, order or folder", async () => {
  const digests = new Set([(await indexOf({ "x/y.json": jsonLines(SAMPLE.blobs.toReversed()) })).digest]);
  for (const [position, format] of [...FORMATS, (blobs: Blob[]) => json(blobs, "\n---\n")].entries())
    digests.add((await indexOf({ catalog: ENCODINGS[position % 4](format(SAMPLE.blobs)) })).digest);
  assert.equal(digests.size, 1);
});

test("keys match in any case, and bulky properties give way to the facts in them", async () => {
  const metadata = {
    displayName: "A",
    keywords: ["db"],
    minKubeVersion: "1.30.0",
    annotations: { description: "Does a" },
  };
  const blobs = packageBlobs(
    "a",
    { type: "olm.csv.metadata", value: metadata },
    { type: "olm.bundle.object", value: {} },
  );
  blobs[2].relatedImages = [{ name: "", image: "example.com/a:1" }];
  const index = await indexOf({ "a.json": jsonLines(blobs).replace(/"\w+":/g, (key) => key.toUpperCase()) });
  const [{ properties, minKubeVersion, relatedImages }] = index.package("a")!.bundles;
  assert.deepEqual([properties.length, minKubeVersion, relatedImages], [1, "1.30.0", ["example.com/a:1"]]);
  assert.deepEqual(index.summaries(), [
    { name: "a", defaultChannel: "stable", description: "Does a", displayName: "A", keywords: ["db"] },
  ]);
});

test("each fault of a package is named, and spares the others", async () => {
  const nested = Array.from({ length: 250 }).reduce((inner) => ({ not: inner }), {});
  const cases: [(blobs: Blob[]) => unknown, RegExp][] = [
    [(blobs) => blobs.shift(), /0 olm.package objects/],
    [(blobs) => blobs.push(blobs[1], blobs[2]), /channel stable is declared more.*\n.*a.v1.0.0 is declared more/],
    [(blobs) => (blobs[0].defaultChannel = "beta"), /"beta" is none of its channels \(stable\)/],
    [(blobs) => (blobs[0].Name = "b"), /differ only in case/],
    [(blobs) => (blobs[1].name = 4.1), /name must be text; put it in quotes/],
    [(blobs) => (blobs[1].entries = []), /has no entries/],
    [(blobs) => (blobs[1].entries = "a"), /entries must be a list/],
    [(blobs) => blobs.pop(), /lists a.v1.0.0, which has no olm.bundle/],
    [(blobs) => delete blobs[2].image, /neither an image/],
    [(blobs) => (blobs[2].properties = []), /exactly one olm.package property/],
    [(blobs) => (blobs[2].properties[0].value.version = "v1.0.0"), /the version "v1.0.0"/],
    [(blobs) => (blobs[2].properties[0].value.release = "01"), /the release "01"/],
    [
      (blobs) => blobs[1].entries.push({ name: "b" }) && blobs.push({ ...bundleBlob("a", "1.0.0"), name: "b" }),
      /several/,
    ],
    [(blobs) => blobs[2].properties.push({ type: "olm.constraint", value: "x".repeat(140_000) }), /131072 bytes/],
    [(blobs) => blobs[2].properties.push({ type: "olm.constraint", value: nested }), /deeper than 200/],
  ];
  for (const [damage, reason] of cases) {
    const blobs = packageBlobs("a");
    damage(blobs);
    const { a, b } = await brokenIn({ "all.json": jsonLines([...blobs, ...packageBlobs("b")]) });
    assert.match(a ?? "", reason);
    assert.equal(b, undefined);
  }
});

test("a syntax error breaks the package that it is in, and gives its line", async () => {
  const good = jsonLines(packageBlobs("b"));
  const cases: [Record<string, string>, RegExp][] = [
    [
      { "all.json": `${good}{"schema":"olm.bundle","package":"a",\n${jsonLines(packageBlobs("c"))}` },
      /all.json, line 5/,
    ],
    [{ "all.yaml": `${yaml(packageBlobs("b"))}---\npackage: a\n  x: [\n` }, /all.yaml, line 22/],
    [{ "b.json": good, "a/catalog.yaml": "]" }, /a\/catalog.yaml, line 1/],
    [{ "b.json": good, "a/catalog.json": '{"sch' }, /ends in the middle/],
    [{ "b.json": good, "a/ci.yaml": "reviewers: []" }, /no schema.*\.indexignore/],
  ];
  for (const [files, reason] of cases) {
    const { a, ...others } = await brokenIn(files);
    assert.match(a ?? "", reason);
    assert.deepEqual(Object.values(others).filter(Boolean), []);
  }
});

test("unreadable text breaks every package that it names", async () => {
  const fenced = `~~~json\n${jsonLines([...packageBlobs("a"), ...packageBlobs("b")])}: :\n`;
  const { a, b, c } = await brokenIn({ "fenced.json": fenced, "c.json": jsonLines(packageBlobs("c")) });
  for (const reason of [a, b]) assert.match(reason ?? "", /fenced.json, line/);
  assert.equal(c, undefined);
});

test("a fault that could be any package's fails the catalog", async () => {
  const two = jsonLines([...packageBlobs("a"), ...packageBlobs("b")]);
  await assert.rejects(indexOf({ "all.json": `${two}{"name":"c"}` }), /all.json holds something that is not a catalog/);
  await assert.rejects(indexOf({ "all.json": two.slice(0, -30) }), /all.json ends in the middle/);
});

test(".indexignore follows opm, and links, Git's files and READMEs do no harm", async () => {
  const directory = folder({
    ".indexignore": "\uFEFF**/*.txt\r\nold/\r\n# comment\r\n!old/kept.json\r\n",
    "a/.indexignore": "**/*\n!*.json\n**/objects/*.json\n",
    "a/deep/a.json": jsonLines(packageBlobs("a")),
    "a/objects/crd.json": '{"kind":"CustomResourceDefinition"}',
    "a/ci.yaml": "reviewers: []",
    "old/kept.json": jsonLines(packageBlobs("kept")),
    "old/dropped.json": jsonLines(packageBlobs("dropped")),
    ".git/copy.json": jsonLines(packageBlobs("a")),
    "README.md": "# Ours\n\n* one: `two`: three",
    ".DS_Store": "\0\0\0\x01Bud1",
  });
  symlinkSync(folder({ "c.json": jsonLines(packageBlobs("linked")) }), join(directory, "linked"));
  symlinkSync(directory, join(directory, "loop"));
  symlinkSync("nowhere", join(directory, "dangling"));
  const summaries = (await readyIndex({ directory })).summaries();
  assert.deepEqual(
    summaries.map(({ name, broken }) => broken ?? name),
    ["a", "kept", "linked"],
  );
});

test("an endless object is refused at the limit", async () => {
  function* endless() {
    for (const chunk = Buffer.alloc(1 << 23, "a"); ;) yield chunk;
  }
  await assert.rejects(parse(endless()), /An object in file is over the limit of 64 MiB/);
});

test("a damaged index is built again, and concurrent runs share one", async () => {
  emptyCache();
  const location = { directory: folder({ "a.json": jsonLines(SAMPLE.blobs) }) };
  const indexes = await Promise.all(Array.from({ length: 4 }, () => readyIndex(location)));
  const path = cachePath("catalogs-v1", "index", indexes[0].digest.replace(":", "-"));
  const intact = readFileSync(path, "utf8");
  for (const damaged of ["", intact.slice(0, -200), intact.replace("widgets-bundle", "widgets-bungle")]) {
    writeFileSync(path, damaged);
    assert.deepEqual((await readyIndex(location)).package("widgets"), indexes[3].package("widgets"));
  }
});

test("a cache that can't be written says which variable to set", async (t) => {
  t.after(emptyCache);
  process.env.PULUMI_OLM_CACHE = join(folder({ file: "" }), "file");
  await assert.rejects(indexOf({ "a.json": jsonLines(packageBlobs("a")) }), /Set PULUMI_OLM_CACHE/);
});
