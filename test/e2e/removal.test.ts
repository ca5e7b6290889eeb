import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { RECORD_TYPE } from "../../provider/record/crd.js";
import { Driver } from "../../sandbox/driver.js";
import { crd, writeBundle, type BundleOptions } from "../support/bundles.js";
import { podsIn } from "../support/installed.js";
import { useSandbox } from "../support/sandbox.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const driver = (name: string) => new Driver(sandbox.kubeconfig, name);
const bundle = (name: string, options: BundleOptions = {}) => ({
  directory: writeBundle(sandbox.tempFolder(name), { package: name, ...options }),
});
const namespace = (name: string) => sandbox.get({ apiVersion: "v1", kind: "Namespace", name });
const configMap = (name: string, space?: string, data = { from: "bundle" }) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: space },
  data,
});

describe("only what is ours is changed or removed", { concurrency: true }, () => {
  test("an update applies what changed, prunes what is gone and leaves the rest alone", async () => {
    const pruned = driver("pruned");
    await pruned.up({
      bundle: bundle("pruned", { objects: ["same", "changed", "dropped"].map((name) => configMap(name)) }),
    });
    const same = await sandbox.get(configMap("same", "pruned"));
    const objects = [configMap("same"), configMap("changed", undefined, { from: "update" })];
    await pruned.up({ bundle: bundle("pruned", { objects }) });
    assert.deepEqual(await sandbox.get(same), same);
    assert.deepEqual((await sandbox.get(configMap("changed", "pruned"))).data, { from: "update" });
    assert.equal(await sandbox.get(configMap("dropped", "pruned")), undefined);
  });

  test("a namespace that we created goes with its last extension, Leases and Events and all", async () => {
    const [creator, joiner] = [driver("creator"), driver("joiner")];
    for (const each of [creator, joiner]) await each.up({ bundle: bundle(each.name), namespace: "common" });
    const metadata = { name: "leader", namespace: "common" };
    await sandbox.apply({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata });
    await sandbox.apply({ apiVersion: "v1", kind: "Event", metadata, involvedObject: { kind: "Lease", ...metadata } });
    await creator.destroy();
    assert.equal((await podsIn(sandbox, "common")).length, 1);
    await joiner.destroy();
    assert.equal(await namespace("common"), undefined);
  });

  test("two extensions that come and go at once leave no namespace behind", async () => {
    const twins = [driver("castor"), driver("pollux")];
    await Promise.all(twins.map((each) => each.up({ bundle: bundle(each.name), namespace: "twins" })));
    await Promise.all(twins.map((each) => each.destroy()));
    assert.equal(await namespace("twins"), undefined);
  });

  test("a namespace that holds something of somebody else's stays, with a warning", async () => {
    const host = driver("host");
    await host.up({ bundle: bundle("host") });
    const theirs = await sandbox.apply(configMap("theirs", "host"));
    await host.destroy();
    assert.deepEqual(await sandbox.get(theirs), theirs);
    assert.deepEqual(await podsIn(sandbox, "host"), []);
    assert.match(host.warnings.join(), /Namespace host is kept, as it holds .*theirs/);
  });

  test("a namespace that was there before stays untouched, even if it is empty", async () => {
    await sandbox.createNamespace("guest");
    const before = await namespace("guest");
    const guest = driver("guest");
    await guest.up({ bundle: bundle("guest") });
    await guest.destroy();
    assert.deepEqual(await namespace("guest"), before);
  });

  test("existing objects are all named, and none is overwritten or deleted", async () => {
    await sandbox.createNamespace("clash");
    const definition = crd({ group: "clash.example.com" });
    await sandbox.apply(definition);
    await sandbox.apply(configMap("settings", "clash", { from: "somebody" }));
    const read = () => Promise.all([definition, configMap("settings", "clash")].map((object) => sandbox.get(object)));
    const before = await read();
    const clash = driver("clash");
    await assert.rejects(
      clash.up({ bundle: bundle("clash", { crds: [definition], objects: [configMap("settings")] }) }),
      (error: Error) => {
        assert.match(error.message, /ConfigMap clash\/settings already exists and isn't ours/);
        assert.match(error.message, /widgets\.clash\.example\.com already exists and isn't ours/);
        return true;
      },
    );
    await clash.destroy();
    assert.deepEqual(await read(), before);
    assert.equal(await clash.record(), undefined);
  });

  test("a namesake that somebody put in the place of our object is not deleted", async () => {
    const swapped = driver("swapped");
    await swapped.up({ bundle: bundle("swapped", { objects: [configMap("settings")] }) });
    await sandbox.delete(configMap("settings", "swapped"));
    const theirs = await sandbox.apply(configMap("settings", "swapped", { from: "somebody" }));
    await swapped.destroy();
    assert.deepEqual(await sandbox.get(theirs), theirs);
  });

  test("a pod that never gets ready times out, with its log", async () => {
    await assert.rejects(
      driver("slow").up({
        bundle: bundle("slow", { image: "example.com/slow:hang" }),
        timeoutSeconds: 30,
        rollback: false,
      }),
      /wasn't ready in time[^]*runs but isn't ready[^]*\| starting manager[^]*raise timeoutSeconds/,
    );
  });
});

test("a record that a newer release wrote is neither read nor removed", async () => {
  const future = driver("future");
  const options = { bundle: bundle("future") };
  await future.up(options);
  await sandbox.patch({ ...RECORD_TYPE, name: "future" }, { spec: { format: 99 } });
  await assert.rejects(future.preview(options), /record of future has format 99.*Upgrade pulumi-olm/);
  await assert.rejects(future.destroy(), /format 99/);
  assert.equal((await podsIn(sandbox, "future")).length, 1);
});
