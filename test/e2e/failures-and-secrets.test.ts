import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { RECORD_TYPE } from "../../provider/record/crd.js";
import { stubFor } from "../../provider/resources/protocol.js";
import { bundleFiles, crd, writePackages } from "../support/bundles.js";
import { assertNoStackTrace, packagesOn, program, recordOn } from "../support/installed.js";
import { startRegistry } from "../support/registry.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

const base64 = (text: string) => Buffer.from(text).toString("base64");

function contentOf(folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  assert.ok(files.length > 0, `${folder} is empty`);
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join("\n");
}

test("one preview lists every problem, each with its resource and its fix", async () => {
  const packages = writePackages(
    sandbox.tempFolder(),
    ["widgets", "gadgets", "doubled"].map((name) => ({ package: name })),
  );
  const stack = await Stack.create(
    sandbox,
    program(`
      const catalogs = [new olm.Catalog("hub", { packagesDirectory: ${JSON.stringify(packages)} })];
      new olm.Catalog("vague", {});
      new olm.Extension("misspelt", { catalogs, namespase: "x", timeoutSeconds: "soon" });
      new olm.Extension("widgetz", { catalogs });
      new olm.Extension("widgets", { catalogs, channel: "stabel" });
      new olm.Extension("gadgets", { catalogs, version: "1.0.1" });
      new olm.Extension("doubled", { catalogs });
      new olm.Extension("again", { catalogs, package: "doubled" });`),
  );
  const output = await stack.fails.preview();
  const about = (name: string) =>
    output
      .split(/^ {2}(?=\S+ \(.*\):$)/m)
      .find((part) => new RegExp(`^pulumi-olm:index:\\w+ \\(${name}\\)`).test(part)) ?? "";
  assert.match(about("vague"), /Set exactly one of image, directory/);
  assert.match(about("misspelt"), /Unknown option "namespase"\. Did you mean "namespace"\?[^]*timeoutSeconds must be/);
  assert.match(about("widgetz"), /Did you mean "widgets"/);
  assert.match(about("widgets"), /"stabel"[^]*stable/);
  assert.match(about("gadgets"), /1\.0\.1[^]*1\.0\.0/);
  assert.match(about("doubled") + about("again"), /doubled is also declared by/);
  assertNoStackTrace(output);
});

test("secrets stay hidden through failures, updates and removal", async (t) => {
  const canaries = {
    ENV: "canary-env-7f3a",
    DATA: "canary-data-91bc",
    PULL: "canary-pull-55de",
    NEXT: "canary-next-c0de",
  };
  const login = base64(`robot:${canaries.PULL}`);
  const token = JSON.parse(readFileSync(sandbox.kubeconfig, "utf8")).users[0].user.token;
  const assertHidden = (text: string) => {
    for (const secret of [...Object.values(canaries), ...Object.values(canaries).map(base64), login, token]) {
      const at = text.indexOf(secret);
      assert.equal(at, -1, text.slice(Math.max(0, at - 300), at + 100));
    }
  };
  const registry = await startRegistry();
  t.after(() => registry.stop());
  registry.intercept = ({ headers }, response) =>
    headers.authorization !== `Basic ${login}` &&
    response.writeHead(401, { "www-authenticate": 'Basic realm="test"' }).end();
  for (const version of ["1.0.0", "2.0.0"])
    await registry.push(`vault:${version}`, { layers: [[...bundleFiles({ package: "vault", version })]] });
  const packages = writePackages(sandbox.tempFolder(), [
    { package: "chatty", crds: [crd({ group: "chatty.example.com" })] },
    { package: "unpullable", image: "example.com/unpullable:invalid" },
  ]);
  sandbox.node.attach({
    image: "example.com/chatty",
    start(_pod, { env }) {
      throw new Error(`connecting\nlogin failed with password ${env.PASSWORD}`);
    },
  });
  const programWith = (version: string, password: string, more = "") =>
    program(`
      const env = [{ name: "PASSWORD", value: pulumi.secret(process.env.${password}) }, { name: "LEVEL", value: "level-${version}" }];
      const config = { deploymentConfig: { env } };
      // Neither the Secret's data nor the registry's password is marked. The user's name is also the product's.
      const stringData = { user: "vault", password: process.env.DATA };
      exports.images = new olm.Extension("vault", {
        bundle: { image: "${registry.host}/vault:${version}" },
        registry: { credentials: { "${registry.host}": { username: "robot", password: process.env.PULL } } },
        config,
        prerequisites: [{ object: { apiVersion: "v1", kind: "Secret", metadata: { name: "admin" }, stringData } }],
      }).images;
      ${more}`);
  const failing = `
    const catalogs = [new olm.Catalog("hub", { packagesDirectory: ${JSON.stringify(packages)} })];
    for (const name of ["chatty", "unpullable"]) new olm.Extension(name, { catalogs, stableSeconds: 0, config, timeoutSeconds: 86400 });`;
  const cache = sandbox.tempFolder("cache");
  const stack = await Stack.create(sandbox, programWith("1.0.0", "ENV", failing), {
    env: { ...canaries, PULUMI_OLM_CACHE: cache, PULUMI_OLM_REPORT: "report.json" },
  });
  const passwordInUse = async () => {
    const { spec } = await sandbox.get({
      apiVersion: "apps/v1",
      kind: "Deployment",
      namespace: "vault",
      name: "vault",
    });
    return spec.template.spec.containers[0].env.find(({ name }) => name === "PASSWORD").value;
  };
  const installed = await stack.fails.up("--continue-on-error", "--diff");

  await t.test("a failed install says why in the pod's terms, without waiting for its timeout", () => {
    assert.match(installed, /container manager, can't pull example\.com\/unpullable:invalid: InvalidImageName/);
    assert.match(
      installed,
      /container manager, crashed \(.*exit code 1.* left out, as it is given a secret\. To read it, set rollback: false and run/,
    );
    assertNoStackTrace(installed);
  });

  await t.test("the update's report has a row for each failure, without the pod's words", () => {
    const text = readFileSync(join(stack.folder, "report.json"), "utf8");
    const failed = JSON.parse(text).extensions.filter(({ findings }) =>
      findings.some(({ code }) => code === "operation-failed"),
    );
    assert.deepEqual(
      failed.map(({ name }) => name),
      ["chatty", "unpullable"],
    );
    assert.doesNotMatch(text, /crashed|InvalidImageName/);
    assertHidden(text);
  });

  await t.test("a failed install leaves only its record", async () => {
    assert.deepEqual(
      Object.keys(await sandbox.snapshot()).filter((key) => /chatty|unpullable/.test(key)),
      ["Extension.pulumi-olm.dev//chatty", "Extension.pulumi-olm.dev//unpullable"],
    );
    assert.equal((await recordOn(sandbox, "chatty")).phase, "Failed");
  });

  await t.test("the cluster gets the real values, and the output none", async () => {
    assert.equal(await passwordInUse(), canaries.ENV);
    const secret = await sandbox.get({ apiVersion: "v1", kind: "Secret", namespace: "vault", name: "admin" });
    assert.equal(secret.data.password, base64(canaries.DATA));
    assertHidden(installed);
  });

  await t.test("a secret doesn't hide the rest of the diff", async () => {
    await stack.write(programWith("2.0.0", "ENV"));
    const output = await stack.ok.up("--diff");
    assert.match(output, /"level-1\.0\.0" => "level-2\.0\.0"/);
    assert.match(output, /"example\.com\/vault:v1\.0\.0" => "example\.com\/vault:v2\.0\.0"/);
    assert.deepEqual((await stack.outputs()).images, ["example.com/vault:v2.0.0"]);
    assertHidden(output);
  });

  await t.test("removing a failed extension from the program removes its record", async () => {
    assert.deepEqual(await packagesOn(sandbox), ["vault"]);
  });

  await t.test(
    "a change to a secret alone is applied, and a failure shows neither the old value nor the new",
    async () => {
      let accepted = canaries.ENV;
      sandbox.node.attach({
        image: "example.com/vault",
        start(_pod, { env }) {
          if (env.PASSWORD !== accepted) throw new Error(`got ${env.PASSWORD}, expected ${accepted}`);
        },
      });
      await stack.write(programWith("2.0.0", "NEXT"));
      const failed = await stack.fails.up();
      assert.match(failed, /crashed .* Its output may hold a secret and is left out/);
      assertHidden(failed);
      accepted = canaries.NEXT;
      assertHidden(await stack.ok.up("--diff"));
      assert.equal(await passwordInUse(), canaries.NEXT);
    },
  );

  await t.test("a refresh that runs the program stores nothing of the plan", async () => {
    assertHidden(await stack.ok.refresh("--run-program", "--expect-no-changes"));
    const stored = (await stack.state()).resources.map(({ inputs, outputs }) => [inputs, outputs]);
    assert.doesNotMatch(JSON.stringify(stored), /handoff/);
  });

  await t.test("state that a newer release wrote is refused", async () => {
    const file = join(sandbox.folder, "state/.pulumi/stacks", stack.project, "test.json");
    const state = readFileSync(file, "utf8");
    const stub = JSON.stringify(stubFor("Installation"));
    writeFileSync(file, state.replaceAll(stub, stub.replace(", 1)", ", 99)")));
    const outputs = [await stack.fails.preview(), await stack.fails.destroy()];
    writeFileSync(file, state);
    for (const output of outputs) {
      assert.match(output, /written by a newer pulumi-olm \(state format 99.*Upgrade pulumi-olm/);
      assertNoStackTrace(output);
    }
  });

  await t.test("the cache and the record hold no secret", async () => {
    assertHidden(contentOf(cache));
    assertHidden(JSON.stringify(await sandbox.list(RECORD_TYPE)));
  });

  await t.test("refresh and destroy need no program, registry or cache", async () => {
    await stack.write(`throw new Error("The program must not run.");`);
    rmSync(cache, { recursive: true });
    const requests = registry.requests.length;
    assertHidden(await stack.ok.refresh("--expect-no-changes", "--diff"));
    assertHidden(await stack.ok.destroy("--diff"));
    assert.equal(registry.requests.length, requests);
    assert.deepEqual(await packagesOn(sandbox), []);
    assert.equal(await sandbox.get({ apiVersion: "v1", kind: "Namespace", name: "vault" }), undefined);
  });

  await t.test("no checkpoint, backup or history of the stack holds a secret", () => {
    assertHidden(contentOf(join(sandbox.folder, "state")));
  });
});
