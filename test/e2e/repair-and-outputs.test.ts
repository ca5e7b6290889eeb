import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertNames,
  code,
  coreObject,
  extension,
  needs,
  operand,
  operatorOf,
  publish,
  widgetOf,
  withWidgets,
} from "../support/programs.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { BROKEN, configMap } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const JOB = {
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name: "once", namespace: "default" },
  spec: { template: { spec: { restartPolicy: "Never", containers: [{ name: "run", image: "example.com/job:1" }] } } },
};
// Enough of one kind to be found by a list.
const SETTINGS = Array.from({ length: 8 }, (_item, index) => configMap(`settings-${index}`));

const versionsIn = (lock: string) =>
  Object.fromEntries(
    Object.entries<any>(JSON.parse(lock).packages).map(([name, { bundles }]) => [name, bundles.at(-1).version]),
  );

test("previews and outputs tell of the cluster as it is", async (t) => {
  const programOf = publish(sandbox, {
    lone: [{ ...withWidgets("lone"), objects: SETTINGS }],
    idle: [{}],
    hopping: [{}, {}, BROKEN],
    member: [{}, needs("added"), { ...needs("added"), ...BROKEN }],
    added: [{}],
  });
  const spec = {
    password: code(`pulumi.secret("canary-1")`),
    size: code("pulumi.secret(1)"),
    tls: code("pulumi.secret(true)"),
  };
  const programAt = (version: string) =>
    programOf(
      extension("lone", { prerequisites: [{ object: JOB }] }),
      operand("main", "lone", { object: { ...widgetOf("lone", "main"), spec } }),
      operand("lost", "lone"),
      extension("idle"),
      extension("hopping", { version }),
      `const set = new olm.ExtensionSet("set", {
         catalogs: [hub],
         defaults: { namespace: "default", stableSeconds: 0 },
         extensions: { member: { version: "${version}" } },
       });
       const { version, lock, images } = made.hopping;
       module.exports = { version, lock, images, versions: set.versions, setLock: set.lock, status: made.main.status };`,
    );
  const assertOutputs = async (version: string, versions: object) => {
    const outputs = await stack.outputs();
    assert.deepEqual(
      [outputs.version, outputs.images, versionsIn(outputs.lock), outputs.versions, versionsIn(outputs.setLock)],
      [version, [`example.com/hopping:v${version}`], { hopping: version }, versions, versions],
    );
  };
  const stack = await Stack.create(sandbox, programAt("1.0.0"));
  await stack.ok.up();
  const settings = coreObject("ConfigMap", "settings-3", "default");
  const deleted = [operatorOf("lone"), settings, widgetOf("lone", "lost")];

  await t.test("what can't be read isn't missing, and nor is a Job that has run", async () => {
    await sandbox.kubectl("delete", "job", "once");
    await sandbox.delete(settings);
    await sandbox.kubectl("scale", "deployment/idle", "--replicas=0");
    await sandbox.kubectl("set", "image", "deployment/hopping", "manager=example.com/hopping:hang");
    const pods = { apiVersion: "v1", kind: "Pod", namespace: "default" };
    const serving = (await sandbox.list(pods)).find(({ spec }) => spec.containers[0].image.endsWith("hopping:v1.0.0"));
    await sandbox.patch(
      serving,
      [{ op: "replace", path: "/status/conditions", value: [{ type: "Ready", status: "False" }] }],
      "status",
    );
    await waitFor("an outage", async () => !(await sandbox.get(operatorOf("hopping"))).status.availableReplicas);
    const reading = [
      { apiGroups: ["pulumi-olm.dev", "apps", "lone.test"], resources: ["*"], verbs: ["get", "list"] },
      { apiGroups: ["batch"], resources: ["jobs"], verbs: ["get"] },
      { apiGroups: [""], resources: ["namespaces"], verbs: ["get"] },
    ];
    stack.env.KUBECONFIG = await sandbox.kubeconfigFor("viewer", reading);
    const output = await stack.ok.preview("--expect-no-changes").finally(() => delete stack.env.KUBECONFIG);
    assert.match(output, /Deployment default\/idle is scaled to zero.*\[operator-scaled-to-zero\]/);
    assert.match(output, /Deployment default\/hopping is unhealthy: 0 of 1 new pods are ready.*\[operator-unhealthy\]/);
    await sandbox.kubectl("rollout", "undo", "deployment/hopping");
    await sandbox.delete(serving);
  });

  await t.test("a preview names the missing objects", async () => {
    for (const object of [deleted[0], deleted[2]]) await sandbox.delete(object);
    const output = await stack.ok.preview();
    const names = ["Deployment default/lone", "ConfigMap default/settings-3", "Widget default/lost"];
    assertNames(output, "lone will be repaired", "2 to update", ...names.map((name) => `${name} was deleted`));
  });

  await t.test(
    "a targeted update gives the versions that run, and a status that may hold a secret is one",
    async () => {
      const status = { url: "db://canary-1@host", size: 1, tls: true, observedGeneration: 1, ready: true, phase: "Up" };
      await sandbox.patch(widgetOf("lone", "main"), { status }, "status");
      await stack.write(programAt("3.0.0"));
      await stack.ok.up("--refresh", "--target", "**:Operand::main");
      await assertOutputs("1.0.0", { member: "1.0.0" });
      assert.deepEqual((await stack.outputsWithSecrets()).status, status);
      assert.doesNotMatch(JSON.stringify(await stack.state()), /canary/);
    },
  );

  await t.test("a plain update restores what is missing, and its outputs name the last hop that held", async () => {
    await stack.fails.up("--continue-on-error");
    for (const object of deleted) assert.ok(await sandbox.get(object), object.kind);
    assert.equal(await sandbox.get(JOB), undefined);
    await assertOutputs("2.0.0", { member: "2.0.0", added: "1.0.0" });
  });
});
