import { describe, isDeployment, keyOf, type KubeObject } from "../k8s/objects.js";
import { distinctInputs, inputsOf, issuedNames, type PodInput } from "../k8s/pod-inputs.js";
import { ignoring } from "../kube/errors.js";
import { warning, type Finding } from "../model/findings.js";
import type { ChangeContext } from "../observe/change.js";

/** What the Deployments among `objects` need, and neither the objects nor Kubernetes or an issuer will supply. */
export function undeclaredInputs(objects: readonly KubeObject[]): PodInput[] {
  const declared = new Set(objects.map(keyOf));
  const supplied = issuedNames(objects);
  const needed = objects
    .filter(isDeployment)
    .flatMap(inputsOf)
    .filter(({ ref, required }) => required && ref.name && !declared.has(keyOf(ref)) && !supplied.includes(ref.name));
  return distinctInputs(needed);
}

/** Only a warning: another resource of the program, or a controller, may yet create it. */
export async function checkPodInputs({ cluster, change }: ChangeContext): Promise<Finding[]> {
  const inputs = undeclaredInputs(change.hops.at(-1)?.objects.map(({ object }) => object) ?? []);
  const findings = inputs.map(async ({ ref, keys }) => {
    const missing = await cluster.get(ref, { metadataOnly: true }).then((live) => !live, ignoring(403));
    const withKeys = keys.length > 0 ? ` with the keys ${keys.join(", ")}` : "";
    const text = `The operator's pods can't start without ${describe(ref)}${withKeys}, which the bundle doesn't ship and the cluster lacks. Add it to prerequisites.`;
    return missing ? [warning("pod-input-missing", text)] : [];
  });
  return (await Promise.all(findings)).flat();
}
