import type { ExtensionRecord, Pin } from "../model/record.js";
import { formerPins } from "../model/runs.js";
import type { InstalledPackage, KnownBundle, Policy } from "../resolve/index.js";
import type { ClusterFacts } from "./facts.js";
import { waivedFor, type ExtensionOptions } from "./options.js";

/** What a selection must fit in with. */
export interface SelectionContext {
  /** Unset where no cluster is known. */
  readonly facts?: ClusterFacts;
  /** The extensions in `dependsOn`, at their planned versions. */
  readonly planned?: readonly KnownBundle[];
  /** Set where dependencies are added: their options, and the installed packages that the set may move or drop. */
  readonly set?: { readonly defaults: ExtensionOptions; readonly holds: readonly string[] };
  /** For callers that install nothing. */
  readonly ignoreDependencies?: boolean;
}

/** `provided`, and the APIs that its packages were known for when these bundles were pinned. */
export function withTheirApis(provided: readonly string[] = [], pins: readonly (Pin | undefined)[]): string[] {
  const known = pins.flatMap((pin) => Object.entries(pin?.providedApis ?? {}));
  return [...provided, ...known.flatMap(([name, apis]) => (provided.includes(name) ? apis : []))];
}

export function policyOf(
  options: ExtensionOptions,
  pins: readonly (Pin | undefined)[],
  { ignoreDependencies }: SelectionContext,
): Omit<Policy, "catalogs"> {
  return {
    updatePolicy: options.updatePolicy ?? "manual",
    upgradeThrough: options.upgradeThrough,
    provided: withTheirApis(options.provided, pins),
    forces: (check, version) =>
      (ignoreDependencies === true && check === "dependencies") || waivedFor(options.force, version).includes(check),
  };
}

export function installedIn(records: readonly ExtensionRecord[]): InstalledPackage[] {
  return records.flatMap((record) => {
    const { package: name, installed, target } = record;
    if (!installed) return [];
    const provided = withTheirApis(record.provided, [installed]);
    return { ...installed, package: name, unfinishedTarget: target?.name, provided, former: formerPins(record) };
  });
}

export function installedOf({ facts, planned = [], set }: SelectionContext): InstalledPackage[] {
  const holds = (name: string): boolean => set?.holds.includes(name) === true;
  const records = (facts?.records ?? []).filter(
    ({ package: name, phase }) =>
      (phase !== "Removing" || holds(name)) && !planned.some((bundle) => bundle.package === name),
  );
  return [...installedIn(records).map((each) => ({ ...each, ownDependency: holds(each.package) })), ...planned];
}
