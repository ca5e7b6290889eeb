import { messageOf } from "../common/errors.js";
import { hasUnknowns } from "../common/unknown.js";
import { hasLostFields } from "../k8s/managed-fields.js";
import { apiVersionOf, describe, gvkOf, isCrd, keyOf, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Secrets } from "../k8s/secrets.js";
import { serverWords } from "../k8s/server-words.js";
import { kindDefinedBy } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { isNamespaced } from "../kube/discovery.js";
import { hasCode, isDenial, isSchemaMismatch } from "../kube/errors.js";
import { isOperand } from "../model/operand-mark.js";
import type { ExtensionRecord } from "../model/record.js";
import type { Plan } from "../plan/plan.js";
import { hasReferences } from "../references/value-from.js";
import { sameKind, type OperandContext, type OperandOptions } from "./plan.js";
import type { OperandReads } from "./reads.js";

export interface OperandHome {
  readonly package: string;
  readonly cluster?: Cluster;
  readonly providerNamespace?: string;
  /** Unset for an extension of another stack. */
  readonly plan?: Plan;
  readonly record?: ExtensionRecord;
}

export interface Probe {
  readonly key: string;
  readonly live?: KubeObject;
  /** Only for a repair's diff. Whether there is one, a refresh decides. */
  readonly looksEdited?: boolean;
  readonly problems: readonly string[];
  /** The schema's objections that the API server doesn't share. */
  readonly tolerated?: readonly string[];
  /** The cluster has no such kind. */
  readonly unserved?: true;
}

function kindOf(crd: KubeObject): string {
  return kindDefinedBy(crd).kind;
}

/** Schemas come from the bundle, so that they are there before its CRDs; without a bundle, from the live CRDs. */
export async function operandContext(
  { object }: OperandOptions,
  { package: name, cluster, plan, record, providerNamespace }: OperandHome,
  reads: OperandReads | undefined,
): Promise<OperandContext> {
  const discovery = await cluster?.discovery();
  const planned = plan?.change.hops
    .at(-1)
    ?.objects.map((declared) => declared.object)
    .filter(isCrd);
  const recorded = record?.inventory.filter(isCrd).map((entry) => entry.name);
  const ours = (discovery?.resources ?? []).filter(
    ({ group, plural }) => !recorded || recorded.includes(`${plural}.${group}`),
  );
  const served = ours.filter(
    ({ kind, group }) =>
      sameKind(kind, object.kind) &&
      (!object.apiVersion || gvkOf({ ...object, apiVersion: object.apiVersion }).group === group),
  );
  const crdNames = [
    ...new Set(served.filter(({ group }) => group.includes(".")).map(({ plural, group }) => `${plural}.${group}`)),
  ];
  const crds =
    planned ?? (await Promise.all(crdNames.map(async (crd) => reads?.crd(crd)))).filter((crd) => crd !== undefined);
  const apiVersion =
    object.apiVersion ?? (!planned && crdNames.length === 1 && served[0] ? apiVersionOf(served[0]) : undefined);
  return {
    package: name,
    namespace: plan?.namespace ?? record?.namespace,
    watchedNamespaces: plan?.watchedNamespaces ?? record?.watchedNamespaces,
    providerNamespace,
    allowedKinds: plan?.selection.request.options.allowedKinds,
    kinds: planned?.map(kindOf) ?? ours.map(({ kind }) => kind),
    crds: crds.filter((crd) => sameKind(kindOf(crd), object.kind)),
    examples: (plan?.bundle?.examples ?? []).filter(({ kind }) => sameKind(kind, object.kind)),
    served:
      apiVersion === undefined
        ? undefined
        : { apiVersion, namespaced: isNamespaced({ apiVersion, kind: object.kind }, [], discovery) },
  };
}

async function refusalOf(cluster: Cluster, object: KubeObject, secrets: Secrets): Promise<string | undefined> {
  try {
    return void (await cluster.apply(object, { dryRun: true }));
  } catch (error) {
    // Another resource may yet bring the account or class that a pod lacks.
    const isDenied = isDenial(error) && !/not found|was found/.test(error.message);
    if (!isDenied && !hasCode(error, 400, 413, 422) && !isSchemaMismatch(error)) return undefined;
    const live = await cluster.get(refOf(object));
    // Only Pulumi's state knows whether an earlier update gave it a secret.
    const holdsSecret = secrets.areIn(object) || (live && isOperand(live));
    const words = serverWords(messageOf(error), { live, declared: object, holdsSecret });
    return `The API server rejects ${describe(object)}: ${words}`;
  }
}

/** Looks at the object in the cluster. With `dryRun`, for want of a schema, the API server judges it too. */
export async function probeOperand(
  cluster: Cluster,
  object: KubeObject,
  dryRun: false | { readonly secrets: Secrets },
  read = (ref: ObjectRef) => cluster.get(ref, { metadataOnly: true }),
): Promise<Probe | undefined> {
  if (!object.metadata.name || object.metadata.namespace === "" || hasUnknowns(refOf(object))) return undefined;
  const key = keyOf(object);
  if ((await cluster.discovery()).versionsOf(gvkOf(object)).length === 0) return { key, problems: [], unserved: true };
  try {
    const found = await read(refOf(object));
    const live = found && { ...found, metadata: { ...found.metadata, managedFields: undefined } };
    const seen = { key, live, looksEdited: found && hasLostFields(object, found) };
    if (!dryRun || hasUnknowns(object) || hasReferences(object)) return { ...seen, problems: [] };
    const refusal = await refusalOf(cluster, object, dryRun.secrets);
    return { ...seen, problems: refusal ? [refusal] : [] };
  } catch {
    // Its conversion webhook may be down, or a preview may lack the right. The update looks again.
    return undefined;
  }
}
