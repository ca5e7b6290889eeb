import { toDnsSubdomain } from "../bundle/names.js";
import { OlmError } from "../common/errors.js";
import { gvkOf, isCrd, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Deployment } from "../k8s/types.js";
import { ignoring } from "../kube/errors.js";
import { blocker, note, type Finding } from "../model/findings.js";
import { OWNER_PREFIX } from "../model/marks.js";
import { isOperatorCondition, OPERATOR_CONDITION } from "../model/operator-condition.js";
import { entryFor, hasLostItsBundle, type ExtensionRecord, type Release } from "../model/record.js";
import { isOriginal, labelledObjects } from "../observe/labelled.js";
import { newRecord, next } from "../record/next.js";
import { fetchBundle, releaseOf } from "./bundles.js";
import { fetchListed } from "./catalog-release.js";
import { usable } from "./catalog-states.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import { stepTo } from "./fixed.js";
import { parseLock } from "./lock.js";
import type { ExtensionRequest } from "./request.js";
import type { Selection } from "./selection.js";
import type { SelectionContext } from "./selection-context.js";

interface RunningOperator {
  /** The bundle's name, as an object may be named. */
  readonly bundleName: string;
  readonly namespace?: string;
}

/**
 * Every release has named the OperatorCondition after the bundle, and told the operator that name. The Deployment speaks
 * first, as an upgrade has two conditions for a while. What a first install has made so far says nothing.
 */
async function runningOperator(
  { cluster, discovery }: ClusterFacts,
  name: string,
  record: ExtensionRecord | undefined,
): Promise<RunningOperator | undefined> {
  const marked = async (apiVersion: string, kind: string): Promise<KubeObject[]> =>
    (
      (await cluster.list({ apiVersion, kind, labelSelector: OWNER_PREFIX + name }).catch(ignoring(403, 404))) ?? []
    ).filter((each) => isOriginal(each) && !each.metadata.deletionTimestamp && !entryFor(record, each)?.fresh);
  const [deployments, [condition, ...others]] = await Promise.all([
    marked("apps/v1", "Deployment"),
    discovery.find(gvkOf(OPERATOR_CONDITION)) ? marked(OPERATOR_CONDITION.apiVersion, OPERATOR_CONDITION.kind) : [],
  ]);
  for (const { metadata, spec } of deployments as Deployment[]) {
    const variables = (spec?.template.spec?.containers ?? []).flatMap(({ env = [] }) => env);
    const bundleName = variables.find((variable) => variable.name === "OPERATOR_CONDITION_NAME")?.value;
    if (bundleName) return { bundleName, namespace: metadata.namespace };
  }
  return condition && others.length === 0
    ? { bundleName: condition.metadata.name, namespace: condition.metadata.namespace }
    : undefined;
}

/** A record from an older backup would have an update go back to its version. Its OperatorCondition is then `missing`. */
export async function outdatedRecord(
  facts: ClusterFacts,
  record: ExtensionRecord,
  missing: readonly ObjectRef[],
): Promise<Finding[]> {
  const { package: name, installed, underway } = record;
  if (!installed || underway !== undefined || !missing.some(isOperatorCondition)) return [];
  const { bundleName } = (await runningOperator(facts, name, record)) ?? {};
  if (bundleName === undefined || bundleName === toDnsSubdomain(installed.name)) return [];
  const text = `The cluster record of ${name} says ${installed.name}, but the cluster runs ${bundleName}. Run \`kubectl delete extensions.pulumi-olm.dev ${name}\`, which deletes nothing else, and \`pulumi up\` will rebuild the record.`;
  return [blocker("record-outdated", text)];
}

/** From the request's lock, its `bundle` or its catalogs. */
async function releaseNamed(request: ExtensionRequest, bundleName: string): Promise<Release | undefined> {
  const { lock, bundle: source, channel: asked } = request.options;
  const isIt = ({ name }: { readonly name: string }): boolean => toDnsSubdomain(name) === bundleName;
  const locked = lock === undefined ? undefined : parseLock(lock)[request.package];
  const pin = locked?.bundles.find(isIt);
  if (pin) return (await stepTo(request, pin, locked?.channel)).release;
  const given = source && releaseOf(await fetchBundle(request, source), source);
  if (given && isIt(given)) return given;
  for (const { name: catalog, index } of usable(request.catalogs).sort((a, b) => b.priority - a.priority)) {
    const pkg = index.package(request.package);
    const listed = pkg?.bundles.find(isIt);
    if (!pkg || !listed) continue;
    const channels = pkg.channels.filter(({ entries }) => entries.some(isIt)).map(({ name }) => name);
    const channel = [asked, pkg.defaultChannel].find((name) => name && channels.includes(name)) ?? channels[0];
    return (await fetchListed(request, listed, { catalog, channel })).release;
  }
  return undefined;
}

/** `undefined` where the record is whole, or nothing runs. */
async function rebuiltRecord(request: ExtensionRequest, facts: ClusterFacts): Promise<ExtensionRecord | undefined> {
  const { package: name } = request;
  const record = recordIn(facts, name);
  if (record?.installed && !hasLostItsBundle(record)) return undefined;
  const { bundleName, namespace } = (await runningOperator(facts, name, record)) ?? {
    bundleName: record?.installed && toDnsSubdomain(record.installed.name),
  };
  if (bundleName === undefined) return undefined;
  const installed = await releaseNamed(request, bundleName);
  if (!installed)
    throw new OlmError(
      `The cluster record of ${name} is lost, and the cluster runs ${bundleName}, which no catalog, lock or bundle of this extension has. Give it one that has, for one update.`,
    );
  const lost = record ?? newRecord(name, "", "");
  // Without its CRDs in the record, a removal would see no Operand that needs the extension.
  const { inventory } = next(lost, { is: "recovered", objects: await labelledObjects(facts.cluster, name, isCrd) });
  return next(lost, { is: "rebuilt", rebuilt: { installed, namespace, inventory } });
}

/** Selects as if no record had been lost, so that a running operator stays at its version or follows its upgrade edges. */
export async function despiteLostRecords(
  requests: readonly ExtensionRequest[],
  context: SelectionContext,
  choose: (context: SelectionContext) => Promise<Selection[]>,
): Promise<Selection[]> {
  const { facts, set } = context;
  if (!facts) return choose(context);
  const rebuilt = new Map<string, ExtensionRecord | undefined>();
  const rebuild = async (all: readonly ExtensionRequest[]): Promise<boolean> => {
    const unasked = all.filter((request) => !rebuilt.has(request.package));
    const records = await Promise.all(unasked.map((request) => rebuiltRecord(request, facts)));
    for (const [at, request] of unasked.entries()) rebuilt.set(request.package, records[at]);
    return records.some((record) => record !== undefined);
  };
  await rebuild(requests);
  for (;;) {
    const found = [...rebuilt.values()].filter((record) => record !== undefined);
    const selections = await choose({
      ...context,
      facts: { ...facts, records: [...facts.records.filter((record) => !rebuilt.get(record.package)), ...found] },
      set: set && { ...set, holds: [...set.holds, ...found.map((record) => record.package)] },
    });
    // Only a selection tells which dependencies a set has.
    if (await rebuild(selections.map(({ request }) => request))) continue;
    return selections.map((selection) => {
      const record = rebuilt.get(selection.request.package);
      if (!record) return selection;
      const text = `The cluster record of ${record.package} is lost. The update rebuilds it from the objects of ${record.installed?.name}.`;
      return { ...selection, rebuilt: record, findings: [note("record-rebuilt", text), ...selection.findings] };
    });
  }
}
