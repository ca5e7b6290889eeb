import { lacksFields } from "../k8s/differing-fields.js";
import { ownedPart } from "../k8s/managed-fields.js";
import { describe, keyOf } from "../k8s/objects.js";
import type { Deployment } from "../k8s/types.js";
import { isApply, type Action, type ApplyAction } from "../model/action.js";
import { inputsUsedBy, isOperatorDeployment, type Declared, type Hop } from "../model/change.js";
import { restartMarksOf } from "../model/marks.js";
import { entryFor, type ExtensionRecord } from "../model/record.js";

/**
 * The one answer to whether a hop's actions replace the operator's pods: the reasons, by the key of each Deployment.
 * @param before The record as the hop found it.
 */
export function restartsOf(
  actions: readonly Action[],
  hop: Hop,
  before: ExtensionRecord | undefined,
): Map<string, string[]> {
  const writes = actions.filter(isApply);
  const hasChanged = (used: Declared): boolean =>
    writes.some(
      ({ ref, entry }) =>
        keyOf(ref) === keyOf(used.object) && (used.generated ?? entry?.digest !== entryFor(before, ref)?.digest),
    );
  const reasonsFor = ({ do: verb, object, live, entry }: ApplyAction): string[] => {
    if (!live || verb === "create") return [`${describe(object)} is created`];
    if (verb === "recreate" || entry?.template !== entryFor(before, object)?.template)
      return [`${describe(object)} changes`];
    if (restartMarksOf(object) !== restartMarksOf(live)) {
      const inputs = inputsUsedBy(object, hop).filter(hasChanged);
      const named = inputs.map((used) =>
        used.generated ? "a certificate is renewed" : `${describe(used.object)} changes`,
      );
      return named.length > 0 ? named : [`what ${describe(object)} reads changes`];
    }
    // Whoever edits a field takes it from our manager.
    const [wanted, owned] = [object, ownedPart(live)].map((each: Deployment) => each.spec?.template);
    return lacksFields(wanted, owned) ? [`an edit of ${describe(object)} is undone`] : [];
  };
  const reasons = writes
    .filter(({ declared }) => declared && hop.objects.includes(declared) && isOperatorDeployment(declared))
    .map((action) => [keyOf(action.ref), reasonsFor(action)] as const);
  return new Map(reasons.filter(([, why]) => why.length > 0));
}
