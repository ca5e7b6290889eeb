import { messageOf, OlmError } from "../common/errors.js";
import { blocker, warning, type Finding } from "../common/findings.js";
import { objectsAt, textAt, textsAt } from "../common/json.js";
import { describe, isCrd, keyOf, type KubeObject } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { hasCode } from "../kube/errors.js";
import { distinctObjects, type Hop } from "../model/change.js";
import { digestOf } from "../model/fingerprint.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { checkCrdChange, irreversibleChange, servedVersions, storageVersion } from "./schema/index.js";
import { someOf } from "./schema/model.js";
import type { Situation, Survey } from "./survey.js";

/** Every object of a live CRD, read at the storage version, which needs no conversion. */
export async function objectsOf(
  cluster: Cluster,
  crd: KubeObject,
  { metadataOnly = false } = {},
): Promise<KubeObject[]> {
  if (servedVersions(crd).length === 0) throw new OlmError("it serves no version");
  const apiVersion = `${textAt(crd, "spec", "group")}/${storageVersion(crd)}`;
  return cluster.list({ apiVersion, kind: textAt(crd, "spec", "names", "kind") ?? "", metadataOnly });
}

/** Why a CRD or namespace with these contents must not be deleted. */
export function whyInUse(contents: Promise<readonly KubeObject[]>): Promise<string | undefined> {
  return contents.then(
    (objects) => (objects.length > 0 ? `it holds ${someOf(objects.map(describe), 5)}` : undefined),
    (error: unknown) => `we can't tell whether it is empty: ${messageOf(error)}`,
  );
}

export function droppedStoredVersions(live: KubeObject, crd: KubeObject): string[] {
  const kept = objectsAt(crd, "spec", "versions").map(({ name }) => name);
  return textsAt(live, "status", "storedVersions").filter((version) => !kept.includes(version));
}

/** Whether a failed upgrade has left the CRD in a form that the installed version's can't replace. */
export function isAhead({ change, record }: Situation, hop: Hop, live: KubeObject, crd: KubeObject): boolean {
  const stays = hop.release.digest === record?.installed?.digest && !change.waived.includes("crdSafety");
  return stays && isCrd(crd) && droppedStoredVersions(live, crd).length > 0;
}

async function checkOne(survey: Survey, key: string): Promise<Finding[]> {
  const { cluster, change, live } = survey;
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
  if (first && change.hops.every((hop) => isAhead(survey, hop, current, first))) {
    const versions = droppedStoredVersions(current, first).join(" and ");
    return [
      warning(
        "crd-keeps-newer-form",
        `CRD ${current.metadata.name} keeps its newer form, as objects may be stored as ${versions}.`,
      ),
    ];
  }
  const irreversible = steps.map((step, index) => irreversibleChange(steps[index - 1] ?? current, step)).find(Boolean);
  const caution = irreversible
    ? [
        warning(
          "crd-change-irreversible",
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
        "crd-objects-unreadable",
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
    const reason = crd && (await whyInUse(objectsOf(cluster, crd, { metadataOnly: true })));
    return reason
      ? [
          warning(
            "crd-no-longer-shipped",
            `The new version no longer ships CRD ${entry.name}. It is kept, as ${reason}.`,
          ),
        ]
      : [];
  });
  return (await Promise.all(findings)).flat();
}

export async function checkCrdSafety(survey: Survey): Promise<Finding[]> {
  const keys = distinctObjects(survey.change.hops)
    .filter(({ object }) => isCrd(object))
    .map(({ object }) => keyOf(object));
  return (await Promise.all([...keys.map((key) => checkOne(survey, key)), checkDropped(survey)])).flat();
}
