import assert from "node:assert/strict";
import { test } from "node:test";
import { hasLostFields } from "../../../provider/k8s/managed-fields.js";

const [size, on] = [{ "f:size": {} }, { "f:on": {} }];
const env = (fields: object) => ({ "f:env": { 'k:{"name":"A"}': { ".": {}, "f:name": {}, ...fields } } });
const [variable, value] = [{ env: [{ name: "A", value: "1" }] }, { "f:value": {} }];
const port = { "f:ports": { 'k:{"port":80,"protocol":"TCP"}': { ".": {}, "f:port": {} } } };

// The declared spec, our fields of it, and another manager's.
const CASES = [
  ["another's field", { size: 1 }, size, on, false],
  ["empty values", { size: 1, none: null, args: [], limits: {} }, size, {}, false],
  ["values that are owned whole", { size: { a: 1 }, on: [1, 2] }, { ...size, ...on }, {}, false],
  ["an item as it was", variable, env(value), {}, false],
  ["an item whose key has a default", { ports: [{ port: 80 }] }, port, {}, false],
  ["an edit of false", { size: 1, on: false }, size, on, true],
  ["an edit of the only field", { size: 1 }, {}, size, true],
  ["an edit in an item", variable, env({}), env(value), true],
  ["a removed field", { size: 1, on: true }, size, {}, true],
  ["a removed item", { ports: [{ port: 80 }, { port: 81 }] }, port, {}, true],
] as const;

for (const [name, spec, ours, theirs, isLost] of CASES)
  test(`lost fields: ${name}`, () => {
    const managedFields = [
      { manager: "pulumi-olm", operation: "Apply", fieldsV1: { "f:spec": ours } },
      { manager: "kubectl", operation: "Update", fieldsV1: { "f:spec": theirs } },
    ];
    const type = { apiVersion: "example.com/v1", kind: "Widget" };
    const live = { ...type, metadata: { name: "a", managedFields } };
    assert.equal(hasLostFields({ ...type, metadata: { name: "a" }, spec }, live), isLost);
  });
