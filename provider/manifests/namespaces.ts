import { dig } from "../common/json.js";
import type { ExtensionOptions } from "../plan/options.js";
import { ofKind, type Manifest } from "./documents.js";
import type { Field } from "./field.js";
import { defined, unlessEmpty, type NamespaceMetadata } from "./model.js";

/** What Kubernetes, kubectl and OLM write by themselves, and an export therefore holds. */
const GENERATED =
  /^(kubernetes\.io\/metadata\.name$|kubectl\.kubernetes\.io\/last-applied-configuration$|(olm\.operatorgroup\.uid|operators\.coreos\.com)\/|olm\.(providedAPIs|managed)$)/;

/** An object's labels or annotations that a person wrote. */
export function writtenMarks(root: Field, part: "labels" | "annotations"): [string, Field][] {
  return root
    .get("metadata")
    .get(part)
    .entries()
    .filter(([key]) => !GENERATED.test(key));
}

/** Those that an extension watches; none for all. Options that are Inputs name none. */
export function watchedBy(options: ExtensionOptions): string[] {
  return [dig(options.config, "watchNamespace"), dig(options.config, "watchNamespaces")]
    .flat()
    .filter((name) => typeof name === "string")
    .filter((name) => name !== "");
}

/** Those that an extension creates where they are missing: its own, and those that it watches. */
export function namespacesOf(options: ExtensionOptions): string[] {
  return [...new Set([...(typeof options.namespace === "string" ? [options.namespace] : []), ...watchedBy(options)])];
}

/** By name. Folders that share a namespace each tend to declare it, so all declarations count together. */
export function readNamespaces(manifests: readonly Manifest[]): Map<string, NamespaceMetadata> {
  const byName = Map.groupBy(ofKind(manifests, "Namespace"), ({ name }) => name);
  const merged = (same: readonly Manifest[], part: "labels" | "annotations"): Record<string, string> | undefined => {
    const marks = new Map<string, Field>();
    for (const [key, field] of same.flatMap(({ root }) => writtenMarks(root, part))) {
      const earlier = marks.get(key);
      if (earlier && earlier.text() !== field.text()) earlier.ignore(`${field.location} gives it another value.`);
      marks.set(key, field);
    }
    return unlessEmpty(Object.fromEntries([...marks].map(([key, field]) => [key, field.text() ?? ""])));
  };
  return new Map(
    [...byName].map(([name, same]) => [
      name,
      defined({ labels: merged(same, "labels"), annotations: merged(same, "annotations") }),
    ]),
  );
}
