import type * as pulumi from "@pulumi/pulumi";
import type { ReadinessSignals, WaitFor } from "../provider/model/change.js";
import type { ForceName } from "../provider/model/findings-table.js";
import type { Policy } from "../provider/review/policy/review.js";
import type { BundleArgs } from "./bundle-args.js";
import type { DeepInput } from "./inputs.js";

/** Any Kubernetes object, with an `Input` allowed at any depth. */
export interface ObjectArgs {
  readonly apiVersion?: pulumi.Input<string>;
  readonly kind: pulumi.Input<string>;
  readonly metadata?: pulumi.Input<Readonly<Record<string, unknown>>>;
  readonly [field: string]: unknown;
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
export interface PrerequisiteArgs {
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

/** Give `catalogs`, `bundle` or `lock`. */
export interface ExtensionArgs extends BundleArgs {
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
  readonly force?: DeepInput<boolean | ForceName[] | { checks: true | ForceName[]; forVersion: string }>;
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
  readonly adopt?: DeepInput<
    boolean | { helmRelease?: string; olm?: true; releasedBy?: ("pulumi" | "flux" | "argocd")[] }
  >;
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
  readonly installAs?: DeepInput<string | { name: string; namespace?: string }>;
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
