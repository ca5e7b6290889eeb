import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import type { KubeObject } from "../k8s/objects.js";
import type { Crd } from "../k8s/types.js";
import type { Migration } from "../model/migration.js";
import {
  droppedStoredVersions,
  servedVersions,
  storageVersion,
  storedVersions,
  versionNamed,
  versionsOf,
} from "./crd.js";
import { isLikeStorage } from "./served-versions.js";

/**
 * The stored versions whose objects only the webhook of `live` can convert, where `crd` has none. If it doesn't serve
 * the next storage version, the present one must do, and `objectsStillFit` judges whether relabelling those is safe.
 */
function strandedVersions(live: KubeObject, crd: KubeObject): string[] {
  if (!hasConversionWebhook(live) || hasConversionWebhook(crd)) return [];
  const [to] = destinations(live, crd);
  return storedVersions(live).filter((name) => name !== to && versionNamed(crd, name) && !isLikeStorage(crd, name));
}

/** Versions that objects may be rewritten in, best first. The next form's webhook doesn't run yet, so it can't help. */
function destinations(live: KubeObject, crd: KubeObject): string[] {
  const [current, next] = [storageVersion(live), storageVersion(crd)];
  if (!hasConversionWebhook(live) && !hasConversionWebhook(crd)) return [next];
  const preferred = hasConversionWebhook(live) ? [next, current] : [current, next];
  return [...preferred, ...versionsOf(crd).map(({ name }) => name)].filter(
    (name) => servedVersions(live).includes(name) && versionNamed(crd, name),
  );
}

/** The stored versions in which objects can be read before they are rewritten as `to`. */
export function sourcesOf(live: KubeObject, to: string): string[] {
  return storedVersions(live).filter((name) => name !== to && servedVersions(live).includes(name));
}

/** `undefined` where `crd` can read every version that `live` has stored. */
export function migrationOf(live: KubeObject, crd: KubeObject): Migration | undefined {
  const dropped = [...droppedStoredVersions(live, crd), ...strandedVersions(live, crd)];
  if (dropped.length === 0) return undefined;
  const [shared] = destinations(live, crd);
  const to = shared ?? storageVersion(crd);
  // An installed version keeps its schema: a rollback brings that one back, and would prune what only the new one holds.
  const added = versionNamed(live, to) ? [] : (crd as Crd).spec.versions.filter(({ name }) => name === to);
  const versions = [...(live as Crd).spec.versions, ...added].map((version) =>
    version.name === to ? { ...version, served: true, storage: true } : { ...version, storage: false },
  );
  return {
    dropped,
    to,
    sources: sourcesOf(live, to),
    bridge: { ...live, spec: { ...(live.spec as object), versions } },
    converter: !hasConversionWebhook(live) ? "none" : shared ? "webhook" : "unable",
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
