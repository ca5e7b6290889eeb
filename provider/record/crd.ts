import type { KubeObject } from "../k8s/objects.js";

export const RECORD_TYPE = { apiVersion: "pulumi-olm.dev/v1", kind: "Extension" } as const;
export const RECORD_PLURAL = "extensions";

const columns = {
  Version: ".spec.installed.version",
  Phase: ".spec.phase",
  Namespace: ".spec.namespace",
  Owner: ".spec.owner",
};

/** Its schema is open, so that releases of this library with different record formats can share a cluster. */
export const recordCrd: KubeObject = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "extensions.pulumi-olm.dev" },
  spec: {
    group: "pulumi-olm.dev",
    scope: "Cluster",
    names: { kind: RECORD_TYPE.kind, plural: RECORD_PLURAL, singular: "extension" },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        schema: {
          openAPIV3Schema: {
            type: "object",
            description: "What pulumi-olm has installed for one package. Only `pulumi up` should change it.",
            properties: { spec: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
          },
        },
        additionalPrinterColumns: [
          ...Object.entries(columns).map(([name, jsonPath]) => ({ name, type: "string", jsonPath })),
          { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
        ],
      },
    ],
  },
};
