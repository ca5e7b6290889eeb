import { referencedImages, sharingRepository } from "../bundle/referenced-images.js";
import { crdFieldChanges } from "../checks/schema/index.js";
import { blockersOf, type Finding } from "../common/findings.js";
import { isObject } from "../common/json.js";
import { describe, gvkOf, isCrd, isDeployment, keyOf, type KubeObject, type ObjectRef } from "../common/objects.js";
import type { Secrets } from "../common/secrets.js";
import { UNKNOWN } from "../common/unknown.js";
import { compareVersions, versionText } from "../common/versions.js";
import { findingsOf, isDeletion, type Action } from "../model/action.js";
import type { Hop } from "../model/change.js";
import type { ExtensionRecord } from "../model/record.js";
import { grantsOf } from "../plan/permissions.js";
import type { Plan } from "../plan/plan.js";
import type { CrdChange, ExtensionReport, Messages, ReportedAction } from "./model.js";
import { permissionChanges } from "./permissions.js";

/** What a preview has worked out about one extension. */
export interface Previewed {
  readonly package: string;
  readonly plan?: Plan;
  readonly record?: ExtensionRecord;
  readonly findings: readonly Finding[];
  readonly secrets: Secrets;
  readonly blocked?: boolean;
  readonly tentative: boolean;
}

/** The cluster's side of the comparison. */
export interface LiveObjects {
  readonly objects: readonly KubeObject[];
  readonly unreadable: readonly ObjectRef[];
}

type Changes = Pick<ExtensionReport, "permissions" | "crds" | "images" | "objects" | "notes">;

const NO_CHANGES: Changes = {
  permissions: { gained: [], lost: [] },
  crds: [],
  images: { added: [], removed: [] },
  objects: { added: [], pruned: [] },
  notes: [],
};

/** These hold our own fixed words, which stay even if a secret happens to equal one. */
const FIXED_WORDS = ["action", "change", "risks"];

function isRbac(ref: ObjectRef | KubeObject): boolean {
  return gvkOf(ref).group === "rbac.authorization.k8s.io";
}

function actionOf({ plan, record, tentative }: Previewed): ReportedAction {
  if (!plan) return "unknown";
  if (!record?.installed) return "install";
  const order = compareVersions(plan.selection.target, record.installed);
  if (order !== 0) return order > 0 ? "upgrade" : "downgrade";
  return plan.work ? "update" : tentative ? "unknown" : "none";
}

/** The live objects that a report on a change or a removal needs. */
export function objectsToCompare({ inventory }: ExtensionRecord): ObjectRef[] {
  return inventory.filter((entry) => isCrd(entry) || isRbac(entry) || isDeployment(entry));
}

export function messagesOf(findings: readonly Finding[]): Messages {
  const warnings = findings.filter(({ severity }) => severity === "warning").map(({ message }) => message);
  return { blockers: blockersOf(findings), warnings };
}

function without(items: readonly string[], others: readonly string[]): string[] {
  return items.filter((item) => !others.includes(item));
}

function objectChanges(actions: readonly Action[]): ExtensionReport["objects"] {
  const byObject = [...Map.groupBy(actions, ({ ref }) => describe(ref))];
  const isAdded = (action?: Action): boolean => ["create", "adopt", "join"].includes(action?.do ?? "");
  const isPruned = (action?: Action): boolean => action !== undefined && isDeletion(action);
  return {
    added: byObject.flatMap(([name, own]) => (isAdded(own[0]) && !isPruned(own.at(-1)) ? name : [])),
    pruned: byObject.flatMap(([name, own]) => (isPruned(own.at(-1)) && !isAdded(own[0]) ? name : [])),
  };
}

function crdChanges(before: readonly KubeObject[], after: readonly KubeObject[]): CrdChange[] {
  return after.filter(isCrd).flatMap((crd) => {
    const live = before.find((object) => keyOf(object) === keyOf(crd));
    const fields = live ? crdFieldChanges(live, crd) : [];
    return fields.length > 0 ? [{ name: crd.metadata.name, fields }] : [];
  });
}

/** A live value may be an earlier secret that only looks like an image, so it shows only beside its successor. */
function imageChanges(
  { record, secrets }: Previewed,
  { objects, images }: Hop,
  live: LiveObjects,
): ExtensionReport["images"] {
  const told = live.unreadable.some(isDeployment)
    ? []
    : secrets.mask(referencedImages(objects.map(({ object }) => object)));
  const toldBefore = referencedImages(live.objects);
  const [before, after] = [
    [...(record?.images ?? []), ...secrets.mask(toldBefore)],
    [...images, ...told],
  ];
  const superseded = sharingRepository(toldBefore, told);
  return {
    added: [...new Set(without(after, before))],
    removed: [...new Set(without([...(record?.images ?? []), ...superseded], after))],
  };
}

function changesOf(previewed: Previewed, live: LiveObjects): Changes {
  const { plan, record, secrets } = previewed;
  const hops = plan?.change.hops ?? [];
  const last = hops.at(-1);
  if (!last) return NO_CHANGES;
  // Masked first, because a field's description is cut short, and a part of a secret would escape redaction.
  const masked = (object: KubeObject): KubeObject =>
    isCrd(object) && last.objects.some((declared) => declared.secret && isCrd(declared.object))
      ? { ...object, spec: secrets.mask(object.spec) }
      : object;
  const objectsOf = (hop: Hop): KubeObject[] => hop.objects.map(({ object }) => masked(object));
  const [before, after] = [live.objects.map(masked), objectsOf(last)];
  const [rolesHidden, crdsHidden] = [live.unreadable.some(isRbac), live.unreadable.some(isCrd)];
  const held = rolesHidden ? [] : grantsOf([...before, ...(crdsHidden ? after.filter(isCrd) : [])]);
  const onTheWay = hops.slice(0, -1).flatMap((hop) => grantsOf(objectsOf(hop)));
  return {
    permissions: permissionChanges(held, grantsOf(after), onTheWay),
    crds: crdChanges(before, after),
    images: imageChanges(previewed, last, live),
    // Without a cluster nothing is decided, and all of it would be new.
    objects: plan?.actions.length
      ? objectChanges(plan.actions)
      : { added: record ? [] : after.map(describe), pruned: [] },
    notes: [
      ...(rolesHidden ? ["The installed roles and bindings can't be read, so every permission shows as gained."] : []),
      ...(crdsHidden ? ["The installed CRDs can't be read, so their field changes are missing."] : []),
      ...(live.unreadable.some(isDeployment)
        ? ["Its Deployments can't be read, so the images that the operator starts are missing."]
        : []),
    ],
  };
}

function redacted<T>(value: T, secrets: Secrets): T {
  if (typeof value === "string") return secrets.redact(value).replaceAll(UNKNOWN, "[unknown]") as T;
  if (Array.isArray(value)) return value.map((item: unknown) => redacted(item, secrets)) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, FIXED_WORDS.includes(key) ? item : redacted(item, secrets)]),
  ) as T;
}

export function extensionReport(name: string, previewed: Previewed, live: LiveObjects): ExtensionReport {
  const { plan, record, findings, secrets, tentative, blocked = false } = previewed;
  const action = actionOf(previewed);
  const changes = action === "none" || action === "unknown" ? NO_CHANGES : changesOf(previewed, live);
  const releases = [record?.installed ?? [], plan?.change.hops.map(({ release }) => release) ?? []].flat();
  const versions = [...new Set(releases.map(versionText))];
  // `versions` already gives the upgrade path.
  const notes = findings
    .filter(({ severity, code }) => severity === "info" && code !== "upgrade-path")
    .map(({ message }) => message);
  const report: ExtensionReport = {
    name,
    package: previewed.package,
    action,
    blocked,
    tentative,
    namespace: plan?.namespace ?? record?.namespace,
    versions,
    ...changes,
    ...messagesOf(findings),
    notes: [
      ...(action === "update" ? [`It is applied again, because ${plan?.work}.`] : []),
      ...notes,
      ...changes.notes,
    ],
  };
  return redacted(report, secrets);
}

export function removalReport(
  record: ExtensionRecord,
  live: LiveObjects,
  dependents: readonly string[],
  actions: readonly Action[],
): ExtensionReport {
  const objections = [
    ...dependents,
    ...findingsOf(actions).flatMap(({ code, message }) => (code === "operand-of-other-stack" ? message : [])),
  ];
  const policy = record.removal?.crdsOnRemove ?? "deleteIfUnused";
  const hidden = live.unreadable.some((ref) => !isDeployment(ref));
  return {
    package: record.package,
    action: "remove",
    blocked: objections.length > 0,
    tentative: false,
    namespace: record.namespace,
    versions: record.installed ? [versionText(record.installed)] : [],
    ...NO_CHANGES,
    permissions: permissionChanges(hidden ? [] : grantsOf(live.objects), []),
    images: { added: [], removed: record.images ?? [] },
    objects: objectChanges(actions),
    blockers: objections,
    warnings: actions.flatMap((action) => action.warning?.message ?? []),
    notes: [
      "This stack has it on the cluster, and the program no longer declares it.",
      ...(record.inventory.some(isCrd) ? [`Its CRDs follow crdsOnRemove: "${policy}".`] : []),
      ...(hidden ? ["Its roles, bindings or CRDs can't be read, so the permissions that it loses are missing."] : []),
    ],
  };
}
