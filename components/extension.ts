import * as pulumi from "@pulumi/pulumi";
import { isCrd } from "../provider/k8s/objects.js";
import type { Condition } from "../provider/model/findings.js";
import { objectStatusesOf, type ExtensionRecord, type ObjectStatus } from "../provider/model/record.js";
import { givenLocks, lockOf, lockText, previousLockOf, withRanges, type LockedPackage } from "../provider/plan/lock.js";
import { chooseAlone } from "./choose.js";
import type { ExtensionArgs } from "./extension-args.js";
import { unknownValue } from "./inputs.js";
import { registerInstallation } from "./installation.js";
import { extensionOutcome, type Outcome } from "./outcome.js";
import { outcomeOf } from "./planning.js";
import { currentRun } from "./program-run.js";
import { referenceOutcome } from "./reference.js";
import { extensionDone, extensionRunning, runningAfter } from "./running.js";
import { declareIfSkippedExtension } from "./skipped.js";
import { kubernetesProviderOf } from "./target.js";

/** @internal How a set hands a member its choice, and how `get` asks for a reference. */
export const origin = Symbol("origin");

/** @internal */
export interface InternalArgs extends ExtensionArgs {
  readonly [origin]?: Promise<Outcome> | "reference";
}

function crdsOf({ inventory }: ExtensionRecord): string[] {
  return inventory
    .filter((entry) => isCrd(entry) && !entry.fresh && entry.state !== "Stale" && entry.state !== "DeleteFailed")
    .map(({ name }) => name)
    .sort();
}

/**
 * One operator, installed once per cluster. Its outputs are known at preview when the cluster is, but for `objects` and
 * `conditions`.
 *
 * In an update, an extension's outputs are read from its cluster record once Pulumi is done with it. A set's `versions`
 * and locks are made from its members' records. What the stack's outputs say depends on the run:
 *
 * - It succeeds, with or without `--target`: what is installed. An extension that was skipped keeps its version.
 * - It fails, with `--continue-on-error`: the last hop that held.
 * - It fails without that flag, or is killed: Pulumi ends the program early, so the stack keeps the outputs of the run
 *   before.
 *
 * In the last case Pulumi may print the outputs as removed, though its state keeps them. Pass `--continue-on-error`
 * where a pipeline reads the outputs of a failed run. Afterwards, `pulumi up --target '**:Catalog::*'` brings them up
 * to date and changes no extension. `kubectl get extensions.pulumi-olm.dev` is always current.
 *
 * - An extension that isn't installed has unknown outputs, and is left out of its set's. So is a dependency that the
 *   set no longer needs, even if the run didn't get to remove it.
 * - With `rollback: false`, the outputs name the last healthy version while the failed one is left in place.
 * @example
 * ```ts
 * const grafana = new olm.Extension("grafana-operator", { catalogs: [hub], version: "^5.15", namespace: "monitoring" });
 * ```
 */
export class Extension extends pulumi.ComponentResource {
  /** The package's name. */
  readonly package: pulumi.Output<string>;
  /** The installed version, as the cluster's record has it; in a preview, the one that the update would leave. */
  readonly version: pulumi.Output<string>;
  /** Unset for a `bundle`. */
  readonly channel: pulumi.Output<string | undefined>;
  /** The bundle's name, which is its CSV's. */
  readonly bundle: pulumi.Output<string>;
  /** Where the operator runs. */
  readonly namespace: pulumi.Output<string>;
  /** The channel's head, where a catalog says. */
  readonly latestVersion: pulumi.Output<string | undefined>;
  /** The images of the operator's pods, after mirrors. */
  readonly images: pulumi.Output<string[]>;
  /** The names of its CRDs. */
  readonly crds: pulumi.Output<string[]>;
  /** JSON that pins the installed bundle and the way to it, for the `lock` option. It holds no secrets. */
  readonly lock: pulumi.Output<string>;
  /**
   * The same for the last healthy version before this one. Going back to it needs no upgrade edge.
   *
   * After an upgrade of several hops, that is the last hop but one.
   */
  readonly previousLock: pulumi.Output<string | undefined>;
  /** Each object's reference and state. */
  readonly objects: pulumi.Output<ObjectStatus[]>;
  /** `Ready`, and where true `CatalogUnavailable`, `UsingStaleCatalog`, `RemovedFromCatalog` and `Deprecated`. */
  readonly conditions: pulumi.Output<Condition[]>;
  /** @internal */
  readonly [extensionOutcome]: Promise<Outcome>;
  /** @internal */
  readonly [extensionDone]: pulumi.Output<unknown>;
  /** @internal */
  readonly [extensionRunning]: ReturnType<typeof runningAfter>;

  /**
   * A read-only handle to what another stack has installed, for its `Operand`s. `package` defaults to `name`.
   *
   * The stack needs `get`, `create`, `patch` and `delete` on its operands, in their namespace. Two cluster-wide rights
   * make its preview better. Without `get` on:
   *
   * - `extensions.pulumi-olm.dev`: with a warning, the handle's outputs are empty, operands must name their namespace,
   *   and nothing checks that it is watched.
   * - `customresourcedefinitions`: the API server checks the object in a dry run.
   *
   * The handle has no bundle, so `fromExample` isn't available and the extension's `allowedKinds` doesn't apply.
   */
  static get(
    name: string,
    args: Pick<ExtensionArgs, "package" | "acknowledge"> = {},
    opts?: pulumi.ComponentResourceOptions,
  ): Extension {
    const internal: InternalArgs = { ...args, [origin]: "reference" };
    return new Extension(name, internal, opts);
  }

  constructor(name: string, args: ExtensionArgs, opts: pulumi.ComponentResourceOptions = {}) {
    const source = (args as InternalArgs | undefined)?.[origin];
    super(`pulumi-olm:index:Extension${source === "reference" ? "Reference" : ""}`, name, {}, opts);
    const component = { resource: this, name, opts, run: currentRun() };
    const key = typeof args?.package === "string" ? args.package : name;
    if (!source) component.run.declarations.announce(key, this, kubernetesProviderOf(this));
    const outcome =
      source === "reference"
        ? referenceOutcome(component, args)
        : outcomeOf(component, source ?? chooseAlone(component, args));
    const registered = source === "reference" ? undefined : registerInstallation(component, outcome);
    const installation = registered?.installation;
    this[extensionOutcome] = outcome;

    const running = outcome.then((known) => runningAfter(component, known, installation));
    // The output that reads it reports a failure.
    running.catch(() => undefined);
    this[extensionRunning] = running;

    // The URN is known once Pulumi is done with the Installation, even if it failed, and carries the dependency on it.
    this[extensionDone] = installation?.urn ?? this.urn;
    const output = <T>(value: () => Promise<T>): pulumi.Output<T> =>
      installation ? installation.urn.apply<T>(value) : (pulumi.output(value()) as pulumi.Output<T>);
    const from = <T>(
      pick: (now: ExtensionRecord, known: Outcome) => T | undefined,
      certain = (known: Outcome): boolean => !known.tentative,
    ): pulumi.Output<T> =>
      output(async () => {
        const [known, now] = await Promise.all([outcome, running]);
        return certain(known) && typeof now === "object" ? (pick(now, known) as T) : unknownValue<T>();
      });
    this.package = from(
      (_now, known) => known.package,
      (known) => !known.tentative || known.selection !== undefined,
    );
    this.version = from(({ installed }) => installed?.version);
    this.channel = from(({ installed }) => installed?.channel);
    this.bundle = from(({ installed }) => installed?.name);
    this.namespace = from(
      ({ namespace }) => namespace,
      (known) => !known.tentative || known.selection?.request.options.namespace !== undefined,
    );
    this.latestVersion = from((_now, { selection }) => selection?.latestVersion);
    this.images = from(({ images = [] }) => [...images]);
    this.crds = from(crdsOf);
    const textOf = (locked: LockedPackage, { package: key, selection }: Outcome): string =>
      lockText(withRanges({ [key]: locked }, givenLocks([selection?.request])));
    this.lock = from((now, known) => textOf(lockOf(now), known));
    this.previousLock = from((now, known) => {
      const previous = previousLockOf(now);
      return previous && textOf(previous, known);
    });
    // Pulumi knows whether a preview leaves these as they are.
    const reported = <T>(key: string, otherwise: (now: ExtensionRecord, known: Outcome) => T): pulumi.Output<T> =>
      installation && component.run.preview && !component.run.mocked ? installation.output<T>(key) : from(otherwise);
    this.objects = reported("inventory", objectStatusesOf);
    this.conditions = reported("conditions", (now) => [...now.conditions]).apply(async (recorded) => [
      ...recorded,
      ...((await outcome).selection?.conditions ?? []),
    ]);
    // Pulumi waits for a component's outputs before it deletes anything.
    const declared = registered && declareIfSkippedExtension(component.run, outcome, registered);
    this.registerOutputs(declared?.then(() => ({})));
  }
}
