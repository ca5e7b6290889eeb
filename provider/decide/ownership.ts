import { someOf } from "../common/plural.js";
import { hasUnknowns } from "../common/unknown.js";
import { differingFields } from "../k8s/differing-fields.js";
import { isNamespace, rulesFor } from "../k8s/kinds.js";
import { describe, keyOf, type KubeObject } from "../k8s/objects.js";
import type { Change, Desired, Hop } from "../model/change.js";
import { Annotation, annotationOf, foreignOwner, isOwnedBy, otherOwners } from "../model/marks.js";
import { entryFor, type ExtensionRecord } from "../model/record.js";

/** What an extension's decisions rest on, besides the object in question. */
export interface DecisionContext {
  readonly change: Change;
  readonly record?: ExtensionRecord;
  /** The other packages that this stack owns. */
  readonly siblings: readonly string[];
}

/** How an extension stands to a live object that it declares. */
export type Ownership =
  { readonly is: "ours" | "adopting" | "existing" } | { readonly is: "refused"; readonly reason: string };

export function differingLabels(live: KubeObject, declared: KubeObject): string[] {
  return Object.entries(declared.metadata.labels ?? {})
    .filter(([name, value]) => live.metadata.labels?.[name] !== value)
    .map(([name]) => name);
}

export function ownershipOf(
  { change, record, siblings, hop }: DecisionContext & { readonly hop: Hop },
  { declared, digest, object, resolved = object }: Desired,
  live: KubeObject,
): Ownership {
  const refused = (reason: string): Ownership => ({ is: "refused", reason: `${describe(live)} ${reason}` });
  const ours = isOwnedBy(live, change.package, entryFor(record, live));
  const others = otherOwners(live, change.package);
  const keptFor = annotationOf(live, Annotation.keptFor);
  const alike = isNamespace(live)
    ? differingLabels(live, declared.object).every((name) => live.metadata.labels?.[name] === undefined)
    : annotationOf(live, Annotation.digest) === digest || declared.prerequisite?.createOnly === true;
  if (others.length > 0) {
    // Co-owners in one stack move together: the program refuses two different declarations.
    const together = ours && others.every((other) => siblings.includes(other));
    if (alike || together || (declared.prerequisite && hasUnknowns(declared.object))) return { is: "ours" };
    return refused(
      `belongs to ${others.join(" and ")}, and ${change.package} declares it differently. Declare it alike in both, or install only one of them.`,
    );
  }
  if (ours) return { is: "ours" };
  if (keptFor !== undefined && (keptFor === change.package || alike)) return { is: "adopting" };
  const owner = foreignOwner(live);
  if (declared.prerequisite ?? isNamespace(live)) {
    const isDeclared = (declared.prerequisite ?? declared.extended) && !declared.prerequisite?.createOnly;
    const fields = isDeclared && !hop.fromOdlm?.includes(keyOf(live)) ? differingFields(resolved, live) : [];
    if (fields.length === 0) return { is: "existing" };
    const takeover = owner ? `remove it from ${owner}` : "take it over with adopt: true";
    if (owner ?? !change.adopt)
      return refused(
        `already exists, and differs from the prerequisite in ${someOf(fields, 8)}. Declare it as it is, set createOnly: true to leave it alone, or ${takeover}.`,
      );
  }
  if (owner) return refused(`already exists and belongs to ${owner}. Remove it from there first.`);
  if (change.adopt) return { is: "adopting" };
  const harmless = rulesFor(live).holds === undefined ? ", or delete it" : "";
  return refused(`already exists and isn't ours. Take it over with adopt: true${harmless}.`);
}
