import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { openCatalog } from "../../provider/catalog/open.js";
import type { CatalogLocation } from "../../provider/catalog/source.js";
import { Driver } from "../../sandbox/driver.js";
import { crd, writeBundle } from "../support/bundles.js";
import { corpusFolder, corpusSkip } from "../support/corpus.js";
import { opmCatalogOf, opmServe } from "../support/olm.js";
import { useSandbox } from "../support/sandbox.js";

const sandbox = useSandbox({ olm: true, kubernetesPlugin: false });

const byName = <T extends { name: string }>(list: readonly T[]) =>
  list.toSorted((a, b) => a.name.localeCompare(b.name));

/** All that resolution uses, in an order that doesn't depend on the source. */
async function packagesAt(location: CatalogLocation) {
  const catalog = await openCatalog({ name: "catalog", location });
  assert.ok(catalog.state === "Ready", "reason" in catalog ? catalog.reason : "");
  return catalog.index
    .packageNames()
    .toSorted()
    .map((name) => {
      const { defaultChannel, channels, bundles } = catalog.index.package(name)!;
      return {
        name,
        defaultChannel,
        channels: byName(channels).map((channel) => ({ ...channel, entries: byName(channel.entries) })),
        bundles: byName(bundles).map(({ name, version, source, properties, deprecation }) => ({
          name,
          version,
          source,
          deprecation,
          properties: properties.toSorted((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b))),
        })),
      };
    });
}

test("a real catalog reads the same from opm serve as from its folder", { skip: corpusSkip }, async () => {
  const directory = join(corpusFolder("catalog"), "catalogs/v4.21");
  const served = await packagesAt({ grpc: await opmServe(sandbox, directory) });
  assert.ok(served.length >= 25);
  assert.deepEqual(served, await packagesAt({ directory }));
});

test("an operator is installed and upgraded from the bundles that opm rendered and serves", async () => {
  const folders = ["1.0.0", "1.1.0"].map((version) => writeBundle(sandbox.tempFolder(), { version, crds: [crd()] }));
  const catalog = { grpc: await opmServe(sandbox, (await opmCatalogOf(sandbox, folders)).folder) };
  const driver = new Driver(sandbox.kubeconfig, "widgets");
  for (const version of ["1.0.0", "1.1.0"]) {
    await driver.up({ catalog, version, namespace: "widgets" });
    const deployment = { apiVersion: "apps/v1", kind: "Deployment", namespace: "widgets", name: "widgets" };
    assert.equal(
      (await sandbox.get(deployment)).spec.template.spec.containers[0].image,
      `example.com/widgets:v${version}`,
    );
  }
});
