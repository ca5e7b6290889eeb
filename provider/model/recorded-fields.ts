import { digestOf } from "../common/fingerprint.js";
import { isObject, type JsonObject } from "../common/json.js";
import { splitByKeys } from "../k8s/data-keys.js";
import { FIELD_MANAGER, ownedFields, unionOfFields } from "../k8s/managed-fields.js";
import { mergePlain } from "../k8s/merge.js";
import type { KubeObject } from "../k8s/objects.js";
import { shippedKeysOf } from "./marks.js";

/** What an inventory entry says of its object's fields. */
interface RecordedFields {
  readonly fields?: string;
  readonly trusts?: boolean;
}

/** Sums up which fields are still ours, apart from our marks and those that others rightly change. */
export function fieldsDigest(live: KubeObject, { trusts = false, withReplicas = false } = {}): string {
  // A key that the bundle shipped is as it should be whoever has written it last.
  const shipped = [...(shippedKeysOf(live)?.keys() ?? [])];
  const { "f:imagePullSecrets": _pullSecrets, ...fields } = (live.metadata.managedFields ?? [])
    .map(({ fieldsV1 = {} }) => splitByKeys(fieldsV1, shipped).keys)
    .reduce(unionOfFields, ownedFields(live));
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

/** AKS adds requirements to every webhook's namespace selector, and so takes the whole selector from its manager. */
export const AKS_ENFORCER = "admissionsenforcer";

/** Whether nobody has edited a field of ours since the entry was recorded. */
export function hasRecordedFields(live: KubeObject, entry: RecordedFields): boolean {
  if (fieldsDigest(live, entry) === entry.fields) return true;
  const enforced = live.metadata.managedFields?.find(({ manager }) => manager === AKS_ENFORCER)?.fieldsV1;
  if (!enforced) return false;
  const fieldsV1 = unionOfFields(ownedFields(live), enforced);
  const managedFields = [{ manager: FIELD_MANAGER, operation: "Apply", fieldsV1 }];
  return fieldsDigest({ ...live, metadata: { ...live.metadata, managedFields } }, entry) === entry.fields;
}
