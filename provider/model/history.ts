import type { ExtensionRecord, Pin, Release } from "./record.js";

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
  if (hop.byEdge) return { ...moved, path: [...path, pinOf(installed)].slice(-PATH_LENGTH) };
  return {
    ...moved,
    path: path.slice(
      0,
      Math.max(
        path.findIndex(({ name }) => name === hop.release.name),
        0,
      ),
    ),
  };
}
