import type * as pulumi from "@pulumi/pulumi";
import type { ReadinessSignals } from "../provider/model/change.js";
import type { RegistryOptions } from "../provider/oci/options.js";
import type { Catalog } from "./catalog.js";
import type { ExtensionArgs } from "./extension-args.js";
import type { DeepInput } from "./inputs.js";
import type { MemberResourceOptions } from "./member-options.js";
import type { DemandOption, PackageOption } from "./option-names.js";

/** `T`, where `null` removes what a set's `defaults` have under that key. */
export type Removable<T> = { readonly [Key in keyof T]?: T[Key] | null };

/** The options that are as for an `Extension`, but that `null` may stand inside them too. */
export interface MergedArgs {
  readonly imageMirrors?: DeepInput<Record<string, string | null>> | null;
  readonly registry?: DeepInput<
    Removable<{
      [Key in keyof RegistryOptions]: Key extends "credentials" | "mirrors"
        ? Removable<RegistryOptions[Key]>
        : RegistryOptions[Key];
    }>
  > | null;
  readonly upgradeReadiness?: DeepInput<Removable<ReadinessSignals>> | null;
}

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
    Pick<ExtensionArgs, DemandOption>,
    MergedArgs,
    Removable<Omit<ExtensionArgs, "package" | DemandOption | keyof MergedArgs>> {
  /**
   * `false`: the member's own patches replace those of `defaults`, in place of following them.
   * @defaultValue `true`
   */
  readonly inheritPatches?: pulumi.Input<boolean>;
}

/** The options that a set's members and dependencies can share. */
export type DefaultArgs = Omit<ExtensionArgs, PackageOption> & Pick<MemberArgs, "inheritPatches">;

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
