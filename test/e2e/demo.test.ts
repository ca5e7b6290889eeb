import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../sandbox/checkout.js";
import { start } from "../../sandbox/processes.js";

const projectFiles = () => [".", "examples/quickstart"].map((folder) => readdirSync(join(checkout, folder)));

test("the demo installs, reviews and removes an operator, type-checked, and leaves no file behind", async () => {
  const before = projectFiles();
  const env = { ...process.env, PULUMI_NODEJS_TRANSPILE_ONLY: undefined, NO_COLOR: "1", FORCE_COLOR: undefined };
  const { code, output, stdout } = await start(process.execPath, ["dist/sandbox/demo/main.js"], { cwd: checkout, env })
    .result;
  assert.equal(code, 0, output);

  const after = (command: string) => stdout.split(/^\$ /m).find((part) => part.startsWith(`${command}\n`)) ?? output;
  assert.match(after("pulumi preview"), /Extension greeter +create/);
  assert.match(after("kubectl get extensions.pulumi-olm.dev"), /^greeter +1\.0\.0 /m);
  assert.match(after("kubectl get extensions.pulumi-olm.dev"), /^stamps +0\.1\.0 /m);
  assert.match(after("kubectl get deployments --namespace greeter"), /^greeter +1\/1 /m);
  assert.match(after("pulumi preview --diff"), /version *: "1\.0\.0" => "1\.1\.0"/);
  assert.match(after("pulumi preview --diff"), /\+ .*cluster: secrets.*: "get"/);
  assert.match(after("kubectl get deployments --all-namespaces"), /No resources found/);
  assert.doesNotMatch(output, /pulumi-resource-kubernetes/);
  assert.deepEqual(projectFiles(), before);
});
