import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import ts from "typescript";
import { typesModule } from "../../../cli/crd-types.js";
import { crd, writePackages } from "../../support/bundles.js";
import { typeErrors } from "../../support/type-check.js";
import { folder, terminalWith } from "./terminal.js";

const text = { type: "string" };
const object = (properties: object, more = {}) => ({ type: "object", properties, ...more });
const spec = object(
  {
    size: { type: "integer", description: "How many." },
    tier: { type: "string", default: "free" },
    mode: { type: "string", enum: ["fast", "safe"] },
    port: { "x-kubernetes-int-or-string": true },
    note: { type: "string", nullable: true },
    "dotted.name": { type: "boolean" },
    modes: { type: "array", items: { type: "string", enum: ["a", "b"] } },
    routes: { type: "array", items: object({ host: text, tls: object({ secret: text }) }, { required: ["host"] }) },
    pools: { type: "object", additionalProperties: object({ zone: text }) },
    values: object({ known: text }, { "x-kubernetes-preserve-unknown-fields": true }),
    empty: { type: "object" },
    template: { type: "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true },
  },
  { required: ["size", "tier"] },
);
const schema = object({ spec, status: object({ phase: text }) }, { required: ["spec", "status"] });
const versions = [{ name: "v1alpha1", served: false }, { name: "v1beta1", schema: object({ old: text }) }, "v1"];
const cli = terminalWith(
  writePackages(join(folder, "packages"), [{ crds: [crd({ schema, versions })] }, { package: "bare" }]),
);

const operand = (type: string, args: string) => `new olm.Operand${type}("a", { extension, ${args} });`;
const widget = (fields: string) => operand("<Widget>", `object: { kind: "Widget", spec: { size: 1, ${fields} } }`);
const example = (fields: string) => operand("<Widget>", `fromExample: true, object: { kind: "Widget", ${fields} }`);

const GOOD = [
  widget(`mode: "fast", port: "http", note: null, "dotted.name": true, modes: ["a", "b"], empty: {}`),
  widget(`port: pulumi.output(80), mode: word, tier: Promise.resolve("x"), note: maybe`),
  widget(`routes: [{ host: word, tls: pulumi.output({ secret: "s" }) }, word.apply((host) => ({ host }))]`),
  widget(`routes: pulumi.output([{ host: "h" }]), pools: { east: { zone: word } }`),
  widget(`values: { known: word, any: { thing: [1] } }, template: { apiVersion: "v1", kind: "Pod", spec: {} }`),
  widget(`tier: { $valueFrom: { secretKeyRef: { name: word, key: "k" }, required: true } }`),
  widget(`tier: { $valueFrom: { objectRef: { apiVersion: "v1", kind: "Service", name: word, path: ".spec.type" } } }`),
  widget(`tier: { $valueFrom: { conditional: { expression: { equal: { left: word, right: "a" } }, then: "gold" } } }`),
  operand(
    "<Widget>",
    `object: word.apply((name) => ({ kind: "Widget" as const, metadata: { name }, spec: { size: 1 } }))`,
  ),
  operand(
    "<Widget>",
    `object: { kind: "Widget", metadata: { labels: { a: word } }, spec: pulumi.output({ size: 1 }) }`,
  ),
  operand("<WidgetV1beta1>", `object: { apiVersion: "example.com/v1beta1", kind: "Widget", old: "x" }`),
  example(""),
  example(`spec: { mode: null, tier: word, pools: { east: null } }`),
  operand("", `object: { kind: "Anything", metadata: { whatever: 1 }, spec: { sise: word } }`),
  operand("", `fromExample: "small", object: pulumi.output({ kind: "Anything" })`),
  `declare const plain: olm.OperandArgs, typed: olm.OperandArgs<Widget>;`,
  `export const all: olm.Operand[] = [new olm.Operand("a", plain), new olm.Operand<Widget>("a", typed)];`,
];

const BAD: [string, RegExp][] = [
  [widget("sise: 2"), /'sise' does not exist/],
  [widget(`routes: [{ host: word, tls: { secrt: "s" } }]`), /'secrt' does not exist/],
  [widget(`pools: { east: { zon: word } }`), /'zon' does not exist/],
  [widget(`routes: [{}]`), /'{}' is not assignable/],
  [widget(`mode: "fsat"`), /"fsat"/],
  [widget(`tier: pulumi.output(1)`), /number/],
  [widget(`values: { known: 1 }`), /number/],
  [widget(`empty: { dropped: 1 }`), /'number' is not assignable/],
  [operand("<Widget>", `object: { kind: "Widget", spec: {} }`), /'spec' are incompatible/],
  [operand("<Widget>", `object: { kind: "Gadget", spec: { size: 1 } }`), /"Gadget"/],
  [operand("<Widget>", `object: { kind: "Widget", metadata: { lables: {} }, spec: { size: 1 } }`), /'lables'/],
  [operand("<WidgetV1beta1>", `object: { kind: "Widget" }`), /'apiVersion' is missing/],
  [example(`spec: { sise: 2 }`), /'sise' does not exist/],
  [operand("", `object: { spec: {} }`), /'kind' is missing/],
];

test("Operand<T> takes Inputs at any depth, and refuses what the CRD lacks", async () => {
  const head = `import * as pulumi from "@pulumi/pulumi"; import * as olm from "./components/index.js";
    import type { Widget, WidgetV1beta1 } from "./widgets.js";
    declare const extension: olm.Extension, word: pulumi.Output<string>, maybe: pulumi.Output<string | undefined>;`.replaceAll(
    "\n",
    "",
  );
  const lines = [head, ...BAD.map(([line]) => line), ...GOOD];
  const { stdout } = await cli("types", "widgets");
  assert.match(stdout, /\/\*\* How many\. \*\/\n +size: number;/);
  const errors = typeErrors(
    { "widgets.ts": stdout, "program.ts": lines.join("\n") },
    { module: ts.ModuleKind.Node20, lib: ["lib.es2024.d.ts"] },
  );
  const at = (line: string) => errors.filter((error) => error.startsWith(`program.ts:${lines.indexOf(line) + 1}:`));
  for (const [line, expected] of BAD) assert.match(at(line).join("\n"), expected, `${line}\n${errors.join("\n")}`);
  const expected = BAD.flatMap(([line]) => at(line));
  assert.deepEqual(
    errors.filter((error) => !expected.includes(error)),
    [],
  );
});

test("each served version has a type, and a package without CRDs gives an empty module", async () => {
  assert.deepEqual((await cli("types", "widgets", "--json")).json().types, [
    { name: "Widget", kind: "Widget", apiVersions: ["example.com/v1"] },
    { name: "WidgetV1beta1", kind: "Widget", apiVersions: ["example.com/v1beta1"] },
    { name: "WidgetV1", kind: "Widget", apiVersions: ["example.com/v1"] },
  ]);
  const { status, stdout, stderr } = await cli("types", "bare");
  assert.equal(status, 0);
  assert.match(stdout, /\nexport \{\};\n$/);
  assert.match(stderr, /bare 1\.0\.0 ships no CRD/);
});

test("no name or description from a catalog becomes code, also for Pulumi's TypeScript 3.8", () => {
  const code = "export const escaped = 1;";
  const texts = [
    `*/ ${code} /*`,
    `**// ${code}`,
    `a\u2028/ ${code}`,
    `a\n/ ${code}`,
    "@ts-expect-error",
    "\u001b[2J\r*",
  ];
  const properties = Object.fromEntries(
    [...texts, `"; } ${code}`, "new", "__proto__", ""].map((name) => [
      name,
      { type: "string", enum: [name], description: name },
    ]),
  );
  const broken = { none: null, list: { type: "array" }, odd: { type: "constructor", enum: "a", required: true } };
  const hostile = object({ ...properties, ...broken }, { description: texts[0] });
  const crds = [
    ...["class", "my-kind", "Record", "ObjectMeta", "Twin", "TwinExampleComV1", `X {} ${code}`].map((kind) =>
      crd({ kind, schema: hostile }),
    ),
    crd({ kind: "Twin", group: "other.example" }),
  ];
  const { source, types } = typesModule(crds, texts[0]!);
  const old = createRequire(__filename)("@pulumi/pulumi/vendor/typescript@3.8.3/typescript.js");
  for (const compiler of [ts, old]) assert.deepEqual(typeErrors({ "types.ts": source }, { noLib: true }, compiler), []);
  const emitted = ts.transpile(source, { module: ts.ModuleKind.ESNext, removeComments: true });
  assert.equal(emitted.trim(), "export {};");
  assert.doesNotMatch(source, /(?!\n)\p{Cc}/u);
  const named = (name: string) => types.find((type) => type.name === name);
  assert.deepEqual(named("Twin")?.apiVersions, ["example.com/v1", "other.example/v1"]);
  assert.deepEqual(
    ["Class", "MyKind", "TwinExampleComV1"].map((name) => named(name)?.kind),
    ["class", "my-kind", "TwinExampleComV1"],
  );
});
