import assert from "node:assert/strict";
import { test } from "node:test";
import { obligingOperator } from "../../sandbox/obliging-operator.js";
import { crd } from "../support/bundles.js";
import {
  assertKept,
  assertNames,
  coreObject,
  crdOf,
  extension,
  operand,
  operatorOf,
  publish,
  readAll,
  widgetOf,
  withWidgets,
} from "../support/programs.js";
import { useSandbox } from "../support/sandbox.js";
import { BROKEN, deploymentOf } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const podOf = async (name: string, namespace?: string) =>
  (await sandbox.get(operatorOf(name, namespace))).spec.template.spec;

/** A bundle's options that set fields of its container and its pod. */
const withPod = (container: object, pod: object = {}) => ({
  edit(csv) {
    const { spec } = deploymentOf(csv).template;
    Object.assign(spec.containers[0], container);
    Object.assign(spec, pod);
  },
});

/** The run got as far as the broken version, and went back from it. */
async function assertRolledBack(name: string, namespace?: string) {
  const [{ metadata, spec }] = await readAll(sandbox, operatorOf(name, namespace));
  assert.equal(spec.template.spec.containers[0].image, `example.com/${name}:v1.0.0`);
  assert.ok(metadata.generation > 1, `The upgrade of ${name} was never tried.`);
}

test("a failed upgrade loses nothing", async (t) => {
  const secret = { ...coreObject("Secret", "keys", "lost"), stringData: { key: "shipped" } };
  const volume = {
    ...coreObject("PersistentVolumeClaim", "data", "lost"),
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  };
  const thenBroken = (bundle: object) => [bundle, { ...bundle, ...BROKEN }];
  // With Recreate, the pod that serves the webhook is gone before the next one starts.
  const selfAdmitting = {
    webhooks: [
      { rules: [{ apiGroups: ["apps"], apiVersions: ["v1"], operations: ["UPDATE"], resources: ["deployments"] }] },
    ],
    edit: (csv) => (deploymentOf(csv).strategy = { type: "Recreate" }),
  };
  const programOf = publish(sandbox, {
    lost: thenBroken({ ...withWidgets("lost"), objects: [secret] }),
    renaming: thenBroken(withWidgets("renaming")),
    settings: thenBroken(withWidgets("settings")),
    mended: [selfAdmitting, selfAdmitting],
    reverted: thenBroken(selfAdmitting),
  });
  // Nothing serves the webhook of mended 1.0.0.
  sandbox.node.attach(obligingOperator(sandbox.api, /mended:v2|reverted:v1/));
  const programAt = (version: string, operandName: string, crdsOnRemove?: string) =>
    programOf(
      extension("lost", { version, namespace: "lost", prerequisites: [{ object: volume }] }),
      extension("renaming", { version }),
      operand(operandName, "renaming", { object: widgetOf("renaming", "main") }),
      extension("settings", { version, crdsOnRemove }),
      ...["mended", "reverted"].map((name) =>
        extension(name, { version, namespace: name, config: { watchNamespace: name }, timeoutSeconds: 40 }),
      ),
    );
  const stack = await Stack.create(sandbox, programAt("1.0.0", "old-name"));
  await stack.ok.up();
  const unrecorded = await readAll(
    sandbox,
    ...[operatorOf("lost", "lost"), secret, volume, crdOf("lost"), coreObject("Namespace", "lost")],
  );
  const renamed = await readAll(sandbox, widgetOf("renaming", "main"));
  const usersOwn = await readAll(sandbox, crdOf("settings"), await sandbox.apply(widgetOf("settings", "mine")));
  await sandbox.delete({ apiVersion: "pulumi-olm.dev/v1", kind: "Extension", name: "lost" });
  await stack.write(programAt("2.0.0", "new-name", "delete"));
  await stack.fails.up("--continue-on-error");

  await t.test("with its record lost, all that existed is still there at the old version", async () => {
    await assertKept(sandbox, unrecorded);
    await assertRolledBack("lost", "lost");
  });

  await t.test("an Operand that is renamed in the same run keeps its object", async () => {
    await assertRolledBack("renaming");
    await assertKept(sandbox, renamed);
  });

  const assertRunsBehindItsWebhook = async (name: string, version: string) => {
    const [{ spec, status }] = await readAll(sandbox, operatorOf(name, name));
    assert.equal(spec.template.spec.containers[0].image, `example.com/${name}:v${version}`);
    assert.equal(status.availableReplicas, 1);
    const configurations = await sandbox.list({
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      labelSelector: `owner.pulumi-olm.dev/${name}`,
    });
    const webhooks = configurations.flatMap((configuration) => configuration.webhooks);
    assert.deepEqual(
      webhooks.map(({ failurePolicy, rules }) => [failurePolicy, rules[0].resources]),
      [["Fail", ["deployments"]]],
    );
  };

  await t.test("the operator's own dead webhook doesn't block the version that fixes it", async () => {
    await assertRunsBehindItsWebhook("mended", "2.0.0");
  });

  await t.test("the operator's own dead webhook doesn't block a rollback", async () => {
    await assertRolledBack("reverted", "reverted");
    await assertRunsBehindItsWebhook("reverted", "1.0.0");
  });

  await t.test("the crdsOnRemove of an update that was rolled back has no effect", async () => {
    await assertRolledBack("settings");
    await stack.ok.destroy("--target", "**:Extension::settings", "--target-dependents");
    assert.equal(await sandbox.get(operatorOf("settings")), undefined);
    await assertKept(sandbox, usersOwn);
  });
});

test("a change of namespaces loses nothing", async (t) => {
  const programOf = publish(sandbox, {
    moving: [{}],
    widened: [withWidgets("widened")],
    shifted: [withWidgets("shifted")],
  });
  const prerequisites = [{ object: coreObject("Secret", "generated"), createOnly: true }];
  const watching = (name: string, watchNamespace: string | undefined, operandName: string) => [
    extension(name, { config: watchNamespace && { watchNamespace } }),
    operand(`${name}-${operandName}`, name, { object: { kind: "Widget", metadata: { name: "main" } } }),
  ];
  await Promise.all(["team-a", "team-b"].map((name) => sandbox.createNamespace(name)));
  const stack = await Stack.create(
    sandbox,
    programOf(
      extension("moving", { namespace: "old-home", prerequisites }),
      ...watching("widened", "team-a", "old"),
      ...watching("shifted", "team-a", "old"),
    ),
  );
  await stack.ok.up();
  const widgets = await readAll(sandbox, ...["widened", "shifted"].map((name) => widgetOf(name, "main", "team-a")));
  const data = { key: Buffer.from("made by the operator").toString("base64") };
  await sandbox.patch(coreObject("Secret", "generated", "old-home"), { data });
  const moved = extension("moving", { namespace: "new-home", prerequisites });
  await stack.write(
    programOf(moved, ...watching("widened", undefined, "old"), ...watching("shifted", "team-a", "old")),
  );
  await stack.ok.up();

  await t.test("what the operator put in a createOnly Secret outlives a move", async () => {
    await readAll(sandbox, operatorOf("moving", "new-home"));
    const holders = ["old-home", "new-home"].map(async (name) => {
      const secret = await sandbox.get(coreObject("Secret", "generated", name));
      const namespace = await sandbox.get(coreObject("Namespace", name));
      return secret?.data?.key === data.key && !namespace.metadata.deletionTimestamp;
    });
    assert.ok((await Promise.all(holders)).includes(true), "Neither Secret holds the data.");
  });

  await t.test("an Operand renamed after, or with, a new watchNamespace keeps its object", async () => {
    await stack.write(
      programOf(moved, ...watching("widened", undefined, "new"), ...watching("shifted", "team-b", "new")),
    );
    // The run may succeed or be refused.
    await stack.up("--continue-on-error");
    await assertKept(sandbox, widgets);
  });
});

test("an update keeps the meaning of what is declared, and the objects that hold data", async (t) => {
  const fieldRef = (fieldPath: string) => ({ fieldRef: { apiVersion: "v1", fieldPath } });
  const scratch = withPod({}, { volumes: [{ name: "scratch-space", emptyDir: {} }] });
  const probed = withPod({ livenessProbe: { httpGet: { path: "/healthz", port: 8081 } } });
  const programOf = publish(sandbox, {
    "to-reference": [
      withPod({ env: [{ name: "LOG_LEVEL", value: "a" }] }),
      withPod({ env: [{ name: "LOG_LEVEL", valueFrom: fieldRef("metadata.name") }] }),
    ],
    "to-value": [
      withPod({ env: [{ name: "LEADER_ID", valueFrom: fieldRef("metadata.name") }] }),
      withPod({ env: [{ name: "LEADER_ID", value: "a" }] }),
    ],
    volume: [scratch, scratch],
    probe: [probed, probed],
    repeating: [
      withPod({
        env: [
          { name: "SHARD", valueFrom: fieldRef("metadata.name") },
          { name: "LEASE", value: "lease-$(SHARD)" },
          { name: "SHARD", value: "last" },
        ],
        ports: [
          { name: "first-port", containerPort: 8080 },
          { name: "second-port", containerPort: 8080 },
        ],
      }),
    ],
  });
  const engine = { type: "string", "x-kubernetes-validations": [{ rule: "self == oldSelf", message: "is immutable" }] };
  const schema = { type: "object", properties: { spec: { type: "object", properties: { engine } } } };
  await sandbox.apply(crd({ group: "databases.test", schema }));
  const database = widgetOf("databases", "orders-db");
  const programAt = (version: string, engineName: string) =>
    programOf(
      ...["to-reference", "to-value", "volume", "probe"].map((name) => extension(name, { version })),
      extension("repeating", { prerequisites: [{ object: { ...database, spec: { engine: engineName } } }] }),
    );
  const stack = await Stack.create(sandbox, programAt("1.0.0", "postgres"));
  const installed = await stack.ok.up();
  const [repeating] = (await podOf("repeating")).containers;

  await t.test("a variable that is set twice keeps its meaning", () => {
    const values: Record<string, string> = {};
    for (const { name, value = "", valueFrom } of repeating.env)
      values[name] =
        valueFrom?.fieldRef.fieldPath ?? value.replace(/\$\(([^)]+)\)/g, (all, other) => values[other] ?? all);
    assert.deepEqual([values.SHARD, values.LEASE], ["last", "lease-metadata.name"]);
  });

  await t.test("a port with two names keeps both, or a warning names the one that goes", () => {
    const kept = repeating.ports.map(({ name }) => name);
    assert.notDeepEqual(kept, []);
    assertNames(installed, ...["first-port", "second-port"].filter((name) => !kept.includes(name)));
  });

  await t.test("a change to an immutable field of a custom resource is refused", async () => {
    const before = await readAll(sandbox, database);
    await stack.write(programAt("1.0.0", "mysql"));
    const results = [await stack.preview(), await stack.up()];
    await assertKept(sandbox, before);
    for (const { code, output } of results) {
      assert.notEqual(code, 0, output);
      assertNames(output, "orders-db");
    }
  });

  const replace = (name: string, path: string, value: object) =>
    sandbox.patch(operatorOf(name), [{ op: "replace", path: `/spec/template/spec/${path}`, value }]);
  await sandbox.kubectl("set", "env", "deployment/to-reference", "LOG_LEVEL=b");
  await replace("to-value", "containers/0/env/0", { name: "LEADER_ID", valueFrom: fieldRef("metadata.uid") });
  await replace("volume", "volumes/0", { name: "scratch-space", configMap: { name: "kube-root-ca.crt" } });
  await replace("probe", "containers/0/livenessProbe", { tcpSocket: { port: 8081 } });
  await stack.write(programAt("2.0.0", "postgres"));
  // Without --diff, a name can come only from what is said about the edit.
  const [preview, up] = [await stack.preview(), await stack.up()];

  const variable = (pod, wanted: string) => pod.containers[0].env.find(({ name }) => name === wanted);
  const rivals = [
    {
      edit: "a variable's value, where the next version has a valueFrom",
      name: "to-reference",
      field: "LOG_LEVEL",
      read: (pod) => variable(pod, "LOG_LEVEL"),
      expected: { name: "LOG_LEVEL", valueFrom: fieldRef("metadata.name") },
    },
    {
      edit: "a variable's valueFrom, where the next version has a value",
      name: "to-value",
      field: "LEADER_ID",
      read: (pod) => variable(pod, "LEADER_ID"),
      expected: { name: "LEADER_ID", value: "a" },
    },
    {
      edit: "a volume's source",
      name: "volume",
      field: "scratch-space",
      read: (pod) => pod.volumes,
      expected: [{ name: "scratch-space", emptyDir: {} }],
    },
    {
      edit: "a probe's handler",
      name: "probe",
      field: "livenessProbe",
      read: ({ containers: [{ livenessProbe }] }) => [livenessProbe.httpGet?.path, livenessProbe.tcpSocket],
      expected: ["/healthz", undefined],
    },
  ];
  for (const { edit, name, field, read, expected } of rivals) {
    await t.test(`an upgrade names and displaces an edit of ${edit}`, async () => {
      assert.equal(preview.code, 0, preview.output);
      assertNames(preview.output, field);
      assert.equal(up.code, 0, up.output);
      const pod = await podOf(name);
      assert.equal(pod.containers[0].image, `example.com/${name}:v2.0.0`);
      assert.deepEqual(read(pod), expected);
    });
  }
});
