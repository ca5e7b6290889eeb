import assert from "node:assert/strict";
import { test } from "node:test";
import { fields, listOf, mapOf, oneOf, seconds, text } from "../../../provider/common/shape.js";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { dnsLabel } from "../../../provider/k8s/dns-names.js";

const shape = fields(
  {
    name: dnsLabel,
    policy: oneOf(["manual", "automatic"]),
    sources: listOf(fields({ image: text, directory: text }, { oneOf: ["image", "directory"] })),
    waits: mapOf(seconds),
  },
  { required: ["name"] },
);

test("all problems come at once, each with its path", () => {
  assert.deepEqual(shape({ polcy: 1, policy: "manuel", sources: [{ image: "a" }, {}], waits: { pod: 0 } }, ""), [
    'Unknown option "polcy". Did you mean "policy"?',
    'policy must be one of "manual", "automatic". Did you mean "manual"?',
    "Set exactly one of sources[1].image, sources[1].directory.",
    "waits.pod must be a finite number of seconds above 0.",
    "name is required.",
  ]);
});

test("unknown values pass at any depth, and undefined ones count as unset", () => {
  assert.deepEqual(shape({ name: UNKNOWN, policy: undefined, sources: [UNKNOWN], waits: UNKNOWN }, ""), []);
});

test("a wrong container, null and a name from Object's prototype are problems, not crashes", () => {
  assert.deepEqual(shape({ name: null, sources: {}, waits: [], constructor: 1 }, "x"), [
    "x.name must be a name of at most 63 lower-case letters, digits and dashes.",
    "x.sources must be a list.",
    "x.waits must be an object.",
    'Unknown option "x.constructor". The options are name, policy, sources, waits.',
  ]);
});
