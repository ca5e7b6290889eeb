// How a change of schema and a storage migration both judge and tell of the objects that they would harm.
import { someOf } from "../common/plural.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import { warning, type Finding } from "../model/findings.js";
import type { CrdVersion } from "./crd.js";
import { decode } from "./decode.js";

/** A field of a custom resource. It never holds the value, which may be a secret. */
export interface Harm {
  readonly object: KubeObject;
  readonly path: string;
  /** Goes on from the path. */
  readonly message?: string;
}

/** A field that nobody chose (a default) or that the operator writes again (status) is no loss to block for. */
export function isHarmlessLoss(version: CrdVersion | undefined, { object, path }: Harm): boolean {
  return /^status\b/.test(path) || (version !== undefined && decode(version, object).atDefault.has(path));
}

export function harmlessWarning(intro: string, losses: readonly Harm[] = []): Finding[] {
  const paths = [...new Set(losses.map(({ path }) => path.replace(/\[\d+\]/g, "[*]")))];
  return paths.length > 0 ? [warning("crd-drops-status-or-defaults", `${intro}: ${someOf(paths, 5)}.`)] : [];
}

export function someObjectsOf(harms: readonly Harm[]): string {
  return someOf([...new Set(harms.map(({ object }) => describe(object)))], 5);
}

/** One line for each fault, with the objects that have it. */
export function listed(harms: readonly Harm[]): string {
  const byFault = Map.groupBy(harms, ({ path, message = "" }) => `${path || "the object"} ${message}`.trimEnd());
  const lines = [...byFault].map(([fault, same]) => `  ${someObjectsOf(same)}: ${fault}`);
  return someOf(lines, 10, "\n");
}

export function editCommand(resource: string, { metadata: { name, namespace } }: KubeObject): string {
  return `kubectl edit ${resource} ${name}${namespace ? ` --namespace ${namespace}` : ""}`;
}
