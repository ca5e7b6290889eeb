import { referencedImages } from "../../bundle/referenced-images.js";
import { UNKNOWN } from "../../common/unknown.js";
import type { KubeObject } from "../../k8s/objects.js";
import { versionText } from "../../model/versions.js";
import { grantsOf } from "../../plan/permissions.js";
import type { Plan } from "../../plan/plan.js";
import type { ExtensionReport, ObjectChanges, PermissionRow } from "../model.js";
import { permissionRows } from "../permissions.js";
import { imagesNamedIn, podsIn, type ReviewedPod } from "./pods.js";

/** One version that the update applies. */
export interface ReviewedHop {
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

/**
 * What a policy judges: an extension's entry in the JSON report, and its objects.
 *
 * A policy runs for the extension, and again for each of its Operands, with that object added to the last hop.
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
  /** Set where an Operand is judged. A value that `$valueFrom` will read is still that reference. */
  readonly operand?: KubeObject;
  /** Unset on a first install. */
  readonly installed?: Pick<ReviewedHop, "version" | "digest">;
  /** The text that stands for a value which a preview doesn't know yet. A reason that quotes it only warns. */
  readonly unknown: string;
}

/** Gives the reasons to refuse an extension, or none. It gets a copy of the review, so it can't change anything. */
export type Policy = (review: Review) => readonly string[] | Promise<readonly string[]>;

function reviewedHop(release: Pick<ReviewedHop, "version" | "digest">, objects: readonly KubeObject[]): ReviewedHop {
  return {
    version: release.version,
    digest: release.digest,
    objects,
    pods: objects.flatMap(podsIn),
    relatedImages: [...new Set([...referencedImages(objects), ...objects.flatMap(imagesNamedIn)])],
    permissions: permissionRows(grantsOf(objects)),
  };
}

/** Gives a function that makes a fresh copy of the review, as plain JSON, with any operand added to the last hop. */
export function reviewsOf(
  { change, record }: Plan,
  { objects, ...report }: ExtensionReport,
): (operand?: KubeObject) => Review {
  const installed = record?.installed && { version: versionText(record.installed), digest: record.installed.digest };
  const hops = change.hops.map(({ release, objects }) =>
    reviewedHop(
      { version: versionText(release), digest: release.digest },
      objects.map(({ object }) => object),
    ),
  );
  const json = JSON.stringify({ ...report, objectChanges: objects, hops, installed, unknown: UNKNOWN });
  return (given) => {
    const review = JSON.parse(json) as Omit<Review, "objects">;
    const operand = given && (JSON.parse(JSON.stringify(given)) as KubeObject);
    const last = review.hops.at(-1) ?? { version: "", digest: "", ...installed, objects: [] };
    const hops = operand ? [...review.hops.slice(0, -1), reviewedHop(last, [...last.objects, operand])] : review.hops;
    return { ...review, hops, operand, objects: hops.flatMap((hop) => hop.objects) };
  };
}
