import { canonicalJson, isObject, type JsonObject } from "../common/json.js";
import { didYouMean } from "../common/suggest.js";
import { describe, gvkOf, isBuiltIn, isCrd, keyOf, refOf, type KubeObject } from "../k8s/objects.js";
import type { OtherObject } from "./documents.js";
import type { Install } from "./installs.js";
import { defined, unlessEmpty, type ObjectDeclarations, type Placer } from "./model.js";
import { namespacesOf, watchedBy, writtenMarks } from "./namespaces.js";

/** The API groups of what pods need in order to start: configuration, identity, storage and network. */
const PREREQUISITE_GROUPS =
  /^(|policy|(rbac\.authorization|networking|scheduling|storage|node|apiextensions)\.k8s\.io|security\.openshift\.io)$/;

/** Without what an export adds. The last applied configuration would repeat a Secret's data in plain text. */
function objectOf({ root, apiVersion, kind, content }: OtherObject): KubeObject {
  if (content) return content;
  const { status: _status, ...body } = root.data() as JsonObject;
  const metadata = root.get("metadata");
  const marks = (part: "labels" | "annotations"): Record<string, string> | undefined =>
    unlessEmpty(Object.fromEntries(writtenMarks(root, part).map(([key, field]) => [key, field.text() ?? ""])));
  metadata.get("ownerReferences").ignore("the object is deleted with its extension.");
  if (isObject(body.sops)) root.fail(`${kind} is encrypted with SOPS. Decrypt it first, or leave it out.`);
  return {
    ...body,
    apiVersion,
    kind,
    metadata: defined({
      name: metadata.get("name").required().text() ?? "",
      namespace: metadata.get("namespace").name(),
      labels: marks("labels"),
      annotations: marks("annotations"),
      finalizers: unlessEmpty(metadata.get("finalizers").texts()),
    }),
  };
}

/** The operators in the object's namespace, else those that watch it, else those beside it in the files, else all. */
function nearest(object: KubeObject, { root }: OtherObject, installs: readonly Install[]): readonly Install[] {
  const { namespace = "" } = object.metadata;
  const folderOf = (location: string): string => location.replace(/[^/\\]*$/, "");
  const tests: ((install: Install) => boolean)[] = [
    ({ options }) => options.namespace === namespace,
    ({ options }) => namespacesOf(options).includes(namespace),
    ({ at }) => folderOf(at.location) === folderOf(root.location),
  ];
  return tests.map((test) => installs.filter(test)).find((found) => found.length > 0) ?? installs;
}

function isWatching({ options }: Install, { metadata: { namespace } }: KubeObject): boolean {
  return namespace === undefined || watchedBy(options).length === 0 || watchedBy(options).includes(namespace);
}

/** Others may need these to exist. */
function rank({ object }: { object: KubeObject }): number {
  return object.kind === "Namespace" ? 0 : isCrd(object) ? 1 : 2;
}

/** Makes a prerequisite or an operand of each object that `placer` doesn't skip. */
export function placeOthers(
  others: readonly OtherObject[],
  installs: readonly Install[],
  placer: Placer,
): ObjectDeclarations {
  const placed: ObjectDeclarations = { prerequisites: [], operands: [] };
  const packages = [...new Set(installs.map((install) => install.package))];
  const seen = new Map<string, { object: KubeObject; location: string }>();
  const wanted = others.flatMap((other) => {
    const { root, apiVersion, kind, name, namespace } = other;
    const placement = placer(defined({ apiVersion, kind, name, namespace })) ?? {};
    if (placement !== "skip") return [{ other, placement, object: objectOf(other) }];
    root.report("info", "manifest-object-placed", `${kind} ${name} is not applied: otherObjects skips it.`);
    return [];
  });

  for (const { other, placement, object } of wanted.toSorted((a, b) => rank(a) - rank(b))) {
    const { root } = other;
    const first = seen.get(keyOf(object));
    if (first && canonicalJson(first.object) !== canonicalJson(object))
      root.fail(`${describe(object)} is also declared at ${first.location}, with other content. Keep one.`);
    if (first) continue;
    seen.set(keyOf(object), { object, location: root.location });

    const named = installs.filter((install) => install.package === placement.package);
    const near = placement.package === undefined ? nearest(object, other, installs) : named;
    if (near.length === 0) {
      const hint = didYouMean(placement.package ?? "", packages) || " To leave it out, skip it in `otherObjects`.";
      root.fail(`${describe(object)} needs an operator, and the files have ${packages.join(", ") || "none"}.${hint}`);
      continue;
    }
    const watching = near.filter((install) => isWatching(install, object));
    const isNeededFirst =
      (PREREQUISITE_GROUPS.test(gvkOf(object).group) && object.kind !== "Pod") ||
      (isBuiltIn(object) && watching.length === 0);
    const role = placement.as ?? (isNeededFirst ? "prerequisite" : "operand");
    if (role === "operand") {
      const { namespace, name } = refOf(object);
      const [{ package: home = "" } = {}] = [...watching, ...near];
      const key = [namespace, object.kind.toLowerCase(), name].filter(Boolean).join("-");
      const rivals = placement.package === undefined ? packages : undefined;
      placed.operands.push(defined({ name: key, package: home, rivals, options: { object } }));
      root.report("info", "manifest-object-placed", `${describe(object)} is applied as the operand "${key}".`);
      continue;
    }
    const owners = [...new Set(near.map((install) => install.package))];
    placed.prerequisites.push(...owners.map((owner) => ({ package: owner, object })));
    root.report("info", "manifest-object-placed", `${describe(object)} is a prerequisite of ${owners.join(", ")}.`);
  }
  return placed;
}
