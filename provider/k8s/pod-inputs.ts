import { dig, isObject, objectsAt, textAt } from "../common/json.js";
import { keyOf, type KubeObject, type ObjectRef } from "./objects.js";
import { podOf, uncheckedContainersOf } from "./pods.js";

/** A Secret, ConfigMap or ServiceAccount that a pod reads when it starts. */
export interface PodInput {
  readonly ref: ObjectRef;
  /** The pod can't start without it. */
  readonly required: boolean;
  readonly keys: readonly string[];
}

/** In a preview any part of the pod may be unknown, so it isn't read through its type. */
export function inputsOf(workload: KubeObject): PodInput[] {
  const pod = podOf(workload)?.spec;
  const containers = uncheckedContainersOf(pod);
  const holders = [
    ...objectsAt(pod, "volumes").flatMap((volume) => [volume, ...objectsAt(volume, "projected", "sources")]),
    ...containers.flatMap((container) => objectsAt(container, "env").map(({ valueFrom }) => valueFrom)),
    ...containers.flatMap((container) => objectsAt(container, "envFrom")),
  ];
  const sources = (...names: string[]): unknown[] =>
    holders.flatMap((holder) => names.map((name) => dig(holder, name))).filter(isObject);
  const input = (kind: string, source: unknown, required = dig(source, "optional") !== true): PodInput => ({
    ref: {
      apiVersion: "v1",
      kind,
      namespace: workload.metadata.namespace,
      name: textAt(source, "secretName") ?? textAt(source, "name") ?? "",
    },
    required,
    keys: [source, ...objectsAt(source, "items")].flatMap((item) => textAt(item, "key") ?? []),
  });
  const account = textAt(pod, "serviceAccountName") || textAt(pod, "serviceAccount") || "default";
  return [
    input("ServiceAccount", { name: account }, account !== "default"),
    ...objectsAt(pod, "imagePullSecrets").map((source) => input("Secret", source, false)),
    ...sources("secret", "secretRef", "secretKeyRef").map((source) => input("Secret", source)),
    ...sources("configMap", "configMapRef", "configMapKeyRef").map((source) => input("ConfigMap", source)),
  ];
}

/** Each object once, with the keys of all its uses. */
export function distinctInputs(inputs: readonly PodInput[]): PodInput[] {
  return [...Map.groupBy(inputs, ({ ref }) => keyOf(ref)).values()].map((uses) => ({
    ...(uses[0] as PodInput),
    keys: [...new Set(uses.flatMap(({ keys }) => keys))],
  }));
}

/** The Secrets and ConfigMaps that Kubernetes supplies, or that `objects` ask of cert-manager or OpenShift. */
export function issuedNames(objects: readonly KubeObject[]): string[] {
  const asked = objects.flatMap((object) => [
    object.kind === "Certificate" ? textAt(object, "spec", "secretName") : undefined,
    ...["alpha", "beta"].map(
      (stage) => object.metadata.annotations?.[`service.${stage}.openshift.io/serving-cert-secret-name`],
    ),
  ]);
  return ["kube-root-ca.crt", "openshift-service-ca.crt", ...asked.filter((name) => name !== undefined)];
}
