import { messageOf } from "../common/errors.js";
import { blocker, warning, type Finding } from "../common/findings.js";
import { textAt } from "../common/json.js";
import { describe, isCrd, keyOf, type KubeObject } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { hasCode } from "../kube/errors.js";
import { digestOf } from "../record/fingerprint.js";
import { Annotation, annotationOf } from "../record/marks.js";
import { distinctObjects } from "./change.js";
import { checkCrdChange, irreversibleChange, storageVersion } from "./schema/index.js";
import type { Survey } from "./survey.js";

/** Every object of a live CRD, read at the storage version, which needs no conversion. */
export function objectsOf(cluster: Cluster, crd: KubeObject, { metadataOnly = false } = {}): Promise<KubeObject[]> {
  const apiVersion = `${textAt(crd, "spec", "group")}/${storageVersion(crd)}`;
  return cluster.list({ apiVersion, kind: textAt(crd, "spec", "names", "kind") ?? "", metadataOnly });
}

export function namesOf(objects: readonly KubeObject[], most = 5): string {
  const more = objects.length > most ? ` and ${objects.length - most} more` : "";
  return objects.slice(0, most).map(describe).join(", ") + more;
}

async function checkOne({ cluster, change, live }: Survey, key: string): Promise<Finding[]> {
  const steps = change.hops.flatMap(({ objects }) =>
    objects.filter(({ object }) => keyOf(object) === key).map(({ object }) => object),
  );
  const [first, ...rest] = steps;
  const current = live.get(key);
  if (!current) {
    // A CRD that an early hop brings can still lose a stored version in a later one.
    return first && rest.length > 0
      ? checkCrdChange({ ...first, status: { storedVersions: [storageVersion(first)] } }, rest, [])
      : [];
  }
  if (steps.every((step) => digestOf(step) === annotationOf(current, Annotation.digest))) return [];
  const irreversible = steps.map((step, index) => irreversibleChange(steps[index - 1] ?? current, step)).find(Boolean);
  const caution = irreversible
    ? [
        warning(
          `The change to CRD ${current.metadata.name} can't be undone, so a rollback would keep it: ${irreversible}`,
        ),
      ]
    : [];
  try {
    return [...checkCrdChange(current, steps, await objectsOf(cluster, current)), ...caution];
  } catch (error) {
    if (hasCode(error, 403)) throw error;
    return [
      blocker(
        `The objects of CRD ${current.metadata.name} can't be read, so its change can't be judged: ${messageOf(error)}`,
        "crdSafety",
      ),
    ];
  }
}

async function checkDropped({ cluster, change, record }: Survey): Promise<Finding[]> {
  const wanted = new Set(change.hops.at(-1)?.objects.map(({ object }) => keyOf(object)));
  const dropped = (record?.inventory ?? []).filter((entry) => isCrd(entry) && !wanted.has(keyOf(entry)));
  const findings = dropped.map(async (entry) => {
    const crd = await cluster.get(entry);
    const objects = crd ? await objectsOf(cluster, crd, { metadataOnly: true }) : [];
    return objects.length === 0
      ? []
      : [warning(`The new version no longer ships CRD ${entry.name}. It is kept, as it holds ${namesOf(objects)}.`)];
  });
  return (await Promise.all(findings)).flat();
}

export async function checkCrdSafety(survey: Survey): Promise<Finding[]> {
  const keys = distinctObjects(survey.change.hops)
    .filter(({ object }) => isCrd(object))
    .map(({ object }) => keyOf(object));
  return (await Promise.all([...keys.map((key) => checkOne(survey, key)), checkDropped(survey)])).flat();
}
