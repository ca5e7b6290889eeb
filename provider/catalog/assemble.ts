import { join } from "node:path";
import { OlmError } from "../common/errors.js";
import { canonicalJson, compareText, textAt } from "../common/json.js";
import type { Property } from "../model/properties.js";
import { byVersion, isRelease, parseVersion } from "../model/versions.js";
import type { CatalogBundle, CatalogPackage, PackageSummary } from "./model.js";
import type { BundleRecord, CatalogRecord } from "./records.js";

type Records<Kind> = Extract<CatalogRecord, { kind: Kind }>[];

/** Everything that a catalog says of one package. */
interface Parts {
  readonly name: string;
  readonly packages: Records<"package">;
  readonly channels: Records<"channel">;
  readonly bundles: readonly (BundleRecord & { readonly version: string; readonly release?: string })[];
}

type Rule = (parts: Parts) => string[];

const MOST_PROBLEMS = 20;

function repeated(names: readonly string[]): string[] {
  const seen = new Set<string>();
  return [...new Set(names.filter((name) => seen.size === seen.add(name).size))];
}

function namesOf(items: readonly { readonly name: string }[]): string[] {
  return items.map(({ name }) => name);
}

function identitiesOf({ properties }: BundleRecord): unknown[] {
  return properties.filter(({ type }) => type === "olm.package").map(({ value }) => value);
}

const declaredOnce: Rule = ({ packages, channels, bundles }) => [
  ...(packages.length === 1 ? [] : [`it has ${packages.length} olm.package objects, and needs exactly one.`]),
  ...repeated(namesOf(channels)).map((name) => `channel ${name} is declared more than once.`),
  ...repeated(namesOf(bundles)).map((name) => `bundle ${name} is declared more than once.`),
];

const defaultChannelExists: Rule = ({ packages, channels }) =>
  packages
    .filter(({ defaultChannel = "" }) => !namesOf(channels).includes(defaultChannel))
    .map(
      ({ defaultChannel = "" }) =>
        `its defaultChannel "${defaultChannel}" is none of its channels (${namesOf(channels).join(", ") || "none"}).`,
    );

const entriesHaveBundles: Rule = ({ channels, bundles }) => {
  const known = new Set(namesOf(bundles));
  return channels.flatMap(({ name: channel, entries }) => [
    ...(entries.length === 0 ? [`channel ${channel} has no entries.`] : []),
    ...repeated(namesOf(entries)).map((name) => `channel ${channel} lists ${name} more than once.`),
    ...namesOf(entries)
      .filter((name) => !known.has(name))
      .map((name) => `channel ${channel} lists ${name}, which has no olm.bundle.`),
  ]);
};

const bundlesAreIdentified: Rule = ({ name, bundles }) =>
  bundles.flatMap((bundle) => {
    const identities = identitiesOf(bundle);
    if (identities.length !== 1 || textAt(identities, 0, "packageName") !== name)
      return `bundle ${bundle.name} needs exactly one olm.package property, with the packageName "${name}".`;
    if (!parseVersion(bundle.version))
      return `bundle ${bundle.name} has the version "${bundle.version}", which is not one such as "1.2.3".`;
    if (bundle.release !== undefined && !isRelease(bundle.release))
      return `bundle ${bundle.name} has the release "${bundle.release}", which is not one such as "1" or "2.a".`;
    return bundle.source ? [] : `bundle ${bundle.name} has neither an image nor olm.bundle.object properties.`;
  });

const versionsAreUnique: Rule = ({ bundles }) => {
  const distinct = [...new Map(bundles.map((bundle) => [bundle.name, bundle])).values()];
  return repeated(
    distinct.flatMap(({ version, release }) => (release ? `${version} release ${release}` : version || [])),
  ).map((version) => `several bundles have the version ${version}.`);
};

/** The shape of a channel's graph is not judged here: it would break the package's other channels. */
const RULES = [declaredOnce, defaultChannelExists, entriesHaveBundles, bundlesAreIdentified, versionsAreUnique];

/** Sources list properties in different orders and some twice, which must not change what is resolved. */
function ordered(properties: readonly Property[]): Property[] {
  const keyed = properties.map((property): [string, Property] => {
    const { type, value } = property;
    return [`${type} ${type.startsWith("olm.gvk") ? JSON.stringify(value) : canonicalJson(value)}`, property];
  });
  return [...new Map(keyed)].sort(([a], [b]) => compareText(a, b)).map(([, property]) => property);
}

function partsOf(name: string, records: readonly CatalogRecord[]): Parts {
  const channels = records.filter((record) => record.kind === "channel");
  const listed = new Set(channels.flatMap(({ entries }) => namesOf(entries)));
  return {
    name,
    packages: records.filter((record) => record.kind === "package"),
    channels,
    bundles: records
      .filter((record): record is BundleRecord => record.kind === "bundle" && listed.has(record.name))
      .map((record) => {
        const bundle = { ...record, properties: ordered(record.properties) };
        const [identity] = identitiesOf(bundle);
        return { ...bundle, version: textAt(identity, "version") ?? "", release: textAt(identity, "release") };
      }),
  };
}

function given<Key extends string, Value>(key: Key, value: Value | undefined): Partial<Record<Key, Value>> {
  return value === undefined ? {} : ({ [key]: value } as Record<Key, Value>);
}

export interface Assembled {
  readonly package: CatalogPackage;
  readonly summary: PackageSummary;
}

/** Joins and checks one package's records. `root` is the folder that bundle directories are relative to. */
export function assemble(name: string, records: readonly CatalogRecord[], root = ""): Assembled {
  const parts = partsOf(name, records);
  // After a fault the rules would only report what it left missing.
  const faults = records.flatMap((record) => (record.kind === "fault" ? record.message : []));
  const problems = faults.length > 0 ? faults : RULES.flatMap((rule) => rule(parts));
  if (problems.length > 0) throw new OlmError([...new Set(problems)].slice(0, MOST_PROBLEMS));

  const deprecations = records.flatMap((record) => (record.kind === "deprecations" ? record.entries : []));
  const deprecation = (schema: string, target?: string): { deprecation?: string } =>
    given(
      "deprecation",
      deprecations.find((entry) => entry.schema === schema && (!target || entry.name === target))?.message.trim(),
    );
  const sorted = parts.bundles.toSorted(byVersion);
  const rank = new Map(sorted.map((bundle, position) => [bundle.name, position]));
  const bundles = sorted.flatMap(({ source, ...bundle }): CatalogBundle | [] =>
    source
      ? {
          package: name,
          name: bundle.name,
          version: bundle.version,
          ...given("release", bundle.release),
          source: "directory" in source ? { directory: join(root, source.directory) } : source,
          properties: bundle.properties,
          relatedImages: bundle.relatedImages,
          ...given("minKubeVersion", bundle.minKubeVersion),
          ...deprecation("olm.bundle", bundle.name),
        }
      : [],
  );
  const channels = parts.channels
    .toSorted((a, b) => compareText(a.name, b.name))
    .map((channel) => ({
      name: channel.name,
      entries: channel.entries.toSorted((a, b) => (rank.get(a.name) ?? 0) - (rank.get(b.name) ?? 0)),
      ...given("byVersion", channel.byVersion),
      ...deprecation("olm.channel", channel.name),
    }));

  const { defaultChannel = "", description } = parts.packages[0] ?? {};
  const shown = sorted.findLast(({ displayName, summary }) => displayName ?? summary);
  const facts = { name, defaultChannel, ...given("description", description ?? shown?.summary) };
  return {
    package: { ...facts, channels, bundles, ...deprecation("olm.package") },
    summary: { ...facts, ...given("displayName", shown?.displayName), ...given("keywords", shown?.keywords) },
  };
}
