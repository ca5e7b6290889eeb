import type { CatalogBundle } from "../provider/catalog/model.js";
import type { OpenedCatalog } from "../provider/catalog/source.js";
import { allFinished } from "../provider/common/async.js";
import { OlmError } from "../provider/common/errors.js";
import type { Property } from "../provider/model/properties.js";
import type { Pin } from "../provider/model/record.js";
import { isLocal, isPlain } from "../provider/model/sources.js";
import { fetchPinned } from "../provider/plan/bundles.js";
import { usable } from "../provider/plan/catalog-states.js";
import { apisOfChart } from "../provider/plan/chart-apis.js";
import type { LockedPackage, LockedPackages } from "../provider/plan/lock.js";
import type { ExtensionRequest } from "../provider/plan/request.js";
import { withTheirApis } from "../provider/plan/selection-context.js";
import { selectAlone } from "../provider/plan/standalone.js";
import { usablePackage } from "../provider/resolve/candidate.js";
import type { InstalledPackage, RankedCatalog } from "../provider/resolve/index.js";
import { commandLine } from "./advice.js";
import type { Invocation } from "./command.js";
import { configsOf } from "./config.js";
import { UsageError } from "./flags.js";
import { entryIn, NO_CATALOG } from "./lock-file.js";
import type { Current, Wanted } from "./lock-update.js";
import { namesCatalog, openCatalogs, requestFor } from "./sources.js";
import { signerOf } from "./verify.js";

/** Tells what a lock's bundles provide and need, which the lock itself doesn't. */
export class LockedBundles {
  readonly catalogs: readonly RankedCatalog[];

  private constructor(
    private readonly opened: readonly OpenedCatalog[],
    private readonly configs: ReadonlyMap<string, unknown>,
    private readonly invocation: Invocation,
  ) {
    this.catalogs = usable(opened);
  }

  /** `named` are the packages that the command line asks a catalog for. */
  static async open(
    invocation: Invocation,
    packages: LockedPackages,
    named: readonly string[] = [],
  ): Promise<LockedBundles> {
    const names = [...Object.keys(packages), ...named];
    const configs = configsOf(invocation, names);
    if (namesCatalog(invocation)) return new LockedBundles(await openCatalogs(invocation, names), configs, invocation);
    const alone = new LockedBundles([], configs, invocation);
    // A lock doesn't name its catalogs, and the public one may have another's package of the same name.
    if (named.length > 0 || !Object.entries(packages).every(([name, locked]) => alone.isStandalone(name, locked)))
      throw new UsageError(NO_CATALOG);
    return alone;
  }

  /** Whether it came from the `bundle` option, which leaves it no channel, and no catalog can stand in for that. */
  isStandalone(name: string, { channel, bundles }: LockedPackage): boolean {
    const source = bundles.at(-1)?.source;
    if (!source) return false;
    if ("manifests" in source || ("chart" in source && isLocal(source))) return true;
    return channel === undefined && !this.listed(name).some((bundle) => isPlain(bundle.source) === isPlain(source));
  }

  /** A package's bundles in all the catalogs. */
  listed(name: string): CatalogBundle[] {
    return this.catalogs.flatMap((catalog) => usablePackage(catalog, name)?.bundles ?? []);
  }

  /** `--provided`, and the packages that a pin remembers as provided. */
  provided(pin?: Pin): string[] {
    return [...new Set([...(this.invocation.flags.provided ?? []), ...Object.keys(pin?.providedApis ?? {})])];
  }

  requestFor(name: string, pin?: Pin): ExtensionRequest {
    const options = {
      config: this.configs.get(name),
      provided: this.provided(pin),
      verify: signerOf(this.invocation, "bundles"),
    };
    return requestFor(name, options, this.opened, this.invocation);
  }

  /** The bundle is pulled only where no catalog lists it. */
  async describe(name: string, pin: Pin, channel: string | undefined): Promise<InstalledPackage> {
    const listed = this.listed(name).find((bundle) => bundle.name === pin.name && !("manifests" in pin.source));
    const properties = listed?.properties ?? [
      ...(await fetchPinned(this.requestFor(name), pin)).properties,
      ...(pin.addedProperties ?? []),
    ];
    return { ...pin, package: name, channel, properties, provided: withTheirApis(this.provided(pin), [pin]) };
  }

  /**
   * The APIs that the charts among these packages provide with `--config`, or else their default values. Only a bundle can need one, so
   * nothing is rendered where all are charts.
   */
  async chartApis(packages: LockedPackages, wanted: readonly Wanted[] = []): Promise<Map<string, Property[]>> {
    const pinOf = (name: string): Pin | undefined => entryIn(packages, name)?.bundles.at(-1);
    const names = [...new Set([...Object.keys(packages), ...wanted.map((each) => each.package)])];
    const charts = names.filter((name) => "chart" in ((pinOf(name) ?? this.listed(name)[0])?.source ?? {}));
    const entries = (charts.length < names.length ? charts : []).map(async (name): Promise<[string, Property[]]> => {
      const [request, pin] = [this.requestFor(name), pinOf(name)];
      const version = wanted.find((each) => each.package === name)?.range;
      const bundle = pin
        ? await fetchPinned(request, pin)
        : (await selectAlone({ ...request, options: { ...request.options, version } })).bundle;
      return [name, (await apisOfChart(request, bundle, undefined)) ?? []];
    });
    return new Map(await allFinished(entries));
  }

  current(packages: LockedPackages): Promise<Current[]> {
    const all = Object.entries(packages).map(async ([name, locked]): Promise<Current> => {
      const target = locked.bundles.at(-1);
      if (!target)
        throw new OlmError(
          `The lock lists no bundle of ${name}. Take it out with \`${commandLine(this.invocation, "update", "--remove", name)}\`.`,
        );
      const bundle = await this.describe(name, target, locked.channel);
      return { locked, bundle, isStandalone: this.isStandalone(name, locked) };
    });
    return allFinished(all);
  }
}
