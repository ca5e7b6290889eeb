import { OlmError } from "../common/errors.js";
import { isDeeperThan, isObject, type JsonObject } from "../common/json.js";
import type { Gvk } from "../k8s/objects.js";
import type { BundleSource, Property } from "../model/properties.js";
import { CATALOG_LIMITS } from "./limits.js";
import type { ChannelEntry } from "./model.js";

export interface BundleRecord {
  readonly kind: "bundle";
  readonly name: string;
  /** A directory is relative to the catalog's, so that the index is the same wherever that is. */
  readonly source?: BundleSource;
  readonly properties: readonly Property[];
  readonly relatedImages: readonly string[];
  readonly minKubeVersion?: string;
  readonly displayName?: string;
  readonly summary?: string;
  readonly keywords?: readonly string[];
}

/** What the index keeps of one object of a catalog. Changing this shape needs a new `INDEX_FORMAT`. */
export type CatalogRecord =
  | { readonly kind: "package"; readonly defaultChannel?: string; readonly description?: string }
  | {
      readonly kind: "channel";
      readonly name: string;
      readonly entries: readonly ChannelEntry[];
      readonly byVersion?: boolean;
    }
  | BundleRecord
  | { readonly kind: "deprecations"; readonly entries: readonly { schema: string; name?: string; message: string }[] }
  | { readonly kind: "fault"; readonly message: string };

/** Go matches JSON keys whatever their case, and reads null as unset. */
function field(object: unknown, key: string): unknown {
  if (!isObject(object)) return undefined;
  if (key in object) return object[key] ?? undefined;
  const lower = key.toLowerCase();
  for (const other in object)
    if (other.length === key.length && other.toLowerCase() === lower) return object[other] ?? undefined;
  return undefined;
}

function looseText(object: unknown, key: string): string | undefined {
  const value = field(object, key);
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** A number is refused, not converted: YAML has already made 4.1 of a channel called 4.10. */
function asText(value: unknown, what: string): string {
  if (typeof value === "string") return value;
  throw new OlmError(`${what} must be text${typeof value === "object" ? "" : "; put it in quotes"}`);
}

function text(object: unknown, key: string): string | undefined {
  return asText(field(object, key) ?? "", key) || undefined;
}

function requiredText(object: unknown, key: string, owner: string): string {
  const value = text(object, key);
  if (value === undefined) throw new OlmError(`${owner} has no ${key}`);
  return value;
}

function list(object: unknown, key: string): unknown[] {
  const value = field(object, key) ?? [];
  if (!Array.isArray(value)) throw new OlmError(`${key} must be a list`);
  return value;
}

function propertyValue(type: string, value: unknown): unknown {
  if (type === "olm.gvk" || type === "olm.gvk.required")
    return {
      group: text(value, "group") ?? "",
      version: text(value, "version") ?? "",
      kind: text(value, "kind") ?? "",
    } satisfies Gvk;
  if (type === "olm.package")
    return {
      packageName: requiredText(value, "packageName", type),
      version: requiredText(value, "version", type),
      release: text(value, "release"),
    };
  if (type === "olm.package.required")
    return {
      packageName: requiredText(value, "packageName", type),
      versionRange: requiredText(value, "versionRange", type),
    };
  if (isDeeperThan(value, CATALOG_LIMITS.propertyDepth))
    throw new OlmError(`${type} nests deeper than ${CATALOG_LIMITS.propertyDepth} levels`);
  if (type === "olm.constraint" && Buffer.byteLength(JSON.stringify(value ?? null)) > CATALOG_LIMITS.constraintBytes)
    throw new OlmError(`${type} is over the limit of ${CATALOG_LIMITS.constraintBytes} bytes`);
  return value ?? null;
}

function bundleRecord(blob: JsonObject): BundleRecord {
  const properties: Property[] = [];
  let metadata: unknown;
  for (const property of list(blob, "properties")) {
    const [type, value] = [requiredText(property, "type", "a property"), field(property, "value")];
    if (type === "olm.csv.metadata") metadata = value;
    else if (type !== "olm.bundle.object") properties.push({ type, value: propertyValue(type, value) });
  }
  const [image, keywords] = [text(blob, "image"), field(metadata, "keywords")];
  const name = requiredText(blob, "name", "it");
  const relatedImages = list(blob, "relatedImages").map((related) => text(related, "image"));
  return {
    kind: "bundle",
    name,
    source: image === undefined ? undefined : { image },
    properties,
    relatedImages: [...new Set(relatedImages.filter((related) => related !== undefined))],
    minKubeVersion: looseText(metadata, "minKubeVersion"),
    displayName: looseText(metadata, "displayName"),
    summary: looseText(field(metadata, "annotations"), "description"),
    keywords: Array.isArray(keywords) ? keywords.filter((word) => typeof word === "string") : undefined,
  };
}

function channelEntry(entry: unknown): ChannelEntry {
  const skips = list(entry, "skips").map((skipped) => asText(skipped, "an item of skips"));
  return {
    name: requiredText(entry, "name", "an entry"),
    replaces: text(entry, "replaces"),
    skips: skips.length > 0 ? skips : undefined,
    skipRange: text(entry, "skipRange"),
  };
}

const READERS = new Map<string, (blob: JsonObject) => CatalogRecord>([
  [
    "olm.package",
    (blob) => ({
      kind: "package",
      defaultChannel: text(blob, "defaultChannel"),
      description: looseText(blob, "description"),
    }),
  ],
  [
    "olm.channel",
    (blob) => ({
      kind: "channel",
      name: requiredText(blob, "name", "it"),
      entries: list(blob, "entries").map(channelEntry),
    }),
  ],
  ["olm.bundle", bundleRecord],
  [
    "olm.deprecations",
    (blob) => ({
      kind: "deprecations",
      entries: list(blob, "entries").map((entry) => ({
        schema: requiredText(field(entry, "reference"), "schema", "a reference"),
        name: text(field(entry, "reference"), "name"),
        message: requiredText(entry, "message", "an entry"),
      })),
    }),
  ],
]);

export function packageOf(blob: unknown): string | undefined {
  return looseText(blob, looseText(blob, "schema") === "olm.package" ? "name" : "package");
}

function whyNoObject(blob: unknown): string {
  if (Array.isArray(blob))
    return "it is a list. Write the objects one after another, with no [ ] or commas between them.";
  // YAML reads JSON that follows such a comment as one string.
  return typeof blob === "string" && blob.startsWith("//")
    ? "a comment starts with #, not with //."
    : "it has no schema.";
}

/** `undefined` for an object of a schema that OLM doesn't define. */
export function recordOf(blob: unknown, fileName: string): CatalogRecord | undefined {
  const schema = looseText(blob, "schema");
  if (!isObject(blob) || schema === undefined)
    return { kind: "fault", message: `${fileName} holds something that is not a catalog object: ${whyNoObject(blob)}` };
  const read = READERS.get(schema);
  if (!read) return undefined;
  try {
    const keys = Object.keys(blob).map((key) => key.toLowerCase());
    if (new Set(keys).size < keys.length) throw new OlmError("two of its keys differ only in case");
    requiredText(blob, schema === "olm.package" ? "name" : "package", "it");
    return read(blob);
  } catch (error) {
    if (!(error instanceof OlmError)) throw error;
    const name = looseText(blob, "name");
    return { kind: "fault", message: `${fileName}, ${schema}${name ? ` ${name}` : ""}: ${error.message}.` };
  }
}

/** The manifests that a bundle carries in `olm.bundle.object` properties. */
export function inlineManifests(blob: unknown): Uint8Array[] {
  return list(blob, "properties")
    .filter((property) => text(property, "type") === "olm.bundle.object")
    .map((property) => Buffer.from(requiredText(field(property, "value"), "data", "An olm.bundle.object"), "base64"));
}
