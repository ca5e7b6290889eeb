import { isDeepStrictEqual } from "node:util";
import { hasUnknowns } from "../common/unknown.js";
import { migrationOf } from "../crd/migration.js";
import { clearingPatch, withEncodedData } from "../k8s/apply-quirks.js";
import { dataOf } from "../k8s/data-keys.js";
import { isJob, isWorkload, mayRecreate, rulesFor } from "../k8s/kinds.js";
import { withManagersRetired } from "../k8s/managed-fields.js";
import { describe, isCrd, refOf, type KubeObject } from "../k8s/objects.js";
import type { Binding, Deployment } from "../k8s/types.js";
import { refuse, type Action, type ApplyAction } from "../model/action.js";
import { warning } from "../model/findings.js";
import { valueOf, type Observed } from "../model/live.js";
import { otherOwners, ownersOf, withOwners } from "../model/marks.js";
import { displacedBy } from "./rival-fields.js";

/** The changes that can be told to be refused without asking the API server. */
function immutableChange(live: KubeObject, object: KubeObject): string | undefined {
  const differs = (read: (each: Deployment & Partial<Binding>) => unknown): boolean =>
    read(object) !== undefined && !hasUnknowns(read(object)) && !isDeepStrictEqual(read(live), read(object));
  if (isWorkload(object) && !isJob(object) && differs(({ spec }) => spec?.selector))
    return "its selector can't be changed";
  const isRebound = differs(({ roleRef }) => roleRef?.name) || differs(({ roleRef }) => roleRef?.kind);
  return isRebound ? "its roleRef can't be changed" : undefined;
}

export function refuseRecreation(live: KubeObject, because: string): Action {
  return refuse(
    live,
    "object-immutable",
    `${describe(live)} can't be changed as declared, and recreating it would lose data: ${because}. Keep that field as it is, or save what it holds and delete it yourself.`,
  );
}

/** What must be patched before `object` is applied over `live`, so that the apply takes full effect. */
export function preparationOf(
  object: KubeObject,
  live: KubeObject,
  { installers = false, onlyOlm = false } = {},
): Pick<ApplyAction, "clear" | "managedFields" | "findings"> {
  const applied = dataOf(object);
  const keptKeys =
    installers && rulesFor(live).holds === "keys" ? [...dataOf(live).keys()].filter((key) => !applied.has(key)) : [];
  const retired = withManagersRetired(live, { installers, onlyOlm, keptKeys });
  const displaced = displacedBy(object, {
    ...live,
    metadata: { ...live.metadata, managedFields: retired ?? live.metadata.managedFields },
  });
  return {
    clear: clearingPatch(live, object),
    managedFields: displaced?.managedFields ?? retired,
    findings: displaced && [
      warning(
        "edit-displaced",
        `${describe(live)} loses an edit that can't stand beside what is declared: ${displaced.edits.join(", ")}.`,
      ),
    ],
  };
}

/** How an extension makes the live object, if there is one, into `content`. Upgrades and rollbacks both end here. */
export function decideWrite(
  owner: string,
  content: KubeObject,
  { live: read, immutable }: Observed,
  { forced, ...facts }: Pick<ApplyAction, "entry" | "tracksFields" | "declared"> & { forced?: boolean },
): Action {
  const live = valueOf(read);
  const isLeaving = !live || live.metadata.deletionTimestamp !== undefined;
  const object = withOwners(withEncodedData(content), [...(isLeaving ? [] : otherOwners(live, owner)), owner]);
  const write = { ...facts, ref: refOf(object), object, live };
  if (isLeaving) return { ...write, do: "create" };
  const because = immutable ?? immutableChange(live, object);
  if (because !== undefined) {
    if (!mayRecreate(live)) return refuseRecreation(live, because);
    const told = warning("object-recreated", `${describe(live)} will be deleted and recreated: ${because}.`);
    return { ...write, do: "recreate", findings: [told] };
  }
  const installers = facts.entry?.adopted === true && !ownersOf(live).includes(owner);
  // Under OLM, kubectl is how a user edits an object, and not what installed it.
  const onlyOlm = facts.entry?.fromOlm === true;
  const update = { ...write, ...preparationOf(object, live, { installers, onlyOlm }) };
  const migration = isCrd(object) && migrationOf(live, object);
  if (!migration) return { ...update, do: "update" };
  return { ...update, do: "migrate", migration: { ...migration, forced } };
}
