import assert from "node:assert/strict";
import { test } from "node:test";
import { schemaOf } from "../support/ledger-operator.js";
import { useSandbox } from "../support/sandbox.js";
import { BROKEN, configMap, deploymentOf, Scenario } from "../support/scenario.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

test("text is stored as it is declared, though the API server reads an apply as YAML", async () => {
  const texts = ["a\u0085b", "a \u2028 b", "a\u2029b", "\ufeffa", "a\u007f\u009f", "a\ufffe\uffff", "a\u00a0😀\0", "~"];
  const data = Object.fromEntries(texts.map((text, at) => [`key-${at}`, text]));
  const scenario = new Scenario(sandbox, "texts").publish({});
  await scenario.up("1.0.0", { prerequisites: [{ object: configMap("texts", data) }] });
  assert.deepEqual((await sandbox.get(scenario.ref("ConfigMap"))).data, data);
});

test("an item leaves a list that has become a map or a set, and another's item stays", async () => {
  const scenario = new Scenario(sandbox, "lists");
  const items = { type: "object", required: ["name"], properties: { name: { type: "string" } } };
  const bundle = (map = {}, set = {}) => {
    const tags = { type: "array", items: { type: "string" }, ...set };
    return { crds: [scenario.crd({ schema: schemaOf({ users: { type: "array", items, ...map }, tags }) })] };
  };
  const map = { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] };
  scenario.publish(bundle(), bundle(map, { "x-kubernetes-list-type": "set" }));
  const widget = (...tags: string[]) =>
    scenario.widget("one", { spec: { users: tags.map((name) => ({ name })), tags } });
  await scenario.up("1.0.0", { prerequisites: [{ object: widget("ann", "bob") }] });
  await scenario.up("2.0.0", { prerequisites: [{ object: widget("ann", "bob") }] });
  await sandbox.apply(widget("theirs"));
  await scenario.up("2.0.0", { prerequisites: [{ object: widget("ann") }] });
  assert.deepEqual((await sandbox.get(widget())).spec, widget("ann", "theirs").spec);
});

test("a reference takes the type of a built-in kind's field, and its value outlasts its source", async () => {
  const scenario = new Scenario(sandbox, "typed").publish({});
  const source = configMap("source", { port: "8080", word: "true" }, "default");
  await sandbox.apply(source);
  const service = (more: object, label: string) => {
    const from = (key: string) => ({
      $valueFrom: { configMapKeyRef: { name: "source", namespace: "default", key }, ...more },
    });
    const spec = {
      selector: { app: from("word") },
      ports: [{ name: "web", port: from("port"), targetPort: from("port") }],
    };
    return {
      prerequisites: [
        { object: { apiVersion: "v1", kind: "Service", metadata: { name: "typed", labels: { label } }, spec } },
      ],
    };
  };
  const assertStored = async (label: string) => {
    const { metadata, spec } = await sandbox.get(scenario.ref("Service"));
    assert.deepEqual(
      [metadata.labels.label, spec.selector.app, spec.ports[0].port, spec.ports[0].targetPort],
      [label, "true", 8080, 8080],
    );
  };
  await scenario.up("1.0.0", service({}, "first"));
  await sandbox.delete(source);
  assert.match(await scenario.fails("1.0.0", service({}, "second")), /missing or empty/);
  await assertStored("first");
  await scenario.up("1.0.0", service({ required: false }, "third"));
  await assertStored("third");
});

test("a 403 that isn't about rights stops an upgrade before its first write", async () => {
  const priority = (name: string) => ({
    objects: [
      { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", metadata: { name }, value: 0, globalDefault: true },
    ],
  });
  const scenario = new Scenario(sandbox, "ranked").publish(priority("old"), priority("new"));
  await scenario.up("1.0.0");
  assert.match((await scenario.preview("2.0.0")).errors, /rejects PriorityClass new.*old is already marked as default/);
  const before = await scenario.fingerprints();
  assert.match(await scenario.fails("2.0.0"), /rejects PriorityClass new/);
  assert.deepEqual(await scenario.fingerprints(), before);
});

test("a pod may name the account that comes with it", async () => {
  const scenario = new Scenario(sandbox, "early").publish({});
  await sandbox.createNamespace("early");
  const spec = { serviceAccountName: "early", containers: [{ name: "main", image: "example.com/main" }] };
  const prerequisites = [{ object: { apiVersion: "v1", kind: "Pod", metadata: { name: "main" }, spec } }];
  assert.equal((await scenario.preview("1.0.0", { prerequisites })).errors, "");
});

test("a crashed pod's log is quoted only where it has no secret within reach", { concurrency: true }, async (t) => {
  const operand = { ...configMap("operand", {}, "default") } as any;
  operand.metadata.annotations = { "pulumi-olm.dev/operand-stack": "organization/other/test" };
  await sandbox.apply(operand);
  const reading = (resource: string) => [{ apiGroups: [""], resources: [resource], verbs: ["get"] }];
  const envFrom = [{ secretRef: { name: "login", optional: true } }];
  const cases: [string, object, RegExp][] = [
    ["open", { permissions: reading("services") }, /\| canary/],
    [
      "mounting",
      { edit: (csv) => (deploymentOf(csv).template.spec.containers[0].envFrom = envFrom) },
      /as it reads Secret mounting\/login/,
    ],
    ["reading", { permissions: reading("secrets") }, /as it may read Secrets\. Read it with `kubectl logs reading-/],
    [
      "undone",
      { permissions: reading("secrets") },
      /Secrets\. To read it, set rollback: false and run `pulumi up` again/,
    ],
    ["serving", { permissions: reading("configmaps") }, /as it may read ConfigMap default\/operand/],
  ];
  await Promise.all(
    cases.map(([name, bundle, expected]) =>
      t.test(name, async () => {
        sandbox.node.attach({ image: `example.com/${name}`, start: () => Promise.reject(new Error("canary")) });
        const message = await new Scenario(sandbox, name)
          .publish(bundle)
          .fails("1.0.0", { rollback: name !== "reading" });
        assert.match(message, expected);
        assert.equal(message.includes("kubectl logs"), name === "reading");
        assert.equal(message.includes("canary"), name === "open");
      }),
    ),
  );
});

test("what others wrote into a bundle's Secret or ConfigMap is no drift, and outlives an upgrade and a rollback", async () => {
  const shipping = (token, level) => ({
    objects: [
      { apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, stringData: { token } },
      configMap("settings", { stores: "[]", level }),
    ],
  });
  const operator = new Scenario(sandbox, "filled");
  await operator
    .publish(shipping("", "info"), shipping("other", "warn"), { ...shipping("", "error"), ...BROKEN })
    .up("1.0.0");
  const [login, settings] = [operator.ref("Secret", "login"), operator.ref("ConfigMap", "settings")];
  await sandbox.patch(login, { stringData: { token: "filled" } });
  await sandbox.patch(settings, { data: { stores: "[a]" } });
  assert.deepEqual(await operator.driver.drift(), {});
  await operator.up("2.0.0");
  await operator.fails("3.0.0", { graceSeconds: 1 });
  assert.equal(atob((await sandbox.get(login)).data.token), "filled");
  assert.deepEqual((await sandbox.get(settings)).data, { stores: "[a]", level: "warn" });
  assert.deepEqual(await operator.driver.drift(), {});
});
