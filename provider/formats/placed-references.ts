import { isObject, objectsAt, type JsonObject } from "../common/json.js";
import { groupKindOf, type KubeObject } from "../k8s/objects.js";
import { podOf } from "../k8s/pods.js";
import { caBundleHolders } from "../model/certificates.js";

function accountsBoundBy(object: KubeObject): JsonObject[] {
  const isBinding = /^(Cluster)?RoleBinding\.rbac\.authorization\.k8s\.io$/.test(groupKindOf(object));
  return isBinding ? objectsAt(object, "subjects").filter(({ kind }) => kind === "ServiceAccount") : [];
}

function servicesCalledBy(object: KubeObject): JsonObject[] {
  return caBundleHolders(object)
    .map(({ service }) => service)
    .filter(isObject);
}

/** No manifest ships the account `default`, which moves with the pods that run as it. */
function impliedAccountOf(object: KubeObject): KubeObject | [] {
  const pod = podOf(object)?.spec;
  const name = pod && (pod.serviceAccountName || pod.serviceAccount || "default");
  return name === "default"
    ? { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace: object.metadata.namespace } }
    : [];
}

/**
 * Accounts and Services that name no namespace go to `namespace`. This changes the references to them to match, in place,
 * as Kustomize's `namespace` does.
 */
export function repointReferences(objects: readonly KubeObject[], namespace: string): void {
  const targets = [...objects, ...objects.flatMap(impliedAccountOf)];
  const repoint = (kind: string, reference: JsonObject): void => {
    const homes = targets
      .filter((target) => groupKindOf(target) === kind && target.metadata.name === reference.name)
      .map(({ metadata }) => metadata.namespace || undefined);
    const namesAnother = homes.some((home) => home !== undefined && home === reference.namespace);
    if (homes.includes(undefined) && !namesAnother) reference.namespace = namespace;
  };
  for (const service of objects.flatMap(servicesCalledBy)) repoint("Service", service);
  // A namesake in any other namespace may be somebody else's account.
  for (const subject of objects.flatMap(accountsBoundBy))
    if ((subject.namespace || "default") === "default") repoint("ServiceAccount", subject);
}
