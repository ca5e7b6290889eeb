import type { Finding } from "../../common/findings.js";
import type { JsonObject } from "../../common/json.js";
import type { Gvk, KubeObject } from "../../common/objects.js";
import type { Bundle, RenderOptions } from "../model.js";

/** What every generator works from. */
export interface Context {
  readonly bundle: Bundle;
  readonly options: RenderOptions;
  readonly namespace: string;
  /** Empty: all namespaces. */
  readonly watched: readonly string[];
  readonly deploymentConfig: JsonObject;
  /** The bundle's own objects, tidied and placed in the namespace. */
  readonly shipped: readonly KubeObject[];
  readonly report: (finding: Finding) => void;
}

export type Generator = (context: Context) => KubeObject[];

/** MicroShift has only the second. */
const OPENSHIFT_APIS: readonly Gvk[] = [
  { group: "config.openshift.io", version: "v1", kind: "ClusterVersion" },
  { group: "security.openshift.io", version: "v1", kind: "SecurityContextConstraints" },
];

export function onOpenShift({ serves }: RenderOptions): boolean {
  return serves !== undefined && OPENSHIFT_APIS.some((api) => serves(api));
}

export function titleOf(bundle: Bundle): string {
  return `${bundle.package} ${bundle.version}`;
}

/** The first few names, for a message. */
export function namesOf(objects: readonly KubeObject[]): string {
  const shown = objects.slice(0, 3).map(({ metadata }) => metadata.name);
  return shown.join(", ") + (objects.length > shown.length ? ` and ${objects.length - shown.length} more` : "");
}
