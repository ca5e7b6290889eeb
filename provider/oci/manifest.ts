import { readFile } from "node:fs/promises";
import { OlmError } from "../common/errors.js";
import { dig, isObject, objectsAt, parseQuietly, textAt, textsAt, type JsonObject } from "../common/json.js";
import type { Descriptor, ImageContent } from "./content.js";
import { checkSize, IMAGE_LIMITS } from "./limits.js";
import { isDigest } from "./reference.js";

export type Labels = Readonly<Record<string, string>>;

export interface Layer extends Descriptor {
  /** The digest of the layer's tar archive, before compression. */
  readonly diffId?: string;
}

export interface ImageDescription {
  readonly labels: Labels;
  /** The lowest first. */
  readonly layers: readonly Layer[];
}

export const DEEPEST_INDEX = 4;

export function notAnImage(image: string, reason: string): OlmError {
  return new OlmError(`${image} is not a usable image: ${reason}. Build and push it with a current tool.`);
}

export function descriptorOf(value: unknown, image: string): Descriptor {
  const [digest = "", size] = [textAt(value, "digest"), dig(value, "size")];
  if (!isDigest(digest) || typeof size !== "number" || size < 0)
    throw notAnImage(image, "its manifest lists content without a valid digest and size");
  return { digest, size };
}

/** Nothing in the image is run, so every machine takes the same platform and gets the same files. */
function choosePlatform(manifests: readonly JsonObject[]): JsonObject | undefined {
  const os = (manifest: JsonObject): string | undefined => textAt(manifest, "platform", "os");
  return (
    manifests.find(
      (manifest) => os(manifest) === "linux" && textAt(manifest, "platform", "architecture") === "amd64",
    ) ??
    manifests.find((manifest) => os(manifest) === "linux") ??
    // Attestations are listed under the platform "unknown".
    manifests.find((manifest) => os(manifest) !== "unknown")
  );
}

async function imageManifest(content: ImageContent, image: string, digest: string): Promise<unknown> {
  let next = digest;
  for (let depth = 0; depth < DEEPEST_INDEX; depth++) {
    const manifest = parseQuietly((await content.manifest(next)).toString());
    if (dig(manifest, "schemaVersion") !== 2) throw notAnImage(image, "its manifest is not of schema version 2");
    if (dig(manifest, "manifests") === undefined) return manifest;
    const chosen = choosePlatform(objectsAt(manifest, "manifests"));
    if (!chosen) throw notAnImage(image, "its index lists no image");
    next = descriptorOf(chosen, image).digest;
  }
  throw notAnImage(image, `its indexes nest more than ${DEEPEST_INDEX} deep`);
}

export async function describeImage(content: ImageContent, image: string, digest: string): Promise<ImageDescription> {
  const manifest = await imageManifest(content, image, digest);
  const layers = objectsAt(manifest, "layers").map((layer) => descriptorOf(layer, image));
  for (const { size } of layers) checkSize(`A layer of ${image}`, size, IMAGE_LIMITS.layerBytes);

  const configBlob = descriptorOf(dig(manifest, "config"), image);
  checkSize(`The configuration of ${image}`, configBlob.size, IMAGE_LIMITS.documentBytes);
  const config = parseQuietly(await readFile(await content.blob(configBlob), "utf8"));
  if (!isObject(config)) throw notAnImage(image, "its configuration is not a JSON object");

  const diffIds = textsAt(config, "rootfs", "diff_ids");
  if (!diffIds.every(isDigest)) throw notAnImage(image, "its configuration lists a layer without a valid digest");
  const labels = dig(config, "config", "Labels");
  return {
    labels: Object.fromEntries(
      Object.entries(isObject(labels) ? labels : {}).map(([key, value]) => [key, String(value)]),
    ),
    layers: layers.map((layer, position) => ({ ...layer, diffId: diffIds[position] })),
  };
}
