import { referencedImages, sharingRepository } from "../bundle/referenced-images.js";
import { crdFieldChanges } from "../crd/index.js";
import { takesOverFrom } from "../decide/stacks.js";
import { describe, isCrd, isDeployment, isRbac, keyOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { Secrets } from "../k8s/secrets.js";
import type { Binding, Role } from "../k8s/types.js";
import { isAcknowledged } from "../model/acknowledge.js";
import { findingsOf, isApply, type Action } from "../model/action.js";
import { adoptedFrom, type Hop } from "../model/change.js";
import { blocker, blockersOf, distinctFindings, hasErrors, type Finding } from "../model/findings.js";
import { withoutVersions } from "../model/lineage.js";
import { entryFor, lastingEntries, type ExtensionRecord, type Release } from "../model/record.js";
import { compareVersions, versionText } from "../model/versions.js";
import { hookKey } from "../plan/hook-access.js";
import { accountsOf, grantsOf, type Grant } from "../plan/permissions.js";
import type { Plan } from "../plan/plan.js";
import { hooksOfRemoval, hooksOfUpdate } from "./hooks.js";
import type {
  CrdChange,
  ExtensionReport,
  Messages,
  PermissionRow,
  Privileges,
  ReportedAction,
  ResourceReport,
} from "./model.js";
import { objectChanges } from "./objects.js";
import { permissionChanges } from "./permissions.js";
import { historiesOf, privilegeChanges, refusedKeys, withPredecessors } from "./privileges.js";
import { redacted } from "./redact.js";
import type { Said } from "./relay.js";
import { workloadChanges } from "./workloads.js";

/** What a preview has worked out about one extension. */
export interface Previewed {
  readonly package: string;
  readonly plan?: Plan;
  readonly record?: ExtensionRecord;
  readonly findings: readonly Finding[];
  readonly acknowledged?: readonly string[];
  readonly secrets: Secrets;
  readonly blocked?: boolean;
  readonly tentative: boolean;
}

/** The cluster's side of the comparison. */
export interface LiveObjects {
  readonly objects: readonly KubeObject[];
  readonly unreadable: readonly ObjectRef[];
}

type Changes = Pick<
  ExtensionReport,
  "permissions" | "privileges" | "crds" | "images" | "workloads" | "objects" | "hooks" | "notes"
>;

const NO_CHANGES: Changes = {
  permissions: { gained: [], lost: [] },
  crds: [],
  images: { added: [], removed: [] },
  workloads: [],
  privileges: { gained: [], lost: [] },
  objects: objectChanges([]),
  hooks: [],
  notes: [],
};

function actionOf({ plan, record, tentative }: Previewed): ReportedAction {
  if (!plan) return "unknown";
  if (!record?.installed) return adoptedFrom(plan.change) ? "upgrade" : "install";
  const order = compareVersions(plan.selection.target, record.installed);
  if (order !== 0) return order > 0 ? "upgrade" : "downgrade";
  return plan.work ? "update" : tentative ? "unknown" : "none";
}

/** The live objects that a report on a change or a removal needs. */
export function objectsToCompare({ inventory }: ExtensionRecord, actions: readonly Action[] = []): ObjectRef[] {
  // Any other action has its live object with it.
  const refused = refusedKeys(actions);
  return inventory.filter((entry) => isCrd(entry) || isRbac(entry) || isDeployment(entry) || refused.has(keyOf(entry)));
}

function messagesOf(findings: readonly Finding[], codes: readonly string[] = []): Messages {
  const { read = [], unread = [] } = Object.groupBy(
    findings.filter(({ severity }) => severity === "warning"),
    (finding) => (isAcknowledged(finding, codes) ? "read" : "unread"),
  );
  return {
    findings: findings.map(({ code, severity, message }) => ({ code, severity, message })),
    blockers: blockersOf(findings),
    warnings: unread.map(({ message }) => message),
    warningCodes: unread.map(({ code }) => code),
    acknowledged: read.map(({ code, message }) => ({ code, message })),
  };
}

/** What was applied with a secret in it, which the program may no longer have and so can't mask. */
function heldSecrets(record: ExtensionRecord | undefined, object: KubeObject): boolean {
  return entryFor(record, object)?.secret === true;
}

function withoutOldSecrets(
  record: ExtensionRecord | undefined,
  live: LiveObjects,
  changes: Changes["permissions"],
): Changes["permissions"] {
  const held = live.objects.filter((object) => isRbac(object) && heldSecrets(record, object)) as (Role & Binding)[];
  const names = held.flatMap(({ rules, subjects }) => [
    ...(rules ?? []).flatMap(({ resourceNames = [], nonResourceURLs = [] }) => [...resourceNames, ...nonResourceURLs]),
    ...(subjects ?? []).map(({ name }) => name),
  ]);
  return { ...changes, lost: redacted(changes.lost, new Secrets(names)) };
}

function without(items: readonly string[], others: readonly string[]): string[] {
  return items.filter((item) => !others.includes(item));
}

function crdChanges(
  record: ExtensionRecord | undefined,
  before: readonly KubeObject[],
  after: readonly KubeObject[],
): CrdChange[] {
  return after.filter(isCrd).flatMap((crd) => {
    const live = before.find((object) => keyOf(object) === keyOf(crd));
    const fields = (live ? crdFieldChanges(live, crd) : []).map((field) =>
      heldSecrets(record, crd) && field.change === "changed" ? { ...field, detail: undefined } : field,
    );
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
    : secrets.mask(referencedImages(objects.map(({ object }) => object).filter(isDeployment)));
  const toldBefore = referencedImages(live.objects.filter(isDeployment));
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

/** A prerequisite or a hook may have had a value from a Secret, and a record without `runs` is too old to say what held one. */
function mayQuote(record: ExtensionRecord | undefined, live: KubeObject): boolean {
  const entry = entryFor(record, live);
  return record?.runs !== undefined && entry !== undefined && !entry.secret && !entry.prerequisite && !entry.hook;
}

/** We let every server read its own certificate and have the API server check its callers, which is no risk to headline. */
function withOwnGrantsCalm({ certificates }: Hop, { gained, lost }: Changes["permissions"]): Changes["permissions"] {
  const own = ["ClusterRole (system:auth-delegator)", "Role (extension-apiserver-authentication-reader)"];
  // A server whose Deployment names no account runs as `default`.
  const subjects = [undefined, ...certificates.map(({ namespace }) => `ServiceAccount ${namespace}/default`)];
  const isOwn = ({ scope, target, verbs, subject }: PermissionRow): boolean =>
    subjects.includes(subject) &&
    (own.includes(target) ||
      (verbs.join() === "get" &&
        certificates.some(
          ({ secretName, namespace }) => scope === `namespace ${namespace}` && target === `secrets (${secretName})`,
        )));
  const { calm = [], others = [] } = Object.groupBy(gained, (row) => (isOwn(row) ? "calm" : "others"));
  return { gained: [...others, ...calm.map((row) => ({ ...row, risks: [] }))], lost };
}

/** The installed one, and then each that the update applies. */
function releasesOf({ plan, record }: Previewed): Release[] {
  return [record?.installed ?? [], plan?.change.hops.map(({ release }) => release) ?? []].flat();
}

/** Tells the hooks that bring no news: they don't run, or can do just what they could when they last ran. */
function quietHooks(
  hops: readonly Hop[],
  record: ExtensionRecord | undefined,
): (object: KubeObject | ObjectRef) => boolean {
  const all = hops.flatMap((hop) =>
    hop.objects.map(({ object, hook }) => {
      const key = hook && hookKey(object, hop);
      const isQuiet = key !== undefined && hop.release.hookAccess?.[key] === record?.installed?.hookAccess?.[key];
      return { object, isQuiet };
    }),
  );
  const byKey = Map.groupBy(all, ({ object }) => keyOf(object));
  return (object) => byKey.get(keyOf(object))?.every(({ isQuiet }) => isQuiet) === true;
}

/** Nothing tells what an object could do before it went missing. */
function withRestoredMarked(
  { gained, lost }: Privileges,
  actions: readonly Action[],
  record?: ExtensionRecord,
): Privileges {
  const installed = new Set((record ? lastingEntries(record) : []).map(keyOf));
  const missing = [...Map.groupBy(actions, ({ ref }) => keyOf(ref))].flatMap(([key, [first]]) =>
    first?.do === "create" && installed.has(key) ? describe(first.ref) : [],
  );
  return { gained: gained.map((row) => (missing.includes(row.object) ? { ...row, restored: true } : row)), lost };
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
  const own = accountsOf([...(record?.inventory ?? []), ...before, ...hops.flatMap(objectsOf)]);
  const isQuiet = quietHooks(hops, record);
  // A quiet hook counts as the cluster has it. One that is gone grants nothing, though another binding may need its role.
  const asApplied = (object: KubeObject): KubeObject | [] =>
    isQuiet(object) ? (before.find((each) => keyOf(each) === keyOf(object)) ?? (object.roleRef ? [] : object)) : object;
  const grantsAfter = (hop: Hop): Grant[] => grantsOf(objectsOf(hop).flatMap(asApplied), own);
  const held = rolesHidden ? [] : grantsOf([...before, ...(crdsHidden ? after.filter(isCrd) : [])], own);
  const onTheWay = hops.slice(0, -1).flatMap(grantsAfter);
  const actions = plan?.actions ?? [];
  const declared = hops.map((hop) => hop.objects.map(({ object }) => object));
  const isUnread = ({ findings }: Action): boolean =>
    findings?.some(({ code }) => code === "object-unreadable") === true;
  const unversioned = withoutVersions(
    releasesOf(previewed).flatMap((release) => [versionText(release), release.version]),
  );
  const histories = withPredecessors(historiesOf(actions, declared, live.objects), unversioned);
  const privileges = privilegeChanges(
    histories.filter(({ onTheWay }) => !onTheWay?.length || !onTheWay.every(isQuiet)),
    secrets,
  );
  const images = imageChanges(previewed, last, live);
  const permissions = withOwnGrantsCalm(last, permissionChanges(held, grantsAfter(last), onTheWay));
  const uncompared = [...new Set(actions.filter(isUnread).map(({ ref }) => describe(ref)))].filter((name) =>
    privileges.gained.some(({ object }) => object === name),
  );
  return {
    permissions: withoutOldSecrets(record, live, permissions),
    privileges: withRestoredMarked(privileges, actions, record),
    crds: crdChanges(record, before, after),
    images,
    workloads: workloadChanges(histories, {
      unversioned,
      secrets,
      images: [...images.added, ...images.removed],
      mayQuote: (object) => mayQuote(record, object),
    }),
    // Without a cluster nothing is decided, and all of it would be new.
    objects:
      actions.length > 0
        ? objectChanges(
            actions.filter((action) => !(isApply(action) && isQuiet(action.ref))),
            undefined,
            unversioned,
          )
        : { ...NO_CHANGES.objects, added: record ? [] : after.filter((object) => !isQuiet(object)).map(describe) },
    hooks: hooksOfUpdate(actions),
    notes: [
      ...uncompared.map((name) => `${name} can't be read, so all that it can do shows as gained.`),
      ...(rolesHidden ? ["The installed roles and bindings can't be read, so every permission shows as gained."] : []),
      ...(crdsHidden ? ["The installed CRDs can't be read, so their field changes are missing."] : []),
      ...(live.unreadable.some(isDeployment)
        ? ["Its Deployments can't be read, so the images that the operator starts are missing."]
        : []),
    ],
  };
}

function takeoverOf({ plan, record }: Previewed): ExtensionReport["takeover"] {
  if (plan?.change.adopt?.olm && plan.findings.some(({ code }) => code === "olm-takeover"))
    return { by: "adopt", from: "OLM" };
  if (!plan || !record) return undefined;
  const claim = { owner: plan.change.owner, takeOverFrom: plan.selection.request.options.takeOverFrom };
  const takes = record.owner !== claim.owner && takesOverFrom(claim, record.owner) === true;
  return takes ? { by: "takeOverFrom", from: record.owner } : undefined;
}

function availableTo({ plan }: Previewed): string | undefined {
  const { latestVersion, target } = plan?.selection ?? {};
  return latestVersion && target && compareVersions(latestVersion, target) > 0 ? latestVersion : undefined;
}

export function extensionReport(name: string, previewed: Previewed, live: LiveObjects): ExtensionReport {
  const { plan, record, findings, secrets, tentative, blocked = false } = previewed;
  const action = actionOf(previewed);
  const changes = action === "none" || action === "unknown" ? NO_CHANGES : changesOf(previewed, live);
  const versions = [
    ...new Set([(plan && adoptedFrom(plan.change)) ?? [], releasesOf(previewed).map(versionText)].flat()),
  ];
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
    movedFrom: plan && record?.installed && record.namespace !== plan.namespace ? record.namespace : undefined,
    versions,
    ...changes,
    waivers: findings.flatMap(({ forced, code }) => (forced && action !== "none" ? { check: forced, code } : [])),
    rewrites: findings.flatMap(({ rewrite }) => rewrite ?? []),
    takeover: takeoverOf(previewed),
    available: availableTo(previewed),
    ...messagesOf(findings, previewed.acknowledged),
    notes: [
      ...(action === "update" ? [`The version stays. The update applies its objects because ${plan?.work}.`] : []),
      ...notes,
      ...changes.notes,
    ],
  };
  return redacted(report, secrets);
}

function findingsIn(said: readonly Said[]): [Finding[], string[]] {
  const findings = distinctFindings(said.flatMap((each) => each.findings));
  return [redacted(findings, new Secrets()), said.flatMap(({ acknowledged = [] }) => acknowledged)];
}

/** An extension's report, with the findings that came after its plan. Some tell of what only Pulumi's state shows. */
export function withSaid(report: ExtensionReport, said: readonly Said[], stack: string): ExtensionReport {
  const [late, acknowledged] = findingsIn(said);
  if (late.length === 0) return report;
  const has = (code: Finding["code"]): boolean => late.some((finding) => finding.code === code);
  const isRenamed = has("taken-over-in-place") && report.action !== "install";
  const codes = [...acknowledged, ...report.acknowledged.map(({ code }) => code)];
  return {
    ...report,
    ...messagesOf(distinctFindings([...(report.findings as readonly Finding[]), ...late]), codes),
    action: report.action === "none" && has("repair-planned") ? "update" : report.action,
    blocked: report.blocked || hasErrors(late),
    takeover: isRenamed ? { by: "rename", from: stack } : report.takeover,
    notes: [...report.notes, ...late.filter(({ severity }) => severity === "info").map(({ message }) => message)],
  };
}

/** `said` is all of one catalog, set or operand, or of the stack. */
export function resourceReport(said: readonly Said[], stack: string): ResourceReport {
  const [, , type = "Stack", ...name] = said[0]?.urn?.split("::") ?? [];
  return { type: type.replace(/.*:/, ""), name: name.join("::") || stack, ...messagesOf(...findingsIn(said)) };
}

export function removalReport(
  record: ExtensionRecord,
  live: LiveObjects,
  dependents: readonly string[],
  actions: readonly Action[],
): ExtensionReport {
  const objections = [
    ...dependents.map((text) => blocker("removal-refused", text)),
    ...findingsOf(actions).filter(({ code }) => code === "operand-of-other-stack"),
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
    permissions: withoutOldSecrets(
      record,
      live,
      permissionChanges(hidden ? [] : grantsOf(live.objects, accountsOf([...record.inventory, ...live.objects])), []),
    ),
    images: { added: [], removed: record.images ?? [] },
    objects: objectChanges(actions, policy),
    hooks: hooksOfRemoval(record, actions),
    waivers: [],
    rewrites: [],
    retained: record.removal?.retained,
    ...messagesOf([
      ...objections,
      ...actions.flatMap((action) => (action.do === "release" && action.unsure ? [] : (action.warning ?? []))),
    ]),
    notes: [
      "This stack has it on the cluster, and the program no longer declares it.",
      ...(record.inventory.some(isCrd) ? [`Its CRDs follow crdsOnRemove: "${policy}".`] : []),
      ...(hidden ? ["Its roles, bindings or CRDs can't be read, so the permissions that it loses are missing."] : []),
    ],
  };
}
