import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join, resolve } from "node:path";
import { checkout } from "./checkout.js";

const archives = { bundles: "bundles.tar.xz", catalog: "catalog-v4.21.tar.xz", golden: "olmv1-golden.tar.xz" };
const source = resolve(process.env.OLM_CORPUS || join(checkout, "../shared/corpus"));
const unpacked = new Map<string, string>();

/** For node:test's `skip`. A corpus that was asked for by name is never skipped: its absence fails the test. */
export const corpusSkip: false | string =
  process.env.OLM_CORPUS || existsSync(source) ? false : "no corpus of real bundles: set OLM_CORPUS to its folder";

/** The folder that an archive of the corpus is unpacked in. All test runs share it, so don't write to it. */
export function corpusFolder(name: keyof typeof archives): string {
  const folder = unpacked.get(name) ?? unpack(join(source, archives[name]));
  unpacked.set(name, folder);
  return folder;
}

function unpack(archive: string): string {
  const parent = join(tmpdir(), `pulumi-olm-corpus-${userInfo().uid}`);
  const folder = join(parent, createHash("sha256").update(readFileSync(archive)).digest("hex").slice(0, 16));
  if (existsSync(folder)) return folder;
  mkdirSync(parent, { recursive: true });
  const partial = mkdtempSync(`${folder}.partial-`);
  try {
    execFileSync("tar", ["-xJf", archive, "-C", partial]);
    renameSync(partial, folder);
  } catch (error) {
    // A concurrent run may have finished first.
    if (!existsSync(folder)) throw error;
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
  return folder;
}
