/**
 * Installs Kubernetes operators from OLM catalogs, Helm charts and manifests with `pulumi up`, with no controller.
 * @packageDocumentation
 */

import * as pulumi from '@pulumi/pulumi';

/**
 * A policy: every image is from one of these registries, or from under one of these paths.
 *
 * It covers the pods' images, after `imageMirrors`, and unless `relatedImages` is `false` those that the operator is
 * told to start.
 *
 * It can't see an image that is compiled in.
 * @example
 * ```ts
 * olm.allowedRegistries(["registry.example.com", "quay.io/jetstack"])
 * ```
 */
export declare function allowedRegistries(registries: readonly string[], options?: {
    readonly relatedImages?: boolean;
}): Policy;

/**
 * The options that choose a bundle and decide what it renders to.
 *
 * Those that change objects apply in this order: `config`, `imagePullSecrets`, `patches`, `imageMirrors`,
 * `postRender`.
 */
export declare interface BundleArgs {
    /**
     * The catalogs that it, and in a set its dependencies, may come from.
     *
     * - Of the catalogs that can satisfy the request, the highest `priority` wins. Versions are not compared across
     *   catalogs, but a deprecated bundle loses to one that isn't.
     * - A tie is an error, unless the installed package came from one of the tied catalogs.
     * - A package that is broken in the preferred catalog is an error. It is not taken from a lower priority instead.
     * - When an installed package changes catalog, the preview warns.
     * - A package, version or channel that has left its catalog stays installed, with a warning and the condition
     *   `RemovedFromCatalog`. You can still upgrade from it.
     * - A deprecated package, channel or bundle gives a warning and the condition `Deprecated`.
     */
    readonly catalogs?: pulumi.Input<readonly pulumi.Input<Catalog>[]>;
    /**
     * One OLM bundle, Helm chart or set of manifests, in place of `catalogs`.
     *
     * It has no upgrade edges, and is updated in place when its content changes. A lower version than the installed one
     * needs `force`, unless it has run on the cluster.
     *
     * - `image`, `directory`: an OLM bundle.
     * - `chart`: a Helm chart's folder, its archive's path or URL, or `oci://host/path/name:version`.
     * - `manifests`: files, folders, Kustomize folders or URLs, with the `version` that they are of. They take no `config`.
     */
    readonly bundle?: DeepInput<{
        image: string;
    } | {
        directory: string;
    } | {
        chart: string;
    } | {
        manifests: string | readonly string[];
        version: string;
    }>;
    /**
     * A chart's `.Release.Name`, which most charts put in their objects' names.
     * @defaultValue That of the release that it takes over, else the package's name
     */
    readonly releaseName?: pulumi.Input<string>;
    /** @defaultValue The bundle's package, else the resource's name */
    readonly package?: pulumi.Input<string>;
    /**
     * `"*"` searches every channel for the highest version, and follows the upgrade edges of them all.
     * @defaultValue The installed channel while it exists, else the package's default channel
     */
    readonly channel?: pulumi.Input<string>;
    /**
     * An exact version, or a range in OLM v1's dialect.
     *
     * Without `version`, you get the channel's **head**: the entry that no other entry replaces or skips. It is not
     * always the highest version. A range gives the matching entry nearest the head. Skipped entries rank after the
     * others, and deprecated bundles last; an exact version can name either. A channel with two heads has no latest
     * version, so it needs an exact one.
     *
     * docs/resolution.md has the syntax. A leading `v` is allowed, and spaces work like commas. Of several releases or
     * builds of a version, the one nearest the head counts.
     *
     * Ranges inside catalogs (`skipRange`, a dependency's `versionRange`) use the stricter syntax of
     * [blang/semver](https://github.com/blang/semver), as in OLM: full versions or a trailing `x`; no `v`, `^`, `~` or
     * commas. They always match prereleases, so `<2.0.0` includes `2.0.0-rc.1`. A `skipRange` that doesn't parse gives no
     * edge.
     *
     * A bundle whose `minKubeVersion` is above the cluster's version is passed over with a warning, as a target and as a
     * step on the way. Suffixes such as `-eks-…` and `+k3s1` are ignored.
     * @defaultValue The channel's head
     * @example
     * ```ts
     * "5.15.1"
     * "^5.15"
     * ">=1.2, <2"
     * ```
     */
    readonly version?: pulumi.Input<string>;
    /**
     * The `lock` or `previousLock` output of any stack, as text or parsed: exactly those bundles, with no catalog needed.
     *
     * It pins pod images only with `pinImages`. It holds no options, and a `version` that conflicts with it is an error.
     * It honours `registry.mirrors`, and names a bundle from a folder by its path relative to the project. It lists the
     * last 50 hops that its stack took, forced ones included, and a stack that is behind takes the same ones. A stack at
     * any other version joins them as early as the edges of `catalogs` allow, or must be forced to. A lower version needs
     * `force`, unless it has run on the cluster. A set takes only the locked packages that its members need, and one that
     * the lock lacks is an error.
     */
    readonly lock?: pulumi.Input<string | object | undefined>;
    /**
     * Where the operator runs. It is created if it is missing.
     *
     * Changing `namespace` starts the operator in the new namespace and then removes it from the old one, so both run for
     * a moment. What may hold data stays where it is, with a warning, and keeps the old namespace alive: custom
     * resources, volume claims, `createOnly` ConfigMaps and Secrets, and those that something else has written to. Copy
     * them over yourself.
     * @defaultValue The bundle's suggestion, else the package's name; once installed, where it is
     */
    readonly namespace?: pulumi.Input<string>;
    /**
     * A chart's values, or an OLM bundle's `watchNamespace`, `watchNamespaces` and `deploymentConfig`.
     *
     * `pulumi-olm show --schema` prints its schema. For a bundle, an unknown key or a wrong type, at any depth, is an
     * error that quotes no value but a namespace. `config` plays no part in choosing the version, and must be valid for
     * every hop.
     *
     * **`watchNamespace`** may be the install namespace if the bundle supports OwnNamespace, and another if it supports
     * SingleNamespace. It is required unless the bundle supports AllNamespaces, where leaving it out or `null` watches
     * all. A watched namespace is created if it is missing, and changing the value moves the operator's Roles.
     *
     * A bundle that supports MultiNamespace takes `watchNamespaces: ["a", "b"]` instead. The list may include the install
     * namespace only if the bundle also supports OwnNamespace. A bundle with none of the four modes is refused.
     *
     * **`deploymentConfig`** applies to every Deployment, and to every container except init containers. For one
     * container alone, use `patches`. To merge:
     *
     * - `env`, `volumes`: an item replaces the one with its name, in place; others are appended.
     * - `volumeMounts`: likewise. A mount also displaces the bundle's mount at the same path.
     * - `envFrom`, `tolerations`: appended, unless an equal item is there.
     * - `resources`, `nodeSelector`: replaced whole; `{}` clears.
     * - `affinity`: each of `nodeAffinity`, `podAffinity` and `podAntiAffinity` that you give replaces the bundle's, or
     *   clears it if empty; `{}` clears all three.
     * - `annotations`: added to the Deployment and its pods. Another value for a key that the pod has is an error:
     *   use `patches` for that.
     *
     * The schema covers the nested fields too, except inside in-tree storage drivers' volumes (`iscsi`, `rbd` and the
     * like) and `podCertificate` projections.
     * @example
     * ```ts
     * { watchNamespace: "monitoring" }
     * ```
     */
    readonly config?: pulumi.Input<Readonly<Record<string, unknown>>>;
    /**
     * Who issues the certificates of webhooks and APIServices.
     *
     * Each deployment that serves a webhook or an APIService gets a certificate in the Secret
     * `<deployment>-service-cert`. Its containers find it in both places where operators look:
     *
     * - `/tmp/k8s-webhook-server/serving-certs`: `tls.crt`, `tls.key`, `ca.crt`.
     * - `/apiserver.local.config/certificates`: `apiserver.crt`, `apiserver.key`, `ca.crt`.
     *
     * | `certificates` | Issued by | Renewal |
     * | - | - | - |
     * | `"self-signed"` | pulumi-olm, during the update: ECDSA P-256, for ten years. The CA's key is discarded | By an update in its last year. The old CA stays trusted beside the new one |
     * | `"cert-manager"` | A self-signed Issuer and a Certificate, for two years | By cert-manager |
     * | `"openshift"` | OpenShift's service CA, which supplies no `ca.crt` | By OpenShift |
     *
     * Some bundles annotate a Service to get a Secret from OpenShift's service CA. On other clusters pulumi-olm issues
     * that Secret, and puts its CA into the ConfigMaps that ask for it, unless `certificates` is `"openshift"`.
     *
     * Self-signed keys live only in their Secret, never in Pulumi's state, and stay the same across updates and upgrades.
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
     * Changes the rendered objects of each version on the way, after `patches` and `imageMirrors`.
     *
     * Its result is what is checked, shown and applied. Several run in turn, and a set's default runs before a member's
     * own.
     *
     * - An added object's namespace defaults to the operator's. One that is left out is pruned as if the bundle had
     *   dropped it.
     * - Prerequisites, certificates and ownership marks are added afterwards.
     * - It returns plain JSON, at once. An Output or a secret belongs in `config`, `patches` or `prerequisites`: what the
     *   function brings in by itself isn't masked.
     * - These are errors: setting a `status`, one of our marks, or metadata other than name, namespace, labels and
     *   annotations; and leaving out a Namespace that the extension needs.
     * - It must give the same result for the same objects, or every preview shows a diff. It is called twice to find out,
     *   and a preview also says when the result isn't that of the last update.
     *
     * `render()` runs it too, and the command line doesn't.
     * @example
     * ```ts
     * (objects) => objects.filter(({ kind }) => kind !== "ServiceMonitor")
     * ```
     */
    readonly postRender?: PostRender | readonly PostRender[];
    /**
     * The names of Secrets, in the operator's namespace, that its pods pull with.
     *
     * The Secrets are added to each pod, beside those that the bundle gives it. They must exist in the install namespace:
     * declare them as `prerequisites`. They are also added to the bundle's ServiceAccounts, so that pods which the
     * operator starts under them can pull too, except on OpenShift, which manages that list itself.
     */
    readonly imagePullSecrets?: DeepInput<string[]>;
    /**
     * Image prefixes to rewrite in its pods, also inside environment values and arguments.
     *
     * The longest prefix wins, and `docker.io` covers short names such as `redis:7`. Operators usually learn their
     * operands' images from variables and arguments, so those are rewritten too:
     *
     * - An image that starts with its registry, also inside a list or JSON: always.
     * - A short name with a tag or a slash: in an image field, or if the variable or flag has `image` in its name.
     * - A registry host alone: if the variable or flag has `image`, `registry` or `repo` in its name.
     * - A URL or a file path: never.
     *
     * Images in ConfigMaps, in CRD defaults or compiled into the operator are not rewritten. To read catalogs and bundles
     * from a mirror, set `registry.mirrors`, or rely on mirror sets and `registries.conf`.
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
 *
 * A package with a syntax error, a missing bundle, a duplicate, an invalid version or an unknown default channel fails
 * only whoever asks for it. A channel with two heads doesn't affect the package's other channels. A bundle that no
 * channel lists is left out.
 *
 * The whole catalog fails only where a fault could be any package's, as when a file of several packages is cut short.
 * @example
 * ```ts
 * const hub = new olm.Catalog("operatorhub", { image: "quay.io/operatorhubio/catalog:latest" });
 * ```
 */
export declare class Catalog extends pulumi.ComponentResource {
    /**
     * Of the content that this run read. Unset while the catalog is unavailable.
     *
     * For an image it is the manifest's digest. Otherwise it doesn't depend on the machine, the folder or the files'
     * format.
     */
    readonly digest: pulumi.Output<string | undefined>;
    /** How many packages it holds. */
    readonly packageCount: pulumi.Output<number>;
    /** Whether this run could read it, and if not, what `onUnavailable` made of that. */
    readonly state: pulumi.Output<"Ready" | "Stale" | "Unavailable" | "Skipped">;
    constructor(name: string, args: CatalogArgs, opts?: pulumi.ComponentResourceOptions);
}

/** Set exactly one of the seven sources. A relative path starts at the program's folder. */
export declare interface CatalogArgs {
    /**
     * A file-based catalog image.
     *
     * An image names the catalog's folder in the label `operators.operatorframework.io.index.configs.v1`. SQLite catalog
     * images are refused: run the image and use `grpc`, or convert it with `opm migrate`.
     *
     * An unchanged catalog costs one HEAD request for a tag, and none for a digest.
     * @example
     * ```ts
     * "quay.io/operatorhubio/catalog:latest"
     * ```
     */
    readonly image?: pulumi.Input<string>;
    /**
     * A folder that holds a file-based catalog.
     *
     * Every file is read, whatever its extension, as JSON objects one after another or as YAML documents, in UTF-8, or in
     * UTF-16 with a byte order mark. Objects of other schemas are passed over, and so is a file such as a README that
     * holds no catalog object and isn't named `.json`, `.jsonl`, `.yaml` or `.yml`.
     *
     * `.indexignore` files exclude paths, in the syntax of `.gitignore`. The last pattern that matches a file decides, so
     * `!` can bring back a file of an excluded folder.
     *
     * A bundle with no `image` may carry its manifests in `olm.bundle.object` properties.
     *
     * An unchanged folder costs a `stat` of each file.
     */
    readonly directory?: pulumi.Input<string>;
    /**
     * A folder of bundles, laid out as `<package>/<version>/{manifests,metadata}`.
     *
     * A bundle's content gives its package and version, not its folder's name. If several folders hold the same CSV name
     * and version, the one named after that version counts. `dependencies.yaml` and `properties.yaml` are read.
     *
     * `updateGraph` in `<package>/ci.yaml` sets the upgrade edges. `skipRange` counts in every mode.
     *
     * - `replaces-mode`: the CSVs' `replaces` and `skips`.
     * - `semver-mode`: each version replaces the one below it in the channel.
     * - `semver-skippatch`: each version replaces the newest of the previous minor version, and skips the earlier patches
     *   of its own.
     * - unset: `replaces-mode` if any CSV has `replaces`, `skips` or `skipRange`; else `semver-mode`.
     *
     * The highest version that names a default channel sets it. A channel that has no bundle in the folder doesn't count.
     * Failing that, the default is the first channel of the highest version.
     */
    readonly packagesDirectory?: pulumi.Input<string>;
    /**
     * An OLM v0 registry server, as `host:port`.
     *
     * It is read without TLS, and in full on every run, as the protocol has no digest.
     *
     * The protocol carries no descriptions, related images or `minKubeVersion`. Those come from the bundle, once it is
     * pulled.
     *
     * A `grpc` address is dialled through `GRPC_PROXY`, else `HTTPS_PROXY`, unless `NO_PROXY` exempts it. Only an
     * `http://` proxy is used.
     */
    readonly grpc?: pulumi.Input<string>;
    /**
     * A CatalogSource in the cluster, reached by port-forward.
     *
     * The port-forward goes to a ready pod behind its Service. An `address` that is no Service
     * of the cluster is dialled directly. Its `spec.priority` applies unless you set `priority`. While OLM reports its
     * connection as anything but `READY`, it is unavailable. You need these permissions in its namespace:
     *
     * - `catalogsources.operators.coreos.com`: get.
     * - `services`: get; list too if `address` is an IP address or a long host name.
     * - `pods`: list.
     * - `pods/portforward`: get, create.
     */
    readonly catalogSource?: DeepInput<{
        name: string;
        namespace: string;
    }>;
    /**
     * catalogd's address for one catalog, or any URL that serves a catalog as JSON Lines.
     *
     * For catalogd, give the catalog's base address (`https://host/catalogs/<name>`) or the full one, which ends in
     * `/api/v1/all`. A replica that isn't catalogd's leader answers 404, so that is tried 16 times, each on a new
     * connection. Any other address names one catalog file, which may be gzipped. The `ca`, `insecureHosts` and
     * `credentials` of the `registry` option apply here too. A URL's user name, password and query never appear in
     * messages.
     *
     * An unchanged catalog costs one conditional request.
     */
    readonly url?: pulumi.Input<string>;
    /**
     * A Helm repository: the address that `helm repo add` takes, or `oci://host/path`. Its charts are the packages.
     *
     * Each chart has the one channel `stable`, in which any higher version is an upgrade. A prerelease is chosen only by a
     * `version` that names one. An archive must match the digest that `index.yaml` lists. An unchanged repository costs
     * one conditional request.
     *
     * A login comes from the address, `registry.credentials`, or what `helm repo add` or `helm registry login` stored.
     * It goes only to that host.
     *
     * A registry can't list its charts, so it is asked for the tags of each package that an extension names. Its `state`
     * is always `"Ready"` and its `packageCount` 0, and the extensions report an outage.
     * @example
     * ```ts
     * "https://charts.jetstack.io"
     * "oci://quay.io/jetstack/charts"
     * ```
     */
    readonly helmRepository?: pulumi.Input<string>;
    /**
     * Where two catalogs have a package, the higher priority wins.
     * @defaultValue A CatalogSource's own priority, else 0
     */
    readonly priority?: pulumi.Input<number>;
    /**
     * What to do while it can't be reached: `"hold"` keeps what is installed and resolves nothing new, `"useCache"` uses
     * this machine's last copy, and `"skip"` goes on with the other catalogs.
     *
     * A refused connection, a timeout, and a 429 or 5xx that outlasts the retries make a catalog unavailable.
     *
     * Under `"hold"` no lower priority takes over, and `"useCache"` without a copy is `"hold"`. Under `"skip"`, what
     * was installed from this catalog gets no automatic upgrade from another.
     *
     * A mistake is an error under any setting: a missing folder, tag, URL or CatalogSource, refused credentials, an
     * untrusted certificate, or content that doesn't match its digest.
     *
     * Each extension that lists the catalog gets a warning and the condition `CatalogUnavailable` or `UsingStaleCatalog`.
     * If its installed bundle can't be read either, as on a machine with an empty cache, it is left as it is, and a
     * change to its options is an error.
     *
     * While a resource in the catalog's `dependsOn` is still to be created, a preview only warns of an outage or a
     * mistake, and leaves the choice of bundles to the update. That resource must not finish before the catalog can be
     * read.
     * @defaultValue `"hold"`
     */
    readonly onUnavailable?: pulumi.Input<"hold" | "useCache" | "skip">;
    /** How to pull the catalog and its bundles. Never stored. */
    readonly registry?: DeepInput<RegistryOptions>;
    /**
     * Whose cosign signature the catalog's `image` and its bundle images need, or the charts of an `oci://` Helm
     * repository. No other source can be signed.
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

/** The options that a set's members and dependencies can share. */
export declare type DefaultArgs = Omit<ExtensionArgs, PackageOption> & Pick<MemberArgs, "inheritPatches">;

/** The options that a member of a set can add to, but can't drop. */
export declare type DemandOption = "allowedKinds" | "policy" | "postRender" | "verify";

/** With `fromExample`, the example supplies what `object` leaves out of `T`. */
export declare interface ExampleOperandArgs<T> extends Omit<OperandArgs, "object"> {
    readonly object: ObjectInput<unknown extends T ? T : Overrides<T> & Pick<T, "kind" & keyof T>>;
    readonly fromExample: pulumi.Input<boolean | string>;
}

/**
 * A state that an object should be in.
 *
 * Every value that `jsonPath` finds must match. A status whose `observedGeneration` is behind doesn't count.
 */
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
    static get(name: string, args?: Pick<ExtensionArgs, "package" | "acknowledge">, opts?: pulumi.ComponentResourceOptions): Extension;
    constructor(name: string, args: ExtensionArgs, opts?: pulumi.ComponentResourceOptions);
}

/** Give `catalogs`, `bundle` or `lock`. */
export declare interface ExtensionArgs extends BundleArgs {
    /**
     * `"manual"`: the installed version stays while it satisfies the request, and newer ones are reported.
     * `"automatic"`: each `pulumi up` moves to the latest that satisfies it.
     *
     * A first install needs no approval under either. `"manual"` offers an unfinished upgrade again while its target
     * satisfies the request. `"automatic"` takes the best version that the edges reach and the dependencies allow, and
     * the preview says why it stays.
     * @defaultValue `"manual"`
     */
    readonly updatePolicy?: pulumi.Input<"manual" | "automatic">;
    /**
     * For a chart in a catalog: an upgrade stops at the last release of each minor or major version between the installed
     * one and the target's, and each hop must be healthy.
     *
     * A bundle follows its catalog's edges, and a `lock` its own hops.
     * @defaultValue Straight to the target
     */
    readonly upgradeThrough?: pulumi.Input<"minors" | "majors">;
    /**
     * Replaces each image's tag with a digest, after `patches` and `postRender`.
     *
     * That covers containers, init containers, image volumes and `RELATED_IMAGE_*` values, in every workload of every
     * hop, prerequisites included. A multi-platform image gets its index's digest.
     *
     * A tag's digest is the first of:
     *
     * 1. The one in `lock`.
     * 2. The one that the cluster already runs, while the bundle stays the same. So a moved tag is no diff.
     * 3. The registry's. Where `imageMirrors` covers the image, the mirror is asked. The `registry` option applies.
     *
     * The `lock` and `previousLock` outputs keep the digests, under the images' names before any mirror. An image that
     * can't be pinned stops the preview, and so do a tag in a secret, which a lock can't keep, and a tag that a `lock` with digests lacks.
     * @defaultValue Whether `lock` holds image digests
     */
    readonly pinImages?: pulumi.Input<boolean>;
    /** A version or CSV name for the first install alone, as a Subscription's `startingCSV`. */
    readonly startingVersion?: pulumi.Input<string>;
    /** Applied in order before the operator's pods, in the same transaction. */
    readonly prerequisites?: pulumi.Input<readonly pulumi.Input<PrerequisiteArgs>[]>;
    /**
     * How to ask the running operator whether it may be replaced.
     *
     * Its OperatorCondition is always asked too. With no signal, upgrades go ahead.
     *
     * An endpoint that can't be reached, a Deployment without a ready pod, a stale
     * `observedGeneration` and `Unknown` all mean no. An OperatorCondition's override is the one signal that
     * needs no running pod.
     *
     * - The preview shows the answer as a warning.
     * - The update asks before each hop, and before any other change that restarts the pods: config, patches, a
     *   prerequisite that they read, a renewed certificate, a move, or undoing an edit of the pod template.
     * - It waits up to `upgradeReadiness.timeoutSeconds` (by default the extension's `timeoutSeconds`), then fails with
     *   the operator's own message. The operator stays at the last hop that it reached.
     * - Repairing a missing or broken operator at its installed version isn't held back, nor is finishing a hop that had
     *   already begun to replace the pods.
     * - `force: ["readiness"]` skips the question, and is noted in the cluster record's `forced`.
     * @defaultValue What the installed bundle declares
     * @example
     * ```ts
     * { http: { port: 8081, path: "/upgradeable" } }
     * ```
     */
    readonly upgradeReadiness?: DeepInput<ReadinessSignals>;
    /**
     * Dependencies that something else supplies, as packages or `group/version/Kind`.
     *
     * A provided package counts at any version, and brings the APIs that your catalogs list for it. A lock remembers
     * those.
     * @example
     * ```ts
     * ["cert-manager"]
     * ```
     */
    readonly provided?: DeepInput<string[]>;
    /**
     * Judges the objects of every version on the way, and what the update would change. Any reason that it returns stops
     * the preview, and the update before it writes for the extension or its set.
     *
     * `force` can't waive it. A set's default applies as well as a member's own.
     *
     * A policy that throws refuses. What is installed already is judged too, on every run, and so is each Operand;
     * a removal isn't.
     * Where the installed bundle stays and can't be read, no policy is applied, with a warning, and no object changes.
     *
     * In a preview a reason only warns, and the update decides, if it quotes `unknown` or if an option that shapes the
     * objects is unknown as a whole. A prerequisite's `$valueFrom` is seen as written, not as the value that it will get.
     * @example
     * ```ts
     * [olm.podSecurity("baseline"), ({ action }) => (action === "downgrade" ? ["no downgrades."] : [])]
     * ```
     */
    readonly policy?: Policy | readonly Policy[];
    /**
     * Waives checks, which can cost data.
     *
     * With `forVersion` it is inert for any other target, so it is safe to leave in. Ownership, config and policy are
     * never waived.
     *
     * - `upgradeEdges`: go straight to a version that has no path, up or down. One that has run on the cluster
     *   needs no waiver.
     * - `clusterRequirements`: the cluster's version, the bundle's native APIs and the server-side dry run.
     * - `dependencies`: unmet requirements, broken dependents and a second provider of an API. Without `forVersion`, also
     *   the refusal to remove what another extension, another stack's Operand or a set's custom resources need.
     * - `crdSafety`: objects that a CRD change or a storage migration would harm. Save them first.
     * - `permissions`: the installer's permissions.
     * - `readiness`: the operator's answer. The cluster record notes that in `forced`.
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
     * Takes over an operator that already runs: `true` from Helm or `kubectl`, and `{ olm: true }` from OLM v0.
     *
     * It takes the objects of a bundle, chart or manifests that belong to no controller, OLM or other extension, and
     * prerequisites that exist with other content. They are updated in place, so custom resources keep their UIDs. Fields
     * that their installer set and the bundle lacks are dropped, but for the keys of a Secret or ConfigMap.
     *
     * It stays at the running version where the operator's image or labels tell it and a catalog has it. To adopt that
     * at another version takes `force`, as does a downgrade. Any other change of image is shown as an upgrade.
     *
     * - **Helm.** A chart takes its release's name, namespace and version, and a bundle finds the release from its
     *   objects. Once the operator is ready, its record is emptied, so that
     *   `helm uninstall` and the delete of Pulumi's `Release` touch nothing. Its copy of the operator, its webhooks and
     *   its APIServices are deleted, and other leftovers, such as roles, stay. If it runs other workloads too, name it in
     *   `helmRelease` (`name`, or `namespace/name`) to have those deleted.
     * - **Pulumi's Kubernetes provider, Flux and Argo CD** would delete what they installed. The preview gives the steps
     *   that make them let go, and `releasedBy` confirms that you have taken them.
     * - Any other Deployment that runs the operator's image blocks the adoption: delete it or scale it to 0.
     *
     * A failed adoption puts back what it changed and deletes only what it created.
     *
     * `olm` takes the operator from a live OLM v0, in place, at the version and in the namespace that it has there. It
     * does nothing once the extension is installed, or where OLM doesn't have the package.
     * @defaultValue `false`
     */
    readonly adopt?: DeepInput<boolean | {
        helmRelease?: string;
        olm?: true;
        releasedBy?: ("pulumi" | "flux" | "argocd")[];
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
     *
     * - `"deleteIfUnused"` (default): a CRD that holds objects is kept, with a warning that names them.
     * - `"keep"`: every CRD is kept.
     * - `"delete"`: every CRD is deleted, with all its objects. One that holds an Operand with `retainOnDelete` is kept.
     *
     * Removal uses the setting of the last `up` that succeeded, so change it first. A kept CRD loses its conversion
     * webhook so that it stays readable, and a reinstall takes it back without `adopt`.
     *
     * A CRD that a ClusterServiceVersion of a live OLM owns too is kept, whatever the setting. So is a namespace
     * whose contents can't be listed, and every namespace while an API group doesn't answer.
     *
     * An empty CRD first stops serving its versions. A second after the API server has seen that, it is looked at once
     * more, through a version called `removal` that takes no object, and only then deleted. If an object has slipped in,
     * the CRD is served again and kept. A create that an admission webhook holds up for longer than that second can still
     * be missed. A namespace has no such switch, so an object that is created between the last look and the namespace's
     * delete goes with it.
     * @defaultValue `"deleteIfUnused"`
     */
    readonly crdsOnRemove?: pulumi.Input<"deleteIfUnused" | "keep" | "delete">;
    /**
     * Writes and deletes the extension's objects, prerequisites included, with this ServiceAccount's rights alone. A bare
     * name is an account in the operator's namespace.
     *
     * Kubernetes lets nobody grant what they don't hold, so the account's roles are a ceiling on the operator's. That
     * holds only if the account lacks `escalate` and `bind`. Also, whoever may create a Deployment in a namespace can run
     * it as any ServiceAccount there, so give each operator a namespace of its own.
     *
     * The kubeconfig's user still reads the cluster, keeps the record, creates the two shared CRDs and writes operands.
     * It needs `impersonate` on the account.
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
     * The codes of warnings that you have read, and that needn't be printed again.
     *
     * The report still counts them.
     *
     * Changing it is no diff. It silences every later warning with that code too, and never an error. A set's own
     * warnings follow its `defaults`.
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
     *
     * A restart starts the count again, and a container that crashes after its third restart fails the hop. A Deployment
     * whose pods weren't replaced isn't watched. Changing this option or `graceSeconds` is no diff.
     *
     * After a rollout or a change to its webhooks, the update sends dry runs through them: it creates an object named
     * `pulumi-olm-probe`, from the bundle's example where there is one, and makes an empty patch to one existing custom
     * resource. For conversion it uses a version that isn't stored, and lists at it too. Nothing is stored, and it takes
     * no further permission.
     *
     * Any answer counts as life, a denial or an HTTP error too. A webhook that the API server can't reach or doesn't
     * trust for 60 seconds fails the hop. Up to three webhooks of each type are tried per Service. These can't be told
     * from a live one:
     *
     * - a webhook with `failurePolicy: Ignore`, or whose rules and selectors cover neither request;
     * - a validating or conversion webhook whose kind has no object yet, and no example or empty object that fits its
     *   schema;
     * - one whose kind the installer may not write.
     * @defaultValue 10, and 0 on a first install whose pods have readiness probes
     */
    readonly stableSeconds?: pulumi.Input<number>;
    /**
     * How long a hop waits on what seldom passes by itself: a missing Secret or ConfigMap, a refused pod, a webhook that
     * doesn't answer.
     *
     * `timeoutSeconds` still bounds it.
     *
     * What makes a hop fail, and when:
     *
     * - An image's name that is invalid; a container that has crashed three times and isn't running: at once.
     * - An image that isn't found, is denied or fails its signature check: after `graceSeconds`.
     * - A missing Secret, ConfigMap or key, for a volume or a variable: after `graceSeconds`.
     * - A pod that is refused: by a quota, PodSecurity, admission or an OpenShift SCC, or for want of its ServiceAccount: after
     *   `graceSeconds`.
     * - A registry whose name doesn't resolve; an image that runs as root under `runAsNonRoot`: after `graceSeconds`.
     * - Anything else, such as a slow pull, no node to run on, or a Secret that the installer may not read: after
     *   `timeoutSeconds`.
     *
     * The grace doesn't run while another of the extension's workloads is still starting,
     * nor for a Secret that is on its way: one that a cert-manager Certificate or an OpenShift Service asks for, or that
     * is named by a custom resource in `prerequisites`, such as an ExternalSecret.
     *
     * Where another resource of your program makes the Secret, put it in `dependsOn`. To wait out the whole timeout, for
     * webhooks too, set `graceSeconds` to `timeoutSeconds`, which is 600 by default.
     * @defaultValue 30, and 60 for a webhook
     */
    readonly graceSeconds?: pulumi.Input<number>;
    /**
     * Whether the objects of its CRDs that were ready before a hop must be ready after it. Changing it is no diff.
     * @defaultValue `true`
     */
    readonly operandHealth?: pulumi.Input<boolean>;
}

export declare interface ExtensionReport extends Messages {
    /** The resource's name. A removed extension has none. */
    readonly name?: string;
    readonly package: string;
    /** `update` is a change at the same version. */
    readonly action: ReportedAction;
    readonly blocked: boolean;
    /** The cluster or an option isn't known yet. */
    readonly tentative: boolean;
    readonly namespace?: string;
    /** The namespace that it leaves. */
    readonly movedFrom?: string;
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
    readonly workloads: readonly WorkloadChange[];
    readonly privileges: Privileges;
    readonly objects: ObjectChanges;
    /** A chart's hooks that run pods, in their order. */
    readonly hooks: readonly string[];
    /** The checks that `force` waives and that would have stopped the update, each with its finding's code. */
    readonly waivers: readonly {
        readonly check: string;
        readonly code: string;
    }[];
    /** The CRDs whose stored objects are rewritten in another version. `count` is unset where they can't be listed. */
    readonly rewrites: readonly {
        readonly crd: string;
        readonly count?: number;
    }[];
    /** It runs already: for another stack, under another resource name, or under OLM (`adopt`). */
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
export declare class ExtensionSet extends pulumi.ComponentResource {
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
} : T | (T extends string | number | boolean ? ValueFromArgs : never)> | (T extends string ? Promise<string> | pulumi.OutputInstance<string> : never);

/** A check that the `force` option can waive. */
export declare type ForceName = "dependencies" | "clusterRequirements" | "upgradeEdges" | "crdSafety" | "permissions" | "readiness";

/**
 * Declares existing OLM v0, OLM v1 and ODLM manifests as `Catalog`s, one `ExtensionSet` and `Operand`s.
 *
 * The files are read at once, and every problem in them is reported with its file, line and column.
 *
 * Every error and warning starts with `file:line:column`. A field that has no effect here is a warning. An unknown
 * field, a repeated key, an empty file and a field without which the result would be wrong are errors.
 * Each object that is not applied is named, and so
 * are the labels and annotations of the OLM objects themselves, which nothing gets. Only `status`, display fields and
 * the metadata that a cluster adds are passed over, so the output of `kubectl get -o yaml` works as it is.
 *
 * Files are UTF-8, or UTF-16 with a byte order mark. Values are read as `kubectl` reads them (`yes` is true, `0644` is
 * 420), except that text keeps its spelling: `channel: 1.10` is `"1.10"`. Inside custom resources and other embedded
 * objects, that holds for keys that end in `version`.
 *
 * The namespaces that an operator runs in and watches get the labels and annotations of their Namespace objects, after
 * any `patches`. One that exists already and isn't an extension's is left as it is, and a warning names the labels that
 * it lacks. Any other Namespace counts as one of the other objects.
 *
 * docs/gitops.md maps each field. Where the files have no OperatorGroup for a Subscription and your `config` doesn't say
 * what it watches, the cluster's group is used. A ClusterExtension's `selector` finds a catalog of your own by the label
 * `olm.operatorframework.io/metadata.name`. OLM ignores `serviceAccount` from v1.11, so files for it may name an account
 * without rights: remove the field to install as yourself.
 *
 * Dependencies come from any of the catalogs. Where all operators in the files share a namespace and watch the same
 * ones, dependencies follow them. Otherwise each goes where its bundle suggests, and one whose dependent watches only
 * some namespaces needs a Subscription of its own.
 *
 * Without an OperandRegistry, a service of an OperandConfig belongs to the Subscription or ClusterExtension of its name.
 * If the files have neither, its name is taken as a package's, which needs an OperatorGroup as a Subscription does. A
 * request's operand with a `kind` is an `Operand` in the request's namespace, instead of the service's.
 *
 * In a `templatingValueFrom`, the first of these that gives a value wins: `objectRef`, `secretKeyRef`,
 * `configMapKeyRef`, the same three under `default`, and `defaultValue`. A `conditional` stands alone. Its sides and
 * branches may be a `literal`, a `boolean`, a reference, or an `array` of those and of `map`s.
 *
 * Unlike ODLM, an update deletes a resource that you have removed from the list, and missing permissions are an error.
 * A resource that exists already, such as one that ODLM created, is left as it is: delete it to have it managed here.
 */
export declare function fromYaml(name: string, args: FromYamlArgs, opts?: pulumi.ComponentResourceOptions): Manifests;

/** The manifests decide which resources exist, so these are plain values, not `Output`s. */
export declare interface FromYamlArgs {
    /**
     * Files and folders of OLM v0, OLM v1 and ODLM manifests, relative to the program's folder.
     *
     * A folder gives its `.yaml`, `.yml` and `.json` files at any depth, except hidden ones.
     */
    readonly files?: string | readonly string[];
    /** The manifests as text, instead of `files`. */
    readonly yaml?: string;
    /**
     * `false` reads a Kustomize folder's files as they are. A list gives the flags to build with.
     *
     * A folder with a `kustomization.yaml` is built with the `kustomize` on your `PATH`, or else with
     * `kubectl kustomize`, and only the output is read. A kustomization that only lists files in `resources` also works
     * with neither.
     *
     * - Name the overlay that you want. In a folder that holds several kustomizations, each is built unless another uses
     *   it, so two overlays of one base conflict.
     * - A place such as `prod/(kustomize build):12:3` is a line of that command's output.
     * - Quote a channel or a version that looks like a number. Kustomize writes `4.10` as `4.1`, so an unquoted one is an
     *   error.
     * @defaultValue `true`
     * @example
     * ```ts
     * ["--enable-helm"]
     * ```
     */
    readonly kustomize?: boolean | readonly string[];
    /**
     * Whether objects that are neither OLM's nor ODLM's are applied. A function decides for each.
     *
     * `"apply"` makes configuration, RBAC, storage and network objects prerequisites, and the rest operands. `"skip"`
     * leaves them all to you.
     *
     * - Core kinds except Pod; RBAC, network, storage, scheduling and policy kinds; CRDs; SecurityContextConstraints: a
     *   prerequisite, Namespaces and CRDs first.
     * - Custom resources, workloads and Jobs: an operand, applied once all operators are ready.
     * - A workload or Job in a namespace that its operator doesn't watch: a prerequisite.
     * - Other kinds of OLM, such as InstallPlan; Kustomize's own, and what is marked `config.kubernetes.io/local-config`:
     *   a warning.
     * - An object that is encrypted with SOPS: an error.
     *
     * An object belongs to the operators in its namespace, else those that watch it, else those in the same folder, else
     * all. They share a prerequisite. An operand goes to the listed operator that ships its CRD, else to the first of
     * them. Argo CD's sync waves and hooks are only annotations here.
     *
     * A Secret's data is encrypted in the state and masked in diffs.
     * @defaultValue `"apply"`
     * @example
     * ```ts
     * ({ kind }) => (kind === "ExternalSecret" ? { as: "prerequisite" } : undefined)
     * ```
     */
    readonly otherObjects?: "skip" | "apply" | ((object: ObjectRef) => Placement | "skip" | undefined);
    /** The `lock` or `previousLock` output of any stack, as text or parsed: exactly those bundles, dependencies included. */
    readonly lock?: pulumi.Input<string | object | undefined>;
    /**
     * Catalogs that replace or supply the sources of the same name, as to add credentials or a mirror.
     *
     * In a list, a catalog goes by its resource name, and the whole list stands in for any source that is still missing.
     * @example
     * ```ts
     * fromYaml("platform", { files: ["manifests"], catalogs: { "operatorhubio-catalog": hub } });
     * ```
     */
    readonly catalogs?: readonly Catalog[] | Readonly<Record<string, Catalog>>;
    /**
     * Options for every extension and dependency. The manifests add to them, by the rules of `MemberArgs`.
     * @example
     * ```ts
     * { adopt: true }
     * ```
     */
    readonly defaults?: DefaultArgs;
    /**
     * Options by package. They add to `defaults` and the manifests, by the rules of `MemberArgs`.
     *
     * Their `prerequisites` come before those of the manifests.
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

/**
 * The risk of what a pod or a webhook gains.
 *
 * Every workload counts: the bundle's, prerequisites and operands, also custom kinds with a `spec.template`. What only
 * a version on the way has says so. A safeguard that goes is a gain.
 *
 * | Risk | Pods | Webhooks, admission policies and APIServices |
 * | - | - | - |
 * | `high` | Host paths, ports and namespaces; `privileged`; added capabilities; user 0; sysctls; SELinux labels; seccomp or AppArmor turned off; an unmasked `/proc`; a `privileged` Namespace; such settings that aren't known yet | Seeing Secrets; changing Kubernetes' own kinds; calling a URL; a new APIService |
 * | `medium` | The service account and its token; Secrets and volume claims; dropping `runAsNonRoot`, `allowPrivilegeEscalation: false`, a dropped capability, a seccomp profile or a read-only root | Other rules; selectors and match conditions; `failurePolicy`; the Service; a conversion webhook |
 * | `low` | What a new pod or container has by Kubernetes' defaults | A new one's selectors and `failurePolicy`; `matchPolicy`, reinvocation and side effects |
 *
 * What is lost is told without its value, such as the path: the cluster's value may be a secret that the program no
 * longer has, and so can't mask.
 */
export declare type Level = "high" | "medium" | "low";

export declare interface ManagedFields {
    manager?: string;
    operation?: string;
    apiVersion?: string;
    subresource?: string;
    time?: string;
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
export declare interface MemberArgs extends Pick<ExtensionArgs, DemandOption>, MergedArgs, Removable<Omit<ExtensionArgs, "package" | DemandOption | keyof MergedArgs>> {
    /**
     * `false`: the member's own patches replace those of `defaults`, in place of following them.
     * @defaultValue `true`
     */
    readonly inheritPatches?: pulumi.Input<boolean>;
}

/** The resource options that one member of a set can have. Its parent and its cluster are the set's. */
export declare type MemberResourceOptions = Pick<pulumi.ComponentResourceOptions, "aliases" | "deletedWith" | "dependsOn" | "protect" | "retainOnDelete" | "transformations" | "transforms">;

/** The options that are as for an `Extension`, but that `null` may stand inside them too. */
export declare interface MergedArgs {
    readonly imageMirrors?: DeepInput<Record<string, string | null>> | null;
    readonly registry?: DeepInput<Removable<{
        [Key in keyof RegistryOptions]: Key extends "credentials" | "mirrors" ? Removable<RegistryOptions[Key]> : RegistryOptions[Key];
    }>> | null;
    readonly upgradeReadiness?: DeepInput<Removable<ReadinessSignals>> | null;
}

export declare interface Messages {
    /** Every error, warning and note, with its code. */
    readonly findings: readonly {
        readonly code: string;
        readonly severity: "error" | "warning" | "info";
        readonly message: string;
    }[];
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

/**
 * A policy: a change of bundle grants nothing that the installed one doesn't, not even in a version on the way.
 *
 * A new subject of a binding gains all that the binding grants.
 *
 * Where the credentials can't read the cluster's roles, every permission is new.
 */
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
    /** Each is created in place of another, whose name differs only by the version or a role's hash. Neither is in `added` or `pruned`. */
    readonly renamed: readonly {
        readonly from: string;
        readonly to: string;
    }[];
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
 * One object for an operator to look after.
 *
 * It is checked against the CRD's schema at preview, applied once the operator is ready, and deleted, with its
 * finalizers awaited, while the operator still runs.
 *
 * The preview checks the object against the CRD in the resolved bundle, so the CRD needn't be in the cluster yet. Wrong
 * types, missing fields and fields that the API server would drop are errors, each with its path. So is a namespace
 * that the operator doesn't watch. Where it is the bundle's example that has a field which its CRD lacks, the field is
 * left out with a warning. The CRD's CEL rules are checked too, except those that use `oldSelf` or Kubernetes' own
 * functions. These, and webhooks, have their say at the update.
 *
 * Its extension's `policy` judges it too.
 *
 * One preview lists the errors of all operands, but for one that depends on an operand's first defaults, which ends the
 * run.
 *
 * - Operands are applied server-side: a field that you remove leaves the object, and others' fields stay.
 * - The default namespace, the default `apiVersion` and the example are fixed when the operand is created. An upgrade
 *   changes them only where it must: to leave an API version that is no longer served, or an example's field that the
 *   CRD no longer has.
 * - A new `apiVersion` is an update. A new kind, name or namespace creates that object and deletes the old one.
 *   Renaming the Pulumi resource leaves the object alone. If the defaults have changed since, so that the new resource
 *   stands for another object, the old one's delete is refused, and the error gives the `metadata` to write.
 * - An apply is retried while the operator's webhook starts, or until an API that the operator creates appears. A
 *   denial fails at once.
 * - `pulumi up` creates a deleted object again. Only a refresh finds edits to your fields, and the next `up` repairs
 *   them.
 *
 * Secret values in `object`, and those that `$valueFrom` reads from a Secret, are encrypted in the state and masked in
 * diffs and messages. Names and namespaces are not. The status is always encrypted in the state.
 * @typeParam T - A type that `pulumi-olm types` generates, which `object` must then fit.
 * @example
 * ```ts
 * new olm.Operand("main", { extension: grafana, object: { kind: "Grafana", metadata: { name: "main" }, spec: {} } });
 * ```
 */
export declare class Operand<T = unknown> extends pulumi.ComponentResource {
    /**
     * The object's status, as of the last update or refresh.
     *
     * It is a secret where it may repeat one: once `object` has held a secret, where the extension has a secret input,
     * and where `readSecret` is called. `pulumi.unsecret` gives a field of it in the open.
     */
    readonly status: pulumi.Output<Record<string, unknown>>;
    /** The object's API version, kind, name and namespace. */
    readonly ref: pulumi.Output<ObjectRef>;
    private readonly reader;
    constructor(name: string, args: ExampleOperandArgs<T> | OperandArgs<T>, opts?: pulumi.ComponentResourceOptions);
    /**
     * Waits for a Secret that the operator generates, and gives its decoded keys as a secret.
     *
     * A key that is no UTF-8 text comes in base64.
     *
     * Each run reads the Secret again, so a rotation shows as an update. The last keys stay where the Secret has been
     * deleted, and in a preview that may not read it.
     * @param name - The Secret's name.
     * @param options - `namespace` defaults to the operand's, or for a cluster-wide operand the operator's. With `base64`
     * every key comes in base64, which suits random bytes, as they may happen to be text.
     * @example
     * ```ts
     * export const password = main.readSecret("main-admin-credentials").apply((keys) => keys.password);
     * ```
     */
    readSecret(name: pulumi.Input<string>, options?: {
        readonly namespace?: pulumi.Input<string>;
        readonly base64?: boolean;
    }): pulumi.Output<Record<string, string>>;
}

export declare interface OperandArgs<T = unknown> {
    /** The operator that looks after it, in whose cluster it lives. */
    readonly extension: pulumi.Input<Extension>;
    /**
     * `apiVersion` may be left out where the extension has one CRD of that kind.
     *
     * The namespace defaults to the Kubernetes provider's `namespace`, else the watched one, else the operator's, as they
     * are when the operand is created.
     * @example
     * ```ts
     * { kind: "Grafana", metadata: { name: "main" }, spec: {} }
     * ```
     */
    readonly object: ObjectInput<T>;
    /**
     * Merges `object` over the bundle's own example of that kind, or over the example of this name.
     *
     * The example is fixed when the operand is created.
     *
     * Lists are replaced, and `null` removes a field.
     * @defaultValue `false`
     */
    readonly fromExample?: pulumi.Input<boolean | string>;
    /**
     * Create it if it is missing, and never update it.
     * @defaultValue `false`
     */
    readonly createOnly?: pulumi.Input<boolean>;
    /**
     * Takes over an existing object that nobody owns, which is otherwise an error. It is then deleted with the operand.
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
     *
     * If the time runs out, the operand stays in the cluster and in the state, and the next `up` waits again.
     * @example
     * ```ts
     * { condition: "Ready" }
     * { jsonPath: "{.status.phase}", equals: "Running" }
     * ```
     */
    readonly waitFor?: DeepInput<WaitFor | string>;
    /**
     * How long applying, `waitFor`, `readSecret` and deleting may each take.
     * @defaultValue 600
     */
    readonly timeoutSeconds?: pulumi.Input<number>;
    /**
     * The codes of warnings that you have read, and that needn't be printed again.
     *
     * The report still counts them.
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

/** The options that are about one package, so that a set's `defaults` can't have them. */
export declare type PackageOption = "bundle" | "catalogs" | "channel" | "lock" | "package" | "releaseName" | "startingVersion" | "version";

/**
 * A change to rendered objects.
 *
 * `target.kind` is a kind, or `Kind.group`. `target.name` may hold `*`; without it, every object of the kind matches. A
 * webhook configuration also matches its webhook's name. Patches apply in order. `pulumi-olm render` shows the objects
 * and their names.
 *
 * - An object: merges; with `$patch: "replace"` in it, replaces.
 * - `null`: deletes the field.
 * - `containers`, `initContainers`, `env`, `volumes`, `imagePullSecrets`, `resourceClaims`, `webhooks`, `versions`:
 *   items merge by `name`; new ones are appended.
 * - `volumeMounts`, `volumeDevices`: items merge by path, else by `name`.
 * - `ports`: items merge by `name`, else by number.
 * - `hostAliases`: items merge by `ip`.
 * - `{ name: "x", $patch: "delete" }` in one of those lists: removes the item.
 * - `[]`, or any other list: replaces the list.
 * - `{ $patch: "delete" }` as the whole patch: leaves out a role or a binding. Other kinds can't be left out.
 *
 * Giving a variable a `value` drops its `valueFrom`, and the reverse. Giving a volume another source drops the one it
 * had.
 *
 * These are errors: a patch that matches nothing, one that changes an object's `apiVersion`, `kind`, name or namespace,
 * one that sets its `status` or other metadata than labels and annotations, and a new container without an image, which
 * is usually a misspelt name. A patch for an object that is skipped on this cluster is not an error.
 */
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
     *
     * Each is excused in every verb and scope, for the extension's own service accounts. Anyone else is excused by name,
     * in all that they are granted.
     * @example
     * ```ts
     * ["apps/deployments", "ClusterRole (system:auth-delegator)", "ServiceAccount monitoring/prometheus"]
     * ```
     */
    readonly allow?: readonly string[];
}

export declare interface PermissionRow {
    /** `cluster`, `namespace x`, or `aggregated to view` and the like. */
    readonly scope: string;
    /** `apps/deployments`, `secrets (name)` or `/metrics`. */
    readonly target: string;
    /** Who gets it, as `Group system:authenticated`. Unset for the extension's own service accounts. */
    readonly subject?: string;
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

/**
 * A policy: every pod meets this level of the Pod Security Standards, as Kubernetes 1.35 defines them.
 *
 * So a pod with `hostUsers: false` may run as root, which is safe only on a cluster that has user namespaces, as is
 * usual from 1.33.
 *
 * It covers prerequisites and Operands. In a custom resource, any part that has `containers`, `hostPID`, `hostIPC` or
 * `hostNetwork` counts as a pod. What an operator adds by itself, only the namespace's Pod Security admission sees.
 */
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

/**
 * Something that the operator needs before it starts.
 *
 * They are applied in order, after the bundle's CRDs and RBAC and before its pods. They belong to the install's
 * transaction: if one fails, everything is rolled back. The preview reports kinds outside `allowedKinds` and missing
 * permissions. Each one's state is in the extension's `objects` output and in its cluster record.
 *
 * - **Jobs.** A failed Job fails the install with its log. A Job runs again only when its content changes, even after
 *   `ttlSecondsAfterFinished` has removed it. A rollback neither runs a Job again nor undoes it.
 * - **Rotation.** Changing a Secret, ConfigMap or ServiceAccount that the operator's pods use restarts them, as the
 *   preview says. What others write into it, a Job included, restarts nothing.
 * - **Existing objects.** One that the extension didn't create is left as it is, with the state `Existing`, if it has
 *   the declared content, is `createOnly` or comes from ODLM's files. Otherwise the run is refused and names the fields
 *   that differ, unless `adopt` takes the object over.
 * - **The bundle's own objects.** A prerequisite with the kind and name of one is merged into it.
 * - **Sharing.** Extensions that declare one alike own it together, and it leaves with the last.
 * - **Removal.** Dropping one from the list deletes it, `createOnly` or not, and so does removing the extension. One that
 *   may hold data is kept while custom resources stay behind, and `protect` refuses to drop it. If a delete fails, its
 *   state is `DeleteFailed` and the next run tries again.
 *
 * A Secret that a Job creates isn't the extension's, so it outlives `pulumi destroy` and keeps its namespace. To have
 * it removed, declare it empty with `createOnly` and let the Job fill it in.
 */
export declare interface PrerequisiteArgs {
    /** It needs `apiVersion`, `kind` and a name. Its namespace defaults to the operator's. */
    readonly object: pulumi.Input<ObjectArgs>;
    /**
     * Create it if it is missing, and never update it.
     * @defaultValue `false`
     */
    readonly createOnly?: pulumi.Input<boolean>;
    /**
     * A state to wait for before going on; a string is a condition's type. Workloads are awaited without it.
     */
    readonly waitFor?: DeepInput<WaitFor | string>;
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
    /** Its object has gone missing and is put back, so it may have had this before. */
    readonly restored?: boolean;
}

export declare interface Privileges {
    readonly gained: readonly PrivilegeRow[];
    readonly lost: readonly PrivilegeRow[];
}

/**
 * Ways to ask a running operator whether it may be replaced. All that are given must say yes.
 *
 * An OperatorCondition needs no option: it says yes when `Upgradeable` is `True` in `spec.overrides`, or else in
 * `spec.conditions`, and counts once either has that condition. If a version has set it, the next one in the same run
 * gets up to 30 seconds to set its own before its silence counts as a yes.
 *
 * An operator's author can put this shape, as JSON, in the CSV's annotation `pulumi-olm.dev/upgrade-readiness`. The
 * running version's annotation counts, and an installer's signals replace it.
 */
export declare interface ReadinessSignals {
    /**
     * An endpoint on the operator's pods, reached through the API server. Every pod must answer 2xx.
     *
     * If only some pods declare `port`, only they are asked. It takes `get` on `pods/proxy`.
     */
    readonly http?: {
        readonly port: number | string;
        readonly path: string;
        readonly scheme?: "http" | "https";
    };
    /** An annotation whose presence on a pod means "not now". */
    readonly podAnnotation?: string;
    /**
     * A state of the operator's custom resources: all of the kind, if no name is given. `equals` may be `$installedVersion`.
     *
     * That is the running version, so each new one must answer for itself, where an OperatorCondition's silence would
     * count as a yes. Without `name`, no objects is a yes.
     */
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

/**
 * How to reach image registries. Docker's config file and credential helpers fill in what is not given here.
 *
 * A 429 is tried five times, with pauses that double from 2 s. A 408, a 5xx, a connection that times out and a broken
 * download are tried four times in quick succession. A `Retry-After` sets the pause, up to 60 s. A broken layer goes on
 * from where it stopped.
 *
 * `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` are honoured, and plain HTTP needs no tunnel. A multi-platform image is
 * read as `linux/amd64` on every machine, or else as its first Linux image. Layers may be gzip, zstd or uncompressed.
 * Every manifest, configuration and layer is checked against its digest.
 */
export declare interface RegistryOptions {
    /**
     * A `username` and `password`, or a `token`, by host, such as `registry.example.com:5000`.
     *
     * For a mirrored image, give the mirror's host.
     *
     * Without `credentials` for a host, the first of these that has a login for it is used, with its credential helpers:
     *
     * 1. The JSON in `DOCKER_AUTH_CONFIG`.
     * 2. The file that `REGISTRY_AUTH_FILE` names.
     * 3. Docker's `config.json`, in `$DOCKER_CONFIG` or `~/.docker`.
     * 4. Unless `REGISTRY_AUTH_FILE` is set, Podman's `auth.json`: in `$XDG_RUNTIME_DIR/containers` (else
     *    `/run/containers/<uid>`, or `~/.config/containers` on macOS and Windows), then in `$XDG_CONFIG_HOME/containers`
     *    (else `~/.config/containers`).
     * 5. What `helm registry login` stored. For a Helm repository over HTTP, only what `helm repo add` stored.
     *
     * A login is sent when the registry answers 401, or when it answers 403 or 404 and its `/v2/` asks for one.
     * Credentials go to the registry and its token service, never to a host that it redirects to. An error quotes the
     * cause that the registry gives.
     */
    readonly credentials?: Readonly<Record<string, RegistryCredentials>>;
    /**
     * PEM certificates to trust besides Node's and the system's.
     *
     * An intermediate CA is enough.
     */
    readonly ca?: string;
    /** Hosts that may use plain HTTP or an unverified certificate. Loopback hosts may always use plain HTTP. */
    readonly insecureHosts?: readonly string[];
    /** Image prefixes to rewrite before pulling, such as `{ "quay.io": "mirror.example.com/quay" }`. The longest wins. */
    readonly mirrors?: Readonly<Record<string, string>>;
    /**
     * Files or folders of OpenShift's mirror sets, such as oc-mirror's `cluster-resources`. Their mirrors are tried for
     * an image that `mirrors` doesn't cover.
     *
     * An image that `registry.mirrors` covers is pulled from that mirror alone. For any other, these are tried in order
     * until one has it:
     *
     * 1. The mirror sets in the files and folders of `registry.mirrorSets`, or of the CLI's `--mirror-set`.
     * 2. The mirror sets on the cluster (OpenShift).
     * 3. The mirrors of this machine's `registries.conf`.
     * 4. The image's own registry, or the `location` that `registries.conf` gives it. `NeverContactSource` and
     *    `blocked = true` leave this one out.
     *
     * In each of the first three, only the longest prefix that covers the image counts. A mirror for digests is never
     * asked for a tag. A mirror for tags is also asked for a digest, after the others, because every tag is pinned before
     * it is pulled. Locks and state keep the original names. So do the pods: their nodes need the same mirrors, or the
     * extension needs `imageMirrors`.
     *
     * A mirror set is an ImageDigestMirrorSet, an ImageTagMirrorSet or an ImageContentSourcePolicy.
     *
     * Bundles use the mirror sets of their extension's cluster. A `Catalog` uses a cluster's only if it has a Kubernetes
     * provider, its own or a parent's, and `render()` and the CLI use none. They need `list` on each kind; without it
     * they are passed over, `NeverContactSource` included. The cluster's pull secret and CAs aren't read, so give the
     * mirror's to `registry` or to Docker.
     *
     * `registries.conf` is the file that `CONTAINERS_REGISTRIES_CONF` names. Otherwise it is the first in
     * `$XDG_CONFIG_HOME/containers` (else `~/.config/containers`), `/etc/containers` and `/usr/share/containers`,
     * followed by the `registries.conf.d/*.conf` of all three. `insecure`, `mirror-by-digest-only` and `pull-from-mirror`
     * are honoured, and so are the lists of version 1. Aliases and search registries are not: a short name means Docker
     * Hub.
     */
    readonly mirrorSets?: readonly string[];
}

/** `T`, where `null` removes what a set's `defaults` have under that key. */
export declare type Removable<T> = {
    readonly [Key in keyof T]?: T[Key] | null;
};

/**
 * The objects that an `Extension` would apply, with no cluster, no dependencies and no lifecycle, like `helm template`.
 * The result is secret if any secret input is in it.
 *
 * It asks no cluster. So it follows no upgrade edges, adds no dependencies, and includes the objects of optional APIs
 * and fields that an API may not have. It makes no certificates either: for a bundle with webhooks, set `certificates`
 * to `"cert-manager"` or `"openshift"`. The OperatorCondition CRD is included unless you set
 * `operatorConditionCrd: false`, as a second `render()` for one cluster must.
 *
 * Pulumi carries numbers as 64-bit floats. An integer that this would change, such as 9007199254740993, is therefore a
 * string of its digits in the result, with a warning. A CRD's `maximum`, `minimum` and `multipleOf` stay numbers, since
 * the API server keeps those as floats too. An `Extension` and `pulumi-olm render` keep such an integer as a number; in
 * a diff and in an operand's `status` it is a string.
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

/**
 * What a policy judges: an extension's entry in the JSON report, and its objects.
 *
 * A policy runs for the extension, and again for each of its Operands, with that object added to the last hop.
 *
 * Secrets aren't masked in the objects, but are in a policy's reasons.
 */
export declare interface Review extends Omit<ExtensionReport, "objects"> {
    /** The objects of every hop. One that several hops have is there once for each. */
    readonly objects: readonly KubeObject[];
    /** The last is the target; with no upgrade it is the installed version. */
    readonly hops: readonly ReviewedHop[];
    /** The report's `objects`: what is added, pruned, recreated, adopted and kept. */
    readonly objectChanges: ObjectChanges;
    /** Set where an Operand is judged. A value that `$valueFrom` will read is still that reference. */
    readonly operand?: KubeObject;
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
    /** The images that its Deployments' variables and arguments and its custom resources name, which are those that the operator starts. */
    readonly relatedImages: readonly string[];
    /** All that its bindings and aggregated roles grant, new or not. */
    readonly permissions: readonly PermissionRow[];
}

/** A Pod, a workload's pod template, or the part of a custom resource that has a pod's fields. */
export declare interface ReviewedPod {
    /** The object that it is in, as `Deployment monitoring/grafana`. */
    readonly owner: string;
    readonly metadata: unknown;
    readonly spec: unknown;
}

/**
 * What a permission would let the operator do. Permissions are compared with the cluster's by effect, so what a
 * wildcard already allowed is no gain.
 *
 * - `escalation`: write or bind roles, impersonate, mint tokens, approve certificates, enter pods or nodes, or write
 *   webhooks; or it is bound to a role from outside.
 * - `secrets`: read or write Secrets.
 * - `wildcard`: do whatever a `*` in the rule comes to cover.
 */
export declare type Risk = "escalation" | "secrets" | "wildcard";

/**
 * In a prerequisite or an operand, stands for a value that is read from the cluster when the object is applied. In a
 * typed operand it may stand for a string, a number, a boolean or a list.
 *
 * - `secretKeyRef` or `configMapKeyRef`: `name`, `key` and optionally `namespace`, which defaults to the object's, else
 *   the operator's.
 * - `objectRef`: in their place: `apiVersion`, `kind`, `name`, optionally `namespace`, and `path`, a JSONPath such as
 *   `.spec.host`.
 * - `conditional`: in their place: `expression`, and the values `then` and `else`.
 * - `default`: the value where the source is missing or empty. It may be another `$valueFrom`.
 * - `required`: `true` by default, so that having neither a value nor a default is an error. With `false` the field is
 *   left out, or keeps the value that was last applied. A reference inside another inherits it.
 *
 * A `path` may join JSONPaths and text with `+`, as in `https://+.spec.host`. A missing object gives nothing. A missing
 * field of an object that exists is an error, unless there is a `default`.
 *
 * An `expression` is one of `equal`, `notEqual`, `greaterThan` and `lessThan`, each with a `left` and a `right`; `and`
 * or `or`, with a list of expressions; or `not`. Numbers and quantities such as `500m` and `10Gi` compare by amount,
 * and anything else as text. Sides and branches are values, which may hold references. A conditional without the branch
 * that it needs leaves the field out.
 *
 * The value takes the type that the kind's schema gives its field. Where that gives none, the text `true`, `false` or a
 * JSON list becomes that value, except under `data`, `stringData`, `labels`, `annotations` and `env`. In a Secret, put
 * references under `stringData`. A binary key is an error: an `objectRef` to the Secret's `.data` gives it in base64.
 *
 * The value isn't checked against the schema at preview. When its source has changed, the next `up` updates the object.
 * If that same `up` changes the source, its preview doesn't show the operand's update.
 */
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
        objectRef?: {
            apiVersion: string;
            kind: string;
            name: string;
            namespace?: string;
            path: string;
        };
        conditional?: {
            expression: Record<string, unknown>;
            then?: unknown;
            else?: unknown;
        };
        default?: unknown;
        required?: boolean;
    }>;
}

/**
 * Whose cosign signature an image needs. Set `keys`, or `issuer` and `subject`.
 *
 * - A `Catalog`: its image and its bundles. With `bundles: false`, its image alone.
 * - An `Extension`, or `render`: the bundle of every hop. Its catalog's `verify` must hold too.
 * - An `ExtensionSet`'s `defaults`: its dependencies and its members. A member's own `verify` must hold too.
 * - Any, with `images: true`: also the images of the pod templates and their `RELATED_IMAGE_*` values, after
 *   `postRender` and pinning.
 *
 * - `images: true` implies `pinImages`. `render` pins nothing, so there each image must be written with a digest.
 *   Images that an operator finds some other way are not seen.
 * - A signature counts only for the digest that is pulled. Of a multi-platform image, that is its index. The name in
 *   the signature is ignored, so a mirror will do.
 * - Both of cosign's layouts are read: the tag `sha256-<hex>.sig`, and Sigstore bundles through the referrers API or
 *   its fallback tag. An attestation is no signature.
 * - Only an image can be signed. A folder, URL, gRPC server or CatalogSource with `verify` is an error, and so is a
 *   bundle from a folder. A bundle that a signed catalog carries inline is covered by that catalog's `verify`, and
 *   fails an extension's.
 * - A lock doesn't name a bundle's catalog, so the `verify` of each listed catalog that the bundle may have come from
 *   applies. With no catalog listed, set `verify` on the extension.
 * - `force` waives none of it. On the command line, `update` and `mirror` take the same demands as flags.
 *
 * No verdict is stored, and an installed bundle is checked like a new one. So a changed key takes effect at once, and
 * so does a signature that was deleted from the registry.
 *
 * When no registry answers, the last good signature in the cache is checked instead. Without one, a catalog is
 * unavailable and an extension fails. The cache is trusted to hold what the signed image held: don't share it with jobs
 * that you don't trust.
 *
 * A preview leaves the check to the update while `verify` or an image is unknown, or while a resource in a catalog's
 * `dependsOn` is still to be created.
 */
export declare interface VerifyOptions {
    /**
     * PEM public keys, such as the content of `cosign.pub`. A signature by any one of them will do.
     *
     * No transparency log is consulted. ECDSA and RSA keys work. What cosign 3 signs with an Ed25519 key is refused.
     */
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
     *
     * The certificate must lead to an authority of that root, at a time that one of its transparency logs or timestamp
     * authorities vouches for. If it lists transparency logs or certificate logs, the signature needs a proof from one of
     * each. As for cosign, `TUF_MIRROR` and `TUF_ROOT_JSON` name another TUF repository.
     * @defaultValue The root of the public Sigstore, fetched through TUF
     */
    readonly trustedRoot?: string;
    /**
     * Whether the pods' images need such a signature too. It implies `pinImages`.
     * @defaultValue `false`
     */
    readonly images?: boolean;
}

/** A state to wait for. */
export declare interface WaitFor extends Expectation {
    /** A state that ends the wait with an error, as the condition `Stalled` always does. */
    readonly failWhen?: Expectation;
}

/** What changes in a workload that runs already, apart from the tags and digests that `images` lists. */
export declare interface WorkloadChange {
    readonly object: string;
    readonly fields: readonly WorkloadField[];
}

/** A field of a workload that changes. A list, or text of several lines, gives only the lines that differ. */
export declare interface WorkloadField {
    /** `spec.replicas`, or within the pod `containers[manager].env[LOG_LEVEL]`. */
    readonly path: string;
    /** `(not shown)` stands for a value on the cluster that may be a secret. */
    readonly removed: readonly string[];
    readonly added: readonly string[];
}

export { }
