import assert from "node:assert/strict";
import { test } from "node:test";
import { runProgram } from "../../../provider/common/subprocess.js";

test("a program that never answers is stopped", async () => {
  const { failure } = await runProgram("sleep", ["600"], { timeoutMs: 10 });
  assert.equal(failure, "it gave no answer in 0.01 s");
});
