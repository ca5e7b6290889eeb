import { fingerprint } from "../common/fingerprint.js";
import { keyOf } from "../k8s/objects.js";
import type { Deployment } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { isOperatorDeployment, type Declared, type Desired } from "../model/change.js";
import { hasReferences, withReferencesRead } from "../references/value-from.js";

export async function saltFor(cluster: Cluster, subject: string): Promise<string> {
  return `${await cluster.identity()} ${subject}`;
}

export function refersToCluster({ object, prerequisite, extended }: Declared): boolean {
  return Boolean(prerequisite ?? extended) && hasReferences(object);
}

/**
 * A declared object with its digests. With `conceal` it is about to be applied, and gets the values that it refers to.
 * Without, only its digest does, and a reference that can't be read yet counts as changed.
 */
export async function desiredOf(
  cluster: Cluster,
  declared: Declared,
  namespace: string,
  conceal?: (value: string) => void,
): Promise<Desired> {
  const reading = refersToCluster(declared)
    ? withReferencesRead(cluster, declared.object, namespace, {
        conceal,
        createOnly: declared.prerequisite?.createOnly,
      })
    : undefined;
  const resolved = await (conceal ? reading : reading?.catch(() => undefined));
  const object = resolved ?? declared.object;
  const salt = declared.secret || resolved ? await saltFor(cluster, keyOf(object)) : undefined;
  const { template, selector } = (declared.object as Deployment).spec ?? {};
  return {
    declared,
    object: conceal ? object : declared.object,
    resolved,
    digest: await fingerprint(object, salt),
    template: isOperatorDeployment(declared)
      ? await fingerprint({ template, selector }, declared.secret ? salt : undefined)
      : undefined,
  };
}
