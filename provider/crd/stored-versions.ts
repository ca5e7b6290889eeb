import { someOf } from "../common/plural.js";
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { scopeOf } from "./crd.js";
import { migrationsAlong } from "./migration.js";

function getAll(crd: KubeObject): string {
  return `kubectl get ${crd.metadata.name}${scopeOf(crd) === "Namespaced" ? " --all-namespaces" : ""}`;
}

/** How to start again, for a change that Kubernetes can't make to an existing CRD. */
export function recreationSteps(live: KubeObject, objects: readonly KubeObject[]): string {
  const remove = `  kubectl delete crd ${live.metadata.name}`;
  if (objects.length === 0) return `It holds no objects, so delete it and run the update again:\n${remove}`;
  return [
    `Save its objects (${someOf(objects.map(describe), 5)}), delete the CRD, run the update, and create them again in their new form. Deleting the CRD deletes them, and the operator may then delete what it made for them.`,
    `  ${getAll(live)} -o yaml > ${live.metadata.name}.yaml`,
    remove,
  ].join("\n");
}

/** What the CRDs alone say against the storage migrations on the way. `checkMigrations` judges the objects' fields. */
export function storedVersionsCanGo(
  live: KubeObject,
  steps: readonly KubeObject[],
  objects: readonly KubeObject[],
): Finding[] {
  return migrationsAlong(live, steps).flatMap((migration, at) => {
    if (!migration || objects.length === 0) return [];
    const hop = steps.length > 1 ? ` at hop ${at + 1} of ${steps.length}` : "";
    const what = `CRD ${live.metadata.name} drops the stored version ${migration.dropped.join(" and ")}${hop}`;
    if (migration.converter === "unable") {
      const text = `${what}, and the conversion webhook that runs until then serves no version that stays. Go through a release that serves both, or start again. ${recreationSteps(live, objects)}`;
      return blocker("crd-stored-version-dropped", text);
    }
    if (at === 0 || ![live, ...steps.slice(0, at)].some(hasConversionWebhook)) return [];
    const text = `${what}. What a conversion webhook makes of its objects can be judged only then, and the update stops before that hop if a field would be lost.`;
    return warning("crd-conversion-unchecked", text);
  });
}
