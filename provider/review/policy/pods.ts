import { dig, isObject } from "../../common/json.js";
import { UNKNOWN } from "../../common/unknown.js";
import { rulesFor } from "../../k8s/kinds.js";
import { describe, type KubeObject } from "../../k8s/objects.js";
import { CONTAINER_LISTS } from "../../k8s/pods.js";
import { isImageReference } from "../../oci/reference.js";
import { fieldsAt } from "./fields.js";

/** A Pod, a workload's pod template, or the part of a custom resource that has a pod's fields. */
export interface ReviewedPod {
  /** The object that it is in, as `Deployment monitoring/grafana`. */
  readonly owner: string;
  readonly metadata: unknown;
  readonly spec: unknown;
}

/** Only a pod's spec has these. */
const POD_FIELDS = [...CONTAINER_LISTS, "hostPID", "hostIPC", "hostNetwork"];

/** Every mapping in a value, each with the mapping that holds it. */
function mappingsIn(value: unknown, holder?: unknown): { mapping: Record<string, unknown>; holder: unknown }[] {
  if (Array.isArray(value)) return value.flatMap((item) => mappingsIn(item));
  return isObject(value)
    ? [{ mapping: value, holder }, ...Object.values(value).flatMap((item) => mappingsIn(item, value))]
    : [];
}

/** A kind that we know nothing of, and that may have its operator start anything. */
function isCustom(object: KubeObject): boolean {
  return rulesFor(object).holds === "unknown";
}

export function podsIn(object: KubeObject): ReviewedPod[] {
  const owner = describe(object);
  if (isCustom(object))
    return mappingsIn(object.spec)
      .filter(({ mapping }) => POD_FIELDS.some((field) => mapping[field] !== undefined))
      .map(({ mapping, holder }) => ({ owner, metadata: dig(holder, "metadata"), spec: mapping }));
  const { pod } = rulesFor(object);
  // An unknown value or a reference on the way stands for the spec too.
  const spec = pod && fieldsAt(object, [...pod, "spec"].join("."))[0]?.value;
  return pod && spec !== undefined ? [{ owner, metadata: dig(object, ...pod, "metadata"), spec }] : [];
}

/** The images that a custom resource names: under `image`, or with a path under a key such as `sidecarImage`. */
export function imagesNamedIn(object: KubeObject): string[] {
  return mappingsIn(isCustom(object) ? object.spec : undefined).flatMap(({ mapping }) =>
    Object.entries(mapping).flatMap(([key, value]) => {
      const named =
        key === "image" && isObject(value) ? [value.registry, value.repository].filter(Boolean).join("/") : value;
      if (typeof named !== "string" || named === UNKNOWN || !isImageReference(named)) return [];
      return key === "image" || (/[iI]mage(Name)?$/.test(key) && named.includes("/")) ? named : [];
    }),
  );
}
