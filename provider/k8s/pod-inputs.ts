import { dig, isObject, objectsAt, textAt } from "../common/json.js";
import type { KubeObject, ObjectRef } from "./objects.js";
import { uncheckedContainersOf } from "./pods.js";

/** A Secret, ConfigMap or ServiceAccount that a pod reads when it starts. */
export interface PodInput {
  readonly ref: ObjectRef;
  /** The pod can't start without it. */
  readonly required: boolean;
  readonly keys: readonly string[];
}

export function inputsOf(workload: KubeObject): PodInput[] {
  const pod = dig(workload, "spec", "template", "spec");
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
