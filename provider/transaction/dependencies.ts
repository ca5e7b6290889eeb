import type { Run } from "../apply/run.js";
import { OlmError } from "../common/errors.js";
import type { Change } from "../model/change.js";
import { readRecords } from "../record/store.js";

/**
 * Says in the record which extensions the run relies on, and then sees that they are still there. A removal does the
 * same from its side, so of two runs at once at least one sees the other.
 */
export async function holdDependencies(run: Run, { package: name, reliesOn = [] }: Change): Promise<void> {
  if (reliesOn.length === 0) return;
  await run.locked.save({ is: "dependencies-held", packages: reliesOn });
  const { records } = await readRecords(run.cluster);
  const gone = reliesOn.filter(
    (needed) => !records.some((each) => each.package === needed && each.installed && each.phase !== "Removing"),
  );
  if (gone.length > 0)
    throw new OlmError(
      `${name} needs ${gone.join(" and ")}, which another run has begun to remove since this one was planned. Install that again first.`,
    );
}
