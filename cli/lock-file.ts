import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { chmod, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { messageOf, OlmError, problemsOf } from "../provider/common/errors.js";
import { didYouMean } from "../provider/common/suggest.js";
import { lockText, parseLock, type LockedPackage, type LockedPackages } from "../provider/plan/lock.js";
import type { Invocation } from "./command.js";
import { UsageError } from "./flags.js";
import { readText } from "./read-text.js";

export const NO_CATALOG = "Name the lock's catalogs with --catalog, or set PULUMI_OLM_CATALOG.";

export function lockPathOf({ flags }: Invocation): string {
  if (flags.lock === undefined) throw new UsageError("Name the lock file with --lock <file>.");
  return flags.lock;
}

export function readLock(path: string): LockedPackages {
  const text = readText(path, "--lock");
  try {
    return parseLock(text);
  } catch (error) {
    throw new OlmError(problemsOf(error).map((problem, index) => (index === 0 ? `${path}: ${problem}` : problem)));
  }
}

export function requireLocked(packages: LockedPackages, names: readonly string[], path: string): void {
  const unknown = names.filter((name) => !Object.hasOwn(packages, name));
  if (unknown.length > 0)
    throw new OlmError(unknown.map((name) => `${path} has no ${name}.${didYouMean(name, Object.keys(packages))}`));
}

/** A reader sees the old file or the whole new one. A symbolic link and the file's mode stay. */
export async function writeLock(path: string, packages: LockedPackages): Promise<void> {
  const exists = existsSync(path);
  const target = exists ? await realpath(path) : path;
  const scratch = `${target}.${randomUUID()}.tmp`;
  try {
    await writeFile(scratch, `${lockText(packages)}\n`, { flush: true });
    if (exists) await chmod(scratch, (await stat(target)).mode);
    await rename(scratch, target);
  } catch (error) {
    await rm(scratch, { force: true }).catch(() => undefined);
    throw new OlmError(`${path} can't be written: ${messageOf(error)}. Check that its folder exists and is writable.`);
  }
}

export function entryIn(packages: LockedPackages, name: string): LockedPackage | undefined {
  return Object.hasOwn(packages, name) ? packages[name] : undefined;
}
