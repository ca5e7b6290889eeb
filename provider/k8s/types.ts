import type { ValidatingWebhookConfiguration } from "kubernetes-types/admissionregistration/v1.js";
import type { CustomResourceDefinition } from "kubernetes-types/apiextensions/v1.js";
import type * as apps from "kubernetes-types/apps/v1.js";
import type * as core from "kubernetes-types/core/v1.js";
import type * as meta from "kubernetes-types/meta/v1.js";
import type * as rbac from "kubernetes-types/rbac/v1.js";
import { objectsAt } from "../common/json.js";
import { gvkOf, isCrd, type KubeObject } from "./objects.js";

/** An object whose kind is known, and which the API server or our own rendering has vouched for. */
export type Typed<Kind> = KubeObject & Omit<Kind, "apiVersion" | "kind" | "metadata">;

export type Crd = Typed<CustomResourceDefinition>;
export type Binding = Typed<rbac.RoleBinding>;
export type Deployment = Typed<apps.Deployment>;
export type StatefulSet = Typed<apps.StatefulSet>;
export type Pod = Typed<core.Pod>;
export type Role = Typed<rbac.Role>;
export type Secret = Typed<core.Secret>;
export type ServiceAccount = Typed<core.ServiceAccount>;
export type WebhookConfiguration = Typed<ValidatingWebhookConfiguration>;

export function conditionsOf(object: KubeObject): Partial<meta.Condition>[] {
  // A custom resource's status may be anything.
  return objectsAt(object, "status", "conditions");
}

export function conditionOf(object: KubeObject, type: string): Partial<meta.Condition> | undefined {
  return conditionsOf(object).find((condition) => condition.type === type);
}

export function isTrue(object: KubeObject, type: string): boolean {
  return conditionOf(object, type)?.status === "True";
}

export function crdFor(
  object: Pick<KubeObject, "apiVersion" | "kind">,
  candidates: readonly KubeObject[],
): KubeObject | undefined {
  const { group, kind } = gvkOf(object);
  return candidates.find((crd) => isCrd(crd) && kindDefinedBy(crd).group === group && kindDefinedBy(crd).kind === kind);
}

/** The kind of a CRD's objects. Rendering has checked a bundle's CRDs for these fields, and the API server the others. */
export function kindDefinedBy(crd: KubeObject): { group: string; kind: string } {
  const { spec } = crd as Partial<Crd>;
  return { group: spec?.group ?? "", kind: spec?.names?.kind ?? "" };
}
