import assert from "node:assert/strict";
import { test } from "node:test";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { planOperand } from "../../../provider/operand/plan.js";
import { certainProblems, operandProblems } from "../../../provider/operand/problems.js";
import { crd } from "../../support/bundles.js";

const text = { type: "string" };
const schemaOf = (properties: object, required: string[] = []) => ({
  type: "object",
  properties: { spec: { type: "object", properties, required } },
});
const nodes = { type: "array", items: { type: "object", properties: { name: text } } };
const schema = schemaOf({ size: { type: "integer" }, colour: text, nodes }, ["size"]);
const example = (spec: object, name = "sample") => ({
  apiVersion: "example.com/v1",
  kind: "Widget",
  metadata: { name, namespace: "placeholder" },
  spec,
});
const contextOf = (more = {}) => ({
  package: "widgets",
  namespace: "operators",
  watchedNamespaces: [],
  kinds: ["Widget"],
  crds: [crd({ schema })],
  examples: [example({ size: 1, colour: "red" }), example({ size: 9 }, "large")],
  ...more,
});
const widget = (spec: object, more = {}) => ({ object: { kind: "Widget", metadata: { name: "main" }, spec }, ...more });
const problemsOf = (options, context = contextOf()) => operandProblems(planOperand(options, context).object, context);
const certainOf = (options, context = contextOf()) =>
  certainProblems(options, planOperand(options, context).object, context);

test("the provider's namespace comes first, and neither moves nor blocks an existing operand", () => {
  const options = widget({ size: 1 });
  const [before, now] = [{}, { providerNamespace: "apps" }].map((more) =>
    contextOf({ watchedNamespaces: ["team"], ...more }),
  );
  assert.match(problemsOf(options, now).join(), /apps\/main: widgets watches only team/);
  assert.deepEqual(certainOf(options, now), []);
  const { defaults } = planOperand(options, before!);
  assert.equal(planOperand(options, now!, defaults).object.metadata.namespace, "team");
});

test("the namespace is the watched one, else the operator's, and none for a cluster-wide kind", () => {
  const namespaceOf = (more) => planOperand(widget({}), contextOf(more)).object.metadata.namespace;
  assert.equal(namespaceOf({}), "operators");
  assert.equal(namespaceOf({ watchedNamespaces: ["team"] }), "team");
  assert.equal(namespaceOf({ crds: [crd({ scope: "Cluster" })] }), undefined);
});

test("a kind that two CRDs have needs an apiVersion", () => {
  const context = contextOf({ crds: [crd(), crd({ group: "example.org" })] });
  assert.throws(() => planOperand(widget({}), context), /several CRDs of kind Widget/);
});

test("the object is merged over the chosen example, where null removes a field", () => {
  const specOf = (spec, fromExample) => planOperand(widget(spec, { fromExample }), contextOf()).object.spec;
  assert.deepEqual(specOf({ size: 2 }, true), { size: 2, colour: "red" });
  assert.deepEqual(specOf({ colour: null }, true), { size: 1 });
  assert.deepEqual(specOf({}, "large"), { size: 9 });
  assert.throws(() => specOf({}, "huge"), /It has "sample".*"large"/);
});

test("an example's fields that the CRD lacks are left out with one warning, and the user's stay errors", () => {
  const spec = { size: 1, colour: null, "a.b": 1, nodes: [{ name: "a", zone: "b" }] };
  const context = contextOf({ examples: [example(spec)] });
  const options = widget({}, { fromExample: true });
  const { object, defaults, findings } = planOperand(options, context);
  assert.deepEqual(object.spec, { size: 1, nodes: [{ name: "a" }] });
  assert.match(findings[0].message, /spec\["a\.b"\], spec\.nodes\[0\]\.zone are left out/);
  assert.deepEqual(planOperand(options, context, defaults).findings, []);
  assert.match(problemsOf(widget({ "a.b": 2 }, { fromExample: true }), context).join(), /is not in the schema/);
});

test("the first defaults outlast a change to the extension", () => {
  const options = widget({}, { fromExample: true });
  const { object, defaults } = planOperand(options, contextOf());
  const later = contextOf({ namespace: "moved", crds: [crd({ schema, versions: ["v1", "v2"] })], examples: [] });
  assert.deepEqual(planOperand(options, later, JSON.parse(JSON.stringify(defaults))).object, object);
  const dropping = { ...later, crds: [crd({ schema, versions: ["v2"] })] };
  assert.equal(planOperand(options, dropping, defaults).object.apiVersion, "example.com/v2");
});

test("unknown values and references pass the schema", () => {
  assert.deepEqual(problemsOf(widget({ size: UNKNOWN, nodes: { $valueFrom: {} } })), []);
});

test("a problem is certain unless an earlier example could cure it", () => {
  const context = contextOf({ examples: [example({ colour: 5 })] });
  const options = widget({ nodes: [{ name: 1 }], color: "red" }, { fromExample: true });
  const paths = (problems: string[]) => problems.map((problem) => /spec\S+/.exec(problem)?.[0]).sort();
  assert.deepEqual(paths(problemsOf(options, context)), [
    "spec.color",
    "spec.colour",
    "spec.nodes[0].name",
    "spec.size",
  ]);
  assert.deepEqual(paths(certainOf(options, context)), ["spec.color", "spec.nodes[0].name"]);
  assert.deepEqual(paths(certainOf(widget({}))), ["spec.size"]);
});

test("a problem is certain unless an earlier API version could cure it", () => {
  const versions = [{ name: "v1beta1", schema: schemaOf({ replicas: { type: "integer" } }) }, "v1"];
  const context = contextOf({ crds: [crd({ schema, versions })] });
  assert.equal(problemsOf(widget({ replicas: 1 }), context).length, 2);
  assert.deepEqual(certainOf(widget({ replicas: 1 }), context), []);
  assert.match(certainOf(widget({ zone: "a" }), context).join(), /spec\.zone is not in the schema/);
});
