import { routesToPods } from "../checks/adoption.js";
import { isNamespace } from "../checks/ownership.js";
import { CRD_KIND, groupKindOf } from "../common/objects.js";
import { isWorkload } from "../kube/workloads.js";
import type { Declared } from "../model/change.js";

const RBAC = "rbac.authorization.k8s.io";

export interface Stage {
  readonly name: string;
  readonly objects: readonly Declared[];
}

function kinds(...names: string[]): (declared: Declared) => boolean {
  return ({ object, prerequisite }) => !prerequisite && names.includes(groupKindOf(object));
}

/** Each object goes in the first stage that takes it. A stage is ready before the next one starts. */
const ORDER: readonly { name: string; takes: (declared: Declared) => boolean; oneByOne?: boolean }[] = [
  { name: "namespaces", takes: ({ object }) => isNamespace(object) },
  {
    name: "CRDs, accounts and roles",
    takes: kinds(
      CRD_KIND,
      "ServiceAccount",
      "ConfigMap",
      `Role.${RBAC}`,
      `ClusterRole.${RBAC}`,
      "PriorityClass.scheduling.k8s.io",
      "NetworkPolicy.networking.k8s.io",
    ),
  },
  // Kubernetes deletes a token Secret whose account doesn't exist yet.
  {
    name: "bindings and services",
    takes: kinds("Secret", "Service", `RoleBinding.${RBAC}`, `ClusterRoleBinding.${RBAC}`, "Issuer.cert-manager.io"),
  },
  {
    name: "other objects",
    takes: ({ object, prerequisite }) => !prerequisite && !isWorkload(object) && !routesToPods(object),
  },
  { name: "prerequisites", takes: ({ prerequisite }) => prerequisite !== undefined, oneByOne: true },
  { name: "workloads", takes: ({ object }) => isWorkload(object) },
  // A webhook that nobody serves yet would refuse requests, perhaps for the operator's own pods.
  { name: "webhooks and APIServices", takes: () => true },
];

export function stagesOf(objects: readonly Declared[]): Stage[] {
  const byStage = Map.groupBy(objects, (declared) => ORDER.find(({ takes }) => takes(declared)));
  return ORDER.flatMap((stage) => {
    const members = byStage.get(stage) ?? [];
    const batches = stage.oneByOne ? members.map((member) => [member]) : [members];
    return batches.filter((batch) => batch.length > 0).map((batch) => ({ name: stage.name, objects: batch }));
  });
}
