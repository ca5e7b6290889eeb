import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertNoStackTrace, recordOn } from "../support/installed.js";
import { assertGone, code, extension, needs, operatorOf, publish } from "../support/programs.js";
import { useSandbox } from "../support/sandbox.js";
import { BROKEN } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const editing = (statement: string) =>
  code(`(objects, context) => {
    for (const object of objects) if (object.kind === "Deployment") { ${statement} }
    return objects;
  }`);
const labelling = (value: string) => editing(`object.metadata.labels = { stamp: ${value} };`);
const labelsOf = async (name: string) => (await sandbox.get(operatorOf(name))).metadata.labels;

test("postRender's result is applied, survives a rollback, and is named when it varies", async (t) => {
  const program = publish(sandbox, { shaped: [{}, {}, {}, BROKEN] });
  const declaring = (postRender: unknown, more = {}) => program(extension("shaped", { postRender, ...more }));
  const byVersion = labelling("context.version");
  const stack = await Stack.create(sandbox, declaring(byVersion));
  await stack.ok.up();

  await t.test("replacing the labels leaves the ownership mark, and the next preview is empty", async () => {
    assert.deepEqual(await labelsOf("shaped"), { stamp: "1.0.0", "owner.pulumi-olm.dev/shaped": "true" });
    assert.doesNotMatch(await stack.ok.preview("--expect-no-changes"), /postRender/);
  });

  await t.test("one that depends on when the run began is named", async () => {
    await stack.write(declaring(labelling("String(Math.floor(performance.timeOrigin))")));
    assert.match(await stack.ok.preview(), /postRender gives another result than at the last update/);
  });

  await t.test("the API server judges its result", async () => {
    await stack.write(declaring(editing("object.spec.replicaz = 2;")));
    assert.match(await stack.fails.preview(), /replicaz/);
  });

  await t.test("each hop gets it, and a rollback restores the last good hop's result", async () => {
    const marker = code(`(objects, { version }) =>
      [...objects, { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "at-" + version } }]`);
    await stack.write(declaring([byVersion, marker], { version: "4.0.0" }));
    assert.match(await stack.fails.up(), /rolled back to 3\.0\.0/);
    assert.equal((await labelsOf("shaped")).stamp, "3.0.0");
    const maps = await sandbox.list({ apiVersion: "v1", kind: "ConfigMap", namespace: "default" });
    assert.deepEqual(
      maps.map(({ metadata }) => metadata.name).filter((name) => name.startsWith("at-")),
      ["at-3.0.0"],
    );
  });
});

test("a policy stops a preview and an update before any write", async (t) => {
  const reading = (...resources: string[]) => ({
    clusterPermissions: [{ apiGroups: [""], resources, verbs: ["get"] }],
  });
  const program = publish(sandbox, {
    judged: [reading("pods"), { ...reading("pods", "secrets"), image: "elsewhere.test/judged:v2" }, reading("pods")],
  });
  const policy = code(`[
    olm.allowedRegistries(["example.com"]),
    olm.noNewPermissions(),
    (review) => { require("fs").writeFileSync("review.json", JSON.stringify(review)); return []; },
  ]`);
  const stack = await Stack.create(sandbox, program(extension("judged", { policy })));
  const review = () => JSON.parse(readFileSync(join(stack.folder, "review.json"), "utf8"));
  await stack.ok.up();

  await t.test("for what only a version on the way has, whatever is forced", async () => {
    const before = await recordOn(sandbox, "judged");
    await stack.write(program(extension("judged", { policy, version: "3.0.0", force: ["permissions", "crdSafety"] })));
    const reviews: any[] = [];
    for (const operation of [stack.fails.preview, stack.fails.up]) {
      const output = await operation();
      assert.match(output, /Policy refuses judged: in 2\.0\.0, .*"elsewhere\.test\/judged:v2", which isn't from/);
      assert.match(output, /beyond what 1\.0\.0 has, .*only during the upgrade\] cluster: secrets: get/);
      assertNoStackTrace(output);
      reviews.push(review());
    }
    assert.deepEqual(await recordOn(sandbox, "judged"), before);
    assert.deepEqual(reviews[1], reviews[0]);
    assert.deepEqual([reviews[0].action, reviews[0].versions], ["upgrade", ["1.0.0", "2.0.0", "3.0.0"]]);
    assert.notDeepEqual(reviews[0].objectChanges.renamed, []);
  });

  await t.test("taking a policy away or adding one is no diff", async () => {
    await stack.write(program(extension("judged")));
    await stack.ok.preview("--expect-no-changes");
  });
});

test("a set installs no dependency for a member that a policy refuses", async () => {
  const program = publish(sandbox, { base: [{}], top: [needs("base")] });
  const set = (own: string) =>
    program(`
      const refusing = (name, reason) => (review) => (review.package === name ? [reason] : []);
      new olm.ExtensionSet("set", {
        catalogs: [hub],
        defaults: { namespace: "default", policy: refusing("top", "the default says no") },
        extensions: { top: { force: true, policy: ${own} } },
      });`);
  const stack = await Stack.create(sandbox, set(`refusing("top", "its own says no")`));
  const output = await stack.fails.up();
  assert.match(output, /the default says no[^]*its own says no/);
  await assertGone(sandbox, [operatorOf("base"), operatorOf("top")]);
});
