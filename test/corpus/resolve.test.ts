import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import semver from "semver";
import type { CatalogLocation } from "../../provider/catalog/source.js";
import { parseCatalogRange } from "../../provider/resolve/catalog-range.js";
import {
  channelHeads,
  MissingDependencyError,
  resolve,
  type PackageRequest,
  type RankedCatalog,
  type ResolutionInput,
} from "../../provider/resolve/index.js";
import { readyIndex, useScratch } from "../support/catalog-servers-suite.js";
import { corpusFolder, corpusSkip as skip } from "../support/corpus.js";
import { asSet, defaults, failure, hops, plan, said } from "../unit/resolve/helpers.js";

useScratch();

function opener(location: () => CatalogLocation) {
  let opening: Promise<RankedCatalog> | undefined;
  return () => (opening ??= readyIndex(location()).then((index) => ({ name: "real", priority: 0, index })));
}
const fileBased = opener(() => ({ directory: join(corpusFolder("catalog"), "catalogs/v4.21") }));
const folders = opener(() => ({ packagesDirectory: join(corpusFolder("bundles"), "operators") }));

const ask = (
  catalog: RankedCatalog,
  name: string,
  request: Partial<PackageRequest> = {},
  more: Partial<ResolutionInput> = {},
) =>
  resolve({
    requests: [{ ...defaults, catalogs: [catalog], package: name, ...request }],
    installed: [],
    external: [],
    ...more,
  });

test("every entry of every channel upgrades to its head, or says why not", { skip }, async (t) => {
  const catalog = await fileBased();
  const counts = { reached: 0, explained: 0 };
  for (const name of catalog.index.packageNames()) {
    const pkg = catalog.index.package(name)!;
    for (const channel of pkg.channels) {
      const [head] = channelHeads(channel);
      for (const entry of channel.entries) {
        const bundle = pkg.bundles.find((each) => each.name === entry.name)!;
        const installed = [{ ...bundle, channel: channel.name, catalog: "real" }];
        const member = ask(catalog, name, { updatePolicy: "automatic" }, { ...asSet, installed }).find(
          (each) => each.package === name,
        )!;

        let previous = bundle;
        for (const hop of member.path) {
          const { replaces, skips, skipRange = "<0.0.0-0" } = channel.entries.find((each) => each.name === hop.name)!;
          const inRange = semver.satisfies(previous.version, skipRange, { includePrerelease: true });
          assert.ok(
            replaces === previous.name || skips?.includes(previous.name) || inRange,
            `${previous.name} to ${hop.name}`,
          );
          previous = hop;
        }
        if (previous.name === head) counts.reached++;
        else {
          assert.match(said(member), /instead of|Passed over|deprecated/, `${entry.name} in ${channel.name}`);
          counts.explained++;
        }
      }
    }
  }
  t.diagnostic(JSON.stringify(counts));
  assert.ok(counts.reached > 10 * counts.explained);
});

test("the head of slurm-operator is not its highest version", { skip }, async () => {
  assert.deepEqual(plan(ask(await fileBased(), "slurm-operator", { channel: "release-1.0" })), [
    "slurm-operator 1.0.1-1",
  ]);
});

test("rabbitmq-messaging-topology-operator brings its dependency, or names it", { skip }, async () => {
  const name = "rabbitmq-messaging-topology-operator";
  for (const catalog of [await fileBased(), await folders()]) {
    assert.deepEqual(
      ask(catalog, name, {}, asSet).map((each) => each.package),
      ["rabbitmq-cluster-operator", name],
    );
    const error = failure(() => ask(catalog, name));
    assert.ok(error instanceof MissingDependencyError);
    assert.match(error.message, /rabbitmq-cluster-operator \S+ \(catalog "real"\) would do/);
  }
});

test("real dependencies: exact, alternative, self-provided and absent", { skip }, async () => {
  const catalog = await folders();
  const names = (name: string) => ask(catalog, name, {}, asSet).map((each) => each.package);
  assert.deepEqual(names("lbconfig-operator"), ["lbconfig-operator"]);
  assert.ok(names("dbaas-operator").includes("service-binding-operator"));
  const pinned = ask(catalog, "pelorus-operator", {}, asSet).find((each) => each.package === "grafana-operator");
  assert.deepEqual(pinned && hops(pinned), ["4.8.0"]);
  assert.match(failure(() => names("eclipse-che")).message, /needs devworkspace-operator .*Nothing in catalog "real"/);
  assert.match(failure(() => ask(catalog, "grafana-operator", { channel: "alpha" })).message, /2 heads/);
});

test("real skipRanges match what npm matches with prereleases, unless they have a v", { skip }, () => {
  const files = [
    ...globSync(join(corpusFolder("bundles"), "operators/*/*/manifests/*clusterserviceversion*")),
    ...globSync(join(corpusFolder("catalog"), "catalogs/*/*/catalog.yaml")),
  ];
  const ranges = new Set(
    files.flatMap((file) =>
      [...readFileSync(file, "utf8").matchAll(/^ *(?:olm\.)?skipRange: ['"]?([<>=][^'"\n]*\d[^'"\n]*)/gm)].map(
        (match) => match[1]!,
      ),
    ),
  );
  assert.ok(ranges.size > 50);
  for (const range of ranges) {
    const matches = parseCatalogRange(range);
    assert.equal(matches === undefined, /[<>=]v/.test(range), range);
    for (const [bound] of matches ? range.replaceAll(".x", ".0").matchAll(/\d+\.\d+\.\d+/g) : []) {
      // npm starts a wildcard at its first prerelease; blang starts it at the release.
      const below = range.includes(".x") ? [] : [`${bound}-0`, `${bound}-rc.1`];
      for (const version of [bound, ...below, semver.inc(bound, "prepatch")!, semver.inc(bound, "minor")!]) {
        assert.equal(
          matches?.(version),
          semver.satisfies(version, range, { includePrerelease: true }),
          `${version} in ${range}`,
        );
      }
    }
  }
});
