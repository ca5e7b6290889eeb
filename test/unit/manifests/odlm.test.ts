import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { referencesShape, withReferencesRead } from "../../../provider/references/value-from.js";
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
      fromOdlm: true,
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
      fromOdlm: true,
    },
    {
      object: { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "old", namespace: "shop" }, data: { a: "b" } },
      fromOdlm: true,
    },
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
      "error 1.yaml:8:49: spec.services[0].resources[0].optionalFields is",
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
      a: {
        $valueFrom: { configMapKeyRef: { name: "c", namespace: "other", key: "k" }, default: false, required: false },
      },
    },
  );
  assert.deepEqual(valueOf(`{ default: { defaultValue: '["x"]' } }`), { a: ["x"] });
});

/** What a template gives on a cluster that has one ConfigMap and one Secret, both named `has`. */
async function evaluated(template) {
  const result = withValue(template);
  assert.deepEqual(messages(result), [], template);
  const object = { ...result.operands[0]!.options.object, apiVersion: "v1", metadata: { name: "main" } };
  assert.deepEqual(referencesShape(object, "object"), [], template);
  const data = { ConfigMap: { k: "map", size: "20Gi", on: "true" }, Secret: { k: btoa("secret") } };
  const none = () => Promise.resolve(undefined);
  const get = ({ kind, name, namespace }) =>
    Promise.resolve(
      name === "has" && namespace === "shop"
        ? { apiVersion: "v1", kind, metadata: { name, generation: 3, finalizers: ["a", "b"] }, data: data[kind] }
        : undefined,
    );
  return ((await withReferencesRead({ get, resourceOf: none, send: none } as any, object, "elsewhere")).spec as any).a;
}

const field = (path, name = "has") => `objectRef: { apiVersion: v1, kind: ConfigMap, name: ${name}, path: "${path}" }`;
const key = (type, name = "has") => `${type}KeyRef: { name: ${name}, key: k }`;

test("an objectRef gives text, and the strongest of several sources that has a value wins", async () => {
  for (const [template, value] of [
    [field(".metadata.generation"), "3"],
    [field("https://+.data.k+:8443"), "https://map:8443"],
    [field(".data.on"), true],
    [field(".metadata.finalizers"), ["a", "b"]],
    [field(".metadata.finalizers[*]"), "a b"],
    [field("https://+.data.k", "absent"), undefined],
    [`${field(".data.none")}, default: { defaultValue: d }`, "d"],
    [`${field(".data.size")}, ${key("secret")}, ${key("configMap")}`, "20Gi"],
    [`${field(".data.size", "absent")}, ${key("secret")}, ${key("configMap")}, required: true`, "secret"],
    [`${key("secret", "absent")}, default: { ${key("configMap")}, defaultValue: d }`, "map"],
  ] as const)
    assert.deepEqual(await evaluated(`{ ${template} }`), value, template);
  await assert.rejects(evaluated(`{ ${field(".data.none")} }`), /needs \.data\.none of ConfigMap has for spec\.a/);
});

test("a conditional compares numbers, quantities and text, and combines comparisons", async () => {
  const compare = (name, left, right) => `{ ${name}: { left: { literal: ${left} }, right: { literal: ${right} } } }`;
  const [yes, no] = [compare("equal", "a", "a"), compare("equal", "a", "b")];
  const faulty = `{ equal: { left: { ${field(".data.none")} }, right: { literal: a } } }`;
  for (const [expression, holds] of [
    [compare("greaterThan", 10, 9), true],
    [compare("lessThan", "500m", 1), true],
    [compare("equal", "1Gi", "1024Mi"), true],
    [compare("equal", "100m", 0.1), true],
    [compare("equal", "9007199254740993", "9007199254740992"), false],
    [compare("greaterThan", "v10", "v9"), false],
    [compare("notEqual", "''", 0), true],
    [`{ greaterThan: { left: { ${field(".data.size")} }, right: { literal: 3Gi } } }`, true],
    [`{ equal: { left: { ${field(".data.on")} }, right: { literal: true } } }`, true],
    [`{ equal: { left: { ${key("secret", "absent")} }, right: { literal: "" } } }`, true],
    [`{ and: [${yes}, { or: [${no}, { not: ${no} }] }] }`, true],
    [`{ and: [${yes}, ${no}, ${faulty}] }`, false],
    [`{ or: [${no}, ${no}] }`, false],
  ] as const) {
    const template = `{ conditional: { expression: ${expression}, then: { literal: "true" }, else: { boolean: false } } }`;
    assert.equal(await evaluated(template), holds, expression);
  }
  const items = `[{ literal: "true" }, { ${field(".data.on")} }, { map: { port: 80, token: { ${key("secret")} } } }]`;
  assert.deepEqual(await evaluated(`{ conditional: { expression: ${yes}, then: { array: ${items} } } }`), [
    "true",
    "true",
    { port: 80, token: "secret" },
  ]);
  const oneBranch = `conditional: { expression: ${no}, then: { literal: a } }`;
  assert.equal(await evaluated(`{ ${oneBranch} }`), undefined);
  await assert.rejects(evaluated(`{ ${oneBranch}, required: true }`), /needs a value from its conditional/);
});

test("a service that no request asks for is named", () => {
  const config = `${CONFIG.replace("name: db", "name: queue")}      spec: { topic: {} }\n`;
  assert.match(messages(read(config, SOURCE, REGISTRY, REQUEST)).join(), /^info .*"queue" is not applied/);
});

test("faulty templates are errors", () => {
  for (const [template, problem] of [
    ["{ objectRef: { name: a } }", /^error 1\.yaml:7:54: .*objectRef\.apiVersion is required/],
    [`{ ${field("data.k")} }`, /^error .*path must start with a dot/],
    ["{ conditional: { then: { literal: a } } }", /^error .*expression needs one of equal/],
    ["{ conditional: { expression: { equals: {} } } }", /^error .*Did you mean "equal"/],
    ["{ conditional: { expression: { equal: { left: a } } } }", /left must be a mapping.*right is required/],
    ["{ conditional: { expression: { and: [], or: [] } } }", /^error .*or can't stand beside and/],
  ] as const)
    assert.match(messages(withValue(template)).join(), problem);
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
