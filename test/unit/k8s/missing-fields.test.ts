import assert from "node:assert/strict";
import { test } from "node:test";
import { LargeInteger } from "../../../provider/common/json.js";
import { lacksFields } from "../../../provider/k8s/differing-fields.js";

const [a, b] = ["A", "B"].map((name) => ({ name, value: "1" }));
const large = LargeInteger.of(2n ** 63n - 1n);

const CASES = [
  ["another value", { cpu: "1000m", size: large }, { cpu: "1", size: 1 }, false],
  ["empty values, which the API server drops", { paused: false, args: [], limits: {} }, {}, false],
  ["a field", { spec: { a: 1, b: 1 } }, { spec: { b: 1 } }, true],
  ["a whole mapping", { spec: { a: 1, b: 1 } }, {}, true],
  ["an item", { env: [a, b] }, { env: [a] }, true],
  ["a field of an item that has moved", { env: [a] }, { env: [b, { name: "A" }] }, true],
  ["items without names", { rules: [{ x: 1 }, { y: 1 }] }, { rules: [{ y: 1 }, { x: 1 }] }, false],
] as const;

for (const [name, declared, live, lacks] of CASES)
  test(`missing fields: ${name}`, () => assert.equal(lacksFields(declared, live), lacks));
