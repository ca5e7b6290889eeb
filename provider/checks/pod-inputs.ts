import { warning, type Finding } from "../common/findings.js";
import { dig, isObject, objectsAt, textAt } from "../common/json.js";
import { describe, isDeployment, keyOf, type KubeObject, type ObjectRef } from "../common/objects.js";
import { ignoring } from "../kube/errors.js";
import { containersOfPodSpec } from "../kube/workloads.js";
import type { Situation } from "./survey.js";

/** A Secret, ConfigMap or ServiceAccount that a pod reads when it starts. */
export interface PodInput {
  readonly ref: ObjectRef;
  /** The pod can't start without it. */
  readonly required: boolean;
  readonly keys: readonly string[];
}

export function inputsOf(workload: KubeObject): PodInput[] {
  const pod = dig(workload, "spec", "template", "spec");
  const containers = containersOfPodSpec(pod);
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

/** What the Deployments among `objects` need, and neither the objects nor Kubernetes or an issuer will supply. */
export function undeclaredInputs(objects: readonly KubeObject[]): PodInput[] {
  const declared = new Set(objects.map(keyOf));
  const issued = objects.flatMap((object) => [
    object.kind === "Certificate" ? textAt(object, "spec", "secretName") : undefined,
    ...["alpha", "beta"].map(
      (stage) => object.metadata.annotations?.[`service.${stage}.openshift.io/serving-cert-secret-name`],
    ),
  ]);
  const supplied = ["kube-root-ca.crt", "openshift-service-ca.crt", ...issued];
  const needed = objects
    .filter(isDeployment)
    .flatMap(inputsOf)
    .filter(({ ref, required }) => required && ref.name && !declared.has(keyOf(ref)) && !supplied.includes(ref.name));
  return [...Map.groupBy(needed, ({ ref }) => keyOf(ref)).values()].map((uses) => ({
    ...(uses[0] as PodInput),
    keys: [...new Set(uses.flatMap(({ keys }) => keys))],
  }));
}

/** Only a warning: another resource of the program, or a controller, may yet create it. */
export async function checkPodInputs({ cluster, change }: Situation): Promise<Finding[]> {
  const inputs = undeclaredInputs(change.hops.at(-1)?.objects.map(({ object }) => object) ?? []);
  const findings = inputs.map(async ({ ref, keys }) => {
    const missing = await cluster.get(ref, { metadataOnly: true }).then((live) => !live, ignoring(403));
    const withKeys = keys.length > 0 ? ` with the keys ${keys.join(", ")}` : "";
    return missing
      ? [
          warning(
            "pod-input-missing",
            `The operator's pods can't start without ${describe(ref)}${withKeys}, which the bundle doesn't ship and the cluster lacks. Add it to prerequisites.`,
          ),
        ]
      : [];
  });
  return (await Promise.all(findings)).flat();
}
