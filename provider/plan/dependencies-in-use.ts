import { messageOf } from "../common/errors.js";
import { someOf } from "../common/plural.js";
import { describe, isCrd } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { Annotation, annotationOf, ownersOf } from "../model/marks.js";
import type { ExtensionRecord } from "../model/record.js";
import { objectsOfCrds } from "../observe/contents.js";
import { recordIn } from "./facts.js";
import type { Selection } from "./selection.js";
import type { SelectionContext } from "./selection-context.js";
import { heldBy, selectSet, type SetRequest } from "./set.js";

/** Why a dependency that no bundle needs must still run. What the stack itself declares leaves with the program's word. */
async function useOf(cluster: Cluster, record: ExtensionRecord): Promise<string | undefined> {
  const { dependency, installed, phase, removal, owner, inventory } = record;
  if (dependency === false || !installed || phase === "Removing" || removal?.ignoreDependents) return undefined;
  try {
    const objects = (await objectsOfCrds(cluster, inventory.filter(isCrd))).filter(
      (object) =>
        !ownersOf(object).includes(record.package) &&
        (annotationOf(object, Annotation.operandStack) !== owner || annotationOf(object, Annotation.operandRetained)),
    );
    return objects.length > 0 ? `it still looks after ${someOf(objects.map(describe), 5)}` : undefined;
  } catch (error) {
    return `we can't tell whether it still has objects: ${messageOf(error)}`;
  }
}

/** A set's members and dependencies. Nobody has asked for a dependency's removal, so it stays while it has objects. */
export async function selectSetInUse(set: SetRequest, outside: Omit<SelectionContext, "set">): Promise<Selection[]> {
  const { facts } = outside;
  const selections = await selectSet(set, outside);
  if (!facts) return selections;
  const reasons = new Map<string, string>();
  for (const name of heldBy(set, facts)) {
    const record = selections.some(({ request }) => request.package === name) ? undefined : recordIn(facts, name);
    const reason = record && (await useOf(facts.cluster, record));
    if (reason) reasons.set(name, reason);
  }
  if (reasons.size === 0) return selections;
  const options = { ...set.dependency.options, lock: undefined, updatePolicy: "manual" as const };
  const kept = [...reasons.keys()].map((name) => ({ ...set.dependency, options, package: name }));
  return (await selectSet({ ...set, members: [...set.members, ...kept] }, outside)).map((selection) => {
    const reason = reasons.get(selection.request.package);
    return reason ? { ...selection, reasons: [reason] } : selection;
  });
}
