import { gvkOf, isCrd, type KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { isRemoved, type ExtensionRecord } from "../model/record.js";
import { guardRemoval } from "../plan/dependents.js";
import { readRecords } from "../record/store.js";
import type { StoredOperand } from "./stored.js";

/** Pulumi deletes operands before their extension, so here is where its removal is refused before the first delete. */
export async function guardHomeRemoval(
  cluster: Cluster,
  stored: StoredOperand,
  live: KubeObject | undefined,
  isDeclared: (name: string) => boolean,
  refuseOwn: (home: ExtensionRecord) => void,
): Promise<void> {
  const isLeavingHome = (record: ExtensionRecord): boolean =>
    record.owner === annotationOf(live, Annotation.operandStack) &&
    !(isRemoved(record) || isDeclared(record.package) || record.removal?.retained || record.abandoned) &&
    (stored.package === undefined
      ? record.inventory.some((entry) => isCrd(entry) && entry.name.endsWith(`.${gvkOf(stored.ref).group}`))
      : record.package === stored.package);
  // A stack that may not read the records has no extension here.
  const { records = [] } = (await readRecords(cluster).catch(ignoring(403))) ?? {};
  for (const home of records.filter(isLeavingHome)) {
    refuseOwn(home);
    const advice = "To delete only its Operands, drop them from the program and run `pulumi up`.";
    await guardRemoval(cluster, home, isDeclared, { records, advice });
  }
}
