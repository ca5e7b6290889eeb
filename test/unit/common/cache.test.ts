import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import files from "node:fs/promises";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { isCacheFailure, moveIntoPlace } from "../../../provider/common/cache.js";
import { useScratch } from "../../support/catalog-servers-suite.js";
import { skipPauses } from "../../support/network.js";

const { folder } = useScratch();
const { rename } = files;

/** Moves "new" over `present`, while the first `refusals` renames fail. */
async function move(t: TestContext, platform: NodeJS.Platform, present: string, refusals: number, code = "EPERM") {
  const root = folder({ scratch: "new", target: present });
  let tries = 0;
  t.mock.method(files, "rename", (from: string, to: string) =>
    ++tries > refusals ? rename(from, to) : Promise.reject(Object.assign(new Error(code), { code, syscall: "rename" })),
  );
  await moveIntoPlace(join(root, "scratch"), join(root, "target"), platform);
  return [readFileSync(join(root, "target"), "utf8"), tries];
}

test("on Windows a locked file is waited for, or accepted if it has the content already", async (t) => {
  const skipped = skipPauses(t);
  assert.deepEqual(await move(t, "win32", "old", 3), ["new", 4]);
  assert.deepEqual(await move(t, "win32", "old", 1, "EACCES"), ["new", 2]);
  assert.deepEqual(await move(t, "win32", "new", Infinity), ["new", 1]);
  skipped();
  const locked = (error: Error) => isCacheFailure(error) && error.message.includes("program that has it open");
  await assert.rejects(move(t, "win32", "old", Infinity), locked);
  assert.equal(Math.round(skipped() / 10_000), 6);
  await assert.rejects(move(t, "win32", "old", 1, "ENOSPC"), /Set PULUMI_OLM_CACHE/);
  await assert.rejects(move(t, "linux", "old", 1), /Set PULUMI_OLM_CACHE/);
});
