import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../sandbox/checkout.js";
import { actionlint } from "../../sandbox/tools/definitions.js";
import { provide, settingsFrom } from "../../sandbox/tools/provisioner.js";

for (const name of ["preview.yml", "update.yml"])
  test(`the example workflow ${name} passes actionlint`, async () => {
    const { path } = await provide(actionlint, settingsFrom(process.env));
    const lint = (input: string) => spawnSync(path, ["-no-color", "-"], { input, encoding: "utf8" });
    const workflow = readFileSync(join(checkout, "examples/ci", name), "utf8");
    const { status, stdout, stderr } = lint(workflow);
    assert.equal(status, 0, stdout + stderr);
    assert.match(lint(workflow.replace("runner.temp", "runner.tmp")).stdout, /"tmp" is not defined/);
  });
