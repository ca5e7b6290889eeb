import assert from "node:assert/strict";
import { test } from "node:test";
import { clusterOver } from "../../../provider/kube/cluster.js";
import { ApiError } from "../../../provider/kube/errors.js";
import { checkOperand } from "../../../provider/operand/check.js";
import { toleratedProblems } from "../../../provider/operand/leeway.js";
import { planOperand } from "../../../provider/operand/plan.js";
import { previewOperand } from "../../../provider/operand/preview.js";
import { operandProblems } from "../../../provider/operand/problems.js";
import { OperandReads } from "../../../provider/operand/reads.js";
import { OperandSchemas } from "../../../provider/operand/schemas.js";
import { MemoryApiServer, memoryTransport } from "../../../sandbox/simulation/api-server/index.js";
import { crd } from "../../support/bundles.js";

const schemaOf = (properties) => ({ type: "object", properties: { spec: { type: "object", properties } } });
const widget = (name, spec = {}) => ({
  apiVersion: "example.com/v1",
  kind: "Widget",
  metadata: { name, namespace: "default" },
  spec,
});
const contextOf = (schema) => ({ package: "widgets", kinds: ["Widget"], crds: [crd({ schema })], examples: [] });

/** A cluster where Widgets with these names exist, and a run whose extension is another stack's. */
async function run({ existing = [] as string[], preview = true, mayList = true, refuses = true } = {}) {
  const server = new MemoryApiServer();
  const admin = clusterOver(memoryTransport((request) => server.handle(request, "admin")));
  await admin.apply(crd({ schema: schemaOf({ colour: { type: "string", pattern: "^[a-z]+$" } }) }));
  for (const name of existing) await admin.apply(widget(name));
  const paths: string[] = [];
  const cluster = clusterOver(
    memoryTransport((request) => {
      paths.push(request.path);
      if (!mayList && request.path.endsWith("/widgets")) throw new ApiError(403, "Widgets can't be listed.");
      if (refuses && request.method === "PATCH") throw new ApiError(422, "It is invalid.");
      return server.handle(request, "program");
    }),
  );
  const shared = { schemas: new OperandSchemas(), reads: new OperandReads(cluster, preview) };
  const examine = (object) =>
    previewOperand({ object }, { package: "widgets", cluster }, { owner: "o/p/s", preview, isNew: false, ...shared });
  const many = (count) => Promise.all(Array.from({ length: count }, (_, n) => examine(widget(`number-${n}`))));
  return { admin, paths, examine, many, ...shared };
}

test("a preview asks no more for 300 operands than for 30, and reads their CRD once", async () => {
  const [few, many] = [await run(), await run()];
  await few.many(30);
  await many.many(300);
  assert.deepEqual(many.paths, few.paths);
  assert.equal(many.paths.filter((path) => path.includes("/customresourcedefinitions/")).length, 1);
});

for (const mayList of [true, false]) {
  test(`each operand learns whether its object exists, ${mayList ? "from one list" : "also where lists are forbidden"}`, async () => {
    const existing = ["number-2", "number-25"];
    const { many, paths } = await run({ existing, mayList });
    const previews = await many(30);
    assert.ok(previews.every(({ probe }) => probe));
    assert.deepEqual(
      previews.flatMap(({ probe }) => probe?.live?.metadata.name ?? []),
      existing,
    );
    assert.equal(previews.filter(({ findings }) => findings.length > 0).length, existing.length);
    assert.equal(paths.filter((path) => path.endsWith("/widgets")).length, 1);
  });
}

test("an update sees what has changed since earlier operands looked", async () => {
  const { admin, many, examine } = await run({ preview: false });
  await many(30);
  await admin.apply(widget("late"));
  await admin.apply(crd({ schema: schemaOf({ size: { type: "integer" } }) }));
  assert.equal((await examine(widget("late"))).probe?.live?.metadata.name, "late");
  assert.deepEqual((await examine(widget("sized", { size: 1 }))).findings, []);
});

test("the schema's objection holds unless the API server accepts the operand, as after a webhook has mended it", async () => {
  const findingsWhere = async (refuses) =>
    (await (await run({ refuses })).examine(widget("one", { colour: "RED" }))).findings;
  assert.match((await findingsWhere(true))[0]?.message ?? "", /must match the pattern/);
  assert.deepEqual(await findingsWhere(false), []);
});

test("before its CRD is there, only the bundle's mutating webhook for its kind excuses a missing field", async () => {
  const context = contextOf({ ...schemaOf({ size: { type: "integer" } }), required: ["settings"] });
  const { admin, reads } = await run();
  const toleratedWith = (resource) => {
    const rules = [{ apiGroups: ["example.com"], apiVersions: ["*"], resources: [resource], operations: ["CREATE"] }];
    const objects = [{ object: { kind: "MutatingWebhookConfiguration", webhooks: [{ rules }] } }];
    const home = { package: "widgets", cluster: admin, plan: { change: { hops: [{ objects }] } } as any };
    return toleratedProblems(
      widget("one", { size: "a" }),
      context,
      home,
      { key: "", problems: [], unserved: true },
      reads,
    );
  };
  assert.deepEqual([await toleratedWith("widgets"), await toleratedWith("gadgets")], [["settings is required."], []]);
});

const fromExample = { object: widget("one", {}), fromExample: true };

test("a CRD travels without its descriptions, and the provider keeps one copy", () => {
  const fields = Array.from({ length: 500 }, (_, n) => [
    `field${n}`,
    { type: "string", description: Array.from({ length: 100 }, (_, word) => Math.sin(n * 100 + word)).join(" ") },
  ]);
  const context = contextOf(schemaOf(Object.fromEntries(fields)));
  const handoff = JSON.stringify(new OperandSchemas().pack(context, fromExample));
  assert.ok(handoff.length < JSON.stringify(context).length / 100, `${handoff.length} bytes`);
  const provider = new OperandSchemas();
  assert.equal(provider.unpack(JSON.parse(handoff)).crds[0], provider.unpack(JSON.parse(handoff)).crds[0]);
});

test("a packed CRD finds the same problems, also in fields that are called description", () => {
  const described = { type: "object", description: "Text.", properties: { description: { type: "integer" } } };
  const context = contextOf(
    schemaOf({
      description: { type: "integer", description: "Text." },
      list: { type: "array", items: described },
      map: { type: "object", additionalProperties: described },
      preset: { ...described, required: ["description"], default: { description: 1 } },
    }),
  );
  const wrong = { description: "text" };
  const options = { object: widget("one", { ...wrong, list: [wrong], map: { key: wrong }, other: 1 }) };
  const problemsIn = (given) => operandProblems(planOperand(options, given).object, given);
  const travelled = new OperandSchemas().unpack(
    JSON.parse(JSON.stringify(new OperandSchemas().pack(context, fromExample))),
  );
  assert.equal(problemsIn(context).length, 4);
  assert.deepEqual(problemsIn(travelled), problemsIn(context));
});

const sized = crd({ schema: schemaOf({ size: { type: "integer" }, zone: { type: "string" } }) });
const example = widget("sample", { size: 1 });
const today = {
  kind: "Widget",
  apiVersion: "example.com/v1",
  namespace: "new",
  fromExample: true,
  example: { ...example, metadata: { name: "sample" } },
};

for (const [title, defaults, expected] of [
  ["a new operand", undefined, { plans: 0, namespace: "new", spec: { size: 1 }, codes: [] }],
  ["one with today's defaults", today, { plans: 0, namespace: "new", spec: { size: 1 }, codes: [] }],
  [
    "one with an earlier namespace",
    { ...today, namespace: "old" },
    { plans: 1, namespace: "old", spec: { size: 1 }, codes: [] },
  ],
  [
    "one with an earlier example",
    { ...today, example: { ...today.example, spec: { zone: 1, gone: true } } },
    { plans: 1, namespace: "new", spec: { zone: 1 }, codes: ["operand-example-trimmed", "operand-invalid"] },
  ],
] as const) {
  test(`the provider ${expected.plans ? "plans" : "takes the program's plan for"} ${title}`, async (t) => {
    const plan = {
      namespace: "new",
      change: { hops: [{ objects: [{ object: sized }] }] },
      bundle: { examples: [example] },
      selection: { request: { options: {} } },
    };
    const previewed = await previewOperand(
      { object: { kind: "Widget" }, fromExample: true },
      { package: "widgets", plan } as any,
      { owner: "o/p/s", preview: true, isNew: false, schemas: new OperandSchemas(), reads: undefined },
    );
    const schemas = new OperandSchemas();
    const unpack = t.mock.method(schemas, "unpack");
    const { object, findings } = checkOperand(JSON.parse(JSON.stringify(previewed)), schemas, { defaults });
    const [{ namespace }, codes] = [object.metadata, findings.map(({ code }) => code)];
    assert.deepEqual({ plans: unpack.mock.callCount(), namespace, spec: object.spec, codes }, expected);
  });
}

test("an operand that leaves nothing to an example or a choice of versions travels without its schema", () => {
  const context = contextOf(schemaOf({ size: { type: "integer" } }));
  const schemas = new OperandSchemas();
  const travelled = (options) => JSON.stringify(schemas.unpack(schemas.pack(context, options)).crds);
  assert.match(travelled(fromExample), /integer/);
  assert.doesNotMatch(travelled({ object: { kind: "Widget" } }), /integer/);
});
