import { readdirSync } from "node:fs";
import { join } from "node:path";
import { compare, valid } from "semver";
import { checkout } from "../checkout.js";

/** Has a folder for each frozen release, named after its version. */
export const FROZEN = join(checkout, "test/fixtures/released");

/** Each is a Pulumi project with one stack. Its program is `project/<name>.js`, and its state `state/<name>.json`. */
export const PROJECTS = ["settled", "interrupted"] as const;
export const STACK = "frozen";

/** What the stored states' secrets open with. All of them are invented. */
export const PASSPHRASE = "fixture";

/** Oldest first. */
export function frozenVersions(): string[] {
  return readdirSync(FROZEN)
    .filter((name) => valid(name))
    .sort(compare);
}

/** Where the sandbox's file backend keeps a project's stack. */
export function stateFileOf(sandbox: { readonly folder: string }, project: string): string {
  return join(sandbox.folder, "state/.pulumi/stacks", project, `${STACK}.json`);
}
