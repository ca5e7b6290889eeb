import { someOf } from "../common/plural.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import type { Adoption, FormerOwner } from "../model/change.js";
import { blocker, type Finding } from "../model/findings.js";

interface Tool {
  readonly title: string;
  /** The labels and annotations, and the field managers, by which it is known. */
  readonly marks: readonly string[];
  readonly manager: RegExp;
  /** How to make it let go of objects without deleting them. */
  readonly steps: readonly string[];
}

const TOOLS: Readonly<Record<FormerOwner, Tool>> = {
  pulumi: {
    title: "Pulumi's Kubernetes provider",
    marks: ["app.kubernetes.io/managed-by=pulumi"],
    manager: /^pulumi-kubernetes/,
    steps: [
      "Find the URN of the resource that declares them, such as a ConfigGroup or a Chart: pulumi stack --show-urns",
      "Drop it from its stack's state, which deletes nothing on the cluster: pulumi state delete --target-dependents '<URN>'",
      "Take it out of the program.",
    ],
  },
  flux: {
    title: "Flux",
    marks: ["kustomize.toolkit.fluxcd.io/name=", "helm.toolkit.fluxcd.io/name="],
    manager: /^(kustomize|helm)-controller$/,
    steps: [
      "Set spec.prune: false on their Kustomization, or spec.suspend: true on their HelmRelease, and let Flux apply that.",
      "Take the objects, or the HelmRelease, out of Flux's sources, and let Flux apply that too.",
    ],
  },
  argocd: {
    title: "Argo CD",
    marks: ["argocd.argoproj.io/tracking-id=", "argocd.argoproj.io/instance="],
    manager: /^argocd(-application)?-controller$/,
    steps: [
      "Delete their Application and keep its objects: argocd app delete <name> --cascade=false",
      "Or, where it holds more, give each the annotation argocd.argoproj.io/sync-options: Prune=false,Delete=false, sync, and take them out of its sources.",
    ],
  },
};

function isManagedBy({ marks, manager }: Tool, { metadata }: KubeObject): boolean {
  const present = Object.entries({ ...metadata.labels, ...metadata.annotations }).map((entry) => entry.join("="));
  return (
    present.some((each) => marks.some((mark) => each.startsWith(mark))) ||
    (metadata.managedFields ?? []).some((entry) => manager.test(entry.manager ?? ""))
  );
}

/** Nothing on an object shows that such a tool has let go of it, so only the user can say so. */
export function formerOwnerFindings(
  adopted: readonly KubeObject[],
  { releasedBy = [] }: Adoption = {},
  tools = Object.keys(TOOLS) as FormerOwner[],
): Finding[] {
  const holding = tools
    .map((name) => ({ name, ...TOOLS[name], objects: adopted.filter((object) => isManagedBy(TOOLS[name], object)) }))
    .filter(({ name, objects }) => objects.length > 0 && !releasedBy.includes(name));
  const confirmation = JSON.stringify([...releasedBy, ...holding.map(({ name }) => name)]);
  return holding.map(({ title, objects, steps }) => {
    const all = [...steps, `Confirm that with adopt: { releasedBy: ${confirmation} }.`];
    return blocker(
      "former-owner-holds-on",
      `${title} manages ${someOf(objects.map(describe), 3)}, and would delete or overwrite what we take over. Make it let go first:${all.map((step, at) => `\n${at + 1}. ${step}`).join("")}`,
    );
  });
}
