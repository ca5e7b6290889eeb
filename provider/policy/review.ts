import { referencedImages } from "../bundle/referenced-images.js";
import { dig, isObject } from "../common/json.js";
import { describe, type KubeObject } from "../common/objects.js";
import { UNKNOWN } from "../common/unknown.js";
import { versionText } from "../common/versions.js";
import type { Hop } from "../model/change.js";
import { podOf } from "../model/kinds.js";
import { grantsOf } from "../plan/permissions.js";
import type { Plan } from "../plan/plan.js";
import type { ExtensionReport, ObjectChanges, PermissionRow } from "../report/model.js";
import { permissionRows } from "../report/permissions.js";

/** A Pod, or the pod template of one of Kubernetes' own workloads. */
export interface ReviewedPod {
  /** The object that it is in, as `Deployment monitoring/grafana`. */
  readonly owner: string;
  readonly metadata: unknown;
  readonly spec: unknown;
}

/** One version that the update applies. */
export interface ReviewedHop {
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

/**
 * What a policy judges: an extension's entry in the JSON report, and its objects.
 *
 * Secrets aren't masked in the objects, but are in a policy's reasons.
 */
export interface Review extends Omit<ExtensionReport, "objects"> {
  /** The objects of every hop. One that several hops have is there once for each. */
  readonly objects: readonly KubeObject[];
  /** The last is the target; with no upgrade it is the installed version. */
  readonly hops: readonly ReviewedHop[];
  /** The report's `objects`: what is added, pruned, recreated, adopted and kept. */
  readonly objectChanges: ObjectChanges;
  /** Unset on a first install. */
  readonly installed?: Pick<ReviewedHop, "version" | "digest">;
  /** The text that stands for a value which a preview doesn't know yet. A reason that quotes it only warns. */
  readonly unknown: string;
}

/** Gives the reasons to refuse an extension, or none. It gets a copy of the review, so it can't change anything. */
export type Policy = (review: Review) => readonly string[] | Promise<readonly string[]>;

function reviewedHop(hop: Hop): ReviewedHop {
  const objects = hop.objects.map(({ object }) => object);
  const pods = objects.flatMap((object) => {
    const pod = podOf(object);
    if (pod === undefined) return [];
    // What stands in place of a whole template stands for its spec too.
    const spec = isObject(pod) && "spec" in pod ? pod.spec : pod;
    return { owner: describe(object), metadata: dig(pod, "metadata"), spec };
  });
  return {
    version: versionText(hop.release),
    digest: hop.release.digest,
    objects,
    pods,
    relatedImages: referencedImages(objects),
    permissions: permissionRows(grantsOf(objects)),
  };
}

/** Gives a function that makes a fresh copy of the review, as plain JSON. */
export function reviewsOf({ change, record }: Plan, { objects, ...report }: ExtensionReport): () => Review {
  const installed = record?.installed && { version: versionText(record.installed), digest: record.installed.digest };
  const hops = change.hops.map(reviewedHop);
  const json = JSON.stringify({ ...report, objectChanges: objects, hops, installed, unknown: UNKNOWN });
  return () => {
    const review = JSON.parse(json) as Omit<Review, "objects">;
    return { ...review, objects: review.hops.flatMap((hop) => hop.objects) };
  };
}
