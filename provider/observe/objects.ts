import { once } from "../common/async.js";
import { textAt } from "../common/json.js";
import { isNamespace, isWorkload, rulesFor } from "../k8s/kinds.js";
import { groupKindOf, isCrd, keyOf, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { usesClass } from "../k8s/pods.js";
import { isTrue, type Deployment } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { hasCode } from "../kube/errors.js";
import { orUnreadable, seen, valueOf, type LiveState, type Observed, type Seen } from "../model/live.js";
import { annotationOf } from "../model/marks.js";
import type { InventoryEntry } from "../model/record.js";
import { customResourcesOf, namespaceContents } from "./contents.js";
import { olmInstallations } from "./olm.js";
import { isAutoscaled } from "./workloads.js";

/** A 403 is unknown. Other failures are thrown, as a later attempt may get past them. */
export function orUnknown<T>(read: Promise<T | undefined>): Promise<Seen<T>> {
  return read.then(seen, (error: unknown) => {
    if (hasCode(error, 403)) return { is: "unknown", why: error.message };
    throw error;
  });
}

export async function observeObject(cluster: Cluster, ref: ObjectRef): Promise<Observed> {
  return { live: await orUnknown(cluster.get(ref)) };
}

/** Before `object` is applied. With `presumed`, the object itself isn't read. */
export async function observeForApply(
  cluster: Cluster,
  object: KubeObject,
  presumed?: Seen<KubeObject>,
): Promise<Observed> {
  const live = presumed ?? (await observeObject(cluster, refOf(object))).live;
  const [declared, running] = [object, valueOf(live)].map((each?: Deployment) => each?.spec?.replicas);
  if (!isWorkload(object) || declared === undefined || running === undefined || declared === running) return { live };
  const autoscaled = await orUnknown(isAutoscaled(cluster, refOf(object)));
  return autoscaled.is === "unknown" ? { live: autoscaled } : { live, autoscaled: valueOf(autoscaled) };
}

/** cert-manager leaves the Secret of a deleted Certificate behind. */
async function issuedSecrets(cluster: Cluster, certificate: KubeObject): Promise<KubeObject[]> {
  const { name, namespace } = certificate.metadata;
  const secretName = textAt(certificate, "spec", "secretName") ?? name;
  const secret = await cluster.get({ apiVersion: "v1", kind: "Secret", namespace, name: secretName });
  return secret && annotationOf(secret, "cert-manager.io/certificate-name") === name ? [secret] : [];
}

async function usersOfClass(cluster: Cluster, live: KubeObject): Promise<KubeObject[]> {
  const lists = await Promise.all((rulesFor(live).namedBy?.kinds ?? []).map((query) => cluster.list(query)));
  return lists.flat().filter((object) => usesClass(object, live));
}

function contentsOf(cluster: Cluster, live: KubeObject): Promise<KubeObject[]> | undefined {
  if (isNamespace(live)) return namespaceContents(cluster, live.metadata.name);
  if (groupKindOf(live) === "Certificate.cert-manager.io") return issuedSecrets(cluster, live);
  if (rulesFor(live).namedBy) return usersOfClass(cluster, live);
  if (!isCrd(live)) return undefined;
  // A CRD stays established once it has been, so this one has never taken an object.
  return isTrue(live, "Established") ? customResourcesOf(cluster, live, { metadataOnly: true }) : Promise.resolve([]);
}

/** Observes objects before their removal. What a live OLM has is read once for all of them. */
export function removalObserver(
  cluster: Cluster,
): (ref: ObjectRef & Pick<InventoryEntry, "generated">, presumed?: Seen<KubeObject>) => Promise<Observed> {
  const olm = once(() => olmInstallations(cluster));
  const olmOwnerOf = async (crd: string): Promise<string | undefined> =>
    (await olm()).find(({ ownedCrds }) => ownedCrds.includes(crd))?.object;
  return async (ref, presumed) => {
    const live = presumed ?? (await observeObject(cluster, ref)).live;
    const object = valueOf(live);
    if (!object || object.metadata.deletionTimestamp) return { live };
    const olmOwner = isCrd(ref) ? await orUnreadable(olmOwnerOf(ref.name)) : undefined;
    const ofClaims = { apiVersion: "v1", kind: "PersistentVolumeClaim", namespace: ref.namespace, metadataOnly: true };
    const claims = ref.generated ? await orUnreadable(cluster.list(ofClaims)) : undefined;
    const contents = contentsOf(cluster, object);
    return { live, olmOwner, claims, contents: contents && (await orUnreadable(contents)) };
  };
}

/** For a read that is made before its turn, at which a failure shows. */
export function observeAhead(cluster: Cluster, refs: readonly ObjectRef[]): Promise<LiveState> {
  return observeAll(refs, async (ref) => ({ live: await orUnreadable(cluster.get(ref)) }));
}

export async function observeAll<T extends KubeObject | ObjectRef>(
  subjects: readonly T[],
  observe: (subject: T) => Promise<Observed>,
): Promise<LiveState> {
  return new Map(await Promise.all(subjects.map(async (each) => [keyOf(each), await observe(each)] as const)));
}
