import { objectsAt } from "../../common/json.js";
import type { KubeObject } from "../../common/objects.js";
import {
  convertsByWebhook,
  droppedStoredVersions,
  servedVersions,
  storageVersion,
  storedVersions,
  versionNamed,
  versionsOf,
} from "./crd.js";

/** How a CRD's objects leave the stored versions that its next form drops. */
export interface Migration {
  readonly dropped: readonly string[];
  /** The version in which they are written again. */
  readonly to: string;
  /** The stored versions in which they can be read as they are before that. */
  readonly sources: readonly string[];
  /** The CRD while they are rewritten: the installed one, storing `to`. */
  readonly bridge: KubeObject;
  /** `unable`: the running webhook serves no version that stays. */
  readonly converter: "none" | "webhook" | "unable";
}

/** Versions that objects may be rewritten in, best first. The next form's webhook doesn't run yet, so it can't help. */
function destinations(live: KubeObject, crd: KubeObject): string[] {
  const [current, next] = [storageVersion(live), storageVersion(crd)];
  if (!convertsByWebhook(live) && !convertsByWebhook(crd)) return [next];
  const preferred = convertsByWebhook(live) ? [next, current] : [current, next];
  return [...preferred, ...versionsOf(crd).map(({ name }) => name)].filter(
    (name) => servedVersions(live).includes(name) && versionNamed(crd, name),
  );
}

/** `undefined` where `crd` keeps every version that `live` has stored. */
export function migrationOf(live: KubeObject, crd: KubeObject): Migration | undefined {
  const dropped = droppedStoredVersions(live, crd);
  if (dropped.length === 0) return undefined;
  const [shared] = destinations(live, crd);
  const to = shared ?? storageVersion(crd);
  // An installed version keeps its schema: a rollback brings that one back, and would prune what only the new one holds.
  const added = versionNamed(live, to) ? [] : objectsAt(crd, "spec", "versions").filter(({ name }) => name === to);
  const versions = [...objectsAt(live, "spec", "versions"), ...added].map((version) =>
    version.name === to ? { ...version, served: true, storage: true } : { ...version, storage: false },
  );
  return {
    dropped,
    to,
    sources: storedVersions(live).filter((name) => name !== to && servedVersions(live).includes(name)),
    bridge: { ...live, spec: { ...(live.spec as object), versions } },
    converter: !convertsByWebhook(live) ? "none" : shared ? "webhook" : "unable",
  };
}

/** The migration that each step needs, if any. */
export function migrationsAlong(live: KubeObject, steps: readonly KubeObject[]): (Migration | undefined)[] {
  let before: KubeObject = { ...live, status: { storedVersions: storedVersions(live) } };
  return steps.map((step) => {
    const migration = migrationOf(before, step);
    const kept = migration ? [migration.to] : storedVersions(before);
    before = { ...step, status: { storedVersions: [...new Set([...kept, storageVersion(step)])] } };
    return migration;
  });
}
