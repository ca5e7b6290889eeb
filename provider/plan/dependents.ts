import { messageOf, OlmError, problemsOf } from "../common/errors.js";
import { someOf } from "../common/plural.js";
import { describe, isCrd } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { hasCode } from "../kube/errors.js";
import type { Hop } from "../model/change.js";
import { Annotation, annotationOf } from "../model/marks.js";
import type { ExtensionRecord, RemovalGuard } from "../model/record.js";
import { objectsOfCrds } from "../observe/contents.js";
import { readRecords } from "../record/store.js";
import { unmetWithout } from "../resolve/index.js";
import { installedByOlm, type ClusterFacts } from "./facts.js";
import { installedIn, withTheirApis } from "./selection-context.js";

function adviceFor({ package: name, owner }: ExtensionRecord, dependent: ExtensionRecord): string {
  const handOver =
    dependent.set !== undefined && dependent.owner === owner
      ? `To hand it to the set "${dependent.set}", list it in that set's extensions for one update. To remove it, remove`
      : "Remove";
  return `${handOver} ${dependent.package} first, or set force: ["dependencies"] on ${name} and run \`pulumi up\` before removing it.`;
}

/** The installed extensions that meet a requirement of these hops. */
export function reliedOn(
  name: string,
  hops: readonly Hop[],
  provided: readonly string[],
  records: readonly ExtensionRecord[],
): string[] {
  const dependents = hops.map(({ release }) => ({
    ...release,
    package: name,
    provided: withTheirApis(provided, [release]),
  }));
  return installedIn(records.filter((record) => record.package !== name && record.phase !== "Removing"))
    .filter((bundle) => dependents.some((dependent) => unmetWithout(bundle, dependent, []).length > 0))
    .map((bundle) => bundle.package);
}

/** The same as `removalObjections`, of the installs and upgrades that haven't finished. */
function installsRelyingOn(leaving: ExtensionRecord, others: readonly ExtensionRecord[]): string[] {
  return others
    .filter(
      ({ reliesOn, phase }) =>
        reliesOn?.includes(leaving.package) && phase !== "Removing" && !leaving.removal?.ignoreDependents,
    )
    .map(
      (record) =>
        `${leaving.package} can't be removed while stack ${record.owner} is installing ${record.package}, which needs it. ${adviceFor(leaving, record)}`,
    );
}

/** What speaks against removing an extension. `stays` tells which of the others aren't leaving in the same run. */
export function removalObjections(
  leaving: ExtensionRecord,
  facts: Pick<ClusterFacts, "records" | "olm">,
  stays: (record: ExtensionRecord) => boolean,
): string[] {
  const [bundle] = installedIn([leaving]);
  if (!bundle || leaving.removal?.ignoreDependents) return [];
  const others = facts.records.filter(
    (record) => record.package !== leaving.package && record.phase !== "Removing" && stays(record),
  );
  const remaining = [...installedIn(others), ...facts.olm.filter(({ succeeded }) => succeeded)];
  const objections = others.flatMap((record) =>
    installedIn([record]).flatMap((dependent) =>
      unmetWithout(bundle, dependent, remaining).map(
        (need) =>
          `${leaving.package} can't be removed while ${record.package} (stack ${record.owner}) needs ${need}. ${adviceFor(leaving, record)}`,
      ),
    ),
  );
  return objections.length > 0 ? objections : installsRelyingOn(leaving, others);
}

/** Those of the leaving extensions that must stay, with the reasons. What such a one needs must stay too. */
function refusedRemovals(
  leaving: readonly ExtensionRecord[],
  facts: Pick<ClusterFacts, "records" | "olm">,
): Map<ExtensionRecord, string[]> {
  const refused = new Map<ExtensionRecord, string[]>();
  const stays = (other: ExtensionRecord): boolean => !leaving.includes(other) || refused.has(other);
  for (let known = -1; known < refused.size;) {
    known = refused.size;
    for (const record of leaving) {
      const objections = removalObjections(record, facts, stays);
      if (objections.length > 0) refused.set(record, objections);
    }
  }
  return refused;
}

/**
 * Another stack's Operand needs its operator, if only to finish its finalizers. One with `retainOnDelete` is never deleted.
 * A `preview` may have fewer rights than the update, so it says nothing of a list that it is forbidden.
 */
export async function operandObjections(
  cluster: Cluster,
  leaving: ExtensionRecord,
  { preview = false } = {},
): Promise<string[]> {
  const { package: name, owner, installed, inventory, removal } = leaving;
  const deletesThem = removal?.crdsOnRemove === "delete";
  if (!installed || (removal?.ignoreDependents && !deletesThem)) return [];
  const waiver = deletesThem
    ? ""
    : `, or set force: ["dependencies"] on ${name} and run \`pulumi up\` before removing it`;
  try {
    const objects = await objectsOfCrds(cluster, inventory.filter(isCrd));
    const needing = objects.filter((object) => !annotationOf(object, Annotation.operandRetained));
    const byStack = Map.groupBy(needing, (object) => annotationOf(object, Annotation.operandStack) ?? owner);
    byStack.delete(owner);
    return [...byStack].map(
      ([stack, operands]) =>
        `${name} can't be removed while it looks after Operands of stack ${stack}: ${someOf(operands.map(describe), 5)}. Remove them there first${waiver}.`,
    );
  } catch (error) {
    if (preview && hasCode(error, 403)) return [];
    return [
      `${name} isn't removed, as we can't tell whether other stacks have Operands in ${someOf(inventory.filter(isCrd).map(describe), 5)}: ${messageOf(error)}\nRun again once those can be listed${waiver}.`,
    ];
  }
}

/**
 * Throws where something that is known to stay needs the extension. Otherwise gives the extensions of its own stack that
 * need it and that the program doesn't declare: Pulumi may or may not be about to delete those.
 */
export async function guardRemoval(
  cluster: Cluster,
  leaving: ExtensionRecord,
  isDeclared: (name: string) => boolean,
  known: { readonly records?: readonly ExtensionRecord[]; readonly advice?: string } = {},
): Promise<string[]> {
  const [all, olm, ofOperands] = await Promise.all([
    known.records ?? readRecords(cluster).then(({ records }) => records),
    installedByOlm(cluster),
    operandObjections(cluster, leaving),
  ]);
  const others = all.filter((record) => record.package !== leaving.package);
  const facts = { records: [leaving, ...others], olm };
  const undeclared = others.filter((record) => record.owner === leaving.owner && !isDeclared(record.package));
  const objections = [...(refusedRemovals([leaving, ...undeclared], facts).get(leaving) ?? []), ...ofOperands];
  if (objections.length > 0) throw new OlmError([...objections, ...(known.advice ? [known.advice] : [])]);
  // Abandoned extensions that need each other leave together.
  const together = leaving.abandoned ? undeclared.filter(({ abandoned }) => abandoned) : [];
  const held = refusedRemovals([leaving, ...together], facts);
  const stays = (record: ExtensionRecord): boolean => !together.includes(record) || held.has(record);
  if (!held.has(leaving)) return [];
  return undeclared
    .filter((record) => stays(record) && removalObjections(leaving, facts, (other) => other === record).length > 0)
    .map((record) => record.package);
}

/** `isDeclared` tells whether the running program declares a package. */
export function removalGuard(cluster: Cluster, isDeclared: (name: string) => boolean = () => false): RemovalGuard {
  return {
    dependentsOf: (leaving) => guardRemoval(cluster, leaving, isDeclared),
    async installsRelyingOn(leaving) {
      const { records } = await readRecords(cluster);
      // An install may also have finished since the first look, and then only its requirements tell.
      const suspected = removalObjections(leaving, { records, olm: [] }, ({ owner }) => owner !== leaving.owner);
      if (suspected.length === 0) return [];
      return guardRemoval(cluster, leaving, isDeclared, { records }).then(
        () => [],
        (error: unknown) => [...problemsOf(error)],
      );
    },
    async unneeded(stack) {
      const { records } = await readRecords(cluster);
      const abandoned = records.filter(
        (record) => record.abandoned && record.owner === stack && !isDeclared(record.package),
      );
      if (abandoned.length === 0) return [];
      const objections = await Promise.all(abandoned.map((record) => operandObjections(cluster, record)));
      const free = abandoned.filter((_, at) => objections[at]?.length === 0);
      const refused = refusedRemovals(free, { records, olm: await installedByOlm(cluster) });
      const unneeded = free.filter((record) => !refused.has(record));
      // Once the stack's last Claim has left its state, no run would come back for these.
      const isLast = records.every(
        (record) => record.owner !== stack || record.abandoned || !(record.installed ?? record.reliesOn),
      );
      if (isLast && unneeded.length === 0) throw new OlmError([...objections.flat(), ...[...refused.values()].flat()]);
      return unneeded;
    },
  };
}
