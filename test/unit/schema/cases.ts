import { integer, objectOf, text } from "./fixtures.js";

const intOrString = { "x-kubernetes-int-or-string": true, anyOf: [{ type: "integer" }, { type: "string" }] };
const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const listOf = (items, more = {}) => ({ type: "array", maxItems: 10, items, ...more });
const format = (name) => ({ type: "string", format: name });
const short = { type: "string", maxLength: 20 };
const ruled = (schema, rule) => ({ ...schema, "x-kubernetes-validations": [{ rule }] });
const ports = listOf(objectOf({ port: integer, protocol: { ...text, default: "TCP" } }, { required: ["port"] }), {
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": ["port", "protocol"],
});

/**
 * Schemas for one field, with values that the API server takes whole, rejects, or drops something from.
 * The end-to-end test puts the same values to a real API server.
 */
export const CASES: Record<string, { schema: object; valid: unknown[]; invalid?: unknown[]; dropped?: unknown[] }> = {
  string: { schema: text, valid: ["", "a", null], invalid: [1, true, [], { a: 1 }] },
  integer: { schema: integer, valid: [0, -3, 2 ** 40], invalid: [1.5, "1"] },
  int32: { schema: { ...integer, format: "int32" }, valid: [2 ** 31] },
  number: { schema: { type: "number", multipleOf: 0.5 }, valid: [1.5], invalid: [1.25, "1"] },
  bounds: { schema: { ...integer, minimum: 1, maximum: 3, exclusiveMaximum: true }, valid: [1, 2], invalid: [0, 3] },
  length: { schema: { ...text, minLength: 1, maxLength: 2 }, valid: ["a", "😀😀"], invalid: ["", "abc"] },
  enum: { schema: { ...text, enum: ["a", "b"] }, valid: ["a", null], invalid: ["A"] },
  nullableEnum: { schema: { ...text, nullable: true, enum: ["a"] }, valid: ["a"], invalid: [null] },
  intOrString: { schema: intOrString, valid: [1, "50%"], invalid: [1.5, true, {}] },
  nullItems: { schema: listOf(text), valid: [[], ["a"]], invalid: [[null], "a"] },
  nullableItems: { schema: listOf({ ...text, nullable: true }), valid: [[null]] },
  defaultedItems: { schema: listOf({ ...text, default: "a" }), valid: [[null]] },
  itemCount: { schema: listOf(text, { minItems: 1, maxItems: 2 }), valid: [["a"]], invalid: [[], ["a", "b", "c"]] },
  required: { schema: objectOf({ a: text }, { required: ["a"] }), valid: [{ a: "" }], invalid: [{}, { a: null }] },
  requiredNullable: {
    schema: objectOf({ a: { ...text, nullable: true } }, { required: ["a"] }),
    valid: [{ a: null }],
    invalid: [{}],
  },
  defaults: {
    schema: objectOf(
      { a: objectOf({ b: { ...text, default: "x" } }, { default: { b: "y" }, required: ["b"] }) },
      { required: ["a"] },
    ),
    valid: [{}, { a: null }, { a: { b: null } }],
  },
  unknownFields: {
    schema: objectOf({ a: listOf(objectOf({ b: text })), empty: { type: "object" } }),
    valid: [{ empty: {} }],
    dropped: [{ A: [] }, { a: [{ c: 1 }] }, { empty: { a: 1 } }, { constructor: 1 }],
  },
  map: {
    schema: { type: "object", additionalProperties: objectOf({ a: text }), maxProperties: 1 },
    valid: [{ "x.y": { a: "" } }],
    invalid: [{ x: 1 }, { x: {}, y: {} }],
    dropped: [{ x: { b: 1 } }],
  },
  anyMap: { schema: { type: "object", additionalProperties: true }, valid: [{ a: 1 }], dropped: [{ a: { b: 1 } }] },
  preserved: {
    schema: { ...open, properties: { closed: objectOf({ a: text }) } },
    valid: [{ any: { thing: [1] } }],
    invalid: [{ closed: { a: 1 } }],
    dropped: [{ closed: { b: 1 } }],
  },
  preservedItems: {
    schema: listOf(objectOf({ a: text }), { "x-kubernetes-preserve-unknown-fields": true }),
    valid: [[{ b: 1 }]],
  },
  anything: { schema: { "x-kubernetes-preserve-unknown-fields": true }, valid: [1, "a", [{ a: 1 }], { a: [null] }] },
  embedded: {
    schema: { ...open, "x-kubernetes-embedded-resource": true },
    valid: [
      { apiVersion: "v1", kind: "Pod", metadata: { name: "Any_Name" }, spec: {} },
      { apiVersion: "v1", kind: "Pod" },
    ],
    invalid: [{ kind: "Pod" }, { apiVersion: "v1", kind: "Pod", metadata: { labels: { a: "b c" } } }],
    dropped: [{ apiVersion: "v1", kind: "Pod", metadata: { lables: {} } }],
  },
  set: { schema: listOf(text, { "x-kubernetes-list-type": "set" }), valid: [["a", "b"]], invalid: [["a", "b", "a"]] },
  listMap: {
    schema: ports,
    valid: [[{ port: 1 }, { port: 1, protocol: "UDP" }]],
    invalid: [[{ port: 1 }, { port: 1, protocol: "TCP" }], [{}]],
  },
  oneOf: {
    schema: objectOf({ a: text, b: text }, { oneOf: [{ required: ["a"] }, { required: ["b"] }] }),
    valid: [{ a: "" }, { b: "" }],
    invalid: [{}, { a: "", b: "" }],
  },
  allOfNot: {
    schema: { ...text, allOf: [{ minLength: 2 }], not: { enum: ["no"] } },
    valid: ["ok"],
    invalid: ["a", "no"],
  },
  caseless: { schema: { ...text, pattern: "^(?i)(abort|warn)?$" }, valid: ["WARN", ""], invalid: ["x"] },
  posixClass: { schema: { ...text, pattern: "\\A[[:alpha:]]+\\pN\\z" }, valid: ["ab1"], invalid: ["a]", "11"] },
  unanchored: { schema: { ...text, pattern: "b+" }, valid: ["abc"], invalid: ["a"] },
  backtracking: { schema: { ...text, pattern: "^(a+)+$" }, valid: ["aaa"], invalid: [`${"a".repeat(80)}!`] },
  dateTime: {
    schema: format("date-time"),
    valid: ["2024-02-29T10:00:00Z", "2024-01-01t10:00:00.5+02:00"],
    invalid: ["2023-02-29T10:00:00Z", "2024-01-01", "2024-01-01T25:00:00Z"],
  },
  date: { schema: format("date"), valid: ["2024-12-31"], invalid: ["2024-13-01", "31.12.2024"] },
  duration: { schema: format("duration"), valid: ["1h30m", "0", "2 days", "1.5s"], invalid: ["10", "soon"] },
  byte: { schema: format("byte"), valid: ["aGk="], invalid: ["not base64!"] },
  ipv4: { schema: format("ipv4"), valid: ["192.0.2.1", "192.0.02.1"], invalid: ["192.0.2.256", "2001:db8::1"] },
  ipv6: { schema: format("ipv6"), valid: ["2001:db8::1"], invalid: ["192.0.2.1"] },
  cidr: { schema: format("cidr"), valid: ["192.0.2.0/24", "2001:db8::/64"], invalid: ["192.0.2.0", "192.0.2.0/33"] },
  mac: { schema: format("mac"), valid: ["00:00:5e:00:53:01"], invalid: ["00:00"] },
  uuid: { schema: format("uuid"), valid: ["123e4567-e89b-12d3-a456-426614174000"], invalid: ["123"] },
  uri: { schema: format("uri"), valid: ["https://example.com/a", "/a"], invalid: ["example.com"] },
  email: { schema: format("email"), valid: ["a@example.com"], invalid: ["a"] },
  hostname: { schema: format("hostname"), valid: ["db.example.com"], invalid: ["a b"] },
  unknownFormat: { schema: format("int-or-string"), valid: ["anything"] },
  ruleOnNumbers: {
    schema: ruled(objectOf({ a: integer, b: { type: "number" } }), "self.a / 2 == 1 && self.b / 2.0 == 1.5"),
    valid: [{ a: 3, b: 3 }],
    invalid: [{ a: 4, b: 3 }],
  },
  rulePresence: {
    schema: ruled(objectOf({ a: { type: "boolean" }, b: { ...text, nullable: true } }), "has(self.a) != has(self.b)"),
    valid: [{ a: false }, { b: "" }, { a: true, b: null }],
    invalid: [{}, { a: false, b: "" }],
  },
  ruleAfterDefaults: {
    schema: ruled(objectOf({ a: { ...integer, default: 1 } }), "has(self.a) && self.a > 0"),
    valid: [{}],
    invalid: [{ a: 0 }],
  },
  ruleEscapes: {
    schema: ruled(objectOf({ namespace: text, "a-b": text }), "has(self.__namespace__) && has(self.a__dash__b)"),
    valid: [{ namespace: "", "a-b": "" }],
    invalid: [{ namespace: "" }],
  },
  ruleOnDurations: { schema: ruled(format("duration"), "self == duration('1m')"), valid: ["60s"], invalid: ["61s"] },
  ruleOnEitherType: {
    schema: ruled(intOrString, "type(self) == int ? self > 0 : self == 'all'"),
    valid: [1, "all"],
    invalid: [0, "x"],
  },
  ruleOnText: {
    schema: ruled(short, "size(self) == 1 || self.lowerAscii().matches('^(?i)A+$')"),
    valid: ["😀", "Aa"],
    invalid: ["bb"],
  },
  ruleOnItems: {
    schema: ruled(listOf(objectOf({ name: short })), "self.all(a, self.exists_one(b, a.name == b.name))"),
    valid: [[{ name: "a" }, { name: "b" }]],
    invalid: [[{ name: "a" }, { name: "a" }]],
  },
  ruleOnSetOrder: {
    schema: ruled(listOf(short, { "x-kubernetes-list-type": "set" }), "self == ['a', 'b']"),
    valid: [["b", "a"]],
  },
  ruleOnAbsentField: {
    schema: ruled(objectOf({ provider: short, region: short }), "self.provider != 'cloud' || has(self.region)"),
    valid: [{ provider: "local" }, { region: "north" }],
    invalid: [{}, { provider: "cloud" }],
  },
  ruleOnAbsentItem: { schema: ruled(listOf(integer), "10 / self[0] > 1"), valid: [[1]], invalid: [[], [0]] },
  ruleThatKubernetesDecides: {
    schema: ruled(objectOf({ a: short, b: short }), "self.a == 'x' || isURL(self.b)"),
    valid: [{ b: "https://a.test" }],
  },
  ruleOnUpdates: { schema: ruled(short, "self == oldSelf"), valid: ["a"] },
  ruleOfKubernetesOnly: { schema: ruled(short, "isQuantity(self) && quantity(self).isInteger()"), valid: ["1Gi"] },
  ruleWithOptionals: { schema: ruled(objectOf({ a: short }), "self.?a.orValue('x') == 'x'"), valid: [{}] },
};
