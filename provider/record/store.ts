import { OlmError } from "../common/errors.js";
import { dig } from "../common/json.js";
import { anything, fields, integer, listOf, text } from "../common/shape.js";
import { gvkOf, type KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { hasCode } from "../kube/errors.js";
import { RECORD_FORMAT, type ExtensionRecord } from "../model/record.js";
import { RECORD_PLURAL, RECORD_TYPE } from "./crd.js";

const recordShape = fields(
  {
    format: integer,
    package: text,
    owner: text,
    claim: text,
    phase: text,
    inventory: listOf(fields({}, { required: ["apiVersion", "kind", "name"], open: true })),
    conditions: listOf(anything),
  },
  { required: ["format", "package", "owner", "claim", "phase", "inventory", "conditions"], open: true },
);

function problemOf({ metadata: { name }, spec }: KubeObject): string | undefined {
  const format = Number(dig(spec, "format"));
  if (format > RECORD_FORMAT)
    return `The cluster record of ${name} has format ${format}, and this release of pulumi-olm reads up to ${RECORD_FORMAT}. Upgrade pulumi-olm.`;
  const [fault] = spec === undefined ? ["it has no spec."] : recordShape(spec, "spec");
  return (
    fault &&
    `The cluster record of ${name} is damaged: ${fault} Restore it from a backup. Or run \`kubectl delete extensions.pulumi-olm.dev ${name}\`, which deletes nothing else, and \`pulumi up\` will find the extension's objects by their labels.`
  );
}

export function recordOf(object: KubeObject): ExtensionRecord {
  const problem = problemOf(object);
  if (problem) throw new OlmError(problem);
  return object.spec as ExtensionRecord;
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

export interface Records {
  readonly records: readonly ExtensionRecord[];
  /** By package, why its record can't be read. That stops no other package. */
  readonly damaged?: ReadonlyMap<string, string>;
}

/** Needs no discovery, unless the answer is one that a cluster without our CRD may give. */
async function listRecordObjects(cluster: Cluster): Promise<KubeObject[]> {
  try {
    const objects: KubeObject[] = [];
    for await (const page of cluster.pagesAt({ ...gvkOf(RECORD_TYPE), plural: RECORD_PLURAL }, RECORD_TYPE))
      objects.push(...page);
    return objects;
  } catch (error) {
    if (!hasCode(error, 403, 404)) throw error;
    return cluster.list(RECORD_TYPE);
  }
}

export async function readRecords(cluster: Cluster): Promise<Records> {
  const records: ExtensionRecord[] = [];
  const damaged = new Map<string, string>();
  for (const object of await listRecordObjects(cluster)) {
    const problem = problemOf(object);
    if (problem) damaged.set(object.metadata.name, problem);
    else records.push(object.spec as ExtensionRecord);
  }
  return { records, damaged };
}
