import type { Event } from "kubernetes-types/core/v1.js";
import { textAt } from "../common/json.js";
import { describe, isBuiltIn, isDeployment, type KubeObject } from "../k8s/objects.js";
import { distinctInputs, inputsOf, issuedNames, type PodInput } from "../k8s/pod-inputs.js";
import { containersOf, containerStatusesOf } from "../k8s/pods.js";
import { conditionOf, isTrue, type Pod, type Typed } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { orUnreadable } from "../model/live.js";
import { replicaSetsOf } from "./workloads.js";

/** Why the API server refuses a workload's new pods. A Deployment's own condition may be an older revision's. */
export async function refusalOf(cluster: Cluster, workload: KubeObject): Promise<string | undefined> {
  const { namespace, uid } = workload.metadata;
  if (isDeployment(workload)) {
    const sets = isTrue(workload, "ReplicaFailure") ? await replicaSetsOf(cluster, workload, { newest: true }) : [];
    return sets.map((set) => conditionOf(set, "ReplicaFailure")?.message).find(Boolean);
  }
  // The other kinds tell of it only in events.
  const fieldSelector = `involvedObject.uid=${uid},reason=FailedCreate`;
  const events: Typed<Partial<Event>>[] = await cluster
    .list({ apiVersion: "v1", kind: "Event", namespace, fieldSelector })
    .catch(() => []);
  return events.at(-1)?.message;
}

/** What the kubelet needs before it takes the pod any further. An init container may yet create what a later one reads. */
function awaitedInputs(pod: Pod): PodInput[] {
  if (pod.status?.phase !== "Pending") return [];
  const statuses = containerStatusesOf(pod);
  const all = containersOf(pod.spec);
  const containers = all.filter(({ name }) =>
    statuses.some((status) => status.name === name && status.state?.waiting?.reason === "CreateContainerConfigError"),
  );
  const mounts = statuses.every(({ state }) => state?.waiting) ? all.flatMap((each) => each.volumeMounts ?? []) : [];
  const volumes = pod.spec?.volumes?.filter((volume) => mounts.some(({ name }) => name === volume.name));
  return inputsOf({ ...pod, spec: { containers, volumes } }).filter(({ required }) => required);
}

/** A prerequisite such as an ExternalSecret or a SealedSecret has a controller make the Secret. */
function derivedNames(object: KubeObject): string[] {
  return isBuiltIn(object) ? [] : [textAt(object, "spec", "target", "name") ?? object.metadata.name];
}

async function issuersIn(cluster: Cluster, namespace: string | undefined): Promise<KubeObject[]> {
  const certificates = { apiVersion: "cert-manager.io/v1", kind: "Certificate", namespace };
  const hasCertManager = (await cluster.discovery()).resources.some(({ group }) => group === "cert-manager.io");
  const queries = [
    { apiVersion: "v1", kind: "Service", namespace, metadataOnly: true },
    ...(hasCertManager ? [certificates] : []),
  ];
  return (await Promise.all(queries.map((query) => cluster.list(query).catch(() => [])))).flat();
}

async function lackOf(cluster: Cluster, { ref, keys }: PodInput): Promise<string | undefined> {
  const read = await orUnreadable(cluster.get(ref, { metadataOnly: keys.length === 0 }));
  if (read.is !== "present") return read.is === "absent" ? `${describe(ref)} doesn't exist` : undefined;
  const held = { ...(read.value.data as object), ...(read.value.binaryData as object) };
  const lacking = keys.filter((key) => !Object.hasOwn(held, key));
  return lacking.length > 0 ? `${describe(ref)} has no key ${lacking.join(", ")}` : undefined;
}

/**
 * The Secrets, ConfigMaps and keys that a pod waits for and that nothing is known to be making. Events would tell too,
 * but they outlast their cause. `declared` are the objects that are applied with the pod's workload.
 */
async function missingInputsOf(cluster: Cluster, pod: Pod, declared: readonly KubeObject[]): Promise<string[]> {
  const coming = [...issuedNames(declared), ...declared.flatMap(derivedNames)];
  const awaited = awaitedInputs(pod).filter(({ ref }) => !coming.includes(ref.name));
  const looks = distinctInputs(awaited).map(async (input) => ({ ...input.ref, text: await lackOf(cluster, input) }));
  const lacks = (await Promise.all(looks)).filter(({ text }) => text);
  const issued = lacks.length > 0 ? issuedNames(await issuersIn(cluster, pod.metadata.namespace)) : [];
  return lacks.flatMap(({ name, text }) => (text && !issued.includes(name) ? text : []));
}

/** What keeps a workload's pods from starting until somebody acts, and what to do about it. */
export async function lackingInputs(
  cluster: Cluster,
  pods: readonly Pod[],
  declared: readonly KubeObject[],
): Promise<string | undefined> {
  const pending = pods.find(({ status }) => status?.phase === "Pending");
  const lacks = pending ? await missingInputsOf(cluster, pending, declared) : [];
  const fix = "Add what is missing to prerequisites, or put the resource that makes it in dependsOn";
  return lacks.length > 0 ? `its pods can't start, as ${lacks.join(", and ")}. ${fix}` : undefined;
}
