import { mayKeepRecord } from "../checks/permissions.js";
import { preflight } from "../checks/preflight.js";
import { allFinished } from "../common/async.js";
import { someOf } from "../common/plural.js";
import { workOf } from "../decide/work.js";
import type { Installable } from "../formats/installable.js";
import { describe, gvkText, isCrd, refOf, type Gvk, type ObjectRef } from "../k8s/objects.js";
import type { Action } from "../model/action.js";
import { adoptedFrom, type Change, type Hop } from "../model/change.js";
import { blockersOf, warning, type Finding } from "../model/findings.js";
import { advanced, type History } from "../model/history.js";
import { hookStoreOf } from "../model/hooks.js";
import { entryFor, type ExtensionRecord } from "../model/record.js";
import { siblingsOf } from "../observe/change.js";
import { desiredOf, refersToCluster } from "../observe/desired.js";
import { extensionHealth } from "../observe/health.js";
import { providedApis } from "../resolve/index.js";
import { surveyChange } from "../rollout/preview.js";
import { changeOf } from "./change.js";
import type { PlanContext } from "./context.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import { olmOriginOf } from "./from-olm.js";
import { renderedSecrets, renderHop, type HopContext, type RenderedHop } from "./hop.js";
import { outdatedRecord } from "./lost-records.js";
import { planningFindings } from "./notes.js";
import { withClusterProxy } from "./openshift.js";
import { pinHop } from "./pin-images.js";
import type { Selection } from "./selection.js";
import { withVerifiedImages } from "./verify-images.js";
import { viewOf, type View } from "./view.js";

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
  readonly bundle?: Installable;
  readonly view?: View;
  /** Why the cluster must be written to, whatever Pulumi's state says. */
  readonly work?: string;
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

function editWarning(edited: readonly ObjectRef[]): Finding {
  const text = `Edited on the cluster: ${someOf(edited.map(describe), 5)}. The next update of this extension undoes that, as does \`pulumi up --refresh\`.`;
  return warning("object-edited", text);
}

function servesOf({ facts, planned = [] }: PlanContext): ((api: Gvk) => boolean) | undefined {
  const coming = new Set(planned.flatMap(({ properties }) => providedApis(properties).map(gvkText)));
  return facts && ((api) => facts.discovery.find(api) !== undefined || coming.has(gvkText(api)));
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

function hopContextOf(selection: Selection, record: ExtensionRecord | undefined, context: PlanContext): HopContext {
  const [{ request, steps, running }, { facts, secrets }] = [selection, context];
  const bundle = steps.at(-1)?.bundle;
  return {
    package: request.package,
    options: withClusterProxy(request.options, facts?.openShift, secrets),
    namespace:
      request.options.namespace ??
      record?.namespace ??
      running?.helm?.namespace ??
      olmOriginOf(request, facts)?.namespace ??
      bundle?.defaultNamespace ??
      request.package,
    secrets,
    facts,
    serves: servesOf(context),
    installed: record?.installed,
    isDependency: selection.reasons.length > 0,
    fixed: selection.fixed,
    isPreview: context.preview,
    adopted: running?.helm && {
      releaseName: running.helm.name,
      isUpgrade: running.differs || running.helm.revision > 1,
    },
  };
}

/** Last, so that the stored hooks have their patches and their pinned images. */
function withDeleteHooksStored(rendered: RenderedHop, { package: name }: HopContext): RenderedHop {
  const { hop } = rendered;
  const object = hookStoreOf(name, hop);
  const secret = hop.objects.some((each) => each.hook && each.secret);
  return object ? { ...rendered, hop: { ...hop, objects: [...hop.objects, { object, secret }] } } : rendered;
}

async function renderHops(
  selection: Selection,
  context: HopContext,
): Promise<{ rendered: RenderedHop[]; findings: Finding[] }> {
  const rendered = await allFinished(
    selection.steps.map(async (step) =>
      withVerifiedImages(
        withDeleteHooksStored(await pinHop(await renderHop(step, context), step, selection, context), context),
        selection.request,
      ),
    ),
  );
  // Only the target's warnings matter: the versions on the way don't stay.
  const findings = rendered.flatMap((each) =>
    each.findings.filter(({ severity }) => each === rendered.at(-1) || severity === "error"),
  );
  return { rendered, findings };
}

/** What the change would do to the cluster. `isFit`: its objects are as they were asked for, so that checks make sense. */
async function examine(
  change: Change,
  record: ExtensionRecord | undefined,
  isFit: boolean,
  { facts, metadata, preview }: PlanContext,
): Promise<Pick<Plan, "work" | "actions" | "findings">> {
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
  // An update leaves preflight to the provider, which it would never reach if it may not write the record.
  if (work && hop && isFit && (preview || !(facts.mayKeepRecords ?? (await mayKeepRecord(cluster))))) {
    const checked = await preflight(context, preview ? "preview" : "update");
    return { work, actions: checked.survey.actions, findings: [...findings, ...checked.findings] };
  }
  if (work || !preview || !hop || !health?.edited.length) return { work, actions: [], findings };
  // Only Pulumi's state knows whether a refresh has seen an edit, and so whether this run will undo it.
  return { actions: (await surveyChange(context)).actions, findings: [...findings, editWarning(health.edited)] };
}

export async function planExtension(selection: Selection, context: PlanContext): Promise<Plan> {
  const { facts, secrets } = context;
  const record = selection.rebuilt ?? recordIn(facts, selection.request.package);
  const hopContext = hopContextOf(selection, record, context);
  const { rendered, findings: ofRendering } = await renderHops(selection, hopContext);
  const change = await changeOf(selection, rendered, hopContext, context);
  const isFit = blockersOf(ofRendering.filter(({ waivedBy, curable }) => !waivedBy && !curable)).length === 0;
  const examined = await examine(change, record, isFit, context);
  const findings = [...planningFindings(selection, change, record, ofRendering, facts), ...examined.findings];
  const hop = change.hops.at(-1);
  const objects = hop?.objects.map(({ object }) => refOf(object)) ?? record?.inventory ?? [];
  const from = record?.installed?.version ?? adoptedFrom(change);
  return {
    ...examined,
    selection,
    change,
    record,
    history: change.hops.reduce<History>((history, each) => advanced(history, each, change.startedAt), record ?? {}),
    namespace: hopContext.namespace,
    watchedNamespaces: hop?.watchedNamespaces ?? record?.watchedNamespaces ?? [],
    images: hop?.images ?? record?.images ?? [],
    crds: objects.flatMap((ref) => (isCrd(ref) ? ref.name : [])).sort(),
    bundle: selection.steps.at(-1)?.bundle,
    view: hop && viewOf(change, hop, from, secrets, renderedSecrets(hopContext.options, secrets)),
    findings: [...new Map(findings.map((finding) => [finding.message, softened(finding, context.pending)])).values()],
  };
}
