import type { ExtensionRecord } from "../record/model.js";
import { unmetWithout } from "../resolve/index.js";
import type { ClusterFacts } from "./facts.js";
import { installedIn } from "./surroundings.js";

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
          `${leaving.package} can't be removed while ${record.package} (stack ${record.owner}) needs ${need}. Remove ${record.package} first, or set force: ["dependencies"] on ${leaving.package} and run \`pulumi up\` before removing it.`,
      ),
    ),
  );
}
