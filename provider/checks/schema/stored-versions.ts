import { blocker, warning, type Finding } from "../../common/findings.js";
import { describe, type KubeObject } from "../../common/objects.js";
import { convertsByWebhook, scopeOf, storageVersion, storedVersions, versionNamed, versionsOf } from "./crd.js";
import { sameShape } from "./differences.js";
import { migrationsAlong } from "./migration.js";
import { someOf } from "./model.js";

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

function migrationCommands(crd: KubeObject, version: string, objects: readonly KubeObject[]): string[] {
  const status = JSON.stringify({ status: { storedVersions: [version] } });
  return [
    ...(objects.length > 0 ? [`  ${getAll(crd)} -o json | kubectl replace -f -`] : []),
    `  kubectl patch crd ${crd.metadata.name} --subresource=status --type=merge -p '${status}'`,
  ];
}

function storageSwitch(crd: KubeObject, version: string): string {
  const patch = versionsOf(crd).flatMap(({ name, storage }, at) =>
    storage || name === version
      ? [{ op: "replace", path: `/spec/versions/${at}/storage`, value: name === version }]
      : [],
  );
  return `  kubectl patch crd ${crd.metadata.name} --type=json -p '${JSON.stringify(patch)}'`;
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
      return blocker("crd-stored-version-dropped", text, "crdSafety");
    }
    if (at === 0 || ![live, ...steps.slice(0, at)].some(convertsByWebhook)) return [];
    const text = `${what}. What a conversion webhook makes of its objects can be judged only then, and the update stops before that hop if a field would be lost.`;
    return warning("crd-conversion-unchecked", text);
  });
}

/** Without the webhook, an object that etcd holds in an older version is only relabelled, and pruned to fit. */
export function conversionRemains(
  live: KubeObject,
  steps: readonly KubeObject[],
  objects: readonly KubeObject[],
): Finding[] {
  const target = steps.at(-1) ?? live;
  if (objects.length === 0 || convertsByWebhook(target) || ![live, ...steps].some(convertsByWebhook)) return [];
  const storage = versionNamed(target, storageVersion(target));
  const unlike = [...new Set([...storedVersions(live), ...steps.map(storageVersion)])].filter((name) => {
    const version = versionNamed(target, name);
    return version && storage && !sameShape(version.schema, storage.schema);
  });
  if (!storage || unlike.length === 0) return [];
  const risk = `CRD ${live.metadata.name} loses its conversion webhook, and objects may still be stored as ${unlike.join(" or ")}, whose schema differs from that of ${storage.name}.`;
  const advice = `While the webhook still runs, rewrite them as ${storage.name}:`;
  const canSwitch = storageVersion(live) !== storage.name && versionNamed(live, storage.name) !== undefined;
  const switchFirst = canSwitch ? [storageSwitch(live, storage.name)] : [];
  return [
    warning(
      "crd-stored-version-at-risk",
      [`${risk} ${advice}`, ...switchFirst, ...migrationCommands(live, storage.name, objects)].join("\n"),
    ),
  ];
}

/** Why going back to `live` after `target` has been applied would be refused or lose data, if it would. */
export function irreversibleChange(live: KubeObject, target: KubeObject): string | undefined {
  const name = live.metadata.name;
  const [before, after] = [storageVersion(live), storageVersion(target)];
  if (before === after) return undefined;
  const [oldStorage, newStorage] = [versionNamed(live, before), versionNamed(live, after)];
  if (!newStorage) {
    return `CRD ${name} starts to store objects as ${after}, which the installed CRD lacks, and Kubernetes doesn't let a stored version go.`;
  }
  if (
    convertsByWebhook(target) &&
    !convertsByWebhook(live) &&
    oldStorage &&
    !sameShape(oldStorage.schema, newStorage.schema)
  ) {
    return `CRD ${name} starts to store objects as ${after}, and the installed CRD has no conversion webhook to turn them back into ${before}.`;
  }
  return undefined;
}
