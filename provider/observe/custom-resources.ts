import { servedVersions } from "../crd/crd.js";
import { healthText, reportedHealth, type Health } from "../k8s/health.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import { Cluster } from "../kube/cluster.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { isOperand } from "../model/operand-mark.js";
import type { ExtensionRecord } from "../model/record.js";
import { customResourcesOf } from "./contents.js";

/** A custom resource that reports its readiness. */
export interface Reporting {
  readonly object: KubeObject;
  readonly health: Health;
}

export async function servedResources(cluster: Cluster, crd: KubeObject): Promise<KubeObject[]> {
  return servedVersions(crd).length > 0 ? customResourcesOf(cluster, crd) : [];
}

/** The objects that report readiness. One that is being deleted no longer has to. */
export function reportingAmong(objects: readonly KubeObject[]): Reporting[] {
  return objects.flatMap((object) => {
    const health = object.metadata.deletionTimestamp ? undefined : reportedHealth(object);
    return health ? { object, health } : [];
  });
}

export async function reportingResources(cluster: Cluster, crd: KubeObject): Promise<Reporting[]> {
  return reportingAmong(await servedResources(cluster, crd));
}

/** `Widget default/a: Ready is False (…)`. Its operator's words are left out where they may repeat a secret. */
export function unreadyText({ object, health }: Reporting, record: ExtensionRecord): string {
  const isSecret =
    record.inventory.some(({ secret }) => secret) ||
    (isOperand(object) && !annotationOf(object, Annotation.operandPlain));
  return `${describe(object)}: ${healthText(object, health, isSecret)}`;
}
