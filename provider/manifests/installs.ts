import { canonicalJson, dig, type JsonObject } from "../common/json.js";
import type { ExtensionOptions, Prerequisite } from "../plan/options.js";
import type { Field } from "./field.js";
import { defined, unlessEmpty, type ExtensionDeclaration, type PrerequisiteDeclaration } from "./model.js";

/** One manifest's wish for a package. */
export interface Install extends ExtensionDeclaration {
  /** What an OperandConfig may call it. */
  readonly name: string;
  readonly at: Field;
}

/** One extension for each package, which is all that a cluster can hold. */
export function mergeInstalls(
  installs: readonly Install[],
  prerequisites: readonly PrerequisiteDeclaration[],
): ExtensionDeclaration[] {
  const byPackage = new Map<string, Install>();
  for (const install of installs) {
    const first = byPackage.get(install.package) ?? install;
    byPackage.set(install.package, first);
    if (canonicalJson([first.catalogs, first.options]) !== canonicalJson([install.catalogs, install.options])) {
      install.at.fail(
        `asks for ${install.package}, as ${first.at.location} does with other settings. A package is installed once per cluster: keep one, and let it watch every namespace that needs it.`,
      );
    }
  }
  const prerequisitesOf = (name: string): Prerequisite[] =>
    prerequisites.flatMap(({ package: owner, ...prerequisite }) => (owner === name ? prerequisite : []));
  return [...byPackage.values()].map(({ name: _name, at: _at, ...extension }) => ({
    ...extension,
    options: defined({ ...extension.options, prerequisites: unlessEmpty(prerequisitesOf(extension.package)) }),
  }));
}

/** OLM puts a dependency beside its dependent. One set of defaults can say that only where all dependents agree. */
export function dependencyDefaults(extensions: readonly ExtensionDeclaration[]): ExtensionOptions {
  const shared = <T>(read: (options: ExtensionOptions) => T): T | undefined => {
    const values = extensions.map(({ options }) => read(options));
    return values.every((value) => canonicalJson(value) === canonicalJson(values[0])) ? values[0] : undefined;
  };
  const watched = (config: unknown): JsonObject | undefined =>
    unlessEmpty(
      defined({ watchNamespace: dig(config, "watchNamespace"), watchNamespaces: dig(config, "watchNamespaces") }),
    );
  return defined({
    ...shared(({ namespace, config, installAs }) => ({ namespace, config: watched(config), installAs })),
    updatePolicy: shared(({ updatePolicy }) => updatePolicy),
  });
}
