import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { CONFIG, GROUP, messages, read, REGISTRY, REQUEST, SOURCE, SUBSCRIPTION } from "./samples.js";

const withService = (service) => read(CONFIG + service, SOURCE, REGISTRY, REQUEST);
const withValue = (template) => withService(`      spec: { cluster: { a: { templatingValueFrom: ${template} } } }\n`);
const packagesOf = ({ extensions }) => extensions.map((extension) => extension.package);

test("only requested operators are installed, and all of them without a request", () => {
  assert.deepEqual(read(SOURCE, REGISTRY, REQUEST).extensions, [
    {
      package: "postgres",
      catalogs: ["hub"],
      options: { namespace: "shop", channel: "stable", updatePolicy: "automatic", config: { watchNamespace: "shop" } },
    },
  ]);
  const all = read(SOURCE, REGISTRY);
  assert.deepEqual(all.extensions[1]?.options, {
    namespace: "openshift-operators",
    channel: "stable",
    updatePolicy: "automatic",
  });
  assert.match(messages(all).join(), /^info .*no OperandRequest/);
});

test("a service's spec becomes operands that start from the bundle's examples", () => {
  const { operands, findings } = withService(
    "      spec: { pgCluster: { version: 1.10, ratio: 1.10, tls: on }, backup: {} }\n",
  );
  const operand = (name, object) => ({
    name,
    package: "postgres",
    options: { object: { metadata: { namespace: "shop" }, ...object }, fromExample: true },
  });
  assert.deepEqual(findings, []);
  assert.deepEqual(operands, [
    operand("db-pgcluster", { kind: "pgCluster", spec: { version: "1.10", ratio: 1.1, tls: true } }),
    operand("db-backup", { kind: "backup" }),
  ]);
});

test("resources in either form become prerequisites, in order", () => {
  const { extensions, findings } = withService(`      resources:
        - { apiVersion: v1, kind: Secret, name: key, force: false, labels: { tier: 1 }, data: { stringData: { a: b } } }
        - { apiVersion: batch/v1, kind: Job, name: init, namespace: jobs, spec: { backoffLimit: 1 } }
        - { apiVersion: v1, kind: ConfigMap, name: old, spec: { data: { a: b } } }
`);
  assert.deepEqual(findings, []);
  assert.deepEqual(extensions[0]?.options.prerequisites, [
    {
      object: {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "key", namespace: "shop", labels: { tier: "1" } },
        stringData: { a: "b" },
      },
      createOnly: true,
    },
    {
      object: {
        apiVersion: "batch/v1",
        kind: "Job",
        metadata: { name: "init", namespace: "jobs" },
        spec: { backoffLimit: 1 },
      },
    },
    { object: { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "old", namespace: "shop" }, data: { a: "b" } } },
  ]);
});

test("a resource's faults have their place", () => {
  const found = messages(
    withService(`      resources:
        - { kind: Secret, name: a, force: "no", optionalFields: [{ path: .a }] }
        - { apiVersion: v1, kind: Secret, name: b }
        - { apiVersion: v1, kind: Secret, name: b, data: { type: Opaque } }
`),
  );
  assert.deepEqual(
    found.map((message) => message.split(" ").slice(0, 4).join(" ")),
    [
      "error 1.yaml:8:11: spec.services[0].resources[0].apiVersion is",
      "warning 1.yaml:8:49: spec.services[0].resources[0].optionalFields is",
      "error 1.yaml:8:36: spec.services[0].resources[0].force must",
      "error 1.yaml:10:11: spec.services[0].resources[2] declares",
    ],
  );
});

test("references to Secrets and ConfigMaps are left for the apply to read", () => {
  const valueOf = (template) => withValue(template).operands[0]?.options.object.spec;
  assert.deepEqual(valueOf("{ secretKeyRef: { name: s, key: k }, required: true }"), {
    a: { $valueFrom: { secretKeyRef: { name: "s", namespace: "shop", key: "k" }, required: true } },
  });
  assert.deepEqual(
    valueOf('{ configMapKeyRef: { name: c, namespace: other, key: k }, default: { defaultValue: "false" } }'),
    {
      a: { $valueFrom: { configMapKeyRef: { name: "c", namespace: "other", key: "k" }, default: false } },
    },
  );
  assert.deepEqual(valueOf(`{ default: { defaultValue: '["x"]' } }`), { a: ["x"] });
});

test("other templates are errors", () => {
  assert.match(
    messages(withValue("{ objectRef: { name: a } }")).join(),
    /^error 1\.yaml:7:54: .*objectRef is not supported/,
  );
  assert.match(
    messages(withValue("{ secretKeyRef: { name: s, key: k }, configMapKeyRef: { name: c, key: k } }")).join(),
    /^error .*second source/,
  );
  assert.match(messages(withValue("{ secretKeyRef: { name: s } }")).join(), /^error .*key is required/);
  assert.match(messages(withValue("{}")).join(), /^error .*needs a secretKeyRef/);
});

test("a request's own custom resources replace the config's, and are named as ODLM names them", () => {
  const own = "          kind: Cluster\n          apiVersion: example.com/v1\n";
  const request = `${REQUEST}${own}          instanceName: main\n          spec: { size: 3 }\n        - name: db\n${own}`;
  const { operands } = read(SOURCE, REGISTRY, request, `${CONFIG}      spec: { backup: {} }\n`);
  const digest = createHash("sha256").update("example.com/v1Cluster1").digest().subarray(0, 7).toString("hex");
  const object = (name) => ({ apiVersion: "example.com/v1", kind: "Cluster", metadata: { name, namespace: "shop" } });
  assert.deepEqual(
    operands.map(({ options }) => options),
    [{ object: { ...object("main"), spec: { size: 3 } } }, { object: object(`app-${digest}`) }],
  );
});

test("a request must name an operator that it may use", () => {
  const faults = (request) => messages(read(request, SOURCE, REGISTRY)).join();
  assert.match(faults(REQUEST.replace("name: db", "name: queu")), /^error 1\.yaml:8:11: .*Did you mean "queue"/);
  assert.match(
    faults(REQUEST.replace("shop", "app")),
    /^error 1\.yaml:6:7: .*app\/common, but the files have shop\/common/,
  );
  const foreign = `${REQUEST.replace("shop", "app")}      registryNamespace: shop\n`;
  assert.equal(faults(foreign), "");
  assert.match(faults(foreign.replace("name: db", "name: queue")), /^error .*private to shop/);
  assert.match(faults(`${REQUEST}          bindings: { public: { secret: a } }\n`), /^warning .*bindings is ignored/);
});

test("a no-op operator is left out, with its service", () => {
  const result = read(
    SOURCE,
    REGISTRY.replace("scope: public", "installMode: no-op"),
    REQUEST,
    `${CONFIG}      spec: { a: {} }\n`,
  );
  assert.deepEqual([result.extensions, result.operands], [[], []]);
  assert.match(messages(result).join(), /^warning .*leaves db to someone else/);
});

test("without a registry, a service belongs to the Subscription or package of its name", () => {
  const config = `${CONFIG}      spec: { cluster: {} }\n`;
  assert.equal(read(SOURCE, GROUP, SUBSCRIPTION, config).operands[0]?.package, "postgres");
  assert.deepEqual(packagesOf(read(SOURCE, config)), ["db"]);
  const stray = read(SOURCE, REGISTRY, REQUEST, config.replace("name: db", "name: dbs"));
  assert.deepEqual(stray.operands, []);
  assert.match(messages(stray).join(), /^warning .*"dbs" is no operator.*Did you mean "db"/);
});
