import { dig, isObject, textAt, type JsonObject } from "../provider/common/json.js";
import { countOf } from "../provider/common/plural.js";
import type { PermissionRow } from "../provider/review/model.js";
import { permissionText } from "../provider/review/permissions.js";
import { graphLines, type Graph } from "./graph.js";
import { indented, oneLine, table } from "./text.js";

/** What only the bundle itself tells. */
export interface BundleFacts {
  readonly namespace: string;
  readonly provides?: readonly string[];
  readonly installModes?: readonly string[];
  readonly images: readonly string[];
  /** Those that the operator may start. */
  readonly relatedImages: readonly string[];
  readonly permissions: readonly PermissionRow[];
  /** The least config that it accepts, where it needs any. */
  readonly config?: JsonObject;
  readonly configSchema: JsonObject;
}

/** What only a catalog tells. */
export interface CatalogFacts {
  readonly description?: string;
  readonly catalog: string;
  readonly defaultChannel: string;
  readonly channels: readonly { name: string; versions: readonly string[]; deprecation?: string }[];
  readonly graph: Graph;
  readonly snippet: string;
}

/** What `show --json` prints. */
export interface Overview extends Partial<BundleFacts>, Partial<CatalogFacts> {
  readonly package: string;
  readonly channel?: string;
  readonly version: string;
  readonly bundle: string;
  readonly bundleImage?: string;
  readonly isChart?: true;
  readonly minKubeVersion?: string;
  readonly provides: readonly string[];
  readonly dependencies: readonly string[];
}

function list(items: readonly string[] | undefined): string[] | undefined {
  return items && (items.length > 0 ? items.map((item) => oneLine(item)) : ["none"]);
}

function channelLines({ channels, defaultChannel }: Overview): string[] | undefined {
  return (
    channels &&
    table(
      channels.map(({ name, versions, deprecation }) => [
        `${name}${name === defaultChannel ? " (default)" : ""}${deprecation === undefined ? "" : " (deprecated)"}`,
        versions[0] ?? "",
        countOf(versions.length, "version"),
      ]),
    )
  );
}

function configLines({ configSchema, config = {} }: Overview): string[] | undefined {
  if (!isObject(configSchema?.properties)) return undefined;
  const rows = Object.entries(configSchema.properties).map(([key, schema]) => {
    const fields = dig(schema, "properties");
    const inside = isObject(fields) ? ` Fields: ${Object.keys(fields).join(", ")}.` : "";
    const onlyOwn = dig(schema, "enum") ? " It can only be the operator's own." : "";
    return [`${key}${key in config ? " (required)" : ""}`, `${textAt(schema, "description") ?? ""}${onlyOwn}${inside}`];
  });
  return table(rows);
}

export function overviewText(overview: Overview): string {
  const facts = {
    Catalog: overview.catalog,
    Channel: overview.channel,
    [overview.isChart ? "Chart" : "Bundle"]: overview.bundleImage ?? overview.bundle,
    Namespace: overview.namespace,
    "Install modes": overview.installModes?.join(", "),
    Kubernetes: overview.minKubeVersion && `${overview.minKubeVersion} or later`,
  };
  const heading = [
    oneLine(overview.description ?? "", 300),
    ...table(Object.entries(facts).flatMap(([label, value]) => (value ? [[`${label}:`, value]] : []))),
  ];
  const sections: [string, readonly string[] | undefined][] = [
    [`${overview.package} ${overview.version}`, heading.filter(Boolean)],
    ["Channels", channelLines(overview)],
    [
      `Versions and upgrade graph of ${overview.channel}, nearest to its head first`,
      overview.graph && graphLines(overview.graph),
    ],
    ["Provides", list(overview.provides)],
    ["Dependencies", list(overview.dependencies)],
    ["Images", list(overview.images)],
    ["Related images", overview.relatedImages?.length ? list(overview.relatedImages) : undefined],
    ["Permissions", list(overview.permissions?.map(permissionText))],
    ["Config (--schema prints the whole schema)", configLines(overview)],
    ["To install it", overview.snippet?.split("\n")],
  ];
  return sections.flatMap(([title, lines]) => (lines ? `${oneLine(title)}\n${indented(lines)}` : [])).join("\n\n");
}
