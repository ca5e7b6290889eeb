import assert from "node:assert/strict";
import { test } from "node:test";
import { crd, writePackages } from "../support/bundles.js";
import { assertNoCanary, LEDGER, ledgerBundle, playLedgerOperator, schemaOf } from "../support/ledger-operator.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { configMap } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();
const ledger = (name: string) => ({ ...LEDGER, name, namespace: "ledger" });
const gadget = (name: string, namespace = "team") => ({
  apiVersion: "example.com/v1",
  kind: "Gadget",
  name,
  namespace,
});

function gadgets(version: string, versions: any[], colour: string) {
  const schema = schemaOf({ colour: { type: "string" }, size: { type: "integer" } });
  const examples = [
    { apiVersion: "example.com/v1alpha1", kind: "Gadget", metadata: { name: "sample" }, spec: { colour } },
  ];
  return { package: "gadgets", version, crds: [crd({ kind: "Gadget", versions, schema })], examples };
}

const PRELUDE = `
  const pulumi = require("@pulumi/pulumi");
  const olm = require("pulumi-olm");
  const declare = (extension, kind) => (name, spec, { id = name, metadata, apiVersion, ...options } = {}) =>
    new olm.Operand(id, { extension, object: { apiVersion, kind, metadata: { name, ...metadata }, spec }, ...options });
`;

function program(packages: string, gadgetOptions: object, body: string) {
  return `${PRELUDE}
    const catalogs = [new olm.Catalog("local", { packagesDirectory: ${JSON.stringify(packages)} })];
    const prerequisites = ${JSON.stringify(["ours", "theirs"].map((name) => ({ object: configMap(name) })))};
    const ledgers = new olm.Extension("ledger-operator", { catalogs, stableSeconds: 0, namespace: "ledger", prerequisites });
    exports.objects = ledgers.objects;
    const gadgets = new olm.Extension("gadgets", { catalogs, stableSeconds: 0, namespace: "team", ...${JSON.stringify(gadgetOptions)} });
    const ledger = declare(ledgers, "Ledger");
    const gadget = declare(gadgets, "Gadget");
    ${body}`;
}

test("operands", async (t) => {
  const stack = await Stack.create(sandbox);
  const seen = playLedgerOperator(sandbox);
  const packages = writePackages(sandbox.tempFolder(), [
    ledgerBundle({ needy: false }),
    gadgets("1.0.0", ["v1alpha1", "v1"], "red"),
    { ...gadgets("2.0.0", ["v1"], "blue"), replaces: "1.0.0" },
  ]);
  const first = { version: "1.0.0", config: { watchNamespace: "team" } };
  const uidOf = async (ref) => (await sandbox.get(ref)).metadata.uid;
  for (const name of ["ledger", "team"]) await sandbox.createNamespace(name);
  await sandbox.apply(configMap("theirs", {}, "ledger"));

  await t.test("one preview reports every faulty operand, before any CRD exists", async () => {
    await stack.write(
      program(
        packages,
        { ...first, allowedKinds: ["Gadget"] },
        `ledger("typed", { size: "three" });
         ledger("missing", {});
         ledger("misspelt", { size: 1, pasword: pulumi.secret("canary-typo") });
         ledger("example", { retired: false }, { fromExample: true });
         ledger("referring", { size: { $valueFrom: { secretKeyRef: { name: "sizes" } } } });
         ledger("option", { size: 1 }, { waitfor: "Ready" });
         gadget("unwatched", {}, { metadata: { namespace: "default" } });
         declare(ledgers, "Leger")("kind", {});
         declare(gadgets, "ConfigMap")("forbidden", undefined, { apiVersion: "v1" });`,
      ),
    );
    const output = await stack.fails.preview();
    for (const expected of [
      /typed: spec\.size must be/,
      /missing: spec\.size is required/,
      /misspelt: spec\.pasword is not in the schema.*Did you mean "password"/,
      /example: spec\.retired is not in the schema/,
      /object\.spec\.size\.\$valueFrom\.secretKeyRef\.key is required/,
      /Unknown option "waitfor"/,
      /unwatched: gadgets watches only team/,
      /no CRD of kind Leger.*Did you mean "Ledger"/,
      /forbidden: its kind isn't in the extension's allowedKinds/,
    ])
      assert.match(output, expected);
    assert.doesNotMatch(output, /canary/);
  });

  const lasting = `
    declare(ledgers, "Late")("late", {}, { apiVersion: "example.com/v1" });
    gadget(undefined, {}, { id: "sample", fromExample: true });
    gadget("erased", { size: 3 });
    const settings = declare(ledgers, "ConfigMap");
    settings("adopted", undefined, { apiVersion: "v1", adopt: true });`;

  await t.test("an update with operands that fail", async (t) => {
    await sandbox.apply(configMap("adopted", {}, "ledger"));
    await stack.write(
      program(
        packages,
        first,
        `${lasting}
         ledger("denied", { size: 10 }, { timeoutSeconds: 3600 });
         ledger("stuck", { size: 0, password: pulumi.secret("canary-stuck") }, { waitFor: "Ready", timeoutSeconds: 15 });
         ledger("seed", { size: 1 }, { createOnly: true });
         ledger("renamed", { size: 1 }, { id: "before" });
         ledger("dropped", { size: 1 }, { waitFor: { jsonPath: "{.status.endpoint}", equals: "dropped:1" } });
         ledger("old-name", { size: 1 }, { id: "moving" });
         ledger("rotated", { size: 1, password: pulumi.secret("canary-old") }, { waitFor: "Ready" });
         gadget("explicit", { size: 1, colour: "green" }, { apiVersion: "example.com/v1alpha1" });`,
      ),
    );
    const running = stack.fails.up("--continue-on-error");
    await Promise.race([running, waitFor("the first operand", () => sandbox.get(ledger("seed")), 600)]);
    await sandbox.apply(crd({ kind: "Late" }));
    const output = await running;

    await t.test("a denial fails at once", () => assert.match(output, /denied can't be applied.*size is at most 9/));
    await t.test("a failed wait doesn't quote a status that may hold a secret", async () => {
      assert.match(output, /stuck wasn't ready in time: Ready is False, and its status isn't quoted.*kubectl describe/);
      await assertNoCanary(stack, output);
    });
    await t.test("an API that appears later is waited for", async () => {
      assert.match(output, /Neither ledger-operator nor the cluster has Late/);
      assert.ok(await sandbox.get({ ...ledger("late"), kind: "Late" }));
    });
    await t.test("fromExample gives the example's name and spec, in the watched namespace", async () => {
      assert.deepEqual((await sandbox.get(gadget("sample"))).spec, { colour: "red" });
    });
  });

  await t.test("a refresh", async (t) => {
    await sandbox.delete(gadget("erased"));
    const output = await stack.ok.refresh("--diff");
    const state = JSON.stringify(await stack.state());

    await t.test("keeps the secret of a failed wait out of the state", async () => {
      await assertNoCanary(stack, output);
      assert.match(await stack.pulumi("stack", "export", "--show-secrets"), /stuck:0/);
    });
    await t.test("shows and forgets an operand that was deleted by hand", () => {
      assert.match(output, /dynamic\/olm:Operand: \(delete\)\s+\[id=\S*\/team\/erased\]/);
      assert.doesNotMatch(state, /team\/erased/);
    });
  });

  await t.test("another team's stack, with rights in its own namespace", async (t) => {
    const own = [{ apiGroups: ["example.com"], resources: ["gadgets"], verbs: ["*"] }];
    const reading = [
      {
        apiGroups: ["pulumi-olm.dev", "apiextensions.k8s.io"],
        resources: ["extensions", "customresourcedefinitions"],
        verbs: ["get"],
      },
    ];
    const team = await Stack.create(sandbox, "", {
      env: { KUBECONFIG: await sandbox.kubeconfigFor("team/reader", reading, { team: own }) },
    });
    const write = (body: string) =>
      team.write(`${PRELUDE} const gadget = declare(olm.Extension.get("gadgets"), "Gadget"); ${body}`);

    await t.test("learns of its faults at preview", async () => {
      await sandbox.apply({
        apiVersion: "example.com/v1",
        kind: "Gadget",
        metadata: { name: "manual", namespace: "team" },
      });
      await write(`
        gadget("unwatched", {}, { metadata: { namespace: "default" } });
        gadget("misspelt", { color: "red" });
        gadget("manual", {}, { metadata: { namespace: "team" } });`);
      const output = await team.fails.preview();
      assert.match(output, /unwatched: gadgets watches only team/);
      assert.match(output, /misspelt: spec\.color is not in the schema/);
      assert.match(output, /manual already exists and isn't ours.*adopt: true/);
      await sandbox.delete(gadget("manual"));
    });

    await t.test("can't adopt the first stack's operand", async () => {
      await write(`gadget("explicit", {}, { adopt: true });`);
      assert.match(await team.fails.preview(), /explicit already exists and belongs to an Operand of stack/);
    });

    await t.test("can't get what isn't installed", async () => {
      await team.write(`${PRELUDE} olm.Extension.get("absent");`);
      assert.match(await team.fails.preview(), /absent isn't installed on this cluster/);
    });

    await t.test("creates and deletes its own, even with no cluster-wide right at all", async () => {
      team.env.KUBECONFIG = await sandbox.kubeconfigFor("team/confined", [], { team: own });
      await write(`gadget("theirs", { size: 2 }, { metadata: { namespace: "team" } });`);
      assert.match(await team.ok.up(), /can't read the record of gadgets/);
      assert.deepEqual((await sandbox.get(gadget("theirs"))).spec, { size: 2 });
      await team.ok.destroy();
      assert.equal(await sandbox.get(gadget("theirs")), undefined);
    });
  });

  await t.test("a preview reads many operands with a few requests", async () => {
    const reads = async () => {
      const metrics = await sandbox.api.request<string>("GET", "/metrics");
      const counts = metrics.matchAll(
        /^apiserver_request_total\{.*resource="gadgets".*verb="(?:GET|LIST)".*\} (\d+)$/gm,
      );
      return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
    };
    await stack.write(program(packages, first, 'for (let n = 0; n < 40; n++) gadget("number-" + n, { size: n });'));
    const before = await reads();
    await stack.ok.preview();
    const made = (await reads()) - before;
    assert.ok(made >= 1 && made <= 8, `${made} reads`);
  });

  await t.test("an update that edits, renames and upgrades", async (t) => {
    const refs = [ledger("renamed"), ledger("stuck"), gadget("explicit"), gadget("sample")];
    const uids = await Promise.all(refs.map(uidOf));
    await stack.write(
      program(
        packages,
        { version: "2.0.0", force: ["crdSafety"] },
        `${lasting}
         ledger("stuck", { size: 2, password: pulumi.secret("canary-stuck") }, { waitFor: "Ready" });
         ledger("seed", { size: 5 }, { createOnly: true });
         ledger("renamed", { size: 1 }, { id: "after" });
         ledger("new-name", { size: 1 }, { id: "moving" });
         ledger("rotated", { size: 1, password: pulumi.secret("canary-new") });
         gadget("explicit", { size: 2 }, { apiVersion: "example.com/v1" });`,
      ),
    );
    const output = await stack.ok.up("--diff");

    await t.test("recreates nothing for a rename, a failed wait or a dropped API version", async () => {
      assert.deepEqual(await Promise.all(refs.map(uidOf)), uids);
    });
    await t.test("removes a field in the run that drops its API version", async () => {
      assert.deepEqual((await sandbox.get(gadget("explicit"))).spec, { size: 2 });
    });
    await t.test("keeps an operand's first example", async () => {
      assert.deepEqual((await sandbox.get(gadget("sample"))).spec, { colour: "red" });
    });
    await t.test("brings back the operand that was deleted by hand", async () => {
      assert.deepEqual((await sandbox.get(gadget("erased"))).spec, { size: 3 });
    });
    await t.test("gives each prerequisite's state in the objects output", async () => {
      const { objects } = await stack.outputs();
      const ref = { apiVersion: "v1", kind: "ConfigMap", namespace: "ledger", prerequisite: true };
      assert.deepEqual(
        objects.filter(({ prerequisite }) => prerequisite),
        [
          { ...ref, name: "ours", state: "Ready" },
          { ...ref, name: "theirs", state: "Existing" },
        ],
      );
    });
    await t.test("leaves a createOnly operand alone", async () => {
      assert.equal((await sandbox.get(ledger("seed"))).spec.size, 1);
    });
    await t.test("deletes what is dropped or has another name, finalizers finished", async () => {
      const names = (await sandbox.list(LEDGER)).map(({ metadata }) => metadata.name);
      assert.deepEqual(names, ["new-name", "renamed", "rotated", "seed", "stuck"]);
      assert.ok(seen.finalized.includes("dropped"));
    });
    await t.test("masks a replaced secret that the status still repeats", () => assertNoCanary(stack, output));
    await t.test("leaves nothing to do", async () => void (await stack.ok.preview("--refresh", "--expect-no-changes")));
  });

  await t.test("destroy deletes every operand, also when it runs the program", async () => {
    await stack.ok.destroy("--run-program");
    for (const name of ["renamed", "seed", "stuck"]) assert.ok(seen.finalized.includes(name), name);
    assert.equal(
      await sandbox.get({ apiVersion: "v1", kind: "ConfigMap", name: "adopted", namespace: "ledger" }),
      undefined,
    );
    assert.deepEqual(await sandbox.list({ apiVersion: "example.com/v1", kind: "Late" }), []);
  });
});
