import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writePackages } from "../support/bundles.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const program = (soloLock: string) => `
  const olm = require("pulumi-olm");
  const read = (name) => require("node:fs").readFileSync(name, "utf8");
  const defaults = { namespace: "default", stableSeconds: 0 };
  const solo = new olm.Extension("solo", { ...defaults, lock: read("${soloLock}") });
  const set = new olm.ExtensionSet("set", { lock: read("olm.lock.json"), extensions: { app: {} }, defaults });
  module.exports = { solo: solo.version, set: set.versions, locks: [solo.lock, set.lock] };`;

test("a lock that update wrote leads an Extension and a set from earlier versions on its path", async () => {
  const stack = await Stack.create(sandbox, program("first.lock.json"));
  const release = async (version: string, replaces: string | undefined, ...words: string[]) => {
    const dependencies = [{ type: "olm.package", value: { packageName: "db", version } }];
    const bundles = [{ package: "solo" }, { package: "db" }, { package: "spare" }, { package: "app", dependencies }];
    writePackages(
      join(stack.folder, "packages"),
      bundles.map((bundle) => ({ ...bundle, version, replaces })),
    );
    const args = ["update", ...words, "--lock", "olm.lock.json", "--catalog", "packages"];
    const { code, output } = await sandbox.spawn("pulumi-olm", args, { cwd: stack.folder }).result;
    assert.equal(code, 0, output);
  };
  await release("1.0.0", undefined, "solo@^1", "app@!=1.9.0", "spare");
  copyFileSync(join(stack.folder, "olm.lock.json"), join(stack.folder, "first.lock.json"));
  await release("1.1.0", "1.0.0");
  await stack.ok.up();
  const { locks, ...versions } = await stack.outputs();
  assert.deepEqual(versions, { solo: "1.0.0", set: { app: "1.1.0", db: "1.1.0" } });
  const ranges = locks.flatMap((lock) => Object.values<any>(JSON.parse(lock).packages).map(({ range }) => range));
  assert.deepEqual(ranges, ["^1", "!=1.9.0", undefined]);
  assert.match(await stack.ok.preview(), /The lock pins spare, which .* --remove spare`.*\[lock-has-unused-packages\]/);

  await release("1.2.0", "1.1.0");
  await release("1.3.0", "1.2.0");
  await stack.write(program("olm.lock.json"));
  stack.env.PULUMI_OLM_CACHE = sandbox.tempFolder("cache");
  const output = await stack.ok.up();
  assert.match(output, /solo: 1\.0\.0 -> 1\.1\.0 -> 1\.2\.0 -> 1\.3\.0/);
  assert.match(output, /app: 1\.1\.0 -> 1\.2\.0 -> 1\.3\.0/);
  assert.match(output, /db: 1\.1\.0 -> 1\.2\.0 -> 1\.3\.0/);
  const deployments = await sandbox.list({ apiVersion: "apps/v1", kind: "Deployment", namespace: "default" });
  assert.deepEqual(
    deployments.map(({ spec }) => spec.template.spec.containers[0].image).sort(),
    ["app", "db", "solo"].map((name) => `example.com/${name}:v1.3.0`),
  );
});
