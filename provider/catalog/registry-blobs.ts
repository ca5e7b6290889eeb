import { compareText, parseQuietly, textAt, type JsonObject } from "../common/json.js";
import type { Property } from "../model/properties.js";
import type { ChannelEntry } from "./model.js";
import type { BundleMessage, PackageMessage } from "./registry-protocol.js";

function requirementOf({ type, value }: Property): Property {
  if (type === "olm.package") {
    const [packageName, versionRange] = [textAt(value, "packageName"), textAt(value, "version")];
    return { type: "olm.package.required", value: { packageName, versionRange } };
  }
  return type === "olm.gvk" || type === "olm.label" ? { type: `${type}.required`, value } : { type, value };
}

function parsed(list: BundleMessage["properties"] = []): Property[] {
  return list.map(({ type = "", value = "" }) => ({ type, value: parseQuietly(value) ?? value }));
}

/** Beside an image, the manifests that a server sends may be a stub. */
function inlineObjects({ bundlePath, object = [], csvJson }: BundleMessage): Property[] {
  if (bundlePath) return [];
  const hasCsv = object.some((text) => textAt(parseQuietly(text), "kind") === "ClusterServiceVersion");
  return [...object, ...(csvJson && !hasCsv ? [csvJson] : [])].map((text) => ({
    type: "olm.bundle.object",
    value: { data: Buffer.from(text).toString("base64") },
  }));
}

/** Servers say the same thing in up to three fields, and older ones in only some of them. */
function bundleBlob(row: BundleMessage): JsonObject {
  const { packageName, version } = row;
  const properties = parsed(row.properties);
  const isIdentified = properties.some(({ type }) => type === "olm.package");
  return {
    schema: "olm.bundle",
    package: packageName,
    name: row.csvName,
    image: row.bundlePath,
    properties: [
      ...properties,
      ...(isIdentified ? [] : [{ type: "olm.package", value: { packageName, version } }]),
      ...(row.providedApis ?? []).map((value) => ({ type: "olm.gvk", value })),
      ...(row.requiredApis ?? []).map((value) => ({ type: "olm.gvk.required", value })),
      ...parsed(row.dependencies).map(requirementOf),
      ...inlineObjects(row),
    ],
  };
}

/** Turns what a registry server says of one package into the objects of a file-based catalog. */
export class PackageListing {
  private readonly channels = new Map<string, Map<string, ChannelEntry>>();
  /** The deprecation message of each bundle seen. */
  private readonly bundles = new Map<string, string | undefined>();

  constructor(private readonly name: string) {}

  /** Gives the `olm.bundle` object the first time that a bundle is seen. */
  addRow(row: BundleMessage): JsonObject | undefined {
    const { channelName = "", csvName: name = "" } = row;
    const entries = this.channels.get(channelName) ?? new Map<string, ChannelEntry>();
    const earlier = entries.get(name);
    // Old SQLite servers send one more row, as a `replaces`, for each bundle that is skipped.
    const replaces = earlier?.replaces || row.replaces;
    const extra = row.replaces && row.replaces !== replaces ? [row.replaces] : [];
    const skips = [...new Set([...(earlier?.skips ?? []), ...(row.skips ?? []), ...extra])].filter(Boolean);
    this.channels.set(channelName, entries.set(name, { name, replaces, skips, skipRange: row.skipRange }));
    if (this.bundles.has(name)) return undefined;
    this.bundles.set(name, row.deprecation?.message);
    return bundleBlob(row);
  }

  /** All but the bundles, sorted so that the order of the rows doesn't change the catalog's digest. */
  blobs(facts: PackageMessage): JsonObject[] {
    const deprecations = [
      { schema: "olm.package", name: "", message: facts.deprecation?.message },
      ...(facts.channels ?? []).map(({ name = "", deprecation }) => ({
        schema: "olm.channel",
        name,
        message: deprecation?.message,
      })),
      ...[...this.bundles].map(([name, message]) => ({ schema: "olm.bundle", name, message })),
    ]
      .filter(({ message }) => message)
      .sort((a, b) => compareText(`${a.schema} ${a.name}`, `${b.schema} ${b.name}`))
      .map(({ message, ...reference }) => ({ reference, message }));
    return [
      { schema: "olm.package", name: this.name, defaultChannel: facts.defaultChannelName },
      { schema: "olm.deprecations", package: this.name, entries: deprecations },
      ...[...this.channels].map(([name, entries]) => ({
        schema: "olm.channel",
        package: this.name,
        name,
        entries: [...entries.values()].sort((a, b) => compareText(a.name, b.name)),
      })),
    ];
  }
}
