import { isNamespace } from "../checks/ownership.js";
import { cloneJson, dig, isObject, objectsAt, type JsonObject } from "../common/json.js";
import { mergePlain } from "../common/merge.js";
import { groupKindOf, refOf, type KubeObject } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { isAutoscaled, isWorkload } from "../kube/workloads.js";
import { digestOf } from "../model/fingerprint.js";
import { ownedFields, ownedPart } from "../model/managed-fields.js";
import { otherOwners } from "../model/marks.js";
import type { InventoryEntry } from "../model/record.js";
import { caBundleHolders } from "./ca-bundles.js";

export function pullSecretsOf(object: KubeObject): string[] {
  return groupKindOf(object) === "ServiceAccount"
    ? objectsAt(object, "imagePullSecrets").map(({ name }) => String(name))
    : [];
}

function withInjectedBundles(object: KubeObject, live: KubeObject): KubeObject {
  if (!caBundleHolders(object).some(({ caBundle }) => caBundle !== undefined)) return object;
  const copy = cloneJson(object);
  const injected = caBundleHolders(live);
  const changedByOthers = !JSON.stringify(ownedFields(live)).includes('"f:caBundle"');
  caBundleHolders(copy).forEach((holder, index) => {
    if (changedByOthers && injected[index]?.caBundle) delete holder.caBundle;
  });
  return copy;
}

/** The object, changed so that a forced apply keeps what autoscalers, injectors, controllers and co-owners have set. */
export async function sparingOthers(
  cluster: Cluster,
  owner: string,
  object: KubeObject,
  live: KubeObject,
  entry?: InventoryEntry,
): Promise<KubeObject> {
  if (isNamespace(object)) return otherOwners(live, owner).length > 0 ? mergePlain(ownedPart(live), object) : object;
  if (groupKindOf(object) === "ServiceAccount") {
    const declared = pullSecretsOf(object);
    if (declared.length === 0 && !ownedFields(live)["f:imagePullSecrets"] && !entry?.pullSecrets) return object;
    const added = pullSecretsOf(live).filter((name) => !declared.includes(name) && !entry?.pullSecrets?.includes(name));
    return { ...object, imagePullSecrets: [...declared, ...added].map((name) => ({ name })) };
  }
  const [replicas, scaled] = [dig(object, "spec", "replicas"), dig(live, "spec", "replicas")];
  if (
    isWorkload(object) &&
    replicas !== undefined &&
    replicas !== scaled &&
    (await isAutoscaled(cluster, refOf(object)))
  ) {
    return mergePlain(object, { spec: { replicas: scaled } });
  }
  return entry?.trusts ? object : withInjectedBundles(object, live);
}

/** Sums up which fields are still ours, apart from our marks and those that others rightly change. */
export function fieldsDigest(live: KubeObject, { trusts = false, withReplicas = false } = {}): string {
  const { "f:imagePullSecrets": _pullSecrets, ...fields } = ownedFields(live);
  if ("f:aggregationRule" in fields) delete fields["f:rules"];
  const without = (tree: JsonObject): JsonObject =>
    Object.fromEntries(
      Object.entries(tree)
        .filter(([name]) => !name.includes("pulumi-olm.dev/") && (trusts || name !== "f:caBundle"))
        .map(([name, inner]) => [name, isObject(inner) ? without(inner) : inner] as const)
        .filter(
          ([name, inner]) => !/^f:(metadata|labels|annotations)$/.test(name) || Object.keys(inner as object).length > 0,
        ),
    );
  return digestOf(without(withReplicas ? mergePlain(fields, { "f:spec": { "f:replicas": {} } }) : fields));
}
