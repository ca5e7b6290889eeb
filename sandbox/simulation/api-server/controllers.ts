import type { Deployment } from "kubernetes-types/apps/v1.js";
import type { Job } from "kubernetes-types/batch/v1.js";
import type { ContainerStatus, PodSpec, PodStatus } from "kubernetes-types/core/v1.js";
import { dig } from "../../../provider/common/json.js";
import { CRD_KIND, groupKindOf, type KubeObject, type OwnerReference } from "../../../provider/k8s/objects.js";
import { definedKind } from "./resource-types.js";
import type { Store, Write } from "./store.js";
import { same } from "./values.js";

const FOREGROUND = "foregroundDeletion";
const REVISION = "deployment.kubernetes.io/revision";

interface Container {
  readonly finalizer: string;
  contents(store: Store, container: KubeObject): KubeObject[];
}

/** The kinds that take other objects with them. */
const CONTAINERS: Record<string, Container> = {
  Namespace: {
    finalizer: "kubernetes",
    contents: (store, { metadata: { name } }) => store.filter(({ metadata }) => metadata.namespace === name),
  },
  [CRD_KIND]: {
    finalizer: "customresourcecleanup.apiextensions.k8s.io",
    contents: (store, crd) => store.list(definedKind(crd)),
  },
};

/** The object as a delete leaves it: the store removes it unless a finalizer holds it. */
export function terminating(object: KubeObject, { foreground = false } = {}): KubeObject {
  const added = [CONTAINERS[groupKindOf(object)]?.finalizer ?? [], foreground ? FOREGROUND : []].flat();
  const finalizers = [...(object.metadata.finalizers ?? []), ...added];
  return { ...object, metadata: { ...object.metadata, finalizers, deletionTimestamp: new Date().toISOString() } };
}

function deleteAll(store: Store, objects: readonly KubeObject[]): void {
  for (const object of objects) if (!object.metadata.deletionTimestamp) store.put(terminating(object));
}

function dependentsOf(store: Store, { metadata: { uid } }: KubeObject): KubeObject[] {
  return store.filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid) === true);
}

/** Deletes what a terminating object takes with it, and lets the object go once that has gone. */
function finalize(store: Store, object: KubeObject): void {
  const { finalizers = [] } = object.metadata;
  const container = CONTAINERS[groupKindOf(object)];
  const left = finalizers.filter((finalizer) => {
    if (finalizer !== FOREGROUND && finalizer !== container?.finalizer) return true;
    const held = finalizer === FOREGROUND ? dependentsOf(store, object) : (container?.contents(store, object) ?? []);
    deleteAll(store, held);
    return held.length > 0;
  });
  if (left.length < finalizers.length) store.put({ ...object, metadata: { ...object.metadata, finalizers: left } });
}

function furnish(store: Store, namespace: KubeObject): void {
  if (namespace.status) return;
  store.put({ ...namespace, status: { phase: "Active" } });
  for (const [kind, name] of Object.entries({ ServiceAccount: "default", ConfigMap: "kube-root-ca.crt" }))
    store.put({ apiVersion: "v1", kind, metadata: { name, namespace: namespace.metadata.name } });
}

function establish(store: Store, crd: KubeObject): void {
  if (dig(crd, "status", "conditions")) return;
  const conditions = ["NamesAccepted", "Established"].map((type) => ({ type, status: "True" }));
  store.put({ ...crd, status: { ...(crd.status as object), acceptedNames: dig(crd, "spec", "names"), conditions } });
}

function ownedBy({ apiVersion, kind, metadata: { name, uid = "" } }: KubeObject): OwnerReference[] {
  return [{ apiVersion, kind, name, uid, controller: true }];
}

/** As on the sandbox's node, an image tagged `:missing` can't be pulled. Any other is ready at once. */
function podStatus(spec: PodSpec | undefined): PodStatus {
  const containerStatuses = (spec?.containers ?? []).map(({ name, image = "" }): ContainerStatus => {
    const ready = !image.endsWith(":missing");
    const state = ready ? { running: {} } : { waiting: { reason: "ErrImagePull", message: `${image}: not found` } };
    return { name, image, imageID: "", ready, restartCount: 0, state };
  });
  const ready = containerStatuses.every((status) => status.ready);
  const conditions = [{ type: "Ready", status: ready ? "True" : "False" }];
  return { phase: ready ? "Running" : "Pending", conditions, containerStatuses };
}

/** A Deployment has one ReplicaSet with one pod, which stands for all its replicas. */
function rollOut(store: Store, deployment: KubeObject): void {
  const { name, namespace, generation, annotations } = deployment.metadata;
  const { spec, status } = deployment as unknown as Deployment;
  if (!spec || status?.observedGeneration === generation) return;
  const { template, replicas = 1 } = spec;
  const pod = podStatus(template.spec);
  const [current] = dependentsOf(store, deployment).filter(({ kind }) => kind === "ReplicaSet");
  const isNew = !same(dig(current, "spec", "template"), template);
  const revision = { [REVISION]: String(Number(current?.metadata.annotations?.[REVISION] ?? 0) + Number(isNew)) };
  if (isNew) {
    deleteAll(store, current ? [current] : []);
    const metadata = { name: `${name}-${store.log.length}`, namespace, labels: template.metadata?.labels };
    const set = store.put({
      apiVersion: "apps/v1",
      kind: "ReplicaSet",
      metadata: { ...metadata, annotations: revision, ownerReferences: ownedBy(deployment) },
      spec: { template },
    });
    const ownerReferences = ownedBy(set);
    store.put({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { ...metadata, ownerReferences },
      spec: template.spec,
      status: pod,
    });
  }
  const available = pod.phase === "Running" ? replicas : 0;
  store.put({
    ...deployment,
    metadata: { ...deployment.metadata, annotations: { ...annotations, ...revision } },
    status: {
      observedGeneration: generation,
      replicas,
      updatedReplicas: replicas,
      readyReplicas: available,
      availableReplicas: available,
    },
  });
}

/** The key that a Job writes into the Secret which its container's argument names. */
export const JOBS_KEY = "token";

/** A Job has no pod here, and completes at once. */
function complete(store: Store, job: KubeObject): void {
  if (dig(job, "status", "conditions")) return;
  const [name = ""] = (job as unknown as Job).spec?.template.spec?.containers[0]?.args ?? [];
  const secret = store.get("Secret", name, job.metadata.namespace);
  if (secret) store.put({ ...secret, data: { ...(secret.data as object), [JOBS_KEY]: btoa("made by a Job") } });
  store.put({ ...job, status: { succeeded: 1, conditions: [{ type: "Complete", status: "True" }] } });
}

const CONTROLLERS: Record<string, (store: Store, object: KubeObject) => void> = {
  Namespace: furnish,
  [CRD_KIND]: establish,
  "Deployment.apps": rollOut,
  "Job.batch": complete,
};

/** Does at once what Kubernetes' controllers would do about the writes from index `from` on, and about their own. */
export function runControllers(store: Store, from: number): void {
  let deleting = false;
  for (let next = from; next < store.log.length;) {
    const { object, after } = store.log[next++] as Write;
    const groupKind = groupKindOf(object);
    const control = CONTROLLERS[groupKind];
    const live = control && store.get(groupKind, object.metadata.name, object.metadata.namespace);
    if (live && !live.metadata.deletionTimestamp) control(store, live);
    if (!after) deleteAll(store, dependentsOf(store, object));
    deleting ||= object.metadata.deletionTimestamp !== undefined;
    if (!deleting || next < store.log.length) continue;
    for (const held of store.filter(({ metadata }) => metadata.deletionTimestamp !== undefined)) finalize(store, held);
  }
}
