import type { JsonObject } from "../../common/json.js";

const text = { type: "string" };
const flag = { type: "boolean" };
const integer = { type: "integer" };
const name = { type: "string", minLength: 1 };
const quantity = {
  type: ["string", "number"],
  pattern: "^[+-]?(\\d+(\\.\\d*)?|\\.\\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\\d+)?$",
};

const list = (items: JsonObject): JsonObject => ({ type: "array", items });
const map = (values: JsonObject): JsonObject => ({ type: "object", additionalProperties: values });
const oneOf = (...values: string[]): JsonObject => ({ enum: values });
const texts = (...keys: string[]): JsonObject => Object.fromEntries(keys.map((key) => [key, text]));

function object(properties: JsonObject, ...required: string[]): JsonObject {
  return { type: "object", properties, additionalProperties: false, ...(required.length > 0 ? { required } : {}) };
}

const requirement = (...operators: string[]): JsonObject =>
  object(
    { key: text, operator: oneOf("In", "NotIn", "Exists", "DoesNotExist", ...operators), values: list(text) },
    "key",
    "operator",
  );
const labelSelector = object({ matchLabels: map(text), matchExpressions: list(requirement()) });
const nodeTerm = object({
  matchExpressions: list(requirement("Gt", "Lt")),
  matchFields: list(requirement("Gt", "Lt")),
});
const podTerm = object(
  {
    labelSelector,
    namespaceSelector: labelSelector,
    namespaces: list(text),
    topologyKey: text,
    matchLabelKeys: list(text),
    mismatchLabelKeys: list(text),
  },
  "topologyKey",
);
const podAffinity = object({
  requiredDuringSchedulingIgnoredDuringExecution: list(podTerm),
  preferredDuringSchedulingIgnoredDuringExecution: list(
    object({ weight: integer, podAffinityTerm: podTerm }, "weight", "podAffinityTerm"),
  ),
});
const nodeAffinity = object({
  requiredDuringSchedulingIgnoredDuringExecution: object({ nodeSelectorTerms: list(nodeTerm) }, "nodeSelectorTerms"),
  preferredDuringSchedulingIgnoredDuringExecution: list(
    object({ weight: integer, preference: nodeTerm }, "weight", "preference"),
  ),
});

const source = { name: text, optional: flag };
const keyRef = object({ ...source, key: text }, "key");
const fieldRef = object(texts("apiVersion", "fieldPath"), "fieldPath");
const resourceFieldRef = object({ ...texts("containerName", "resource"), divisor: quantity }, "resource");
const fileKeyRef = object({ ...texts("volumeName", "path", "key"), optional: flag }, "volumeName", "path", "key");
const valueFrom = object({ configMapKeyRef: keyRef, secretKeyRef: keyRef, fieldRef, resourceFieldRef, fileKeyRef });

const items = list(object({ key: text, path: text, mode: integer }, "key", "path"));
const downwardItems = list(object({ path: text, mode: integer, fieldRef, resourceFieldRef }, "path"));
const amounts = { limits: map(quantity), requests: map(quantity) };
const projection = object({
  configMap: object({ ...source, items }),
  secret: object({ ...source, items }),
  downwardAPI: object({ items: downwardItems }),
  serviceAccountToken: object({ ...texts("audience", "path"), expirationSeconds: integer }, "path"),
  clusterTrustBundle: object({ ...source, ...texts("signerName", "path"), labelSelector }, "path"),
  podCertificate: { type: "object" },
});
const claim = object({
  ...texts("storageClassName", "volumeMode", "volumeName", "volumeAttributesClassName"),
  accessModes: list(text),
  resources: object(amounts),
  selector: labelSelector,
  dataSource: object(texts("apiGroup", "kind", "name")),
  dataSourceRef: object(texts("apiGroup", "kind", "name", "namespace")),
});
const claimTemplate = object({ metadata: object({ labels: map(text), annotations: map(text) }), spec: claim }, "spec");

/** In-tree storage drivers, most of them retired. The API server checks their fields. */
const DRIVERS =
  "awsElasticBlockStore azureDisk azureFile cephfs cinder fc flexVolume flocker gcePersistentDisk gitRepo glusterfs iscsi photonPersistentDisk portworxVolume quobyte rbd scaleIO storageos vsphereVolume";

const volume = object(
  {
    name,
    configMap: object({ ...source, items, defaultMode: integer }),
    secret: object({ secretName: text, optional: flag, items, defaultMode: integer }),
    emptyDir: object({ medium: text, sizeLimit: quantity }),
    hostPath: object(texts("path", "type"), "path"),
    persistentVolumeClaim: object({ claimName: text, readOnly: flag }, "claimName"),
    projected: object({ sources: list(projection), defaultMode: integer }),
    downwardAPI: object({ items: downwardItems, defaultMode: integer }),
    csi: object(
      {
        ...texts("driver", "fsType"),
        readOnly: flag,
        volumeAttributes: map(text),
        nodePublishSecretRef: object({ name }),
      },
      "driver",
    ),
    ephemeral: object({ volumeClaimTemplate: claimTemplate }),
    image: object(texts("reference", "pullPolicy")),
    nfs: object({ ...texts("server", "path"), readOnly: flag }, "server", "path"),
    ...Object.fromEntries(DRIVERS.split(" ").map((driver) => [driver, { type: "object" }])),
  },
  "name",
);

const mount = object(
  {
    name,
    mountPath: name,
    readOnly: flag,
    ...texts("subPath", "subPathExpr", "mountPropagation", "recursiveReadOnly"),
  },
  "name",
  "mountPath",
);

const toleration = object({
  ...texts("key", "value"),
  operator: oneOf("Equal", "Exists", "Gt", "Lt", ""),
  effect: oneOf("NoSchedule", "PreferNoSchedule", "NoExecute", ""),
  tolerationSeconds: integer,
});

/** OLM's `deploymentConfig`, closed at every level so that a misspelt key is an error and not a dropped field. */
export const deploymentConfigSchema: JsonObject = {
  description: "Settings for every Deployment of the operator and each of its containers.",
  ...object({
    env: list(object({ name, value: text, valueFrom }, "name")),
    envFrom: list(object({ prefix: text, configMapRef: object(source), secretRef: object(source) })),
    volumes: list(volume),
    volumeMounts: list(mount),
    tolerations: list(toleration),
    resources: object({ ...amounts, claims: list(object({ name, request: text }, "name")) }),
    nodeSelector: map(text),
    affinity: object({ nodeAffinity, podAffinity, podAntiAffinity: podAffinity }),
    annotations: map(text),
  }),
};
