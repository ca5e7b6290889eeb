import { OlmError } from "../common/errors.js";
import type { KubeObject } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { RECORD_FORMAT, type ExtensionRecord } from "../model/record.js";
import { RECORD_TYPE } from "./crd.js";

export function recordOf(object: KubeObject): ExtensionRecord {
  const record = object.spec as ExtensionRecord;
  if (record.format > RECORD_FORMAT) {
    throw new OlmError(
      `The cluster record of ${object.metadata.name} has format ${record.format}, and this release of pulumi-olm reads up to ${RECORD_FORMAT}. Upgrade pulumi-olm.`,
    );
  }
  return record;
}

export function recordObject(record: ExtensionRecord): KubeObject {
  return { ...RECORD_TYPE, metadata: { name: record.package }, spec: record };
}

export function readRecordObject(cluster: Cluster, name: string): Promise<KubeObject | undefined> {
  return cluster.get({ ...RECORD_TYPE, name });
}

export async function readRecord(cluster: Cluster, name: string): Promise<ExtensionRecord | undefined> {
  const object = await readRecordObject(cluster, name);
  return object && recordOf(object);
}

export async function readRecords(cluster: Cluster): Promise<ExtensionRecord[]> {
  return (await cluster.list(RECORD_TYPE)).map(recordOf);
}

/** Whether `name`, as `stack`, `project/stack` or `organization/project/stack`, is the owner. */
export function namesStack(name: string | undefined, owner: string): boolean {
  return name !== undefined && `/${owner}`.endsWith(`/${name}`);
}

export function ownedElsewhere({ package: name, owner }: Pick<ExtensionRecord, "package" | "owner">): string {
  return `${name} is already installed on this cluster by stack ${owner}, and a package can be installed only once. Use it through Extension.get, remove it there, or set takeOverFrom: "${owner}".`;
}
