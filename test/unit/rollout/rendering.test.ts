import assert from "node:assert/strict";
import { test } from "node:test";
import type { Plan } from "../../../provider/plan/plan.js";
import { Driver } from "../../../sandbox/driver.js";
import { crd, writeBundle, writePackages, type BundleOptions } from "../../support/bundles.js";
import { useMemoryCluster } from "../../support/memory-cluster.js";

const cluster = useMemoryCluster();

const driver = (name: string) => new Driver(cluster.kubeconfig, name);
const bundle = (options: BundleOptions) => ({ bundle: { directory: writeBundle(cluster.tempFolder(), options) } });
const said = ({ findings }: Plan) => findings.map(({ severity, message }) => `${severity}: ${message}`).join("\n");
const deployment = (name: string) => cluster.get({ apiVersion: "apps/v1", kind: "Deployment", name, namespace: name });

test("an object of an optional API is skipped, and appears once the API does", async () => {
  const monitor = { apiVersion: "monitoring.coreos.com/v1", kind: "PodMonitor", metadata: { name: "metrics" } };
  const options = bundle({ package: "watched", objects: [monitor] });
  const watched = driver("watched");
  await watched.up(options);
  assert.match(watched.warnings.join(), /Skipped PodMonitor.*doesn't serve monitoring\.coreos\.com/);
  await cluster.apply(crd({ group: "monitoring.coreos.com", kind: "PodMonitor" }));
  assert.ok((await watched.preview(options)).work);
  await watched.up(options);
  assert.ok(await cluster.get({ ...monitor, metadata: { name: "metrics", namespace: "watched" } }));
});

test("a fault in edited files of the installed version isn't told as a blocked upgrade", async () => {
  const edited = driver("edited");
  await edited.up(bundle({ package: "edited" }));
  const faulty = {
    ...bundle({ package: "edited", installModes: ["AllNamespaces"] }),
    config: { watchNamespace: "edited" },
  };
  assert.match(said(await edited.preview(faulty)), /^(?!.*stay with).*error: .*watchNamespace/s);
});

test("config that a hop on the way refuses blocks the whole upgrade", async () => {
  const packagesDirectory = writePackages(cluster.tempFolder(), [
    { package: "picky" },
    { package: "picky", version: "1.1.0", installModes: ["AllNamespaces"] },
    { package: "picky", version: "1.2.0" },
  ]);
  const options = { catalog: { packagesDirectory }, config: { watchNamespace: "picky" } };
  const picky = driver("picky");
  await picky.up({ ...options, version: "1.0.0" });
  const { generation } = (await deployment("picky")).metadata;
  const blocked = /from 1\.0\.0 is blocked.*config isn't valid for 1\.1\.0.*stay with version: "1\.0\.0"/;
  assert.match(said(await picky.preview({ ...options, version: "1.2.0" })), blocked);
  await assert.rejects(picky.up({ ...options, version: "1.2.0" }), blocked);
  assert.equal((await deployment("picky")).metadata.generation, generation);
});
