import type { ExtensionRecord, Pin, Release } from "./record.js";
import { compareVersions } from "./versions.js";

/** Bounds the record. A lock can lead an installation that is at most this many hops behind. */
const PATH_LENGTH = 50;

export type History = Pick<ExtensionRecord, "installed" | "previous" | "path" | "movedAt">;

export function pinOf({ name, version, release, digest, source, addedProperties, providedApis, images }: Pin): Pin {
  return {
    name,
    version,
    release,
    digest,
    source,
    ...(addedProperties && { addedProperties }),
    ...(providedApis && { providedApis }),
    ...(images && { images }),
  };
}

/** The part of a path that leads to a version: what comes before it, or else what is lower. */
export function pathTo(path: readonly Pin[], target: Omit<Pin, "digest" | "source">): Pin[] {
  const position = path.findIndex(({ name }) => name === target.name);
  return position >= 0 ? path.slice(0, position) : path.filter((pin) => compareVersions(pin, target) < 0);
}

/** The history once a hop has succeeded. Previews use it too, to know `lock` and `previousLock` in advance. */
export function advanced(
  history: History,
  hop: { readonly release: Release; readonly byEdge: boolean },
  now: string,
): History {
  const { installed, previous, path = [], movedAt } = history;
  if (!installed || installed.digest === hop.release.digest) return { installed: hop.release, previous, path, movedAt };
  const moved = { installed: hop.release, previous: pinOf(installed), movedAt: now };
  if (installed.name === hop.release.name) return { ...moved, path };
  // A jump ahead joins the path like any hop, so that a lock leads other clusters the same way.
  const travelled = [...path, pinOf(installed)];
  return { ...moved, path: (hop.byEdge ? travelled : pathTo(travelled, hop.release)).slice(-PATH_LENGTH) };
}
