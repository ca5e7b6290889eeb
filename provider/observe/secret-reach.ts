import { apiVersionOf, describe, RBAC, type KubeObject } from "../k8s/objects.js";
import { inputsOf } from "../k8s/pod-inputs.js";
import { namesAny } from "../k8s/rbac.js";
import type { Binding, Pod, Role } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import type { ApiResource } from "../kube/discovery.js";
import { isOperand } from "../model/operand-mark.js";

/** Tells whether the program has put a secret into an object. */
export type HoldsSecret = (object: KubeObject) => boolean;

const RBAC_V1 = `${RBAC}/v1`;

/** The kinds that a pod's service account may read, in any namespace. */
async function readableKinds(cluster: Cluster, { metadata, spec }: Pod): Promise<ApiResource[]> {
  const account = spec?.serviceAccountName ?? "default";
  const asUser = `system:serviceaccount:${metadata.namespace}:${account}`;
  const groups = ["system:authenticated", "system:serviceaccounts", `system:serviceaccounts:${metadata.namespace}`];
  const lists = ["ClusterRoleBinding", "RoleBinding"].map((kind) => cluster.list({ apiVersion: RBAC_V1, kind }));
  const bindings = ((await Promise.all(lists)).flat() as Binding[]).filter((binding) =>
    binding.subjects?.some(({ kind, name, namespace = binding.metadata.namespace }) =>
      kind === "ServiceAccount"
        ? name === account && namespace === metadata.namespace
        : [asUser, ...groups].includes(name),
    ),
  );
  const roles = await Promise.all(
    bindings.map(({ roleRef: { kind, name }, metadata: { namespace } }) =>
      cluster.get({ apiVersion: RBAC_V1, kind, name, namespace }),
    ),
  );
  const rules = (roles as (Role | undefined)[]).flatMap((role) => role?.rules ?? []);
  return (await cluster.discovery({ fresh: true })).resources.filter(
    ({ group, plural, verbs }) =>
      verbs.includes("list") &&
      rules.some(
        (rule) =>
          namesAny(rule.verbs, "get", "list", "watch") &&
          namesAny(rule.apiGroups, group) &&
          namesAny(rule.resources, plural),
      ),
  );
}

async function reachOf(cluster: Cluster, pod: Pod, holdsSecret: HoldsSecret): Promise<string | undefined> {
  const spec = { ...pod.spec, imagePullSecrets: undefined };
  for (const { ref } of inputsOf({ ...pod, spec })) {
    const map = ref.kind === "ConfigMap" ? await cluster.get(ref) : undefined;
    if (ref.kind === "Secret" || (map && (isOperand(map) || holdsSecret(map)))) return `it reads ${describe(ref)}`;
  }
  const kinds = await readableKinds(cluster, pod);
  if (kinds.some(({ group, kind }) => group === "" && kind === "Secret")) return "it may read Secrets";
  for (const resource of kinds) {
    const objects = await cluster.list({ apiVersion: apiVersionOf(resource), kind: resource.kind, metadataOnly: true });
    const found = objects.find((object) => isOperand(object) || holdsSecret(object));
    if (found) return `it may read ${describe(found)}`;
  }
  return undefined;
}

/**
 * Why a workload's pod may know a secret, and so may print one. `undefined` where it has none within reach. An Operand
 * counts as a secret, since only its own resource knows whether it holds one.
 */
export async function secretInReach(
  cluster: Cluster,
  workload: KubeObject,
  pod: Pod,
  holdsSecret: HoldsSecret = () => false,
): Promise<string | undefined> {
  if (holdsSecret(workload)) return "it is given a secret";
  // Every pod mounts the cluster's CA, which has lines in common with any certificate that is a secret.
  const isSecret: HoldsSecret = (object) => object.metadata.name !== "kube-root-ca.crt" && holdsSecret(object);
  return reachOf(cluster, pod, isSecret).catch(() => "these credentials can't tell what it may read");
}
