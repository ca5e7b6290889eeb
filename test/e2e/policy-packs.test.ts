import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../sandbox/checkout.js";
import { assertNoStackTrace } from "../support/installed.js";
import { code, extension, operand, operatorOf, publish, widgetOf, withWidgets } from "../support/programs.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

/** Remediates as `EDIT` says, and gives every other resource back as it came. */
const PACK = `
  const edits = JSON.parse(process.env.EDIT ?? "{}");
  new (require("@pulumi/policy").PolicyPack)("edits", {
    policies: [{
      name: "edit",
      description: "Edits inputs.",
      enforcementLevel: "remediate",
      remediateResource: ({ type, props }) =>
        type.includes("/olm:") ? { ...props, ...edits[type.split(":").pop()] } : undefined,
    }],
  });`;

const transform = (edits: object) => `
  pulumi.runtime.registerResourceTransform(({ type, props, opts }) =>
    ({ props: { ...props, ...${JSON.stringify(edits)}[type.split("/olm:")[1]] }, opts }));`;

test("an edit to the displayed inputs fails, and points at postRender", async (t) => {
  const program = publish(sandbox, { edited: [withWidgets("edited")] });
  const spec = { empty: {}, none: [], nothing: null, big: 1e21, text: "é\n", token: code(`pulumi.secret("canary")`) };
  const resources = [
    extension("edited", { config: { deploymentConfig: { env: [{ name: "A", value: spec.token }] } } }),
    operand("one", "edited", { object: { kind: "Widget", metadata: { name: "one" }, spec } }),
    // A first preview doesn't know its name.
    operand("two", "edited", {
      object: { kind: "Widget", metadata: { name: code(`made.one.ref.apply(({ name }) => name + "-more")`) } },
    }),
  ];
  const stack = await Stack.create(sandbox, program(...resources));
  await stack.writeFile("pack/PulumiPolicy.yaml", "runtime: nodejs\n");
  await stack.writeFile("pack/package.json", JSON.stringify({ version: "1.0.0" }));
  await stack.writeFile("pack/index.js", PACK);
  const images = { Installation: { images: ["approved.test/edited:v1"] } };
  const refusal = (editor: string, key: string, kind: string) =>
    new RegExp(`${editor} changed \`${key}\` of this ${kind}\\..*postRender`);
  stack.env.PULUMI_OLM_REPORT = "report.md";
  const assertRefused = (output: string, ...edit: Parameters<typeof refusal>) => {
    assert.match(output, refusal(...edit));
    const report = readFileSync(join(stack.folder, "report.md"), "utf8").replace(/\s+/g, " ");
    assert.match(report, new RegExp(`\\[operation-failed\\] [^#]*${refusal(...edit).source}`));
  };
  const remediating = (edits: object) => {
    stack.env.EDIT = JSON.stringify(edits);
    return "--policy-pack=pack";
  };

  await t.test("a remediation, on a first install", async () => {
    for (const operation of [stack.fails.preview, stack.fails.up]) {
      const output = await operation(remediating(images));
      assertRefused(output, "remediation", "images", "Installation");
      assertNoStackTrace(output);
    }
    assert.equal(await sandbox.get(operatorOf("edited")), undefined);
  });

  await t.test("a transform and a remediation that change nothing are no obstacle", async () => {
    await stack.write(program(transform({}), ...resources));
    await stack.ok.preview(remediating({}));
    await stack.ok.up(remediating({}));
    await stack.ok.preview("--expect-no-changes", "--refresh", remediating({}));
    for (const { inputs, outputs } of (await stack.state()).resources)
      assert.doesNotMatch(JSON.stringify([inputs, outputs]), /inputDigests/);
  });

  await t.test("a remediation, of what is installed", async () => {
    const object = { Operand: { object: { spec: { size: 2 } } } };
    assertRefused(await stack.fails.preview(remediating(images)), "remediation", "images", "Installation");
    assertRefused(await stack.fails.up(remediating(object)), "remediation", "object", "Operand");
    const source = { Catalog: { source: "elsewhere" } };
    assertRefused(await stack.fails.preview(remediating(source)), "remediation", "source", "Catalog");
  });

  await t.test("a transform", async () => {
    await stack.write(program(transform(images), ...resources));
    assertRefused(await stack.fails.up(), "transform or ignoreChanges", "images", "Installation");
    await stack.write(program(transform({ Operand: { tags: { team: "a" } } }), ...resources));
    assertRefused(await stack.fails.preview(), "transform or ignoreChanges", "tags", "Operand");
  });

  const pod = (await sandbox.get(operatorOf("edited"))).spec.template.spec;
  assert.equal(pod.containers[0].image, "example.com/edited:v1.0.0");
  assert.equal((await sandbox.get(widgetOf("edited", "one"))).spec.size, undefined);
  assert.doesNotMatch(JSON.stringify(await stack.state()), /approved\.test/);
});

test("the policy example is judged by its own policies, and by its CrossGuard pack", async () => {
  const folder = join(checkout, "examples/policy");
  const stack = await Stack.create(sandbox, readFileSync(join(folder, "index.ts"), "utf8"), {
    project: "policy",
    language: "typescript",
    env: { PULUMI_NODEJS_TRANSPILE_ONLY: "true" },
  });
  cpSync(join(folder, "Pulumi.yaml"), join(stack.folder, "Pulumi.yaml"));
  cpSync(join(folder, "pack"), join(stack.folder, "pack"), { recursive: true });
  const catalog = (await sandbox.run("push-sample-catalog", [])).stdout.trim();
  const flags = (more: Record<string, string>) => [
    "--policy-pack=pack",
    ...Object.entries({ catalog, package: "greeter", registries: '["example.com"]', ...more }).map(
      ([key, value]) => `--config=${key}=${value}`,
    ),
  ];

  await stack.ok.up(...flags({ version: "1.0.0" }));
  const pod = (await sandbox.get(operatorOf("greeter", "greeter"))).spec.template.spec;
  assert.deepEqual(pod.containers[0].securityContext.capabilities, { drop: ["ALL"] });

  assert.match(await stack.fails.preview(...flags({ version: "1.1.0" })), /Policy refuses greeter: .*secrets/);
  const output = await stack.fails.up(...flags({ version: "1.1.0", approved: '["secrets"]' }));
  assert.match(output, /no-cluster-wide-secrets[^]*greeter 1\.1\.0 has cluster: secrets/);
  assert.equal((await stack.outputs()).version, "1.0.0");
});
