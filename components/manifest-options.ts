import type * as pulumi from "@pulumi/pulumi";
import { OlmError } from "../provider/common/errors.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import type { KubeObject } from "../provider/k8s/objects.js";
import { crdFor } from "../provider/k8s/types.js";
import { dependencyDefaults } from "../provider/manifests/installs.js";
import type { Declarations, OperandDeclaration } from "../provider/manifests/model.js";
import { namespacesOf, watchedBy } from "../provider/manifests/namespaces.js";
import { blocker, warning, type Finding } from "../provider/model/findings.js";
import { saysWhatToWatch } from "../provider/plan/joins.js";
import type { Selection } from "../provider/plan/selection.js";
import type { Extension } from "./extension.js";
import { memberShape, withDefaults, type GivenMember, type Layers, type ProgramOptions } from "./member-options.js";
import { extensionOutcome } from "./outcome.js";
import type { GivenOptions } from "./requests.js";

export function declared<T>(resources: Readonly<Record<string, T>>, name: string): T {
  const resource = resources[name];
  if (resource === undefined) throw new Error(`"${name}" is used but was not declared.`);
  return resource;
}

/** The program's prerequisites come first, since those of the files may refer to them. */
function joined(defaults: GivenMember | undefined, files: GivenMember, own: GivenMember): GivenOptions {
  const options = withDefaults(defaults, files, own);
  const { prerequisites } = options;
  if (!prerequisites || (prerequisites as unknown) === UNKNOWN) return options;
  const rank = (item: (typeof prerequisites)[number]): number => Number(files.prerequisites?.includes(item) === true);
  return { ...options, prerequisites: prerequisites.toSorted((a, b) => rank(a) - rank(b)) };
}

/** The labels and annotations of the files' Namespaces are patched in last. */
function withNamespaceMarks(options: GivenOptions, { namespaces = {} }: Declarations): GivenOptions {
  const patches = namespacesOf(options)
    .filter((name) => Object.hasOwn(namespaces, name))
    .map((name) => ({ target: { kind: "Namespace", name }, patch: { metadata: namespaces[name] } }));
  return patches.length > 0 ? withDefaults(options, { patches }) : options;
}

/** OLM confines a dependency to its dependent's OperatorGroup, which the set's one default can't always say. */
function unconfinedDependencies(selections: readonly Selection[]): Finding[] {
  return selections
    .filter(({ reasons, request }) => reasons.length > 0 && !saysWhatToWatch(request.options.config))
    .flatMap(({ request: { package: name } }) => {
      const dependent = selections.find(({ after, request }) => after.includes(name) && watchedBy(request.options)[0]);
      if (!dependent) return [];
      const { package: needer, options } = dependent.request;
      return blocker(
        "manifest-invalid",
        `${needer} needs ${name}, which OLM would confine to ${watchedBy(options).join(", ")} as well. The operators of the files don't share one OperatorGroup, so add a Subscription for ${name} to say where it runs.`,
      );
    });
}

/** The program's defaults, then the files, then the program's options for each package. */
export function layersOf(declarations: Declarations, { defaults, extensions }: ProgramOptions): Layers {
  const files = new Map(declarations.extensions.map(({ package: name, options }) => [name, options]));
  const problems = [...files].flatMap(([name, options]) => memberShape(options, `In the manifests, ${name}`));
  if (problems.length > 0) throw new OlmError(problems);
  const members = new Map(
    [...files].map(([name, options]) => [name, joined(defaults, options, extensions[name] ?? {})]),
  );
  const dependency = withDefaults(dependencyDefaults(declarations.extensions), defaults ?? {});
  const inUse = [...members.values()].flatMap(namespacesOf);
  const unplaced = Object.keys(declarations.namespaces ?? {})
    .filter((name) => !inUse.includes(name))
    .map((name) =>
      warning(
        "manifest-kind-ignored",
        `Namespace ${name} is not applied, since \`extensions\` moves its operator away. To label the operator's new namespace, use patches.`,
      ),
    );
  return {
    optionsOf: (member = "") => withNamespaceMarks(members.get(member) ?? dependency, declarations),
    review: (selections) => [...unplaced, ...unconfinedDependencies(selections)],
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
