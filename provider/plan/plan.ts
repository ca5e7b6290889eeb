import { mayKeepRecord } from "../checks/permissions.js";
import { preflight } from "../checks/preflight.js";
import { allFinished } from "../common/async.js";
import { dig } from "../common/json.js";
import { someOf } from "../common/plural.js";
import { workOf } from "../decide/work.js";
import type { Installable } from "../formats/installable.js";
import { describe } from "../k8s/objects.js";
import type { Action } from "../model/action.js";
import { adoptedFrom, type Change, type Hop } from "../model/change.js";
import { distinctFindings, errorsOf, warning, type Finding } from "../model/findings.js";
import { hookStoreOf } from "../model/hooks.js";
import { entryFor, type ExtensionRecord } from "../model/record.js";
import { siblingsOf } from "../observe/change.js";
import { desiredOf, refersToCluster } from "../observe/desired.js";
import { describeEdits } from "../observe/drift.js";
import { extensionHealth } from "../observe/health.js";
import { newRecord, next } from "../record/next.js";
import { surveyChange } from "../rollout/preview.js";
import { changeOf } from "./change.js";
import type { HopContext, PlanContext } from "./context.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import { olmOriginOf } from "./from-olm.js";
import { renderedSecrets, renderHop, type RenderedHop } from "./hop.js";
import { outdatedRecord } from "./lost-records.js";
import { planningFindings } from "./notes.js";
import { withClusterProxy } from "./openshift.js";
import { pinHop } from "./pin-images.js";
import type { Selection, Stop } from "./selection.js";
import { withVerifiedImages } from "./verify-images.js";
import { viewOf, type View } from "./view.js";

export interface Plan {
  readonly selection: Selection;
  readonly change: Change;
  readonly record?: ExtensionRecord;
  /** The record as the change would leave it. */
  readonly after: ExtensionRecord;
  readonly namespace: string;
  readonly watchedNamespaces: readonly string[];
  /** Both unset where the installed bundle can't be read. */
  readonly bundle?: Installable;
  readonly view?: View;
  /** Why the cluster must be written to, whatever Pulumi's state says. */
  readonly work?: string;
  /** What an update would put right, with the edits that it leaves until a refresh has seen them. */
  readonly repair?: string;
  /** What the update would do to each object. Only a preview that has work to do, and a cluster, knows them. */
  readonly actions: readonly Action[];
  readonly findings: readonly Finding[];
}

async function changedReference({ cluster }: ClusterFacts, record: ExtensionRecord, hop: Hop): Promise<boolean> {
  const referring = hop.objects.filter((declared) => refersToCluster(declared) && !declared.prerequisite?.createOnly);
  const changed = referring.map(async (declared) => {
    const applied = entryFor(record, declared.object)?.digest;
    return applied !== undefined && applied !== (await desiredOf(cluster, declared, hop.namespace)).digest;
  });
  return (await Promise.all(changed)).includes(true);
}

function softened(finding: Finding, pending: boolean | undefined): Finding {
  const outlook = "A resource in dependsOn may yet cure this, so the update will check again.";
  return pending && finding.curable ? warning(finding.code, `${finding.message}\n${outlook}`) : finding;
}

function hopContextOf(selection: Selection, context: PlanContext): HopContext {
  const [{ request, steps, running }, { facts, secrets }] = [selection, context];
  const record = selection.rebuilt ?? recordIn(facts, request.package);
  const namespace =
    request.options.namespace ??
    record?.namespace ??
    running?.helm?.namespace ??
    olmOriginOf(request, facts)?.namespace ??
    steps.at(-1)?.bundle.defaultNamespace ??
    request.package;
  const options = withClusterProxy(request.options, facts?.openShift, secrets);
  return { ...context, selection, record, namespace, options };
}

function namesIn(value: unknown): unknown[] {
  return typeof value === "object" && value ? [dig(value, "name"), ...Object.values(value).flatMap(namesIn)] : [];
}

/** One version as it will be applied. */
async function finishedHop(step: Stop, context: HopContext): Promise<RenderedHop> {
  const { request } = context.selection;
  const pinned = await pinHop(await renderHop(step, context), step, context);
  // The delete hooks are stored last, so that they have their patches and their pinned images.
  const object = hookStoreOf(request.package, pinned.hop);
  const secret = pinned.hop.objects.some((each) => each.hook && each.secret);
  const objects = [...pinned.hop.objects, ...(object ? [{ object, secret }] : [])];
  const plainNames = !objects.some((each) => each.secret && context.secrets.areIn(namesIn(each.object)));
  return withVerifiedImages({ ...pinned, hop: { ...pinned.hop, objects, plainNames } }, request);
}

/** What the change would do to the cluster. `isFit`: its objects are as they were asked for, so that checks make sense. */
async function examine(
  change: Change,
  isFit: boolean,
  { facts, record, metadata, preview }: HopContext,
): Promise<Pick<Plan, "work" | "repair" | "actions" | "findings">> {
  if (!facts) return { actions: [], findings: [] };
  const [{ cluster }, hop] = [facts, change.hops.at(-1)];
  const [health, hasChangedReference] = await Promise.all([
    record?.installed && extensionHealth(cluster, record, metadata),
    record?.installed && hop && changedReference(facts, record, hop),
  ]);
  const findings =
    record && health ? [...health.findings, ...(await outdatedRecord(facts, record, health.missing))] : [];
  const work = workOf(record, change, { missing: health?.missing, hasChangedReference })?.reason;
  const context = { cluster, change, record, siblings: siblingsOf(change, facts.records) };
  const { missing = [], edited = [] } = health ?? {};
  const drifted = [
    ...missing.map((ref) => `${describe(ref)} was deleted`),
    ...edited.map((ref) => `${describe(ref)} was edited`),
  ];
  const repair = someOf(drifted, 10) || work;
  // An update leaves preflight to the provider, which it would never reach if it may not write the record.
  const isChecked = work && hop && isFit && (preview || !(facts.mayKeepRecords ?? (await mayKeepRecord(cluster))));
  const checked = isChecked ? await preflight(context, preview ? "preview" : "update") : undefined;
  findings.push(...(checked?.findings ?? []));
  if (!preview || !hop || edited.length === 0)
    return { work, repair, actions: checked?.survey.actions ?? [], findings };
  // Only Pulumi's state knows whether a refresh has seen an edit, and so whether this run will undo it.
  const { actions } = checked?.survey ?? (await surveyChange(context));
  // Where the program has changed too, a field that differs needn't be an edit.
  const text = describeEdits(edited, workOf(record, change) ? [] : actions);
  return { work, repair, actions, findings: [...findings, warning("object-edited", text)] };
}

function recordAfter(change: Change, record = newRecord(change.package, change.owner, "")): ExtensionRecord {
  let after = next(record, { is: "handed-over", owner: change.owner, claim: record.claim });
  // Each hop ends with just its own objects, all of them ready.
  for (const hop of change.hops) {
    const started = next({ ...after, inventory: [] }, { is: "hop-started", change, hop });
    const inventory = started.inventory.map((entry) => ({ ...entry, state: "Ready" as const }));
    after = next({ ...started, inventory }, { is: "hop-succeeded", change, hop });
  }
  return next(after, { is: "update-succeeded", change, token: "" });
}

export async function planExtension(selection: Selection, given: PlanContext): Promise<Plan> {
  const context = hopContextOf(selection, given);
  const { record, secrets } = context;
  const rendered = await allFinished(selection.steps.map((step) => finishedHop(step, context)));
  // Only the target's warnings matter: the versions on the way don't stay.
  const ofRendering = rendered.flatMap((each) => (each === rendered.at(-1) ? each.findings : errorsOf(each.findings)));
  const change = await changeOf(rendered, context);
  const isFit = errorsOf(ofRendering).every(({ waivedBy, curable }) => waivedBy ?? curable);
  const examined = await examine(change, isFit, context);
  const findings = [...planningFindings(change, ofRendering, context), ...examined.findings];
  const [hop, after] = [change.hops.at(-1), recordAfter(change, record)];
  const from = record?.installed?.version ?? adoptedFrom(change);
  return {
    ...examined,
    selection,
    change,
    record,
    after,
    namespace: context.namespace,
    watchedNamespaces: after.watchedNamespaces ?? [],
    bundle: selection.steps.at(-1)?.bundle,
    view: hop && viewOf(change, hop, from, secrets, renderedSecrets(context.options, secrets)),
    findings: distinctFindings(findings.map((finding) => softened(finding, context.pending))),
  };
}
