import { cloneJson } from "../common/json.js";
import { isNamespace, routesToPods } from "../k8s/kinds.js";
import { ownedFields, ownedPart, pullSecretsOf, withManagersRetired } from "../k8s/managed-fields.js";
import { mergePlain } from "../k8s/merge.js";
import { groupKindOf, type KubeObject } from "../k8s/objects.js";
import type { Deployment, WebhookConfiguration } from "../k8s/types.js";
import { caBundleHolders } from "../model/certificates.js";
import type { Observed } from "../model/live.js";
import { otherOwners } from "../model/marks.js";
import type { InventoryEntry } from "../model/record.js";
import { AKS_ENFORCER } from "../model/recorded-fields.js";

function withInjectedBundles(object: KubeObject, live: KubeObject): KubeObject {
  if (!caBundleHolders(object).some(({ caBundle }) => caBundle !== undefined)) return object;
  const copy = cloneJson(object);
  const injected = caBundleHolders(live);
  // An adoption counts a former installer's fields as ours, so leaving one of those out would erase it.
  const managedFields = withManagersRetired(live, { installers: true }) ?? live.metadata.managedFields;
  const ours = ownedFields({ ...live, metadata: { ...live.metadata, managedFields } });
  const changedByOthers = !JSON.stringify(ours).includes('"f:caBundle"');
  caBundleHolders(copy).forEach((holder, index) => {
    if (changedByOthers && injected[index]?.caBundle) delete holder.caBundle;
  });
  return copy;
}

const AKS_KEYS = ["control-plane", "kubernetes.azure.com/managedby"];

function withAksRequirements(object: WebhookConfiguration, live: WebhookConfiguration): KubeObject {
  if (!routesToPods(object) || !live.metadata.managedFields?.some(({ manager }) => manager === AKS_ENFORCER))
    return object;
  const webhooks = object.webhooks?.map((webhook) => {
    const own = webhook.namespaceSelector?.matchExpressions ?? [];
    const present = live.webhooks?.find(({ name }) => name === webhook.name)?.namespaceSelector?.matchExpressions ?? [];
    const added = present.filter(({ key }) => AKS_KEYS.includes(key) && !own.some((each) => each.key === key));
    if (!webhook.namespaceSelector || added.length === 0) return webhook;
    return { ...webhook, namespaceSelector: { ...webhook.namespaceSelector, matchExpressions: [...own, ...added] } };
  });
  return { ...object, webhooks };
}

/** The object, changed so that a forced apply keeps what autoscalers, injectors, controllers and co-owners have set. */
export function sparingOthers(
  owner: string,
  object: KubeObject,
  live: KubeObject,
  entry: InventoryEntry | undefined,
  { autoscaled }: Observed,
): KubeObject {
  if (isNamespace(object)) return otherOwners(live, owner).length > 0 ? mergePlain(ownedPart(live), object) : object;
  if (groupKindOf(object) === "ServiceAccount") {
    const declared = pullSecretsOf(object);
    if (declared.length === 0 && !ownedFields(live)["f:imagePullSecrets"] && !entry?.pullSecrets) return object;
    const added = pullSecretsOf(live).filter((name) => !declared.includes(name) && !entry?.pullSecrets?.includes(name));
    return { ...object, imagePullSecrets: [...declared, ...added].map((name) => ({ name })) };
  }
  if (autoscaled) return mergePlain(object, { spec: { replicas: (live as Deployment).spec?.replicas } });
  return withAksRequirements(entry?.trusts ? object : withInjectedBundles(object, live), live);
}
