import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../sandbox/checkout.js";
import { start } from "../../sandbox/processes.js";

const faults = (...args: string[]) =>
  start(process.execPath, [join(checkout, "dist/sandbox/faults/main.js"), ...args]).result;

test("a sample of failed and killed writes does no harm, and the next run converges", async () => {
  const { code, output, stdout } = await faults("--sample", "14", "--seed", "1");
  assert.equal(code, 0, output);
  assert.match(stdout, /^14 of 14 cases passed\.$/m);
  for (const fault of ["fail", "kill"]) {
    for (const operation of ["install", "upgrade", "removal"])
      assert.match(stdout, new RegExp(`^ok +${fault} ${operation} at`, "m"));
  }
  assert.match(stdout, /^ok +kill install at .*, then destroy$/m);
});

test("a bad option is refused before anything starts", async () => {
  const { code, output } = await faults("--sample", "0");
  assert.equal(code, 1);
  assert.match(output, /^sandbox: --sample takes a whole number above 0, not "0"\.\nUsage/);
});
