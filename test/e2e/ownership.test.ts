import assert from "node:assert/strict";
import { test } from "node:test";
import { writePackages } from "../support/bundles.js";
import { assertNoStackTrace, packagesOn, podsIn, program, recordOn } from "../support/installed.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

const PACKAGES = ["aliased", "attached", "detached", "guarded", "renamed", "replaced", "retained", "taken"];

/** By resource name: the package, further args, and resource options, where `deletedWith` names an earlier one. */
type Extensions = Record<string, [string, object?, object?]>;

test("a package has one owner, whatever happens to resources and stacks", async (t) => {
  const packages = writePackages(sandbox.tempFolder(), [
    ...PACKAGES.map((name) => ({ package: name })),
    { package: "renamed", version: "2.0.0", replaces: "1.0.0", image: "example.com/renamed:invalid" },
  ]);
  const programOf = (extensions: Extensions) =>
    program(`
      const hub = new olm.Catalog("hub", { packagesDirectory: ${JSON.stringify(packages)} });
      const made = {};
      for (const [name, [wanted, args, opts]] of Object.entries(${JSON.stringify(extensions)}))
        made[name] = new olm.Extension(
          name,
          { catalogs: [hub], stableSeconds: 0, package: wanted, version: "1.0.0", ...args },
          { ...opts, deletedWith: made[opts?.deletedWith] },
        );`);
  const first = await Stack.create(
    sandbox,
    programOf({
      aliased: ["aliased"],
      guarded: ["guarded", {}, { protect: true }],
      renamed: ["renamed"],
      replaced: ["replaced"],
      retained: ["retained", {}, { retainOnDelete: true }],
      taken: ["taken"],
      attached: ["attached", {}, { deletedWith: "retained" }],
      detached: ["detached", {}, { deletedWith: "guarded" }],
    }),
  );
  const owner = `organization/${first.project}/test`;
  await first.ok.up();
  const pods = Object.fromEntries(await Promise.all(PACKAGES.map(async (name) => [name, await podsIn(sandbox, name)])));
  const assertUndisturbed = async (name: string) => {
    assert.equal(pods[name].length, 1);
    assert.deepEqual(await podsIn(sandbox, name), pods[name]);
  };
  const tokensOf = async (name: string) => {
    const { claim, installation } = await recordOn(sandbox, name);
    return { claim, installation: installation.token };
  };
  const second = await Stack.create(sandbox, programOf({ mine: ["taken"] }), { name: "second" });

  await t.test("a second stack is refused with the owner's name, and the first is unharmed", async () => {
    const record = await recordOn(sandbox, "taken");
    const output = await second.fails.up();
    assert.match(output, new RegExp(`taken is already installed on this cluster by stack ${owner}.*takeOverFrom`));
    assertNoStackTrace(output);
    assert.deepEqual(await recordOn(sandbox, "taken"), record);
    await assertUndisturbed("taken");
  });

  await t.test("takeOverFrom moves it, and the first stack is then the one refused", async () => {
    await second.write(programOf({ mine: ["taken", { takeOverFrom: owner }] }));
    await second.ok.up();
    assert.match(await first.fails.preview(), new RegExp(`by stack organization/${second.project}/second`));
    await assertUndisturbed("taken");
  });

  await t.test("protect stops a destroy", async () => {
    const { code, output } = await first.run("destroy", "--preview-only");
    assert.notEqual(code, 0);
    assert.match(output, /olm:(Installation|Claim)::guarded" cannot be deleted\s+because it is protected/);
  });

  const staying: Extensions = {
    "new-alias": ["aliased", {}, { aliases: [{ name: "aliased" }] }],
    guarded: ["guarded"],
    replaced: ["replaced"],
  };
  const settled = programOf({ ...staying, "new-name": ["renamed"] });
  const failingRename = programOf({ ...staying, "bad-name": ["renamed", { version: "2.0.0" }] });
  const [aliased, renamed, replaced] = await Promise.all(["aliased", "renamed", "replaced"].map(tokensOf));
  await first.write(settled);
  await first.ok.up("--replace", "**olm:Claim::replaced", "--replace", "**olm:Installation::replaced");

  await t.test("a rename and --replace hand the running operator to new resources", async () => {
    for (const [name, old] of Object.entries({ renamed, replaced })) {
      const tokens = await tokensOf(name);
      assert.notEqual(tokens.claim, old?.claim);
      assert.notEqual(tokens.installation, old?.installation);
      await assertUndisturbed(name);
    }
  });

  await t.test("an alias keeps the resources inside the component", async () => {
    assert.deepEqual(await tokensOf("aliased"), aliased);
    await assertUndisturbed("aliased");
  });

  await t.test("retainOnDelete, and dropping what another stack took over, leave the operator running", async () => {
    const { resources } = await first.state();
    assert.deepEqual(
      resources.filter(({ urn }) => /::(retained|taken)$/.test(urn)),
      [],
    );
    for (const name of ["retained", "taken"]) {
      assert.equal((await recordOn(sandbox, name)).phase, "Installed");
      await assertUndisturbed(name);
    }
  });

  await t.test("deletedWith spares the operator only if the other resource leaves in the same run", async () => {
    const { resources } = await first.state();
    assert.deepEqual(
      resources.filter(({ urn }) => /::(attached|detached)$/.test(urn)),
      [],
    );
    assert.equal((await recordOn(sandbox, "attached")).phase, "Installed");
    await assertUndisturbed("attached");
    assert.equal(await recordOn(sandbox, "detached"), undefined);
    assert.deepEqual(await podsIn(sandbox, "detached"), []);
  });

  await t.test("a failed rename can be reverted", async () => {
    const tokens = await tokensOf("renamed");
    await first.write(failingRename);
    assert.match(await first.fails.up(), /rolled back to 1\.0\.0/);
    await first.write(settled);
    await first.ok.up();
    assert.deepEqual(await tokensOf("renamed"), tokens);
    assert.equal((await recordOn(sandbox, "renamed")).phase, "Installed");
    await assertUndisturbed("renamed");
  });

  await t.test("a renamed stack still owns its extensions", async () => {
    await first.pulumi("stack", "rename", "prod");
    await first.ok.up();
    assert.equal((await recordOn(sandbox, "guarded")).owner, `organization/${first.project}/prod`);
    await assertUndisturbed("guarded");
  });

  await t.test(
    "destroy removes all that the stack owns, even after a failed rename lost the old resources",
    async () => {
      await first.write(failingRename);
      assert.match(await first.fails.up("--continue-on-error"), /olm:Claim new-name deleted/);
      await assertUndisturbed("renamed");
      await first.ok.destroy("--run-program");
      assert.deepEqual(await packagesOn(sandbox), ["attached", "retained", "taken"]);
      const deployments = await sandbox.list({ apiVersion: "apps/v1", kind: "Deployment" });
      assert.deepEqual(deployments.map(({ metadata }) => metadata.name).sort(), ["attached", "retained", "taken"]);
    },
  );
});
