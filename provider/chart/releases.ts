// Helm keeps each revision of a release in a Secret or a ConfigMap, as base64 of gzipped JSON.
import { gunzipSync, gzipSync } from "node:zlib";
import { dig, isObject, objectsAt, parseJson, textAt, type JsonObject } from "../common/json.js";
import { parseYamlDocuments } from "../common/yaml.js";
import type { KubeObject } from "../k8s/objects.js";
import { Cluster } from "../kube/cluster.js";
import { CHART_LIMITS } from "./files.js";

/** The deployed revision of a release. */
export interface DeployedRelease {
  /** `namespace/name`. */
  readonly id: string;
  readonly name: string;
  readonly namespace: string;
  readonly revision: number;
  readonly chart: string;
  readonly version: string;
  /** What its user gave. */
  readonly values: JsonObject;
  /** The chart's own. */
  readonly defaults: JsonObject;
  /** Empty once it has been taken over. */
  readonly manifest: string;
  /** Outside its manifest, as Helm doesn't count crds/ as part of a release. */
  readonly shipsCrds: boolean;
}

function contentOfRevision(revision: KubeObject): JsonObject {
  const stored = textAt(revision, "data", "release") ?? "";
  const packed = revision.kind === "Secret" ? Buffer.from(stored, "base64").toString() : stored;
  const json = gunzipSync(Buffer.from(packed, "base64"), { maxOutputLength: CHART_LIMITS.totalBytes });
  return parseJson(json.toString()) as JsonObject;
}

/** The patch after which `helm uninstall` and `helm rollback` succeed and touch nothing. Unset where that holds already. */
export function emptyingPatch(revision: KubeObject): JsonObject | undefined {
  const { manifest, hooks, ...rest } = contentOfRevision(revision);
  if (!manifest && !hooks) return undefined;
  const packed = gzipSync(JSON.stringify(rest)).toString("base64");
  return { data: { release: revision.kind === "Secret" ? btoa(packed) : packed } };
}

export function objectsOfRelease({ id, manifest }: DeployedRelease): KubeObject[] {
  const documents = parseYamlDocuments(manifest, `Helm release ${id}`);
  return documents.filter((each) => textAt(each, "apiVersion") && textAt(each, "metadata", "name")) as KubeObject[];
}

export function releaseIn(revision: KubeObject): DeployedRelease {
  const { name, version, config, chart, manifest } = contentOfRevision(revision);
  const [namespace, defaults] = [revision.metadata.namespace ?? "", dig(chart, "values")];
  // A revision lacks the files of its subcharts, so only their names can tell.
  const parts = [...objectsAt(chart, "files"), ...objectsAt(chart, "metadata", "dependencies")];
  return {
    id: `${namespace}/${String(name)}`,
    name: String(name),
    namespace,
    revision: Number(version),
    chart: textAt(chart, "metadata", "name") ?? "",
    version: (textAt(chart, "metadata", "version") ?? "").replace(/^v/, ""),
    values: isObject(config) ? config : {},
    defaults: isObject(defaults) ? defaults : {},
    manifest: typeof manifest === "string" ? manifest : "",
    shipsCrds: parts.some((part) => /^crds\/|^[^/]*\bcrds$/.test(String(part.name))),
  };
}

/** Each release's deployed revision, or its last one if none is. Without `namespace`, in the whole cluster. */
export async function deployedReleases(
  cluster: Cluster,
  { namespace, name }: { readonly namespace?: string; readonly name?: string } = {},
): Promise<DeployedRelease[]> {
  const labelSelector = `owner=helm,status notin (superseded,uninstalled)${name ? `,name=${name}` : ""}`;
  const stored = await Promise.all(
    ["Secret", "ConfigMap"].map((kind) => cluster.list({ apiVersion: "v1", kind, namespace, labelSelector })),
  );
  const rank = ({ metadata: { labels } }: KubeObject): number =>
    labels?.status === "deployed" ? Number.MAX_SAFE_INTEGER : Number(labels?.version);
  return [
    ...Map.groupBy(stored.flat(), ({ metadata }) => `${metadata.namespace}/${metadata.labels?.name}`).values(),
  ].map((revisions) => releaseIn(revisions.reduce((best, each) => (rank(each) > rank(best) ? each : best))));
}
