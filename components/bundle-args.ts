import type * as pulumi from "@pulumi/pulumi";
import type { RegistryOptions } from "../provider/oci/options.js";
import type { PostRender } from "../provider/plan/post-render.js";
import type { VerifyOptions } from "../provider/signatures/options.js";
import type { Catalog } from "./catalog.js";
import type { DeepInput } from "./inputs.js";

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
export interface PatchArgs {
  /** `name` may hold `*`. A patch that matches nothing is an error. */
  readonly target: DeepInput<{ kind: string; name?: string }>;
  /** Merged into each match. Containers, variables, volumes and ports merge by name, and `null` deletes. */
  readonly patch: pulumi.Input<Readonly<Record<string, unknown>>>;
}

/**
 * The options that choose a bundle and decide what it renders to.
 *
 * Those that change objects apply in this order: `config`, `imagePullSecrets`, `patches`, `imageMirrors`,
 * `postRender`.
 */
export interface BundleArgs {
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
  readonly bundle?: DeepInput<
    | { image: string }
    | { directory: string }
    | { chart: string }
    | { manifests: string | readonly string[]; version: string }
  >;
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
