import assert from "node:assert/strict";
import { test } from "node:test";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { expectationShape, unmet } from "../../../provider/model/expectation.js";
import { EXTENSION_OPTIONS, shapesOf } from "../../../provider/plan/options.js";
import { referencesShape, withReferencesRead } from "../../../provider/references/value-from.js";

const widget = (body: object) => ({ apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" }, ...body });
const from = (key: string, more = {}) => ({ $valueFrom: { secretKeyRef: { name: "source", key }, ...more } });
const data = { word: btoa("plain"), flag: btoa("true"), list: btoa('["first","second"]') };
/** A cluster with the Secret `home/source`, and perhaps the object itself and its CRD's schema of `spec`. */
function clusterWith({ source = { data }, live = undefined as object | undefined, spec = {} } = {}): any {
  const versions = [{ name: "v1", schema: { openAPIV3Schema: { properties: { spec } } } }];
  const found = ({ kind, name, namespace }) =>
    kind === "CustomResourceDefinition"
      ? { spec: { versions } }
      : name === "a"
        ? live
        : namespace === "home"
          ? source
          : undefined;
  return {
    get: (ref) => Promise.resolve(found(ref)),
    resourceOf: () => Promise.resolve({ group: "example.com", plural: "widgets" }),
  };
}
const cluster = clusterWith();
const optional = (key: string) => from(key, { required: false });
const applied = (body: object, fieldsV1: object) => ({
  ...widget(body),
  metadata: { name: "a", managedFields: [{ manager: "pulumi-olm", operation: "Apply", fieldsV1 }] },
});

test("references are converted, fall back on their default, or on request leave their field out", async () => {
  const spec = {
    a: from("word"),
    b: from("flag"),
    c: from("none", { default: 3 }),
    d: optional("none"),
    e: [optional("none"), 1],
  };
  const read = await withReferencesRead(cluster, widget({ spec }), "home");
  assert.deepEqual(read.spec, { a: "plain", b: true, c: 3, e: [1] });
});

test("a value takes its field's type", async () => {
  const cases: [object, string, unknown][] = [
    [{ type: "string" }, "true", "true"],
    [{ type: "string" }, "[1]", "[1]"],
    [{ type: "string" }, "5432", "5432"],
    [{ type: "boolean" }, "false", false],
    [{ type: "integer" }, "5432\n", 5432],
    [{ type: "integer" }, "1.5", "1.5"],
    [{ type: "number" }, "1.5", 1.5],
    [{ type: "array" }, '["a"]', ["a"]],
    [{ "x-kubernetes-int-or-string": true }, "80", 80],
    [{ "x-kubernetes-int-or-string": true }, "true", "true"],
  ];
  for (const [schema, text, value] of cases) {
    const properties = { read: schema, list: { type: "array", items: schema }, fallback: schema };
    const spec = { read: from("key"), list: [from("key")], fallback: from("none", { default: text }) };
    const typed = clusterWith({ source: { data: { key: btoa(text) } }, spec: { properties } });
    const read = await withReferencesRead(typed, widget({ spec }), "home");
    assert.deepEqual(read.spec, { read: value, list: [value], fallback: value }, `${JSON.stringify(schema)} ${text}`);
  }
});

test("an applied value outlasts its source, and stays secret", async () => {
  const env = (...items) => items.map(([name, value]) => ({ name, value }));
  const live = applied(
    { spec: { password: "hunter2", theirs: "x", env: env(["B", "b"], ["A", "a"]), hosts: ["one", "two"] } },
    { "f:spec": { "f:password": {}, "f:env": {}, "f:hosts": {} } },
  );
  const secrets: string[] = [];
  const read = async (spec: object, options = {}) =>
    (await withReferencesRead(clusterWith({ live }), widget({ spec }), "home", options)).spec;
  const gone = optional("none");
  assert.deepEqual(
    await read({ password: gone, theirs: gone, env: env(["A", gone]) }, { conceal: (value) => secrets.push(value) }),
    { password: "hunter2", env: env(["A", "a"]) },
  );
  assert.deepEqual(secrets.sort(), ["a", "hunter2"]);
  await assert.rejects(read({ hosts: [gone, "two"] }), /would lose an item of spec\.hosts/);
  await assert.rejects(read({ password: from("none") }), /missing or empty/);
  assert.deepEqual(await read({ password: from("none") }, { createOnly: true }), { password: "hunter2" });
  const never = { conditional: { expression: { equal: { left: "a", right: "b" } }, then: from("word") } };
  assert.deepEqual(await read({ password: { $valueFrom: never } }), {});
});

test("a binary key is refused, not garbled", async () => {
  const binary = clusterWith({ source: { data: { key: "/wA=" } } });
  await assert.rejects(withReferencesRead(binary, widget({ spec: from("key") }), "home"), /since it is binary/);
});

test("a field that must be text stays text, its default too", async () => {
  const object = widget({ data: { a: from("flag"), b: from("none", { default: false }) } });
  assert.deepEqual((await withReferencesRead(cluster, object, "home")).data, { a: "true", b: "false" });
});

test("each item of a secret list is reported as a secret", async () => {
  const secrets: string[] = [];
  await withReferencesRead(cluster, widget({ spec: from("list") }), "home", {
    conceal: (value) => secrets.push(value),
  });
  assert.deepEqual(secrets, ['["first","second"]', "first", "second"]);
});

test("a Secret that an objectRef or a condition reads is reported as a secret", async () => {
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "source" }, data };
  const objectRef = { apiVersion: "v1", kind: "Secret", name: "source", path: "Basic +.data.flag" };
  const conditional = {
    expression: { equal: { left: from("word"), right: "plain" } },
    then: { $valueFrom: { objectRef } },
  };
  const secrets: string[] = [];
  const object = widget({ spec: { $valueFrom: { conditional } } });
  const read = await withReferencesRead(clusterWith({ source: secret }), object, "home", {
    conceal: (value) => secrets.push(value),
  });
  assert.deepEqual([read.spec, secrets], [`Basic ${data.flag}`, ["plain", data.flag]]);
});

test("a reference that gives nothing is an error that names its field", async () => {
  const object = widget({ spec: { a: from("word") } });
  await assert.rejects(withReferencesRead(cluster, object, "elsewhere"), /"source".*for spec\.a.*missing or empty/);
});

test("a malformed reference is an error with its path, in a prerequisite too", () => {
  const problems = (value) => referencesShape({ list: [value] }, "object").join("\n");
  assert.equal(problems(from("key", { default: [1], required: true })), "");
  assert.match(
    problems({ $valueFrom: { secretRef: {} } }),
    /"object\.list\[0\]\.\$valueFrom\.secretRef".*secretKeyRef/,
  );
  assert.match(problems({ $valueFrom: "source" }), /must be an object/);
  assert.match(problems({ ...from("key"), required: true }), /Unknown option "object\.list\[0\]\.required"/);
  assert.match(problems(from("key", { configMapKeyRef: { name: "a", key: "b" } })), /exactly one/);
  const list = [{ object: widget({ spec: from("") }) }];
  assert.match(shapesOf(EXTENSION_OPTIONS).prerequisites(list, "prerequisites").join(), /secretKeyRef\.key must be/);
});

test("waitFor reads kubectl's JSONPath", async () => {
  const status = {
    replicas: 3,
    up: false,
    history: ["a", "b", "c"],
    conditions: [{ type: "Ready", status: "True" }],
    "a.b/c": "yes",
  };
  for (const [jsonPath, equals] of [
    ["{.status.replicas}", 3],
    [".status.replicas", "3"],
    ["status.up", false],
    ['{.status.conditions[?(@.type=="Ready")].status}', "True"],
    ["{.status.conditions[0].type}", "Ready"],
    ["{.status.a\\.b/c}", "yes"],
    ["{.status['a.b/c']}", "yes"],
    ["{.status['a\\.b/c']}", "yes"],
    ["{ .status.replicas }", 3],
    ["{['status']['replicas']}", 3],
    ["$.status.replicas", 3],
    ["{..replicas}", 3],
    ["{.status.history[-1]}", "c"],
    ["{.status.history[-2]}", "b"],
    ['{.status.conditions[?(@.type!="a=[b")].status}', "True"],
  ] as const) {
    assert.deepEqual(expectationShape()({ jsonPath, equals }, "waitFor"), [], jsonPath);
    assert.equal(await unmet(widget({ status }), { jsonPath, equals }), undefined, jsonPath);
    assert.match((await unmet(widget({ status }), { jsonPath, equals: "other" })) ?? "", /not "other"/);
  }
});

test("a malformed JSONPath is refused, not waited for", () => {
  for (const jsonPath of [
    "{.status.phase",
    "'{.status.phase}'",
    "{.status.phase}=Running",
    "{.status.a}{.status.b}",
    '{.status.conditions[?(@.type="Ready")].status}',
    '{.status.conditions[?(@.type=="Ready"].status}',
  ]) {
    const problems = expectationShape()({ jsonPath, equals: "x" }, "waitFor");
    assert.match(problems.join(), /^waitFor\.jsonPath must be one JSONPath/, jsonPath);
  }
});

test("a status of an earlier generation meets no expectation", async () => {
  const status = { observedGeneration: 1, conditions: [{ type: "Ready", status: "True" }] };
  const object = widget({ metadata: { name: "a", generation: 2 }, status });
  assert.match((await unmet(object, { condition: "Ready" })) ?? "", /stale/);
});

test("a masked object keeps its identity, even where that spells a secret", () => {
  const metadata = { name: "admin", namespace: "admin" };
  const object = widget({ metadata: { ...metadata, labels: { user: "admin" } }, spec: { user: "admin" } });
  assert.deepEqual(
    new Secrets(["admin", "Widget", "example"]).maskObject(object),
    widget({ metadata: { ...metadata, labels: { user: "[secret]" } }, spec: { user: "[secret]" } }),
  );
});
