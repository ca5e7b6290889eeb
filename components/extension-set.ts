import * as pulumi from "@pulumi/pulumi";
import type { History } from "../provider/model/history.js";
import { givenLocks, setLocks } from "../provider/plan/lock.js";
import { chooseTogether } from "./choose-together.js";
import { Extension, origin, type InternalArgs } from "./extension.js";
import { isPlain, unknownValue } from "./inputs.js";
import { memberResourceOptions } from "./member-options.js";
import { extensionOutcome, type Outcome } from "./outcome.js";
import { currentRun } from "./program-run.js";
import { extensionDone, extensionRunning } from "./running.js";
import type { ExtensionSetArgs } from "./set-args.js";
import { kubernetesProviderOf } from "./target.js";

/** By package, for the members that are installed. */
async function historiesOf(members: readonly Extension[]): Promise<Record<string, History>> {
  const entries: [string, History][] = [];
  for (const member of members) {
    const [{ package: key, plan, tentative }, now] = await Promise.all([
      member[extensionOutcome],
      member[extensionRunning],
    ]);
    if (!plan || tentative || !now) return unknownValue();
    if (now !== "nothing") entries.push([key, now]);
  }
  return Object.fromEntries(entries);
}

/**
 * Extensions that are resolved together. The set adds their dependencies, installs everything in order, and removes a
 * dependency that nobody needs any more.
 *
 * In choosing dependencies it prefers, in order:
 *
 * 1. what is installed, which moves only if it must (or if the set's default `updatePolicy` is `"automatic"`);
 * 2. bundles that aren't deprecated;
 * 3. the dependent's catalog, then higher priority, then the catalog's name;
 * 4. default channels, then package name, channel name and nearness to the head.
 *
 * Where those choices conflict it tries the next ones, down to older versions of the packages that you requested, with
 * a warning. A package that you list in the set yourself follows its own `updatePolicy`, whatever its dependents need.
 * In a cycle, the package that the walk in name order reaches first is installed last. A dependency leaves when nothing
 * on the cluster needs it and its CRDs hold no objects but the stack's own Operands. It is installed again if it goes
 * missing.
 *
 * There is one bundle for each package. There is also one provider for each API among a set's members, and no
 * dependency is added that would be the second provider of an API. Extensions that you declare separately may provide
 * the same API, with a warning, if they ship the same CRD.
 *
 * - A dependency can't watch all namespaces: it gets the `watchNamespace` that it needs, and the preview says which.
 * - `certificates: "cert-manager"`: the member comes after the one that provides `cert-manager.io`. That one and its
 *   dependencies are self-signed.
 * - A member is struck from the list: it is removed, or stays as a dependency, with `defaults` for options, while
 *   anything needs it.
 * - An `Extension` becomes a member: it is taken over in place. To turn one into an unlisted dependency, list it for
 *   one update.
 * - A dependency is installed outside the set: it is used as it is, and never moved or removed.
 * - Two sets need the same dependency: name one in the other's `dependsOn`; otherwise both would add it, which is an
 *   error.
 *
 * What depends on a set waits for its dependencies too. A set is resolved for one cluster, so a member can't have a
 * provider of its own.
 * @example
 * ```ts
 * const set = new olm.ExtensionSet("messaging", { catalogs: [hub], extensions: { "rabbitmq-messaging-topology-operator": {} } });
 * ```
 */
export class ExtensionSet extends pulumi.ComponentResource {
  /** The listed members, for `Operand` and `dependsOn`. */
  readonly extensions: Readonly<Record<string, Extension>>;
  /** The version of every member and dependency, by package. */
  readonly versions: pulumi.Output<Record<string, string>>;
  /** JSON that pins every member and dependency, for the `lock` option. */
  readonly lock: pulumi.Output<string>;
  /**
   * The same, with each member that the last upgrade moved at its previous version.
   *
   * A dependency that left in that upgrade is no longer pinned, and comes from `catalogs` with a warning.
   */
  readonly previousLock: pulumi.Output<string | undefined>;
  private readonly everyone: Promise<ReadonlyMap<string, Extension>>;

  constructor(name: string, args: ExtensionSetArgs, opts: pulumi.ComponentResourceOptions = {}) {
    super("pulumi-olm:index:ExtensionSet", name, {}, opts);
    const run = currentRun();
    const listed = isPlain(args?.extensions) ? Object.keys(args.extensions) : [];
    run.declarations.announceSet(name);
    for (const key of listed) run.declarations.announce(key, this, kubernetesProviderOf(this));
    const choice = chooseTogether({ resource: this, name, opts, run }, args, listed);
    const members = new Map<string, Extension>();
    const add = (key: string): void => {
      const own = choice.then((outcomes) => outcomes.get(key) as Outcome);
      const dependsOn = own.then(async ({ selection }) => {
        const everyone = await this.everyone;
        return (selection?.after ?? []).map((other) => everyone.get(other));
      });
      const internal: InternalArgs = { [origin]: own };
      const options = memberResourceOptions({ parent: this, inherited: opts, dependsOn }, args.resourceOptions?.[key]);
      members.set(key, new Extension(`${name}-${key}`, internal, options));
    };
    listed.forEach(add);
    this.extensions = Object.fromEntries(members);
    this.everyone = choice.then((outcomes) => {
      for (const key of outcomes.keys()) if (!members.has(key)) add(key);
      return members;
    });

    const all = pulumi
      .output(this.everyone.then((each) => [...each.values()].map((member) => member[extensionDone])))
      .apply(() => historiesOf([...members.values()]));
    this.versions = all.apply((histories) =>
      Object.fromEntries(Object.entries(histories).map(([key, { installed }]) => [key, installed?.version ?? ""])),
    );
    const locks = async (histories: Record<string, History>): Promise<ReturnType<typeof setLocks>> =>
      setLocks(histories, givenLocks([...(await choice).values()].map(({ selection }) => selection?.request)));
    this.lock = all.apply(async (histories) => (await locks(histories)).lock);
    this.previousLock = all.apply(async (histories) => (await locks(histories)).previousLock);
    this.registerOutputs({ done: this.getData() });
  }

  /** @internal Pulumi waits for this before it lists a component's children, so `dependsOn` covers the dependencies. */
  protected override async initialize(): Promise<boolean> {
    // It is called from the base constructor, before ours has set anything.
    await Promise.resolve();
    await this.everyone;
    return true;
  }
}
