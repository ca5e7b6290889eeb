import { canonicalJson, compareText } from "../provider/common/json.js";
import type { LockedPackage, LockedPackages } from "../provider/plan/lock.js";
import { versionText } from "../provider/resolve/index.js";
import { oneLine } from "./text.js";

/** What `update --json` prints for each package whose entry changes. */
export interface LockChange {
  readonly package: string;
  /** `update`: the same version, with another channel, range, content or image digests. */
  readonly action: "add" | "upgrade" | "downgrade" | "replace" | "update" | "remove";
  /** The version that was locked, if any, and then each hop. */
  readonly versions: readonly string[];
  readonly channel?: string;
  readonly range?: string;
}

function moveBetween(before?: LockedPackage, after?: LockedPackage): Pick<LockChange, "action" | "versions"> {
  const [from, to] = [before?.bundles.at(-1), after?.bundles.at(-1)];
  const ends = [from, to].filter((pin) => pin !== undefined).map(versionText);
  if (!after) return { action: "remove", versions: ends };
  if (!from) return { action: "add", versions: ends };
  if (from.name === to?.name) return { action: "update", versions: ends.slice(1) };
  const position = after.bundles.findLastIndex(({ name }) => name === from.name);
  if (position >= 0) return { action: "upgrade", versions: after.bundles.slice(position).map(versionText) };
  return { action: after.backFrom === from.name ? "downgrade" : "replace", versions: ends };
}

export function changesBetween(before: LockedPackages, after: LockedPackages): LockChange[] {
  const [old, next] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...old.keys(), ...next.keys()])]
    .sort(compareText)
    .filter((name) => canonicalJson(old.get(name) ?? null) !== canonicalJson(next.get(name) ?? null))
    .map((name) => {
      const { channel, range } = next.get(name) ?? {};
      return { package: name, ...moveBetween(old.get(name), next.get(name)), channel, range };
    });
}

export function changeLine({ package: name, action, versions, channel, range }: LockChange): string {
  const settings = [channel && `channel ${channel}`, range && `range ${range}`].filter(Boolean).join(", ");
  return oneLine(`${action} ${name} ${versions.join(" -> ")}${settings && ` (${settings})`}`);
}
