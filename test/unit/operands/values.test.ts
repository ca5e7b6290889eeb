import assert from "node:assert/strict";
import { test } from "node:test";
import { expectationShape, unmet } from "../../../provider/checks/expectation.js";
import { referencesShape, withReferencesRead } from "../../../provider/checks/value-from.js";
import { Secrets } from "../../../provider/common/secrets.js";
import { extensionShapes } from "../../../provider/plan/options.js";

const widget = (body: object) => ({ apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" }, ...body });
const from = (key: string, more = {}) => ({ $valueFrom: { secretKeyRef: { name: "source", key }, ...more } });
const data = { word: btoa("plain"), flag: btoa("true"), list: btoa('["first","second"]') };
const cluster: any = { get: ({ namespace }) => Promise.resolve(namespace === "home" ? { data } : undefined) };

test("references are converted, fall back on their default, or leave their field out", async () => {
  const spec = {
    a: from("word"),
    b: from("flag"),
    c: from("none", { default: 3 }),
    d: from("none"),
    e: [from("none"), 1],
  };
  const read = await withReferencesRead(cluster, widget({ spec }), "home");
  assert.deepEqual(read.spec, { a: "plain", b: true, c: 3, e: [1] });
});

test("a field that must be text stays text, its default too", async () => {
  const object = widget({ data: { a: from("flag"), b: from("none", { default: false }) } });
  assert.deepEqual((await withReferencesRead(cluster, object, "home")).data, { a: "true", b: "false" });
});

test("each item of a secret list is reported as a secret", async () => {
  const secrets: string[] = [];
  await withReferencesRead(cluster, widget({ spec: from("list") }), "home", (value) => secrets.push(value));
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
  const read = await withReferencesRead({ get: () => Promise.resolve(secret) }, object, "home", (value) =>
    secrets.push(value),
  );
  assert.deepEqual([read.spec, secrets], [`Basic ${data.flag}`, ["plain", data.flag]]);
});

test("a required reference that gives nothing names its field", async () => {
  const object = widget({ spec: { a: from("word", { required: true }) } });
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
  assert.match(extensionShapes.prerequisites(list, "prerequisites").join(), /secretKeyRef\.key must be/);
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
