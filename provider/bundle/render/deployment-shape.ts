import type { DeploymentSpec } from "kubernetes-types/apps/v1.js";
import type { Container, PodSpec } from "kubernetes-types/core/v1.js";
import type { ObjectMeta } from "kubernetes-types/meta/v1.js";
import { dig, isObject } from "../../common/json.js";
import { isDeployment, type KubeObject } from "../../k8s/objects.js";
import { containersOf as containersOfPod } from "../../k8s/pods.js";

/** A tidied Deployment in which `shapeFaults` has found nothing. */
export interface Deployment extends KubeObject {
  spec: DeploymentSpec & { template: { metadata?: ObjectMeta; spec: PodSpec } };
}

/** An example of each field's type. Only the fields that rendering reads are here: the API server judges the rest. */
const CONTAINER = {
  name: "",
  image: "",
  command: [""],
  args: [""],
  env: [{ name: "", value: "" }],
  envFrom: [{}],
  volumeMounts: [{ name: "", mountPath: "" }],
};
const POD = {
  containers: [CONTAINER],
  initContainers: [CONTAINER],
  volumes: [{ name: "", secret: {} }],
  imagePullSecrets: [{}],
  tolerations: [{}],
  affinity: {},
};

function typeOf(value: unknown): string {
  return Array.isArray(value) ? "a list" : isObject(value) ? "an object" : `a ${typeof value}`;
}

function faultsAt(path: string, value: unknown, example: unknown): string[] {
  if (value === undefined) return [];
  if (typeOf(value) !== typeOf(example)) return [`${typeOf(value)} at ${path}, where ${typeOf(example)} belongs`];
  if (Array.isArray(value)) return value.flatMap((item, at) => faultsAt(`${path}[${at}]`, item, dig(example, 0)));
  const fields = isObject(example) ? Object.entries(example) : [];
  return fields.flatMap(([key, field]) => faultsAt(`${path}.${key}`, dig(value, key), field));
}

/** What keeps a tidied object from being a `Deployment`. Each fault goes on from "it has". */
export function shapeFaults({ spec }: KubeObject): string[] {
  const faults = faultsAt("spec", spec, { template: { metadata: {}, spec: POD } });
  return faults.length > 0 || dig(spec, "template", "spec", "containers", 0) ? faults : ["no containers"];
}

/** For rendered objects only: a Deployment with faults is never generated, and a patch that makes one is refused. */
export function deploymentsIn(objects: readonly KubeObject[]): Deployment[] {
  return objects.filter(isDeployment) as Deployment[];
}

export function containersOf({ spec }: Deployment): Container[] {
  return containersOfPod(spec.template.spec);
}
