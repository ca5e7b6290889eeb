import { OlmError } from "../common/errors.js";
import { MIB } from "../common/limits.js";

/** Far above any real catalog or bundle. docs/catalogs.md lists them. */
export const IMAGE_LIMITS = {
  /** A manifest, an image configuration or a token response. */
  documentBytes: 8 * MIB,
  layerBytes: 2048 * MIB,
  unpackedBytes: 8192 * MIB,
  entries: 1_000_000,
  links: 10_000,
  /** Linux allows no longer path. */
  pathLength: 4096,
  /** The paths of all entries, which are held while layers are stacked. */
  pathBytes: 128 * MIB,
  /** For files that are held in memory, as a bundle's are. */
  fileBytes: 64 * MIB,
  heldBytes: 256 * MIB,
} as const;

export function sizeText(bytes: number): string {
  if (bytes < MIB / 10) return `${Math.ceil(bytes / 1024)} KiB`;
  return bytes >= 1024 * MIB ? `${+(bytes / 1024 / MIB).toFixed(1)} GiB` : `${+(bytes / MIB).toFixed(1)} MiB`;
}

export function checkSize(what: string, bytes: number, limit: number): void {
  if (bytes > limit)
    throw new OlmError(`${what} is over the limit of ${sizeText(limit)}. Ask its publisher for a smaller one.`);
}
