import assert from "node:assert/strict";
import { test } from "node:test";
import { validateCustomResource } from "../../../provider/crd/index.js";
import { crd } from "../../support/bundles.js";
import { rendered } from "./rendered.js";

const withSpec = (spec) => crd({ schema: { type: "object", properties: { spec } } });
const errorsOf = (spec, options = {}) => rendered({ crds: [withSpec(spec)] }, options).errors;

for (const [spec, fault] of [
  [{ type: "string", required: true }, "required must be a list"],
  [{ type: ["string", "null"] }, "type must be a string"],
  [{ type: "array", items: { enum: "on" } }, "items.enum must be a list"],
  [{ additionalProperties: { format: 64 } }, "additionalProperties.format must be a string"],
  [{ oneOf: { required: ["a"] } }, "oneOf must be a list"],
  [{ anyOf: [{}, { not: { required: "a" } }] }, "anyOf.1.not.required must be a list"],
  [{ "x-kubernetes-list-map-keys": "name" }, "x-kubernetes-list-map-keys must be a list"],
  [
    { "x-kubernetes-validations": ["self > 1"] },
    "x-kubernetes-validations must be a list of objects that each have a rule",
  ],
] as const)
  test(`a CRD's schema is refused where ${fault}`, () => {
    assert.equal(
      errorsOf(spec),
      `CustomResourceDefinition widgets.example.com has an invalid schema for v1: openAPIV3Schema.properties.spec.${fault}. Choose another version, or correct it with postRender.`,
    );
  });

test("nulls, and fields or defaults that are named like keywords, are no fault", () => {
  const spec = {
    type: "object",
    enum: null,
    allOf: [null],
    anyOf: [null],
    default: { required: true },
    properties: { required: { type: "boolean" }, type: { type: "string" } },
  };
  assert.equal(errorsOf(spec), "");
  const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" }, spec: { required: true } };
  assert.deepEqual(validateCustomResource(withSpec(spec), widget), []);
});

test("postRender can correct a schema", () => {
  const postRender = (objects) => ({
    objects: objects.map((each) => (each.kind === "CustomResourceDefinition" ? withSpec({ type: "string" }) : each)),
    findings: [],
  });
  assert.equal(errorsOf({ type: "string", required: true }, { postRender }), "");
});
