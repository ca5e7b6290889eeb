import type { ExtensionRecord } from "../model/record.js";
import { unmetWithout } from "../resolve/index.js";
import type { ClusterFacts } from "./facts.js";
import { installedIn } from "./selection-context.js";

function adviceFor({ package: name, owner }: ExtensionRecord, dependent: ExtensionRecord): string {
  const handOver =
    dependent.set !== undefined && dependent.owner === owner
      ? `To hand it to the set "${dependent.set}", list it in that set's extensions for one update. To remove it, remove`
      : "Remove";
  return `${handOver} ${dependent.package} first, or set force: ["dependencies"] on ${name} and run \`pulumi up\` before removing it.`;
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
  return others.flatMap((record) =>
    installedIn([record]).flatMap((dependent) =>
      unmetWithout(bundle, dependent, remaining).map(
        (need) =>
          `${leaving.package} can't be removed while ${record.package} (stack ${record.owner}) needs ${need}. ${adviceFor(leaving, record)}`,
      ),
    ),
  );
}

/** Those of the leaving extensions that must stay, with the reasons. What such a one needs must stay too. */
export function refusedRemovals(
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
