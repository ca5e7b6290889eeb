import { gzipSync } from "node:zlib";
import { contentOfRevision } from "../../chart/releases.js";
import { textAt, type JsonObject } from "../../common/json.js";
import { parseYamlDocuments } from "../../common/yaml.js";
import { describe, type KubeObject } from "../../k8s/objects.js";
import { annotationOf } from "../../model/marks.js";

export interface HelmRelease {
  /** `namespace/name`. */
  readonly id: string;
  /** The revisions that still list objects or hooks. */
  readonly revisions: readonly KubeObject[];
  /** Its live workloads, and what routes to them, that the bundle doesn't replace. */
  readonly leftovers: readonly KubeObject[];
}

/** The `namespace/name` of the release that has marked the object. */
export function helmReleaseOf(object: KubeObject): string | undefined {
  const [namespace, name] = ["namespace", "name"].map((part) => annotationOf(object, `meta.helm.sh/release-${part}`));
  return namespace && name && `${namespace}/${name}`;
}

export function objectsOf(revision: KubeObject): KubeObject[] {
  return parseYamlDocuments(textAt(contentOfRevision(revision), "manifest") ?? "", describe(revision)).filter(
    (object) => textAt(object, "kind") && textAt(object, "metadata", "name"),
  ) as KubeObject[];
}

/** The patch after which `helm uninstall` and `helm rollback` succeed and touch nothing. Unset where that holds already. */
export function emptyingPatch(revision: KubeObject): JsonObject | undefined {
  const { manifest, hooks, ...rest } = contentOfRevision(revision);
  if (!manifest && !hooks) return undefined;
  const packed = gzipSync(JSON.stringify(rest)).toString("base64");
  return { data: { release: revision.kind === "Secret" ? Buffer.from(packed).toString("base64") : packed } };
}
