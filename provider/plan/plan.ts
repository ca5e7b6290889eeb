import { defaultNamespace } from "../bundle/index.js";
import type { Bundle } from "../bundle/model.js";
import { mayKeepRecord } from "../checks/permissions.js";
import { preflight } from "../checks/preflight.js";
import { someOf } from "../crd/model.js";
import { withWaivers } from "../model/waivers.js";
import { allFinished } from "../common/async.js";
import { blocker, blockersOf, note, warning, type Finding } from "../model/findings.js";
import { isObject } from "../common/json.js";
import { describe, gvkText, isCrd, keyOf, type Gvk, type ObjectRef } from "../k8s/objects.js";
import type { Secrets } from "../k8s/secrets.js";
import { UNKNOWN } from "../common/unknown.js";
import { compareVersions } from "../model/versions.js";
import { decideChange } from "../decide/change.js";
import type { Action } from "../model/action.js";
import { adoptedFrom, settingsDigest, type Change, type Hop } from "../model/change.js";
import { fingerprint } from "../common/fingerprint.js";
import { advanced, type History } from "../model/history.js";
import { entryFor, isRenewalDue, isUnfinished, type ExtensionRecord } from "../model/record.js";
import { observeChange, siblingsOf } from "../observe/change.js";
import { desiredOf, refersToCluster, saltFor } from "../observe/desired.js";
import { healthOf, type Health } from "../observe/health.js";
import type { MetadataCache } from "../observe/metadata-cache.js";
import { providedApis, type KnownBundle } from "../resolve/index.js";
import { reliedOn } from "./dependents.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import { olmDependents, olmOriginOf, olmReturned } from "./from-olm.js";
import { renderedSecrets, renderHop } from "./hop.js";
import { outdatedRecord } from "./lost-records.js";
import { openShiftLimit, withClusterProxy } from "./openshift.js";
import { DEFAULT_TIMEOUT_SECONDS, requestOf, userOf, waivedFor } from "./options.js";
import { pinHop } from "./pin-images.js";
import type { PostRendered } from "./post-render.js";
import type { Selection } from "./select.js";
import { withVerifiedImages } from "./verify-images.js";
import { shortDigest, viewOf, type View } from "./view.js";

export interface PlanContext {
  readonly owner: string;
  readonly startedAt: string;
  readonly secrets: Secrets;
  readonly facts?: ClusterFacts;
  /** Shared by the extensions of a run. */
  readonly metadata?: MetadataCache;
  readonly planned?: readonly KnownBundle[];
  readonly set?: string;
  /** An update leaves preflight to the provider, which runs it under the record's lock. */
  readonly preview: boolean;
  /** A resource in `dependsOn` is still to be created. */
  readonly pending?: boolean;
  /** It has `retainOnDelete` or `deletedWith`. */
  readonly retained?: boolean;
  /** It has `protect`. */
  readonly protected?: boolean;
}

export interface Plan {
  readonly selection: Selection;
  readonly change: Change;
  readonly record?: ExtensionRecord;
  /** The record's history once the change has succeeded. */
  readonly history: History;
  readonly namespace: string;
  readonly watchedNamespaces: readonly string[];
  readonly images: readonly string[];
  readonly crds: readonly string[];
  /** Both unset where the installed bundle can't be read. */
  readonly bundle?: Bundle;
  readonly view?: View;
  /** Why the cluster must be written to, whatever Pulumi's state says. */
  readonly work?: string;
  /** What the update would do to each object. Only a preview that has work to do, and a cluster, knows them. */
  readonly actions: readonly Action[];
  readonly findings: readonly Finding[];
}

function keysIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(keysIn);
  return isObject(value) ? Object.entries(value).flatMap(([key, item]) => [key, ...keysIn(item)]) : [];
}

function contentOf({ objects, certificates }: Hop): unknown {
  // Sorting a CRD's keys would cost more than the rest of a preview.
  return {
    certificates,
    objects: objects.map((declared) =>
      isCrd(declared.object) ? shortDigest(JSON.stringify(declared.object)) : declared,
    ),
  };
}

async function postRenderFingerprints({ digests }: PostRendered, salt?: string): Promise<Change["postRender"]> {
  const [given, result] = await Promise.all([fingerprint(digests.given, salt), fingerprint(digests.result, salt)]);
  return { given, result };
}

/** Calling it twice can't expose a function that depends on something which is fixed for one run, such as its start. */
function postRenderChange({ postRender: now }: Change, record: ExtensionRecord | undefined): Finding[] {
  const earlier = record?.postRender;
  if (!now || now.given !== earlier?.given || now.result === earlier.result) return [];
  return [
    note(
      "post-render-changed",
      "postRender gives another result than at the last update, for the same objects. If you didn't change it, it depends on something that differs between runs, such as the time, and every preview will show a diff.",
    ),
  ];
}

async function changedReference({ cluster }: ClusterFacts, record: ExtensionRecord, hop: Hop): Promise<boolean> {
  const referring = hop.objects.filter((declared) => refersToCluster(declared) && !declared.prerequisite?.createOnly);
  const changed = referring.map(async (declared) => {
    const applied = entryFor(record, declared.object)?.digest;
    return applied !== undefined && applied !== (await desiredOf(cluster, declared, hop.namespace)).digest;
  });
  return (await Promise.all(changed)).includes(true);
}

async function workFor(
  facts: ClusterFacts,
  record: ExtensionRecord | undefined,
  change: Change,
): Promise<string | undefined> {
  const hop = change.hops.at(-1);
  if (!record?.installed) return "it isn't installed on the cluster";
  if (change.rebuilt) return "its record was lost";
  if (record.set !== change.set) return "it has moved into or out of a set";
  if ((record.dependency ?? change.dependency) !== change.dependency) return "its set has begun or ceased to list it";
  if (!hop) return undefined;
  if (record.phase === "RolledBack") return "the last update was rolled back";
  if (isUnfinished(record)) return `the last run didn't finish (its phase is ${record.phase})`;
  if (record.installed.digest !== hop.release.digest) return `the cluster has ${record.installed.name}`;
  if (record.content !== change.content || record.request !== change.request)
    return "it was installed with other options or objects";
  if (isRenewalDue(record)) return "a certificate is due for renewal";
  return (await changedReference(facts, record, hop)) ? "a value that a prerequisite refers to has changed" : undefined;
}

/** Only what the hop declares can be restored. */
function repairFor(health: Health | undefined, hop: Hop | undefined): string | undefined {
  const isRestorable = health?.missing.some((ref) => hop?.objects.some(({ object }) => keyOf(object) === keyOf(ref)));
  return isRestorable ? "its missing objects are created again" : undefined;
}

function editWarning(edited: readonly ObjectRef[]): Finding {
  const text = `Edited on the cluster: ${someOf(edited.map(describe), 5)}. The next update of this extension undoes that, as does \`pulumi up --refresh\`.`;
  return warning("object-edited", text);
}

function servesOf({ facts, planned = [] }: PlanContext): ((api: Gvk) => boolean) | undefined {
  const coming = new Set(planned.flatMap(({ properties }) => providedApis(properties).map(gvkText)));
  return facts && ((api) => facts.discovery.find(api) !== undefined || coming.has(gvkText(api)));
}

function notesOn(
  { reasons, target, request }: Selection,
  change: Change,
  record: ExtensionRecord | undefined,
): Finding[] {
  const versions = change.hops.map(({ release }) => release.version);
  const moves = record?.installed && change.hops.length > 0 && record.installed.digest !== target.digest;
  const way = record?.installed && compareVersions(target, record.installed) < 0 ? "downgrade " : "";
  const [from, to] = [record?.installed && record.namespace, change.hops.at(-1)?.namespace];
  const relocates = from !== undefined && to !== undefined && to !== UNKNOWN && from !== to;
  return [
    ...(relocates
      ? [
          warning(
            "namespace-moves",
            `${request.package} moves from the namespace ${from} to ${to}. Custom resources and volume claims stay where they are.`,
          ),
        ]
      : []),
    ...(reasons.length > 0
      ? [note("dependency-added", `${request.package} ${target.version} is a dependency: ${reasons.join("; ")}`)]
      : []),
    ...(moves
      ? [note("upgrade-path", `${request.package}: ${way}${[record.installed?.version, ...versions].join(" -> ")}`)]
      : []),
  ];
}

function softened(finding: Finding, pending: boolean | undefined): Finding {
  return pending && finding.curable
    ? {
        code: finding.code,
        severity: "warning",
        message: `${finding.message}\nA resource in dependsOn may yet cure this, so the update will check again.`,
      }
    : finding;
}

export async function planExtension(selection: Selection, context: PlanContext): Promise<Plan> {
  const { request, steps, target } = selection;
  const { options } = request;
  const { facts, secrets } = context;
  const { rebuilt } = selection;
  const record = rebuilt ?? recordIn(facts, request.package);
  const bundle = steps.at(-1)?.bundle;
  const namespace =
    options.namespace ??
    record?.namespace ??
    olmOriginOf(request, facts)?.namespace ??
    (bundle ? defaultNamespace(bundle) : request.package);
  const hopContext = {
    package: request.package,
    options: withClusterProxy(options, facts?.openShift, secrets),
    namespace,
    secrets,
    facts,
    serves: servesOf(context),
    installed: record?.installed,
    isDependency: selection.reasons.length > 0,
    fixed: selection.fixed,
  };
  const rendered = await allFinished(
    steps.map(async (step) =>
      withVerifiedImages(await pinHop(renderHop(step, hopContext), step, selection, hopContext), request),
    ),
  );
  const last = rendered.at(-1);
  const salt = secrets.areIn(requestOf(hopContext.options))
    ? facts
      ? await saltFor(facts.cluster, request.package)
      : request.package
    : undefined;
  const [requestDigest, content, postRender] = await Promise.all([
    fingerprint(requestOf(options), salt),
    last && fingerprint(contentOf(last.hop), salt),
    last?.postRendered && postRenderFingerprints(last.postRendered, salt),
  ]);
  const waived = waivedFor(options.force, target.version);
  const change: Change = {
    package: request.package,
    owner: context.owner,
    startedAt: context.startedAt,
    from: record?.installed?.digest,
    hops: rendered.map(({ hop }) => hop),
    request: requestDigest,
    content,
    postRender,
    set: context.set,
    dependency: context.set === undefined ? undefined : selection.reasons.length > 0,
    reliesOn: reliedOn(
      request.package,
      rendered.map(({ hop }) => hop),
      options.provided ?? [],
      facts?.records ?? [],
    ),
    protected: context.protected || undefined,
    rebuilt: rebuilt && { installed: rebuilt.installed, namespace: rebuilt.namespace, inventory: rebuilt.inventory },
    provided: options.provided ?? [],
    waived,
    adopt: options.adopt === true ? {} : options.adopt || undefined,
    running: selection.running,
    rollback: options.rollback ?? true,
    readiness: options.upgradeReadiness,
    stableSeconds: options.stableSeconds,
    graceSeconds: options.graceSeconds,
    removal: {
      crdsOnRemove: options.crdsOnRemove ?? "deleteIfUnused",
      timeoutSeconds: options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS,
      installAs: userOf(options.installAs, namespace),
      // A waiver for one version is about installing that version, and is meant to be safe to leave in.
      ignoreDependents: waivedFor(options.force).includes("dependencies") || undefined,
      retained: context.retained || undefined,
    },
    userFields: [
      ...new Set([
        ...keysIn([options.config, options.patches?.map(({ patch }) => patch)]),
        ...rendered.flatMap(({ postRendered }) => postRendered?.fields ?? []),
      ]),
    ],
  };
  // Only the target's warnings matter: the versions on the way don't stay.
  const ofRendering = rendered.flatMap((each) =>
    each.findings.filter(({ severity }) => each === last || severity === "error"),
  );
  const stuck =
    !last && record?.request !== requestDigest
      ? [
          blocker(
            "options-need-installed-bundle",
            "Its options have changed, and they can't be applied until the installed bundle can be read. Restore them, or choose another version.",
          ),
        ]
      : [];
  const findings = withWaivers(
    [
      ...notesOn(selection, change, record),
      ...selection.findings,
      ...ofRendering,
      ...(blockersOf(ofRendering).length > 0 ? [] : postRenderChange(change, record)),
      ...stuck,
      ...olmReturned(request, facts),
      ...olmDependents(request, facts, selection.after),
      ...openShiftLimit(target, facts?.openShift),
    ],
    waived,
    target.version,
  );
  const health = facts && record?.installed && (await healthOf(facts.cluster, record, context.metadata));
  if (health) findings.push(...health.findings, ...(await outdatedRecord(facts, record, health.missing)));
  const work = facts && ((await workFor(facts, record, change)) ?? repairFor(health, last?.hop));
  const unfit = blockersOf(ofRendering.filter(({ waivedBy, curable }) => !waivedBy && !curable)).length > 0;

  // Any update repairs what has drifted, so one that only changes a setting or takes over needs its preview too.
  const hasNewSettings = record?.settings !== undefined && record.settings !== settingsDigest(change);
  const writes =
    work !== undefined || hasNewSettings || (options.takeOverFrom !== undefined && record?.owner !== context.owner);
  // An update that may not write the record would never reach the provider's preflight.
  const isChecked =
    facts &&
    writes &&
    last &&
    !unfit &&
    (context.preview || !(facts.mayKeepRecords ?? (await mayKeepRecord(facts.cluster))));
  const changeContext = facts && {
    cluster: facts.cluster,
    change,
    record,
    siblings: siblingsOf(change, facts.records),
  };
  const checked =
    isChecked && changeContext ? await preflight(changeContext, context.preview ? "preview" : "update") : undefined;
  findings.push(...(checked?.findings ?? []));
  // Only Pulumi's state knows whether a refresh has seen an edit, and so whether this run will undo it.
  const edited = !writes && context.preview && last && health?.edited.length ? health.edited : undefined;
  const repair = edited && changeContext && decideChange({ ...changeContext, ...(await observeChange(changeContext)) });
  if (edited) findings.push(editWarning(edited));
  const crds =
    last?.hop.objects.map(({ object }) => ({ ...object, name: object.metadata.name })) ?? record?.inventory ?? [];
  return {
    selection,
    change,
    record,
    history: change.hops.reduce<History>((history, hop) => advanced(history, hop, change.startedAt), record ?? {}),
    namespace,
    watchedNamespaces: last?.hop.watchedNamespaces ?? record?.watchedNamespaces ?? [],
    images: last?.hop.images ?? record?.images ?? [],
    crds: crds
      .filter(isCrd)
      .map(({ name }) => name)
      .sort(),
    bundle,
    view:
      last &&
      viewOf(
        change,
        last.hop,
        record?.installed?.version ?? adoptedFrom(change),
        secrets,
        renderedSecrets(hopContext.options, secrets),
      ),
    work,
    actions: checked?.survey.actions ?? repair ?? [],
    findings: [...new Map(findings.map((finding) => [finding.message, softened(finding, context.pending)])).values()],
  };
}
