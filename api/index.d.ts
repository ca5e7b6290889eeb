/**
 * Installs Kubernetes operators from OLM catalogs with `pulumi up`, with no OLM in the cluster.
 * @packageDocumentation
 */

import * as pulumi from '@pulumi/pulumi';

/**
 * A policy: every image is from one of these registries, or from under one of these paths. It covers the pods' images,
 * after `imageMirrors`, and unless `relatedImages` is `false` those that the operator is told to start.
 * @example
 * ```ts
 * olm.allowedRegistries(["registry.example.com", "quay.io/jetstack"])
 * ```
 */
export declare function allowedRegistries(registries: readonly string[], options?: {
    readonly relatedImages?: boolean;
}): Policy;

/** The options that choose a bundle and decide what it renders to. */
export declare interface BundleArgs {
    /** The catalogs that it, and in a set its dependencies, may come from. */
    readonly catalogs?: pulumi.Input<readonly pulumi.Input<Catalog>[]>;
    /** One bundle, in place of `catalogs`. It has no upgrade edges, and is updated in place when its content changes. */
    readonly bundle?: DeepInput<{
        image: string;
    } | {
        directory: string;
    }>;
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

/**
 * A source of extensions. It is read afresh in each run, and a tag that has moved is no change in itself.
 * @example
 * ```ts
 * const hub = new olm.Catalog("operatorhub", { image: "quay.io/operatorhubio/catalog:latest" });
 * ```
 */
export declare class Catalog extends pulumi.ComponentResource {
    /** Of the content that this run read. Unset while the catalog is unavailable. */
    readonly digest: pulumi.Output<string | undefined>;
    /** How many packages it holds. */
    readonly packageCount: pulumi.Output<number>;
    /** Whether this run could read it, and if not, what `onUnavailable` made of that. */
    readonly state: pulumi.Output<"Ready" | "Stale" | "Unavailable" | "Skipped">;
    constructor(name: string, args: CatalogArgs, opts?: pulumi.ComponentResourceOptions);
}

/** Set exactly one of the six sources. */
export declare interface CatalogArgs {
    /**
     * A file-based catalog image.
     * @example
     * ```ts
     * "quay.io/operatorhubio/catalog:latest"
     * ```
     */
    readonly image?: pulumi.Input<string>;
    /** A folder that holds a file-based catalog. */
    readonly directory?: pulumi.Input<string>;
    /** A folder of bundles, laid out as `<package>/<version>/{manifests,metadata}`. */
    readonly packagesDirectory?: pulumi.Input<string>;
    /** An OLM v0 registry server, as `host:port`. */
    readonly grpc?: pulumi.Input<string>;
    /** A CatalogSource in the cluster, reached by port-forward. */
    readonly catalogSource?: DeepInput<{
        name: string;
        namespace: string;
    }>;
    /** catalogd's address for one catalog, or any URL that serves a catalog as JSON Lines. */
    readonly url?: pulumi.Input<string>;
    /**
     * Where two catalogs have a package, the higher priority wins.
     * @defaultValue A CatalogSource's own priority, else 0
     */
    readonly priority?: pulumi.Input<number>;
    /**
     * What to do while it can't be reached: `"hold"` keeps what is installed and resolves nothing new, `"useCache"` uses
     * this machine's last copy, and `"skip"` goes on with the other catalogs.
     * @defaultValue `"hold"`
     */
    readonly onUnavailable?: pulumi.Input<"hold" | "useCache" | "skip">;
    /** How to pull the catalog and its bundles. Never stored. */
    readonly registry?: DeepInput<RegistryOptions>;
    /**
     * Whose cosign signature the catalog's `image` and its bundle images need. No other source can be signed.
     * @example
     * ```ts
     * { keys: [fs.readFileSync("cosign.pub", "utf8")] }
     * ```
     */
    readonly verify?: DeepInput<CatalogVerifyOptions>;
}

/** Whose cosign signature a catalog's image and its bundles need. */
export declare interface CatalogVerifyOptions extends VerifyOptions {
    /**
     * `false` where others sign the bundles, or nobody does. An extension's own `verify` can then name their signer.
     * @defaultValue `true`
     */
    readonly bundles?: boolean;
}

/** A fact about an extension, in the shape of a Kubernetes condition. */
export declare interface Condition {
    readonly type: string;
    readonly status: "True" | "False";
    readonly reason: string;
    readonly message: string;
}

export declare interface CrdChange {
    readonly name: string;
    readonly fields: readonly FieldChange[];
}

/** `T`, with an `Input` allowed at any depth. */
export declare type DeepInput<T> = pulumi.Input<T extends readonly (infer Item)[] ? readonly DeepInput<Item>[] : T extends object ? {
    readonly [Key in keyof T]: DeepInput<T[Key]>;
} : T>;

/** With `fromExample`, the example supplies what `object` leaves out of `T`. */
export declare interface ExampleOperandArgs<T> extends Omit<OperandArgs, "object"> {
    readonly object: ObjectInput<unknown extends T ? T : Overrides<T> & Pick<T, "kind" & keyof T>>;
    readonly fromExample: pulumi.Input<boolean | string>;
}

/** A state that an object should be in. */
export declare interface Expectation {
    /** A condition type in `status.conditions` that must be `True`. */
    readonly condition?: string;
    /** A path in kubectl's dialect, such as `{.status.phase}`. */
    readonly jsonPath?: string;
    /** The value that `jsonPath` must have, compared as text. */
    readonly equals?: string | number | boolean;
}

/**
 * One operator, installed once per cluster. Its outputs are known at preview when the cluster is, but for `objects` and
 * `conditions`.
 * @example
 * ```ts
 * const grafana = new olm.Extension("grafana-operator", { catalogs: [hub], version: "^5.15", namespace: "monitoring" });
 * ```
 */
export declare class Extension extends pulumi.ComponentResource {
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
    /** The same for the last healthy version before this one. Going back to it needs no upgrade edge. */
    readonly previousLock: pulumi.Output<string | undefined>;
    /** Each object's reference and state. */
    readonly objects: pulumi.Output<ObjectStatus[]>;
    /** `Ready`, and where true `CatalogUnavailable`, `UsingStaleCatalog`, `RemovedFromCatalog` and `Deprecated`. */
    readonly conditions: pulumi.Output<Condition[]>;
    /** A read-only handle to what another stack has installed, for its `Operand`s. `package` defaults to `name`. */
    static get(name: string, args?: Pick<ExtensionArgs, "package" | "acknowledge">, opts?: pulumi.ComponentResourceOptions): Extension;
    constructor(name: string, args: ExtensionArgs, opts?: pulumi.ComponentResourceOptions);
}

/** Give `catalogs`, `bundle` or `lock`. */
export declare interface ExtensionArgs extends BundleArgs {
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
    readonly force?: DeepInput<boolean | ForceName[] | {
        checks: true | ForceName[];
        forVersion: string;
    }>;
    /**
     * Takes over existing objects of the bundle that nobody owns. `helmRelease`, as `name` or `namespace/name`, also
     * deletes that release's record and its leftover workloads. `olm` takes the operator from a live OLM, in place, at the
     * version and in the namespace that it has there.
     * @defaultValue `false`
     */
    readonly adopt?: DeepInput<boolean | {
        helmRelease: string;
    } | {
        olm: true;
    }>;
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
    readonly installAs?: DeepInput<string | {
        name: string;
        namespace?: string;
    }>;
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

export declare interface ExtensionReport extends Messages {
    /** The resource's name. A removed extension has none. */
    readonly name?: string;
    readonly package: string;
    readonly action: ReportedAction;
    readonly blocked: boolean;
    readonly tentative: boolean;
    readonly namespace?: string;
    /** The installed version, if any, and then each one that the update would apply. */
    readonly versions: readonly string[];
    readonly permissions: {
        readonly gained: readonly PermissionRow[];
        readonly lost: readonly PermissionRow[];
    };
    readonly crds: readonly CrdChange[];
    readonly images: {
        readonly added: readonly string[];
        readonly removed: readonly string[];
    };
    readonly privileges: Privileges;
    readonly objects: ObjectChanges;
    /** It runs already, for another stack or under another resource name. */
    readonly takeover?: {
        readonly by: "takeOverFrom" | "rename" | "adopt";
        readonly from: string;
    };
    /** The channel's head, where that is ahead of the last of `versions`. */
    readonly available?: string;
    /** Of a removal: the stack is left with no extension on that cluster. */
    readonly lastOnCluster?: boolean;
    /** Of a removal: it had `retainOnDelete` or `deletedWith`. */
    readonly retained?: boolean;
    readonly notes: readonly string[];
}

/**
 * Extensions that are resolved together. The set adds their dependencies, installs everything in order, and removes a
 * dependency that nobody needs any more.
 * @example
 * ```ts
 * const set = new olm.ExtensionSet("messaging", { catalogs: [hub], extensions: { "rabbitmq-messaging-topology-operator": {} } });
 * ```
 */
export declare class ExtensionSet extends pulumi.ComponentResource {
    /** The listed members, for `Operand` and `dependsOn`. */
    readonly extensions: Readonly<Record<string, Extension>>;
    /** The version of every member and dependency, by package. */
    readonly versions: pulumi.Output<Record<string, string>>;
    /** JSON that pins every member and dependency, for the `lock` option. */
    readonly lock: pulumi.Output<string>;
    /** The same, with each member that the last upgrade moved at its previous version. */
    readonly previousLock: pulumi.Output<string | undefined>;
    private readonly everyone;
    constructor(name: string, args: ExtensionSetArgs, opts?: pulumi.ComponentResourceOptions);
}

export declare interface ExtensionSetArgs {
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
    /** Options for every member and dependency. A member's own option replaces the default of that name, but adds to `postRender` and `policy`. */
    readonly defaults?: pulumi.Input<Omit<MemberArgs, "catalogs" | "bundle" | "lock" | "version" | "startingVersion" | "channel">>;
    /** The `lock` or `previousLock` output of a set: exactly those bundles, dependencies included. */
    readonly lock?: pulumi.Input<string | object | undefined>;
    /**
     * Pulumi's resource options for listed members, by package. They replace the set's own, but `dependsOn` adds to them.
     * @example
     * ```ts
     * { "cert-manager": { protect: true } }
     * ```
     */
    readonly resourceOptions?: Readonly<Record<string, MemberResourceOptions>>;
}

export declare interface FieldChange {
    readonly version: string;
    /** Such as `spec.ports[*].name`; empty for the version as a whole. */
    readonly path: string;
    readonly change: "added" | "removed" | "changed";
    readonly detail?: string;
}

/** A value of a typed object. An enum takes the Output of any string too, which the preview checks. */
export declare type FieldInput<T> = pulumi.Input<T extends readonly (infer Item)[] ? readonly FieldInput<Item>[] | ValueFromArgs : T extends object ? {
    readonly [Key in keyof T]: FieldInput<T[Key]>;
} : T | (T extends string | boolean ? ValueFromArgs : never)> | (T extends string ? Promise<string> | pulumi.OutputInstance<string> : never);

/** A check that the `force` option can waive. */
export declare type ForceName = "dependencies" | "clusterRequirements" | "upgradeEdges" | "crdSafety" | "permissions" | "readiness";

/**
 * Declares existing OLM v0, OLM v1 and ODLM manifests as `Catalog`s, one `ExtensionSet` and `Operand`s.
 * The files are read at once, and every problem in them is reported with its file, line and column.
 */
export declare function fromYaml(name: string, args: FromYamlArgs, opts?: pulumi.ComponentResourceOptions): Manifests;

/** The manifests decide which resources exist, so these are plain values, not `Output`s. */
export declare interface FromYamlArgs {
    /**
     * Files and folders of OLM v0, OLM v1 and ODLM manifests.
     * A folder gives its `.yaml`, `.yml` and `.json` files at any depth, except hidden ones.
     * One with a kustomization is built with your `kustomize`, or else your `kubectl kustomize`.
     */
    readonly files?: string | readonly string[];
    /** The manifests as text, instead of `files`. */
    readonly yaml?: string;
    /**
     * `false` reads a Kustomize folder's files as they are. A list gives the flags to build with. Unless it is set, a build
     * that leaves out an operator, a prerequisite or an operand of the folder's own files is an error.
     * @example
     * ```ts
     * ["--enable-helm"]
     * ```
     */
    readonly kustomize?: boolean | readonly string[];
    /**
     * What becomes of objects that are neither OLM's nor ODLM's. `"skip"` names each in a warning. `"apply"` makes
     * configuration, RBAC, storage and network objects prerequisites, and the rest operands. A function does the same, and
     * may decide otherwise for each object.
     * @defaultValue `"skip"`
     * @example
     * ```ts
     * ({ kind }) => (kind === "ExternalSecret" ? { as: "prerequisite" } : undefined)
     * ```
     */
    readonly otherObjects?: "skip" | "apply" | ((object: ObjectRef) => Placement | "skip" | undefined);
    /** The `lock` or `previousLock` output of any stack, as text or parsed: exactly those bundles, dependencies included. */
    readonly lock?: pulumi.Input<string | object | undefined>;
    /**
     * Catalogs that replace or supply the sources of the same name. In a list, a catalog goes by its resource name, and
     * the whole list stands in for any source that is still missing.
     * @example
     * ```ts
     * fromYaml("platform", { files: ["manifests"], catalogs: { "operatorhubio-catalog": hub } });
     * ```
     */
    readonly catalogs?: readonly Catalog[] | Readonly<Record<string, Catalog>>;
    /**
     * Options for every extension and dependency, where the manifests don't set them.
     * @example
     * ```ts
     * { adopt: true }
     * ```
     */
    readonly defaults?: Omit<MemberArgs, "catalogs" | "bundle" | "lock" | "version" | "startingVersion" | "channel">;
    /**
     * Options by package. Each replaces what the manifests say, except `prerequisites`, which come before theirs.
     * @example
     * ```ts
     * { "grafana-operator": { force: { checks: ["upgradeEdges"], forVersion: "5.15.0" } } }
     * ```
     */
    readonly extensions?: Readonly<Record<string, MemberArgs>>;
    /**
     * Options by the operand's key in the result's `operands`.
     * @example
     * ```ts
     * { "grafana-grafana": { adopt: true, waitFor: "Ready" } }
     * ```
     */
    readonly operands?: Readonly<Record<string, Omit<OperandArgs, "extension" | "object">>>;
}

/** Any Kubernetes object, as raw JSON. */
export declare interface KubeObject {
    apiVersion: string;
    kind: string;
    metadata: Metadata;
    [field: string]: unknown;
}

export declare type Level = "high" | "medium" | "low";

export declare interface ManagedFields {
    manager?: string;
    operation?: string;
    apiVersion?: string;
    subresource?: string;
    fieldsV1?: Record<string, unknown>;
}

/** What `fromYaml` declared. It can be named in `dependsOn`. */
export declare interface Manifests extends pulumi.ComponentResource {
    /** By source name, with those that were passed in. */
    readonly catalogs: Readonly<Record<string, Catalog>>;
    /** By package. */
    readonly extensions: ExtensionSet["extensions"];
    /** By `<service>-<kind>` from an OperandConfig, and otherwise `<namespace>-<kind>-<name>`. The kind is in lower case. */
    readonly operands: Readonly<Record<string, Operand>>;
    /** The version of every operator and dependency, by package. */
    readonly versions: pulumi.Output<Record<string, string>>;
    /** JSON that pins every operator and dependency, for the `lock` option. */
    readonly lock: pulumi.Output<string>;
    /** The same, with each operator that the last upgrade moved at its previous version. */
    readonly previousLock: pulumi.Output<string | undefined>;
}

/** A member's options. Its key in `extensions` is its package. */
export declare interface MemberArgs extends Omit<ExtensionArgs, "package"> {
    /**
     * `true`: the patches of `defaults` are applied first, and then the member's own. `false`: its own replace them.
     * @defaultValue Its own replace them, with a warning
     */
    readonly inheritPatches?: pulumi.Input<boolean>;
}

/** The resource options that one member of a set can have. Its parent and its cluster are the set's. */
export declare type MemberResourceOptions = Pick<pulumi.ComponentResourceOptions, "aliases" | "deletedWith" | "dependsOn" | "protect" | "retainOnDelete" | "transformations" | "transforms">;

export declare interface Messages {
    readonly blockers: readonly string[];
    readonly warnings: readonly string[];
    /** The code of each of `warnings`. */
    readonly warningCodes: readonly string[];
    readonly acknowledged: readonly {
        readonly code: string;
        readonly message: string;
    }[];
}

export declare interface Metadata {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    uid?: string;
    resourceVersion?: string;
    generation?: number;
    creationTimestamp?: string;
    deletionTimestamp?: string;
    finalizers?: string[];
    ownerReferences?: OwnerReference[];
    managedFields?: ManagedFields[];
}

/** A policy: a change of bundle grants nothing that the installed one doesn't, not even in a version on the way. */
export declare function noNewPermissions(options?: PermissionExceptions): Policy;

/**
 * A policy: the extension grants no permission with one of these `risks`, by default `"wildcard"` and `"escalation"`.
 * A binding to a role that the extension doesn't define counts as an escalation.
 */
export declare function noRiskyRbac(options?: PermissionExceptions & {
    readonly risks?: readonly Risk[];
}): Policy;

/** Any Kubernetes object, with an `Input` allowed at any depth. */
export declare interface ObjectArgs {
    readonly apiVersion?: pulumi.Input<string>;
    readonly kind: pulumi.Input<string>;
    readonly metadata?: pulumi.Input<Readonly<Record<string, unknown>>>;
    readonly [field: string]: unknown;
}

export declare interface ObjectChanges {
    readonly added: readonly string[];
    readonly pruned: readonly string[];
    /** Those of `pruned` or `recreated` that take volumes or custom resources with them. */
    readonly prunedWithData: readonly string[];
    /** The preview's credentials can't tell whether these go or stay. */
    readonly maybePruned: readonly string[];
    readonly recreated: readonly string[];
    /** Those of `added` that are there already. */
    readonly adopted: readonly string[];
    readonly kept: readonly {
        readonly object: string;
        readonly because: string;
    }[];
}

/** An object of type `T` with an `Input` allowed at any depth, or any object where `T` is `unknown`. */
export declare type ObjectInput<T> = unknown extends T ? pulumi.Input<ObjectArgs> : FieldInput<[T][T extends unknown ? 0 : never]>;

export declare interface ObjectRef {
    readonly apiVersion: string;
    readonly kind: string;
    readonly name: string;
    readonly namespace?: string;
}

export declare type ObjectState = "Pending" | "Ready" | "Existing" | "Stale" | "DeleteFailed";

/** One of an extension's objects. */
export declare interface ObjectStatus extends ObjectRef {
    /** `Existing`: it isn't ours, and is left alone. `Stale` and `DeleteFailed`: the next run removes it. */
    readonly state: ObjectState;
    readonly prerequisite?: boolean;
}

/**
 * One object for an operator to look after. It is checked against the CRD's schema at preview, applied once the operator
 * is ready, and deleted while the operator still runs.
 * @typeParam T - A type that `pulumi-olm types` generates, which `object` must then fit.
 * @example
 * ```ts
 * new olm.Operand("main", { extension: grafana, object: { kind: "Grafana", metadata: { name: "main" }, spec: {} } });
 * ```
 */
export declare class Operand<T = unknown> extends pulumi.ComponentResource {
    /** The object's status, as of the last update or refresh. A value that repeats a secret of `object` is `[secret]`. */
    readonly status: pulumi.Output<Record<string, unknown>>;
    /** The object's API version, kind, name and namespace. */
    readonly ref: pulumi.Output<ObjectRef>;
    private readonly reader;
    constructor(name: string, args: ExampleOperandArgs<T> | OperandArgs<T>, opts?: pulumi.ComponentResourceOptions);
    /**
     * Waits for a Secret that the operator generates, and gives its decoded keys as a secret. They are kept in state, read
     * again when the operand is updated and on refresh, and never read at preview.
     * @param name - The Secret's name.
     * @param options - `namespace` defaults to the operand's.
     * @example
     * ```ts
     * export const password = main.readSecret("main-admin-credentials").apply((keys) => keys.password);
     * ```
     */
    readSecret(name: pulumi.Input<string>, options?: {
        readonly namespace?: pulumi.Input<string>;
    }): pulumi.Output<Record<string, string>>;
}

export declare interface OperandArgs<T = unknown> {
    /** The operator that looks after it, in whose cluster it lives. */
    readonly extension: pulumi.Input<Extension>;
    /**
     * `apiVersion` may be left out where the extension has one CRD of that kind. The namespace defaults to the watched
     * one, else the operator's, as they are when the operand is created.
     * @example
     * ```ts
     * { kind: "Grafana", metadata: { name: "main" }, spec: {} }
     * ```
     */
    readonly object: ObjectInput<T>;
    /**
     * Merges `object` over the bundle's own example of that kind, or over the example of this name. The example is fixed
     * when the operand is created.
     * @defaultValue `false`
     */
    readonly fromExample?: pulumi.Input<boolean | string>;
    /**
     * Create it if it is missing, and never update it.
     * @defaultValue `false`
     */
    readonly createOnly?: pulumi.Input<boolean>;
    /**
     * Takes over an existing object that nobody owns. It is then deleted with the operand.
     * @defaultValue `false`
     */
    readonly adopt?: pulumi.Input<boolean>;
    /**
     * Takes the object over, untouched, from an Operand of another stack, named as `stack`, `project/stack` or
     * `organization/project/stack`.
     */
    readonly takeOverFrom?: pulumi.Input<string>;
    /**
     * A state to wait for; a string is a condition's type.
     * @example
     * ```ts
     * { condition: "Ready" }
     * { jsonPath: "{.status.phase}", equals: "Running" }
     * ```
     */
    readonly waitFor?: DeepInput<Expectation | string>;
    /**
     * How long applying, `waitFor`, `readSecret` and deleting may each take.
     * @defaultValue 600
     */
    readonly timeoutSeconds?: pulumi.Input<number>;
    /**
     * The codes of warnings that you have read, and that needn't be printed again. The report still counts them.
     * @example
     * ```ts
     * ["operand-api-unserved"]
     * ```
     */
    readonly acknowledge?: DeepInput<string[]>;
}

/** What may be merged over an example of `T`: a field may be left out, or removed with `null`. Lists are replaced whole. */
export declare type Overrides<T> = T extends readonly unknown[] ? T : T extends object ? {
    [Key in keyof T]?: Overrides<T[Key]> | null;
} : T;

export declare interface OwnerReference {
    apiVersion: string;
    kind: string;
    name: string;
    uid: string;
    controller?: boolean;
}

/** A change to rendered objects. */
export declare interface PatchArgs {
    /** `name` may hold `*`. A patch that matches nothing is an error. */
    readonly target: DeepInput<{
        kind: string;
        name?: string;
    }>;
    /** Merged into each match. Containers, variables, volumes and ports merge by name, and `null` deletes. */
    readonly patch: pulumi.Input<Readonly<Record<string, unknown>>>;
}

/** The exceptions to a policy on permissions. */
export declare interface PermissionExceptions {
    /**
     * Targets that may be granted, spelt as in the policy's reasons and the report.
     * @example
     * ```ts
     * ["apps/deployments", "ClusterRole (system:auth-delegator)"]
     * ```
     */
    readonly allow?: readonly string[];
}

export declare interface PermissionRow {
    /** `cluster`, `namespace x`, or `aggregated to view` and the like. */
    readonly scope: string;
    /** `apps/deployments`, `secrets (name)` or `/metrics`. */
    readonly target: string;
    readonly verbs: readonly string[];
    readonly risks: readonly Risk[];
    /** Only a version on the way to the target has it. */
    readonly temporary?: boolean;
}

/** Where an object that is neither OLM's nor ODLM's goes. What is left out is decided by its kind and namespace. */
export declare interface Placement {
    /** A prerequisite is applied before the operator's pods, and an operand once they are ready. */
    readonly as?: "prerequisite" | "operand";
    /** The package of the operator that it belongs to. */
    readonly package?: string;
}

/** A policy: every pod meets this level of the Pod Security Standards, as Kubernetes 1.34 defines them. */
export declare function podSecurity(level: PodSecurityLevel): Policy;

/** A level of Kubernetes' Pod Security Standards. */
export declare type PodSecurityLevel = "privileged" | "baseline" | "restricted";

/** Gives the reasons to refuse an extension, or none. It gets a copy of the review, so it can't change anything. */
export declare type Policy = (review: Review) => readonly string[] | Promise<readonly string[]>;

/**
 * Changes, adds or leaves out rendered objects. It gets a copy as plain JSON, which it may change in place, and must
 * return the same result for the same objects.
 */
export declare type PostRender = (objects: KubeObject[], context: PostRenderContext) => readonly KubeObject[];

/** Which bundle's objects a `postRender` function is given. */
export declare interface PostRenderContext {
    readonly package: string;
    /** An upgrade calls the function for each version on its way. */
    readonly version: string;
    /** Where the operator runs. */
    readonly namespace: string;
}

/** Something that the operator needs before it starts. */
export declare interface PrerequisiteArgs {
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

/** Something that a pod or a webhook can do. */
export declare interface PrivilegeRow {
    /** `Deployment monitoring/grafana`. */
    readonly object: string;
    /** Its container or webhook. */
    readonly part?: string;
    readonly ability: string;
    /** Paths, capabilities, rules and the like. Empty for what is lost. */
    readonly values: readonly string[];
    readonly risk: Level;
    /** Only a version on the way to the target has it. */
    readonly temporary?: boolean;
}

export declare interface Privileges {
    readonly gained: readonly PrivilegeRow[];
    readonly lost: readonly PrivilegeRow[];
}

/** Ways to ask a running operator whether it may be replaced. All that are given must say yes. */
export declare interface ReadinessSignals {
    /** An endpoint on the operator's pods, reached through the API server. Every pod must answer 2xx. */
    readonly http?: {
        readonly port: number | string;
        readonly path: string;
        readonly scheme?: "http" | "https";
    };
    /** An annotation whose presence on a pod means "not now". */
    readonly podAnnotation?: string;
    /** A state of the operator's custom resources: all of the kind, if no name is given. `equals` may be `$installedVersion`. */
    readonly resource?: {
        readonly apiVersion: string;
        readonly kind: string;
        readonly name?: string;
        readonly namespace?: string;
    } & Expectation;
    /** How long an update waits for a yes. Unset: the extension's `timeoutSeconds`. */
    readonly timeoutSeconds?: number;
}

export declare interface RegistryCredentials {
    readonly username?: string;
    readonly password?: string;
    /** A bearer token that the registry accepts as it is. */
    readonly token?: string;
}

/** How to reach image registries. Docker's config file and credential helpers fill in what is not given here. */
export declare interface RegistryOptions {
    /** By registry host, such as `quay.io` or `registry.example.com:5000`. */
    readonly credentials?: Readonly<Record<string, RegistryCredentials>>;
    /** PEM certificates to trust besides the system's. */
    readonly ca?: string;
    /** Hosts that may use plain HTTP or an unverified certificate. Loopback hosts may always use plain HTTP. */
    readonly insecureHosts?: readonly string[];
    /** Image prefixes to rewrite before pulling, such as `{ "quay.io": "mirror.example.com/quay" }`. The longest wins. */
    readonly mirrors?: Readonly<Record<string, string>>;
    /**
     * Files or folders of OpenShift's mirror sets, such as oc-mirror's `cluster-resources`. Their mirrors are tried for
     * an image that `mirrors` doesn't cover.
     */
    readonly mirrorSets?: readonly string[];
}

/**
 * The objects that an `Extension` would apply, with no cluster, no dependencies and no lifecycle, like `helm template`.
 * The result is secret if any secret input is in it.
 * @example
 * ```ts
 * new k8s.yaml.v2.ConfigGroup("grafana", { objs: olm.render({ catalogs: [hub], package: "grafana-operator" }) });
 * ```
 */
export declare function render(args: RenderArgs): pulumi.Output<KubeObject[]>;

export declare interface RenderArgs extends BundleArgs {
    /**
     * Whether the OperatorCondition CRD is among the objects. Turn it off where the cluster, or another `render`, has it.
     * @defaultValue `true`
     */
    readonly operatorConditionCrd?: pulumi.Input<boolean>;
}

export declare type ReportedAction = "install" | "upgrade" | "downgrade" | "update" | "remove" | "none" | "unknown";

/** What a policy judges: an extension's entry in the JSON report, and its objects. */
export declare interface Review extends Omit<ExtensionReport, "objects"> {
    /** The objects of every hop. One that several hops have is there once for each. */
    readonly objects: readonly KubeObject[];
    /** The last is the target; with no upgrade it is the installed version. Empty where that stays and can't be read. */
    readonly hops: readonly ReviewedHop[];
    /** The report's `objects`: what is added, pruned, recreated, adopted and kept. */
    readonly objectChanges: ObjectChanges;
    /** Unset on a first install. */
    readonly installed?: Pick<ReviewedHop, "version" | "digest">;
    /** The text that stands for a value which a preview doesn't know yet. A reason that quotes it only warns. */
    readonly unknown: string;
}

/** One version that the update applies. */
export declare interface ReviewedHop {
    readonly version: string;
    /** Of the bundle's content. */
    readonly digest: string;
    /** After `postRender` and image pinning, with the prerequisites. Certificates and ownership marks are added at apply. */
    readonly objects: readonly KubeObject[];
    readonly pods: readonly ReviewedPod[];
    /** The images that its Deployments' variables and arguments name, which are those that the operator starts. */
    readonly relatedImages: readonly string[];
    /** All that its bindings and aggregated roles grant, new or not. */
    readonly permissions: readonly PermissionRow[];
}

/** A Pod, or the pod template of one of Kubernetes' own workloads. */
export declare interface ReviewedPod {
    /** The object that it is in, as `Deployment monitoring/grafana`. */
    readonly owner: string;
    readonly metadata: unknown;
    readonly spec: unknown;
}

export declare type Risk = "escalation" | "secrets" | "wildcard";

/** Stands for a value that is read from the cluster when the object is applied. */
export declare interface ValueFromArgs {
    readonly $valueFrom: DeepInput<{
        secretKeyRef?: {
            name: string;
            key: string;
            namespace?: string;
        };
        configMapKeyRef?: {
            name: string;
            key: string;
            namespace?: string;
        };
        default?: unknown;
        required?: boolean;
    }>;
}

/** Whose cosign signature an image needs. Set `keys`, or `issuer` and `subject`. */
export declare interface VerifyOptions {
    /** PEM public keys, such as the content of `cosign.pub`. A signature by any one of them will do. */
    readonly keys?: readonly string[];
    /**
     * For keyless signatures: the OIDC issuer of the signer's identity. It must match whole.
     * @example
     * ```ts
     * "https://token.actions.githubusercontent.com"
     * ```
     */
    readonly issuer?: string;
    /** For keyless signatures: the signer's email address or URI. It must match whole, and is no pattern. */
    readonly subject?: string;
    /**
     * For keyless signatures: the content of a Sigstore `trusted_root.json`. With it, only registries are contacted.
     * @defaultValue The root of the public Sigstore, fetched through TUF
     */
    readonly trustedRoot?: string;
    /**
     * Whether the pods' images need such a signature too. It implies `pinImages`.
     * @defaultValue `false`
     */
    readonly images?: boolean;
}

export { }
