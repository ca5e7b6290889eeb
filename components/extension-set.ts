import * as pulumi from "@pulumi/pulumi";
import { isObject } from "../provider/common/json.js";
import { anything, fields, mapOf } from "../provider/common/shape.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import { dnsLabel } from "../provider/k8s/dns-names.js";
import { acknowledgedIn } from "../provider/model/acknowledge.js";
import type { ReadinessSignals } from "../provider/model/change.js";
import {
  blockersFrom,
  hasErrors,
  invalidOptions,
  refuseOn,
  warning,
  type Finding,
} from "../provider/model/findings.js";
import type { History } from "../provider/model/history.js";
import type { RegistryOptions } from "../provider/oci/options.js";
import { givenLocks, setLocks } from "../provider/plan/lock.js";
import type { Selection } from "../provider/plan/selection.js";
import { selectSet } from "../provider/plan/set.js";
import type { Catalog } from "./catalog.js";
import { urnOf } from "./dynamic.js";
import { Extension, origin, type InternalArgs } from "./extension.js";
import type { ExtensionArgs } from "./extension-args.js";
import { isPlain, settle, unknownValue, type DeepInput } from "./inputs.js";
import {
  defaultsShape,
  memberResourceOptions,
  memberShape,
  resourceOptionsProblems,
  withDefaults,
  type Layers,
  type MemberResourceOptions,
  type ProgramOptions,
} from "./member-options.js";
import { catalogsShape } from "./options-table.js";
import { extensionOutcome, type BundleChoice } from "./outcome.js";
import { factsFor, policyInAdvance, selectDespite, type PlannedComponent } from "./planning.js";
import { currentRun, progressOf, show } from "./program-run.js";
import { draftRequest, sourceProblems, type GivenOptions } from "./requests.js";
import { extensionDone, extensionRunning } from "./running.js";
import { kubernetesProviderOf, targetOf, type Target } from "./target.js";
import { upstreamOf } from "./upstream.js";

/** `T`, where `null` removes what a set's `defaults` have under that key. */
export type Removable<T> = { readonly [Key in keyof T]?: T[Key] | null };

/**
 * A member's options. Its key in `extensions` is its package. They add to the set's `defaults`.
 *
 * - Maps merge, and `null` removes a key: `config` at any depth, `imageMirrors`, `registry`, and the signals of
 *   `upgradeReadiness`. `watchNamespace` and `watchNamespaces` displace each other.
 * - Lists append, inside `config` too: `patches`, `prerequisites`, `imagePullSecrets`, `provided`, `force` and
 *   `acknowledge`. The member's prerequisite, variable, volume or mount replaces the default's of the same name or path.
 * - Demands add up: both `verify` and both `policy` must hold, a kind must be in both `allowedKinds`, and the member's
 *   `postRender` runs after the default's.
 * - Any other value replaces the default.
 *
 * `null` in place of a whole option drops its default, unless that is a demand.
 */
export interface MemberArgs
  extends
    Pick<ExtensionArgs, "verify" | "policy" | "allowedKinds" | "postRender">,
    Removable<
      Omit<
        ExtensionArgs,
        | "package"
        | "verify"
        | "policy"
        | "allowedKinds"
        | "postRender"
        | "imageMirrors"
        | "registry"
        | "upgradeReadiness"
      >
    > {
  /** As for an `Extension`. */
  readonly imageMirrors?: DeepInput<Record<string, string | null>> | null;
  /** As for an `Extension`. */
  readonly registry?: DeepInput<
    Removable<{
      [Key in keyof RegistryOptions]: Key extends "credentials" | "mirrors"
        ? Removable<RegistryOptions[Key]>
        : RegistryOptions[Key];
    }>
  > | null;
  /** As for an `Extension`. */
  readonly upgradeReadiness?: DeepInput<Removable<ReadinessSignals>> | null;
  /**
   * `false`: the member's own patches replace those of `defaults`, in place of following them.
   * @defaultValue `true`
   */
  readonly inheritPatches?: pulumi.Input<boolean>;
}

/** The options that a set's members and dependencies can share. */
export type DefaultArgs = Omit<
  ExtensionArgs,
  "package" | "catalogs" | "bundle" | "lock" | "version" | "startingVersion" | "channel"
> &
  Pick<MemberArgs, "inheritPatches">;

export interface ExtensionSetArgs {
  /** The catalogs of every member that lists none of its own, and of their dependencies. */
  readonly catalogs?: pulumi.Input<readonly pulumi.Input<Catalog>[]>;
  /**
   * The members, by package. The keys must be known when the program runs.
   * @example
   * ```ts
   * { "rabbitmq-messaging-topology-operator": { version: "^1.15" } }
   * ```
   */
  readonly extensions: Readonly<Record<string, pulumi.Input<MemberArgs>>>;
  /** Options for every member and dependency. A member's own add to them, as `MemberArgs` says. */
  readonly defaults?: pulumi.Input<DefaultArgs>;
  /** The `lock` or `previousLock` output of a set: exactly those bundles, dependencies included. */
  readonly lock?: pulumi.Input<string | object | undefined>;
  /**
   * Pulumi's resource options for listed members, by package. They replace the set's own, but `dependsOn` adds to them.
   *
   * An extension that is to meet a dependency belongs in the set's own `dependsOn`. A member is named
   * `<set>-<package>`, and the set is its parent.
   * @example
   * ```ts
   * { "cert-manager": { protect: true } }
   * ```
   */
  readonly resourceOptions?: Readonly<Record<string, MemberResourceOptions>>;
}

interface GivenSet extends ProgramOptions, Pick<GivenOptions, "catalogs" | "lock"> {}

/** @internal How `fromYaml` puts what its files say between a set's `defaults` and its members' own options. */
export const fromFiles = Symbol("fromFiles");

/** @internal */
export interface InternalSetArgs extends ExtensionSetArgs {
  readonly [fromFiles]?: (given: ProgramOptions, target: Target) => Promise<Layers>;
}

const shape = fields(
  {
    catalogs: catalogsShape,
    extensions: mapOf(memberShape),
    defaults: defaultsShape,
    lock: anything,
    resourceOptions: anything,
  },
  { required: ["extensions"] },
);

interface SetChoice extends Omit<BundleChoice, "package" | "selection" | "unknown" | "acknowledged" | "policy"> {
  readonly selections: readonly Selection[];
  readonly optionsFor: (member: string) => GivenOptions;
  readonly unknown: Readonly<Record<string, readonly string[]>>;
}

/** The set's `catalogs` and `lock` serve each member that has no source of its own. */
function withSource({ catalogs, lock }: GivenSet, options: GivenOptions): GivenOptions {
  return options.bundle ? options : { catalogs, lock, ...options };
}

/** Settling drops a key whose value is `undefined`, but by then the key has named a resource. */
function undefinedMembers(listed: object, settled: object): string[] {
  return Object.keys(listed)
    .filter((key) => !Object.hasOwn(settled, key))
    .map((key) => `extensions.${key} is undefined. Write {} to install it with the defaults, or leave the key out.`);
}

async function chooseTogether(
  { resource, name, opts, run }: PlannedComponent,
  args: InternalSetArgs,
): Promise<SetChoice> {
  // Settled with the rest, one member's dependsOn would hold up every member.
  const settling = settle<GivenSet>({ ...args, resourceOptions: undefined });
  const [{ value, secrets, dependencies, findings }] = await Promise.all([settling, urnOf(resource)]);
  let target: Target = { connection: UNKNOWN };
  let layers: Layers = {
    optionsOf: (member) => withDefaults(value.defaults ?? {}, (member && value.extensions?.[member]) || {}),
  };
  const optionsFor = (member?: string): GivenOptions => withSource(value, layers.optionsOf(member));
  const finish = async (
    more: Finding[],
    selections: readonly Selection[] = [],
    unknown: SetChoice["unknown"] = {},
  ): Promise<SetChoice> => {
    const said = [...findings, ...more].map((finding) => ({ ...finding, message: secrets.redact(finding.message) }));
    await show(said, resource, acknowledgedIn(value.defaults));
    const blocked = hasErrors(said);
    return {
      selections,
      unknown,
      blocked,
      optionsFor,
      set: name,
      target,
      secrets,
      dependencies,
      findings: said.filter(({ severity }) => blocked && severity === "error"),
    };
  };
  try {
    const listed = Object.keys(isObject(value.extensions) ? value.extensions : {});
    const problems = [
      ...shape(value, ""),
      ...(isPlain(args.extensions)
        ? undefinedMembers(args.extensions, value.extensions)
        : ["extensions must be a plain object, as its keys name resources. Its values may be Inputs."]),
      ...resourceOptionsProblems(args.resourceOptions, listed),
      ...listed.flatMap((key) => [
        ...dnsLabel(key, `The key "${key}" of extensions`),
        ...sourceProblems(optionsFor(key), `extensions.${key}.`),
      ]),
    ];
    refuseOn(invalidOptions(problems));
    target = await targetOf(resource, run);
    layers = (await args[fromFiles]?.(value, target)) ?? layers;
    const draft = (key: string, options: GivenOptions): ReturnType<typeof draftRequest> =>
      draftRequest(key, { ...options, package: key }, secrets, progressOf(resource), {
        cluster: target.cluster,
        session: run.registries,
      });
    const [drafts, forDependencies, facts, { planned, mayInstall }] = await Promise.all([
      Promise.all(listed.map((key) => draft(key, optionsFor(key)))),
      draft("dependency", optionsFor()),
      factsFor(target, run),
      upstreamOf(resource, opts.dependsOn, target.connection),
    ]);
    const members = drafts.flatMap(({ request }) => request ?? []);
    if (!forDependencies.request || members.length < drafts.length) {
      const open = [...new Set([...drafts, forDependencies].flatMap(({ unknown }) => unknown))];
      const held = (facts?.records ?? [])
        .filter((record) => record.owner === run.owner && record.set === name)
        .map((record) => record.package);
      return await finish([], [], Object.fromEntries([...listed, ...held].map((key) => [key, open])));
    }
    const declaredElsewhere = run.declarations.announcedByOthers(resource, target.provider);
    const otherSets = run.declarations.setsBesides(name);
    const set = {
      name,
      owner: run.owner,
      members,
      dependency: forDependencies.request,
      declaredElsewhere,
      otherSets,
    };
    const selections = await run.track(
      selectDespite(!facts || mayInstall === true, (ignoreDependencies) =>
        selectSet(set, { facts, planned, ignoreDependencies }),
      ),
    );
    // Pulumi would delete a dependency that isn't registered.
    if (target.unreachable)
      return await finish([], [], Object.fromEntries(selections.map(({ request }) => [request.package, []])));
    const doubt =
      target.connection === UNKNOWN
        ? [
            warning(
              "preview-tentative-dependencies",
              "The cluster isn't known yet, so changes to this set's dependencies are tentative.",
            ),
          ]
        : [];
    const bundles = [...planned, ...selections.map(({ target, request }) => ({ ...target, package: request.package }))];
    const refusals = selections.map((selection) => {
      const key = selection.request.package;
      const options = optionsFor(key);
      const own = { package: key, selection, policy: options.policy, acknowledged: acknowledgedIn(options) };
      const choice = { ...own, set: name, target, secrets, dependencies, unknown: [], findings: [] };
      return policyInAdvance({ resource, name: `${name}-${key}`, opts, run }, choice, bundles);
    });
    return await finish(
      [...doubt, ...(layers.review?.(selections) ?? []), ...(await run.track(Promise.all(refusals))).flat()],
      selections,
      Object.fromEntries(listed.map((key, index) => [key, drafts[index]?.unknown ?? []])),
    );
  } catch (error) {
    return finish(target.unreachable ? [] : blockersFrom(error));
  }
}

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
    const choice = chooseTogether({ resource: this, name, opts, run }, args);
    const members = new Map<string, Extension>();
    const add = (key: string): void => {
      const own = choice.then(({ selections, unknown, optionsFor, ...shared }) => ({
        ...shared,
        package: key,
        acknowledged: acknowledgedIn(optionsFor(key)),
        policy: optionsFor(key).policy,
        unknown: unknown[key] ?? [],
        selection: selections.find(({ request }) => request.package === key),
      }));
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
    this.everyone = choice.then(({ selections, unknown }) => {
      for (const key of [...selections.map(({ request }) => request.package), ...Object.keys(unknown)])
        if (!members.has(key)) add(key);
      return members;
    });

    const all = pulumi
      .output(this.everyone.then((each) => [...each.values()].map((member) => member[extensionDone])))
      .apply(() => historiesOf([...members.values()]));
    this.versions = all.apply((histories) =>
      Object.fromEntries(Object.entries(histories).map(([key, { installed }]) => [key, installed?.version ?? ""])),
    );
    const locks = async (histories: Record<string, History>): Promise<ReturnType<typeof setLocks>> =>
      setLocks(histories, givenLocks((await choice).selections.map(({ request }) => request)));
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
