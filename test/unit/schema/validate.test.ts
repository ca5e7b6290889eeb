import assert from "node:assert/strict";
import { test } from "node:test";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { servedVersions, storageVersion, validateCustomResource } from "../../../provider/crd/index.js";
import { CASES } from "./cases.js";
import { crdOf, integer, objectOf, text, version, widget } from "./fixtures.js";

const check = (schema, spec) => validateCustomResource(crdOf([version("v1", schema)]), widget(spec));
const lines = (problems) => problems.map(({ kind, path, message }) => `${kind}: ${path} ${message}`);

for (const [name, { schema, ...values }] of Object.entries(CASES)) {
  test(`verdicts: ${name}`, () => {
    for (const [verdict, examples] of Object.entries(values)) {
      for (const value of examples) {
        const kinds = new Set(check(objectOf({ field: schema }), { field: value }).map(({ kind }) => kind));
        assert.deepEqual([...kinds], verdict === "valid" ? [] : [verdict], JSON.stringify(value));
      }
    }
  });
}

test("every problem comes with its path, and misspelt fields with a suggestion", () => {
  const schema = objectOf({
    replicas: integer,
    users: { type: "array", items: objectOf({ name: text }, { required: ["name"] }) },
  });
  const metadata = { name: "One", lables: {}, annotations: { "example.com/port": 80 } };
  const object = widget({ replicas: "3", users: [{ name: "a" }, { nmae: "b" }] }, "one", { metadata, sepc: {} });
  assert.deepEqual(lines(validateCustomResource(crdOf([version("v1", schema)]), object)), [
    `invalid: metadata.annotations["example.com/port"] must be a string, not an integer.`,
    `invalid: metadata.name must be at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end.`,
    "invalid: spec.replicas must be an integer, not a string.",
    "invalid: spec.users[1].name is required.",
    `dropped: metadata.lables is not in the schema, so the API server would drop it. Did you mean "labels"?`,
    `dropped: spec.users[1].nmae is not in the schema, so the API server would drop it. Did you mean "name"?`,
    `dropped: sepc is not in the schema, so the API server would drop it. Did you mean "spec"?`,
  ]);
});

test("messages never quote a value", () => {
  const rule = { rule: "self == 'x'", messageExpression: "'got ' + self" };
  const field = {
    ...text,
    enum: ["a"],
    pattern: "^a$",
    format: "uuid",
    maxLength: 1,
    "x-kubernetes-validations": [rule],
  };
  const set = { type: "array", items: text, "x-kubernetes-list-type": "set" };
  const problems = check(objectOf({ field, set, count: integer }), {
    field: "hunter2",
    set: ["hunter2", "hunter2"],
    count: "hunter2",
  });
  assert.equal(problems.length, 7);
  assert.doesNotMatch(JSON.stringify(problems), /hunter2/);
});

test("a rule's own message and field are used", () => {
  const rule = { rule: "self.a > 0", message: "a must be positive", fieldPath: ".a" };
  assert.deepEqual(lines(check(objectOf({ a: integer }, { "x-kubernetes-validations": [rule] }), { a: 0 })), [
    "invalid: spec.a breaks a rule of the CRD: a must be positive",
  ]);
});

test("an unknown value passes wherever it stands, and hides no other problem", () => {
  for (const [name, { schema }] of Object.entries(CASES)) {
    assert.deepEqual(check(objectOf({ field: schema }), { field: UNKNOWN }), [], name);
  }
  assert.deepEqual(check(CASES.set?.schema, [UNKNOWN, UNKNOWN]), []);
  assert.deepEqual(check(CASES.listMap?.schema, [{ port: UNKNOWN }, { port: UNKNOWN }]), []);
  assert.deepEqual(check(CASES.ruleOnItems?.schema, [{ name: UNKNOWN }, { name: UNKNOWN }]), []);
  const problems = check(objectOf({ a: integer, b: integer }), { a: UNKNOWN, b: "", c: UNKNOWN });
  assert.deepEqual(
    problems.map(({ path }) => path),
    ["spec.b", "spec.c"],
  );
});

test("the object is left as it was", () => {
  const spec = { stray: 1, a: null };
  check(CASES.defaults?.schema, spec);
  assert.deepEqual(spec, { stray: 1, a: null });
});

test("the version must be served, and defaults to the storage version", () => {
  const crd = crdOf([version("v1", text, { served: false, storage: false }), version("v2", integer)]);
  assert.deepEqual([storageVersion(crd), servedVersions(crd)], ["v2", ["v2"]]);
  assert.deepEqual(lines(validateCustomResource(crd, widget(""))), [
    "invalid: apiVersion must be a version that the CRD serves: example.com/v2.",
  ]);
  assert.deepEqual(lines(validateCustomResource(crd, { spec: "" })), [
    "invalid: spec must be an integer, not a string.",
  ]);
});

test("status is dropped where it is a subresource", () => {
  const crd = crdOf([version("v1", text, { subresources: { status: {} } })]);
  assert.deepEqual(validateCustomResource(crd, widget("", "one", { status: {} })), []);
  assert.deepEqual(lines(validateCustomResource(crd, widget("", "one", { status: { ready: true } }))), [
    "dropped: status is the operator's to write, so the API server would drop it.",
  ]);
});

test("a v1beta1 CRD has its schema at the top and keeps unknown fields", () => {
  const validation = { openAPIV3Schema: { properties: { spec: objectOf({ a: text }) } } };
  const crd = { ...crdOf(undefined, { version: "v1", validation }), apiVersion: "apiextensions.k8s.io/v1beta1" };
  assert.deepEqual(lines(validateCustomResource(crd, widget({ a: 1, b: 1 }))), [
    "invalid: spec.a must be a string, not an integer.",
  ]);
});
