import { blocker, warning, type Finding } from "../../common/findings.js";
import { describe, type KubeObject } from "../../common/objects.js";
import { convertsByWebhook, scopeOf, storageVersion, storedVersions, versionNamed, versionsOf } from "./crd.js";
import { sameShape } from "./differences.js";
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

/** Without a webhook, rewriting an object in another version prunes whatever that version lacks. */
function conversionCaution(
  live: KubeObject,
  last: KubeObject,
  version: string,
  objects: readonly KubeObject[],
): string[] {
  const [from, to] = [versionNamed(live, storageVersion(live)), versionNamed(last, version)];
  if (
    objects.length === 0 ||
    !from ||
    !to ||
    from.name === to.name ||
    convertsByWebhook(last) ||
    sameShape(from.schema, to.schema)
  )
    return [];
  return [
    `Nothing converts ${from.name} to ${version}, and fields that ${version} lacks are lost once it is the storage version. Before these steps, bring the objects into its form as the operator's upgrade notes describe.`,
  ];
}

/** `before` is the live CRD, then the CRD at each hop up to the one that drops a stored version. */
function migration(
  live: KubeObject,
  before: readonly KubeObject[],
  dropping: KubeObject,
  objects: readonly KubeObject[],
): string {
  const survives = (version: string): boolean => versionNamed(dropping, version) !== undefined;
  const last = before.at(-1) ?? live;
  const kept = storageVersion(last);
  const rewrite = (version: string): string =>
    objects.length > 0
      ? `rewrite its objects (${someOf(objects.map(describe), 5)}) as ${version} and record that`
      : `record that only ${version} is stored (it holds no objects)`;

  if (survives(kept)) {
    const from = before.findLastIndex((crd) => storageVersion(crd) !== kept) + 1;
    const first =
      from === 0
        ? "First"
        : `Set \`version\` to stop at hop ${before.length - 1}, where ${kept} is the storage version. Then`;
    return [
      `${first} ${rewrite(kept)}:`,
      ...migrationCommands(live, kept, objects),
      ...conversionCaution(live, last, kept, objects),
    ].join("\n");
  }
  const shared = [storageVersion(dropping), ...versionsOf(dropping).map(({ name }) => name)].find((name) =>
    versionNamed(last, name),
  );
  if (shared === undefined) return `The two have no version in common. ${recreationSteps(live, objects)}`;
  const first = last === live ? "First" : `Set \`version\` to stop at hop ${before.length - 1}. Then`;
  return [
    `${first} make ${shared} the storage version, then ${rewrite(shared)}:`,
    storageSwitch(last, shared),
    ...migrationCommands(live, shared, objects),
    ...conversionCaution(live, last, shared, objects),
  ].join("\n");
}

/** The API server refuses a CRD without a version that it has ever stored, until someone vouches for the migration. */
export function storedVersionsRemain(
  live: KubeObject,
  steps: readonly KubeObject[],
  objects: readonly KubeObject[],
): Finding[] {
  const stored = new Set(storedVersions(live));
  for (const [at, step] of steps.entries()) {
    const dropped = [...stored].filter((version) => !versionNamed(step, version));
    if (dropped.length > 0) {
      const hop = steps.length > 1 ? ` at hop ${at + 1} of ${steps.length}` : "";
      const advice = migration(live, [live, ...steps.slice(0, at)], step, objects);
      const what = `${dropped.join(" and ")}${hop}, still ${dropped.length > 1 ? "stored versions" : "a stored version"}`;
      return [
        blocker(
          "crd-stored-version-dropped",
          `CRD ${live.metadata.name} drops ${what} (status.storedVersions). ${advice}`,
          "crdSafety",
        ),
      ];
    }
    stored.add(storageVersion(step));
  }
  return [];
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
