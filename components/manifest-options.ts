import * as pulumi from "@pulumi/pulumi";
import { warning, type Finding } from "../provider/common/findings.js";
import type { KubeObject } from "../provider/common/objects.js";
import { defined, type Declarations, type OperandDeclaration } from "../provider/manifests/model.js";
import { namespacesOf } from "../provider/manifests/namespaces.js";
import { crdFor } from "../provider/plan/scope.js";
import type { Catalog } from "./catalog.js";
import type { Extension } from "./extension.js";
import type { PatchArgs } from "./bundle-args.js";
import type { MemberArgs } from "./extension-set.js";
import type { FromYamlArgs } from "./from-yaml.js";
import { extensionOutcome } from "./outcome.js";

type List<T> = pulumi.Input<readonly T[]> | undefined;

function declared<T>(resources: Readonly<Record<string, T>>, name: string): T {
  const resource = resources[name];
  if (resource === undefined) throw new Error(`"${name}" is used but was not declared.`);
  return resource;
}

/** A plain list stays plain, since one secret in an Output hides all of it. What is no list is left to be refused. */
function appended<T>(list: List<T>, more: readonly T[]): List<T> {
  if (more.length === 0) return list;
  if (list instanceof Promise) return list.then((items) => appended(items, more)) as List<T>;
  if (pulumi.Output.isInstance<readonly T[]>(list)) return list.apply((items) => appended(items, more)) as List<T>;
  return Array.isArray(list ?? []) ? [...((list ?? []) as T[]), ...more] : list;
}

/** The program's patches and then `more`. The set's own defaults patch the dependencies' Namespace, so none are inherited. */
function withPatches(defaults: MemberArgs, member: MemberArgs, more: readonly PatchArgs[]): MemberArgs {
  const { patches: own, inheritPatches = defaults.inheritPatches } = member;
  if (own === undefined || defaults.patches === undefined)
    return { patches: appended(own ?? defaults.patches ?? [], more), inheritPatches: false };
  if (inheritPatches === true && Array.isArray(own))
    return { patches: appended(defaults.patches, [...(own as PatchArgs[]), ...more]), inheritPatches: false };
  return { patches: appended(own, more) };
}

/** The set's options: the program's defaults, then the files, then the program's options for each package. */
export function setOptionsOf(
  declarations: Declarations,
  catalogs: Readonly<Record<string, Catalog>>,
  { defaults: given = {}, extensions: overrides = {}, otherObjects = "skip" }: FromYamlArgs,
): { defaults: MemberArgs; extensions: Record<string, MemberArgs>; findings: Finding[] } {
  const defaults = { ...declarations.defaults, ...defined(given) };
  const marked = new Map(Object.entries(declarations.namespaces ?? {}));
  const unplaced = new Set(marked.keys());
  const namespacePatches = (options: MemberArgs): PatchArgs[] =>
    namespacesOf(options)
      .filter((name) => marked.has(name))
      .map((name) => ({ target: { kind: "Namespace", name }, patch: { metadata: marked.get(name) } }));
  // Dependencies are installed first, and their pods may need the labels too.
  const forDependencies = namespacePatches(defaults);

  const members = declarations.extensions.map(({ package: name, catalogs: sources, options }) => {
    const override = defined(overrides[name] ?? {});
    // A bundle takes the place of the manifests' source, which an option can't unset.
    const source = override.bundle === undefined && { catalogs: sources.map((each) => declared(catalogs, each)) };
    const member: MemberArgs = { ...options, ...source, ...override };
    const { prerequisites = [] } = options;
    const inherited = otherObjects !== "skip" && prerequisites.length > 0 ? defaults.prerequisites : undefined;
    const patches = namespacePatches({ ...defaults, ...member });
    for (const namespace of namespacesOf({ ...defaults, ...member })) unplaced.delete(namespace);
    const lists = {
      prerequisites: appended(override.prerequisites ?? inherited, prerequisites),
      ...(patches.length + forDependencies.length > 0 && withPatches(defaults, member, patches)),
    };
    return [name, { ...member, ...defined(lists) }] as const;
  });
  return {
    defaults: defined({ ...defaults, patches: appended(defaults.patches, forDependencies) }),
    extensions: Object.fromEntries(members),
    findings: [...unplaced].map((name) =>
      warning(
        "namespace-metadata-ignored",
        `The labels and annotations of Namespace ${name} are not applied, since \`extensions\` sets the namespace or the config of its operator. Set them in that operator's patches.`,
      ),
    ),
  };
}

/** An operand that the files give to nobody goes to the operator that ships its CRD, which only the bundles can tell. */
export function extensionFor(
  { package: name, rivals = [], options }: OperandDeclaration,
  extensions: Readonly<Record<string, Extension>>,
): pulumi.Input<Extension> {
  const nearest = declared(extensions, name);
  if (rivals.length < 2) return nearest;
  const candidates = [nearest, ...rivals.map((rival) => declared(extensions, rival))];
  const shipsCrd = async (extension: Extension): Promise<boolean> => {
    const { plan } = await extension[extensionOutcome];
    const objects = plan?.change.hops.at(-1)?.objects.map(({ object }) => object) ?? [];
    return crdFor(options.object as KubeObject, objects) !== undefined;
  };
  return Promise.all(candidates.map(shipsCrd)).then((ships) => candidates[ships.indexOf(true)] ?? nearest);
}
