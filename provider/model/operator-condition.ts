import type { JsonObject } from "../common/json.js";
import { groupKindOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";

const group = "operators.coreos.com";
const plural = "operatorconditions";

export const OPERATOR_CONDITION = { group, plural, apiVersion: `${group}/v2`, kind: "OperatorCondition" } as const;

export function isOperatorCondition(object: Pick<ObjectRef, "apiVersion" | "kind">): boolean {
  return groupKindOf(object) === groupKindOf(OPERATOR_CONDITION);
}

/** The name of our Role and RoleBinding for an OperatorCondition. A live OLM overwrites those that share its name. */
export function conditionRoleName(condition: string): string {
  return `${condition}-operator-condition`;
}

const text = { type: "string" };
const names = { type: "array", items: text };

function conditions(): JsonObject {
  return {
    type: "array",
    items: {
      type: "object",
      required: ["type", "status"],
      properties: {
        type: text,
        status: { type: "string", enum: ["True", "False", "Unknown"] },
        reason: text,
        message: text,
        observedGeneration: { type: "integer", format: "int64" },
        lastTransitionTime: { type: "string", format: "date-time" },
      },
    },
  };
}

function version(name: string, storage: boolean, moreSpec: JsonObject): JsonObject {
  const spec = { serviceAccounts: names, deployments: names, overrides: conditions(), ...moreSpec };
  return {
    name,
    served: true,
    storage,
    subresources: { status: {} },
    schema: {
      openAPIV3Schema: {
        type: "object",
        description: "Where an operator says whether it may be upgraded.",
        properties: {
          apiVersion: text,
          kind: text,
          metadata: { type: "object" },
          spec: { type: "object", properties: spec },
          status: { type: "object", properties: { conditions: conditions() } },
        },
      },
    },
  };
}

/** OLM's OperatorCondition API, for clusters without OLM. */
export const operatorConditionCrd: KubeObject = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${plural}.${group}` },
  spec: {
    group,
    scope: "Namespaced",
    names: { kind: OPERATOR_CONDITION.kind, listKind: "OperatorConditionList", plural, singular: "operatorcondition" },
    versions: [version("v1", false, {}), version("v2", true, { conditions: conditions() })],
  },
};
