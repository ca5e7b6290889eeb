import { blocker, note, warning, type Finding } from "../common/findings.js";
import { describe, groupKindOf, keyOf, type KubeObject } from "../common/objects.js";
import { hasUnknowns } from "../common/unknown.js";
import { distinctObjects, type Declared } from "../model/change.js";
import { Annotation, annotationOf, isOwnedBy, otherOwners } from "../model/marks.js";
import { entryFor, presentFingerprint, type Situation, type Survey } from "./survey.js";

/** How an extension stands to a live object that it declares. */
export type Standing =
  { readonly is: "ours" | "joining" | "adopting" | "existing" } | { readonly is: "refused"; readonly reason: string };

export function isNamespace(object: Pick<KubeObject, "apiVersion" | "kind">): boolean {
  return groupKindOf(object) === "Namespace";
}

/** Whatever manages the object besides an extension. */
export function foreignOwner(live: KubeObject): string | undefined {
  const controller = live.metadata.ownerReferences?.find((reference) => reference.controller);
  const olmOwner = live.metadata.labels?.["olm.owner"];
  if (controller) return `${controller.kind} ${controller.name}`;
  if (annotationOf(live, Annotation.operandStack))
    return `an Operand of stack ${annotationOf(live, Annotation.operandStack)}`;
  return olmOwner && `OLM's ${olmOwner}`;
}

function differingLabels(live: KubeObject, declared: KubeObject): string[] {
  return Object.entries(declared.metadata.labels ?? {})
    .filter(([name, value]) => live.metadata.labels?.[name] !== value)
    .map(([name]) => name);
}

export function standingOf(
  { change, record, siblings }: Situation,
  declared: Declared,
  digest: string,
  live: KubeObject,
): Standing {
  const refused = (reason: string): Standing => ({ is: "refused", reason: `${describe(live)} ${reason}` });
  const ours = isOwnedBy(live, change.package, entryFor(record, live));
  const others = otherOwners(live, change.package);
  const keptFor = annotationOf(live, Annotation.keptFor);
  const alike = isNamespace(live)
    ? differingLabels(live, declared.object).every((name) => live.metadata.labels?.[name] === undefined)
    : annotationOf(live, Annotation.digest) === digest || declared.prerequisite?.createOnly === true;
  if (others.length > 0) {
    // Co-owners in one stack move together: the program refuses two different declarations.
    if (alike || (ours && others.every((other) => siblings.includes(other)))) return { is: ours ? "ours" : "joining" };
    return refused(
      `belongs to ${others.join(" and ")}, and ${change.package} declares it differently. Declare it alike in both, or install only one of them.`,
    );
  }
  if (ours) return { is: "ours" };
  if (keptFor !== undefined && (keptFor === change.package || alike)) return { is: "adopting" };
  if (declared.prerequisite || isNamespace(live)) return { is: "existing" };
  const owner = foreignOwner(live);
  if (owner) return refused(`already exists and belongs to ${owner}. Remove it from there first.`);
  return change.adopt
    ? { is: "adopting" }
    : refused("already exists and isn't ours. Delete it, or take it over with adopt: true.");
}

export async function checkOwnership(survey: Survey): Promise<Finding[]> {
  const namespace = survey.change.hops.at(-1)?.namespace ?? "";
  const findings = distinctObjects(survey.change.hops).map(async (declared): Promise<Finding[]> => {
    const live = survey.live.get(keyOf(declared.object));
    if (!live || live.metadata.deletionTimestamp) return [];
    const shared = otherOwners(live, survey.change.package).length > 0;
    if (shared && declared.prerequisite && hasUnknowns(declared.object)) return [];
    const compared = shared || annotationOf(live, Annotation.keptFor) !== undefined;
    const standing = standingOf(
      survey,
      declared,
      compared ? await presentFingerprint(survey.cluster, declared, namespace) : "",
      live,
    );
    if (standing.is === "refused") return [blocker("object-not-ours", standing.reason)];
    if (standing.is === "adopting") return [note("object-adopted", `${describe(live)} exists and will be taken over.`)];
    if (standing.is !== "existing") return [];
    if (!isNamespace(live))
      return [
        warning(
          "prerequisite-exists",
          `Prerequisite ${describe(live)} already exists and isn't ours, so it is left as it is.`,
        ),
      ];
    const missing = differingLabels(live, declared.object);
    return missing.length === 0
      ? []
      : [
          warning(
            "namespace-labels-not-set",
            `${describe(live)} isn't ours, so it doesn't get the labels ${missing.join(", ")}. Set them yourself if the operator needs them.`,
          ),
        ];
  });
  return (await Promise.all(findings)).flat();
}
