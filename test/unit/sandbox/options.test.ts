import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../../sandbox/checkout.js";
import { start } from "../../../sandbox/processes.js";

const CASES: [string, string[], RegExp][] = [
  ["conformance", [".", "--timeout", "2m"], /^sandbox: --timeout takes a whole number above 0, not "2m"\.\nUsage/],
  ["faults", ["--sample", "0"], /^sandbox: --sample takes a whole number above 0, not "0"\.\nUsage/],
];

for (const [task, args, refusal] of CASES)
  test(`${task} refuses a bad option before anything starts`, async () => {
    const { code, output } = await start(process.execPath, [join(checkout, `dist/sandbox/${task}/main.js`), ...args])
      .result;
    assert.equal(code, 1);
    assert.match(output, refusal);
  });
