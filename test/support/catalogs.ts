import type { CatalogBundle, CatalogIndex, CatalogPackage, ChannelEntry } from "../../provider/catalog/model.js";
import { OlmError } from "../../provider/common/errors.js";
import { sha256 } from "../../provider/common/json.js";
import { gvkText } from "../../provider/k8s/objects.js";
import type { Property } from "../../provider/model/properties.js";
import { providedApis, type RankedCatalog } from "../../provider/resolve/index.js";

/** One bundle and its channel entry. Edges name versions; `replaces` is the previous bundle unless given or null. */
export interface BundleSketch extends Partial<Omit<CatalogBundle, "package">> {
  version: string;
  replaces?: string | null;
  skips?: string[];
  skipRange?: string;
}

type ChannelSketch = (string | BundleSketch)[];

/** A package from its channels, oldest bundle first. The first channel is the default; a bare list is "stable". */
export function catalogPackage(name: string, sketch: ChannelSketch | Record<string, ChannelSketch>): CatalogPackage {
  const bundles = new Map<string, CatalogBundle>();
  const nameOf = (version: string) => `${name}.v${version}`;
  const channels = Object.entries(Array.isArray(sketch) ? { stable: sketch } : sketch).map(([channel, items]) => {
    const entries: ChannelEntry[] = [];
    for (const item of items) {
      const full: BundleSketch = typeof item === "string" ? { version: item } : item;
      const { replaces, skips, skipRange, properties = [], ...facts } = full;
      const bundle = {
        package: name,
        name: nameOf(facts.release ? `${facts.version}-${facts.release}` : facts.version),
        source: { image: `registry.example/${name}:${facts.version}` },
        relatedImages: [],
        properties: [{ type: "olm.package", value: { packageName: name, version: facts.version } }, ...properties],
        ...facts,
      };
      if (!bundles.has(bundle.name)) bundles.set(bundle.name, bundle);
      const previous = replaces === undefined ? entries.at(-1)?.name : replaces === null ? undefined : nameOf(replaces);
      entries.push({ name: bundle.name, replaces: previous, skips: skips?.map(nameOf), skipRange });
    }
    return { name: channel, entries };
  });
  return { name, defaultChannel: channels[0]?.name ?? "", channels, bundles: [...bundles.values()] };
}

/** `broken` gives, by package name, the fault that asking for the package raises. */
export function memoryIndex(packages: readonly CatalogPackage[], broken: Record<string, string> = {}): CatalogIndex {
  const byName = new Map(packages.map((pkg) => [pkg.name, pkg]));
  const faults = new Map(Object.entries(broken));
  const names = [...byName.keys(), ...faults.keys()].sort();
  return {
    digest: sha256(JSON.stringify([packages, broken])),
    packageCount: names.length,
    packageNames: () => names,
    summaries: () =>
      names.map((name) => ({ name, defaultChannel: byName.get(name)?.defaultChannel, broken: faults.get(name) })),
    package: (name) => {
      const fault = faults.get(name);
      if (fault !== undefined) throw new OlmError(fault);
      return byName.get(name);
    },
    providersOf: (api) =>
      packages
        .filter(({ bundles }) =>
          bundles.some(({ properties }) => providedApis(properties).map(gvkText).includes(gvkText(api))),
        )
        .map(({ name }) => name),
  };
}

export function memoryCatalog(name: string, packages: readonly CatalogPackage[], priority = 0): RankedCatalog {
  return { name, priority, index: memoryIndex(packages) };
}

export const gvk = (kind: string) => ({ group: "example.com", version: "v1", kind });
export const providesApi = (kind: string): Property => ({ type: "olm.gvk", value: gvk(kind) });
export const needsApi = (kind: string): Property => ({ type: "olm.gvk.required", value: gvk(kind) });
export const hasLabel = (label: string): Property => ({ type: "olm.label", value: { label } });
export const needsLabel = (label: string): Property => ({ type: "olm.label.required", value: { label } });
export const constraint = (value: unknown): Property => ({ type: "olm.constraint", value });
export const needsPackage = (packageName: string, versionRange = ">=0.0.0"): Property => ({
  type: "olm.package.required",
  value: { packageName, versionRange },
});
