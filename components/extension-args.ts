import type * as pulumi from "@pulumi/pulumi";
import type { ForceName } from "../provider/common/findings.js";
import type { Expectation, ReadinessSignals } from "../provider/model/change.js";
import type { RegistryOptions } from "../provider/oci/options.js";
import type { PostRender } from "../provider/plan/post-render.js";
import type { VerifyOptions } from "../provider/signatures/options.js";
import type { Policy } from "../provider/policy/review.js";
import type { Catalog } from "./catalog.js";
import type { DeepInput } from "./inputs.js";

/** Any Kubernetes object, with an `Input` allowed at any depth. */
export interface ObjectArgs {
  readonly apiVersion?: pulumi.Input<string>;
  readonly kind: pulumi.Input<string>;
  readonly metadata?: pulumi.Input<Readonly<Record<string, unknown>>>;
  readonly [field: string]: unknown;
}

/** Something that the operator needs before it starts. */
export interface PrerequisiteArgs {
  /** It needs `apiVersion`, `kind` and a name. Its namespace defaults to the operator's. */
  readonly object: pulumi.Input<ObjectArgs>;
  /**
   * Create it if it is missing, and never update it.
   * @defaultValue `false`
   */
  readonly createOnly?: pulumi.Input<boolean>;
  /** A state to wait for before going on; a string is a condition's type. Jobs are awaited without it. */
  readonly waitFor?: DeepInput<Expectation | string>;
}

/** A change to rendered objects. */
export interface PatchArgs {
  /** `name` may hold `*`. A patch that matches nothing is an error. */
  readonly target: DeepInput<{ kind: string; name?: string }>;
  /** Merged into each match. Containers, variables, volumes and ports merge by name, and `null` deletes. */
  readonly patch: pulumi.Input<Readonly<Record<string, unknown>>>;
}

/** The options that choose a bundle and decide what it renders to. */
export interface BundleArgs {
  /** The catalogs that it, and in a set its dependencies, may come from. */
  readonly catalogs?: pulumi.Input<readonly pulumi.Input<Catalog>[]>;
  /** One bundle, in place of `catalogs`. It has no upgrade edges, and is updated in place when its content changes. */
  readonly bundle?: DeepInput<{ image: string } | { directory: string }>;
  /** @defaultValue The bundle's package, else the resource's name */
  readonly package?: pulumi.Input<string>;
  /** @defaultValue The installed channel, else the package's default channel */
  readonly channel?: pulumi.Input<string>;
  /**
   * An exact version, or a range in OLM v1's dialect.
   * @defaultValue The channel's head
   * @example
   * ```ts
   * "5.15.1"
   * "^5.15"
   * ">=1.2, <2"
   * ```
   */
  readonly version?: pulumi.Input<string>;
  /** The `lock` or `previousLock` output of any stack, as text or parsed: exactly those bundles, with no catalog needed. */
  readonly lock?: pulumi.Input<string | object | undefined>;
  /**
   * Where the operator runs. It is created if it is missing.
   * @defaultValue The bundle's suggestion, else the package's name; once installed, where it is
   */
  readonly namespace?: pulumi.Input<string>;
  /**
   * Checked against the resolved bundle's schema: `watchNamespace`, `watchNamespaces` and `deploymentConfig`.
   * @example
   * ```ts
   * { watchNamespace: "monitoring" }
   * ```
   */
  readonly config?: pulumi.Input<Readonly<Record<string, unknown>>>;
  /**
   * Who issues the certificates of webhooks and APIServices.
   * @defaultValue `"self-signed"`
   */
  readonly certificates?: pulumi.Input<"self-signed" | "cert-manager" | "openshift">;
  /**
   * Changes to the rendered objects, for what `config` can't say.
   * @example
   * ```ts
   * [{ target: { kind: "Deployment" }, patch: { spec: { replicas: 2 } } }]
   * ```
   */
  readonly patches?: pulumi.Input<readonly pulumi.Input<PatchArgs>[]>;
  /**
   * Changes the rendered objects of each version on the way, after `patches` and `imageMirrors`. Its result is what is
   * checked, shown and applied. Several run in turn, and a set's default runs before a member's own.
   * @example
   * ```ts
   * (objects) => objects.filter(({ kind }) => kind !== "ServiceMonitor")
   * ```
   */
  readonly postRender?: PostRender | readonly PostRender[];
  /** The names of Secrets, in the operator's namespace, that its pods pull with. */
  readonly imagePullSecrets?: DeepInput<string[]>;
  /**
   * Image prefixes to rewrite in its pods, also inside environment values and arguments.
   * @example
   * ```ts
   * { "quay.io": "mirror.example.com/quay" }
   * ```
   */
  readonly imageMirrors?: DeepInput<Record<string, string>>;
  /** How to pull bundle images, on top of their catalog's options. Never stored. */
  readonly registry?: DeepInput<RegistryOptions>;
  /**
   * Whose cosign signature its bundle images need, on top of what their catalog demands. `force` can't waive it.
   * @example
   * ```ts
   * { keys: [fs.readFileSync("cosign.pub", "utf8")], images: true }
   * ```
   */
  readonly verify?: DeepInput<VerifyOptions>;
}

/** Give `catalogs`, `bundle` or `lock`. */
export interface ExtensionArgs extends BundleArgs {
  /**
   * `"manual"`: the installed version stays while it satisfies the request, and newer ones are reported.
   * `"automatic"`: each `pulumi up` moves to the latest that satisfies it.
   * @defaultValue `"manual"`
   */
  readonly updatePolicy?: pulumi.Input<"manual" | "automatic">;
  /**
   * Pod images and `RELATED_IMAGE_*` values go by digest. A tag is looked up once for each bundle, and the `lock` output
   * keeps its digest. A multi-platform image keeps its index's digest.
   * @defaultValue Whether `lock` holds image digests
   */
  readonly pinImages?: pulumi.Input<boolean>;
  /** A version or CSV name for the first install alone, as a Subscription's `startingCSV`. */
  readonly startingVersion?: pulumi.Input<string>;
  /** Applied in order before the operator's pods, in the same transaction. */
  readonly prerequisites?: pulumi.Input<readonly pulumi.Input<PrerequisiteArgs>[]>;
  /**
   * How to ask the running operator whether it may be replaced. Its OperatorCondition is always asked too.
   * @defaultValue What the installed bundle declares
   * @example
   * ```ts
   * { http: { port: 8081, path: "/upgradeable" } }
   * ```
   */
  readonly upgradeReadiness?: DeepInput<ReadinessSignals>;
  /**
   * Dependencies that something else supplies, as packages or `group/version/Kind`.
   * @example
   * ```ts
   * ["cert-manager"]
   * ```
   */
  readonly provided?: DeepInput<string[]>;
  /**
   * Judges the objects of every version on the way, and what the update would change. Any reason that it returns stops
   * the preview and the update, and `force` can't waive it. A set's default applies as well as a member's own.
   * @example
   * ```ts
   * [olm.podSecurity("baseline"), ({ action }) => (action === "downgrade" ? ["no downgrades."] : [])]
   * ```
   */
  readonly policy?: Policy | readonly Policy[];
  /**
   * Waives checks, which can cost data. With `forVersion` it is inert for any other target, so it is safe to leave in.
   * Ownership, config and policy are never waived.
   * @example
   * ```ts
   * { checks: ["upgradeEdges"], forVersion: "2.0.0" }
   * ```
   */
  readonly force?: DeepInput<boolean | ForceName[] | { checks: true | ForceName[]; forVersion: string }>;
  /**
   * Takes over existing objects of the bundle that nobody owns. `helmRelease`, as `name` or `namespace/name`, also
   * deletes that release's record and its leftover workloads. `olm` takes the operator from a live OLM, in place, at the
   * version and in the namespace that it has there.
   * @defaultValue `false`
   */
  readonly adopt?: DeepInput<boolean | { helmRelease: string } | { olm: true }>;
  /** Takes the extension over from a stack, named as `stack`, `project/stack` or `organization/project/stack`. */
  readonly takeOverFrom?: pulumi.Input<string>;
  /**
   * `false` leaves a failed install or upgrade in place, tracked, for debugging.
   * @defaultValue `true`
   */
  readonly rollback?: pulumi.Input<boolean>;
  /**
   * What removal does with CRDs. `"delete"` also deletes every object of their kinds, whoever made it.
   * @defaultValue `"deleteIfUnused"`
   */
  readonly crdsOnRemove?: pulumi.Input<"deleteIfUnused" | "keep" | "delete">;
  /**
   * Applies the bundle with this ServiceAccount's rights alone. A bare name is an account in the operator's namespace.
   * @defaultValue The kubeconfig's user
   * @example
   * ```ts
   * "installers/grafana"
   * ```
   */
  readonly installAs?: DeepInput<string | { name: string; namespace?: string }>;
  /**
   * The kinds that prerequisites and operands may have, as `Kind`, `Kind.group` or `group/version/Kind`.
   * @defaultValue Any
   */
  readonly allowedKinds?: DeepInput<string[]>;
  /**
   * The codes of warnings that you have read, and that needn't be printed again. The report still counts them.
   * @example
   * ```ts
   * ["deprecated"]
   * ```
   */
  readonly acknowledge?: DeepInput<string[]>;
  /**
   * How long each hop, each rollback and the removal may take.
   * @defaultValue 600
   */
  readonly timeoutSeconds?: pulumi.Input<number>;
  /**
   * After a rollout, how long its pods must stay ready without a restart. Setting 0 also skips the test of its webhooks.
   * @defaultValue 10, and 0 on a first install whose pods have readiness probes
   */
  readonly stableSeconds?: pulumi.Input<number>;
  /**
   * How long a hop waits on what seldom passes by itself: a missing Secret or ConfigMap, a refused pod, a webhook that
   * doesn't answer. `timeoutSeconds` still bounds it.
   * @defaultValue 30, and 60 for a webhook
   */
  readonly graceSeconds?: pulumi.Input<number>;
}
