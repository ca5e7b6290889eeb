import * as pulumi from "@pulumi/pulumi";
import type { Condition } from "../provider/common/findings.js";
import { isCrd, refOf } from "../provider/common/objects.js";
import type { History } from "../provider/model/history.js";
import type { ObjectStatus } from "../provider/model/record.js";
import { lockOf, lockText, previousLockOf } from "../provider/plan/lock.js";
import type { DynamicResource } from "./dynamic.js";
import type { ExtensionArgs } from "./extension-args.js";
import { unknownValue } from "./inputs.js";
import { registerInstallation } from "./installation.js";
import { extensionOutcome, type BundleChoice, type Outcome } from "./outcome.js";
import { chooseAlone, outcomeOf } from "./planning.js";
import { currentRun } from "./program-run.js";
import { referenceOutcome } from "./reference.js";
import { kubernetesProviderOf } from "./target.js";

/** @internal How a set hands a member its choice, and how `get` asks for a reference. */
export const origin = Symbol("origin");

/** @internal */
export interface InternalArgs extends ExtensionArgs {
  readonly [origin]?: Promise<BundleChoice> | "reference";
}

function historyOf({ plan, record }: Outcome): History {
  return plan?.history ?? record ?? {};
}

/** Only mocks come here with a plan, and under them every update succeeds. */
function conditionsOf({ plan, record }: Outcome): Condition[] {
  if (!plan) return [...(record?.conditions ?? [])];
  return [{ type: "Ready", status: "True", reason: "Installed", message: `${plan.selection.target.name} is running` }];
}

function objectsOf({ plan, record }: Outcome): ObjectStatus[] {
  const planned = plan?.change.hops
    .at(-1)
    ?.objects.map(({ object }) => ({ ...refOf(object), state: "Ready" as const }));
  return planned ?? (record?.inventory ?? []).map((entry) => ({ ...refOf(entry), state: entry.state }));
}

/**
 * One operator, installed once per cluster. Its outputs are known at preview when the cluster is, but for `objects` and
 * `conditions`.
 * @example
 * ```ts
 * const grafana = new olm.Extension("grafana-operator", { catalogs: [hub], version: "^5.15", namespace: "monitoring" });
 * ```
 */
export class Extension extends pulumi.ComponentResource {
  /** The package's name. */
  readonly package: pulumi.Output<string>;
  /** The installed version; in a preview, the one that the update would leave. */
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
  /** The same for the last healthy version before this one. Going back to it needs no upgrade edge. */
  readonly previousLock: pulumi.Output<string | undefined>;
  /** Each object's reference and state. */
  readonly objects: pulumi.Output<ObjectStatus[]>;
  /** `Ready`, and where true `CatalogUnavailable`, `UsingStaleCatalog`, `RemovedFromCatalog` and `Deprecated`. */
  readonly conditions: pulumi.Output<Condition[]>;
  /** @internal */
  readonly [extensionOutcome]: Promise<Outcome>;

  /** A read-only handle to what another stack has installed, for its `Operand`s. `package` defaults to `name`. */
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
    if (!source)
      component.run.declarations.announce(
        typeof args?.package === "string" ? args.package : name,
        this,
        kubernetesProviderOf(this),
      );
    const outcome =
      source === "reference"
        ? referenceOutcome(component, args)
        : outcomeOf(component, source ?? chooseAlone(component, args));
    const installation: DynamicResource | undefined =
      source === "reference" ? undefined : registerInstallation(component, outcome);
    this[extensionOutcome] = outcome;

    const from = <T>(
      pick: (known: Outcome) => T | undefined,
      certain = (known: Outcome): boolean => !known.tentative,
    ): pulumi.Output<T> => {
      const value = outcome.then((known) =>
        certain(known) && !known.blocked ? (pick(known) as T) : unknownValue<T>(),
      );
      return installation?.whenDone(value) ?? (pulumi.output(value) as pulumi.Output<T>);
    };
    this.package = from(
      (known) => known.package,
      (known) => !known.tentative || known.selection !== undefined,
    );
    this.version = from((known) => historyOf(known).installed?.version);
    this.channel = from((known) => historyOf(known).installed?.channel);
    this.bundle = from((known) => historyOf(known).installed?.name);
    this.namespace = from(
      ({ plan, record }) => plan?.namespace ?? record?.namespace,
      (known) => !known.tentative || known.selection?.request.options.namespace !== undefined,
    );
    this.latestVersion = from(({ selection }) => selection?.latestVersion);
    this.images = from(({ plan, record }) => [...(plan?.images ?? record?.images ?? [])]);
    this.crds = from(({ plan, record }) => [
      ...(plan?.crds ?? record?.inventory.filter(isCrd).map((crd) => crd.name) ?? []),
    ]);
    this.lock = from((known) => lockText({ [known.package]: lockOf(historyOf(known)) }));
    this.previousLock = from((known) => {
      const previous = previousLockOf(historyOf(known));
      return previous && lockText({ [known.package]: previous });
    });
    // Mocks and references have no provider to report these.
    const reported = <T>(key: string, otherwise: (known: Outcome) => T): pulumi.Output<T> =>
      installation && !component.run.mocked ? installation.output<T>(key) : from(otherwise);
    this.objects = reported("inventory", objectsOf);
    this.conditions = reported("conditions", conditionsOf).apply(async (recorded) => [
      ...recorded,
      ...((await outcome).selection?.conditions ?? []),
    ]);
    this.registerOutputs();
  }
}
