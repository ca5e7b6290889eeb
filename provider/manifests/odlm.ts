import { canonicalJson } from "../common/json.js";
import { didYouMean } from "../common/suggest.js";
import type { CatalogIndex } from "./catalogs.js";
import { ofKind, type Manifest } from "./documents.js";
import type { Field } from "./field.js";
import type { Install } from "./installs.js";
import type { ObjectDeclarations } from "./model.js";
import { readService, type Prerequisite } from "./odlm-config.js";
import { readRegistries } from "./odlm-registry.js";
import { gapsAt, groupOptions, type OperatorGroups } from "./olm-v0.js";

/** Each name once. The same name with other content is an error. */
function distinct<T extends { readonly name: string; readonly at: Field }>(items: readonly T[]): Omit<T, "at">[] {
  const byName = new Map<string, { at: Field; content: Omit<T, "at"> }>();
  for (const { at, ...content } of items) {
    const first = byName.get(content.name) ?? { at, content };
    byName.set(content.name, first);
    if (canonicalJson(first.content) !== canonicalJson(content))
      at.fail(`declares ${content.name}, as ${first.at.location} does with other content. Keep one.`);
  }
  return [...byName.values()].map(({ content }) => content);
}

/** What ODLM's objects ask for. `others` are the Subscriptions and ClusterExtensions, which a config may serve too. */
export function readOdlm(
  manifests: readonly Manifest[],
  others: readonly Install[],
  groups: OperatorGroups,
  catalogs: CatalogIndex,
): ObjectDeclarations & { installs: Install[] } {
  const { operators, operands } = readRegistries(manifests, groups, catalogs);
  const installs = operators.flatMap(({ install }) => install ?? []);
  const prerequisites: Prerequisite[] = [];

  function packageOf(config: Manifest, at: Field, name: string): string | undefined {
    // ODLM pairs a config with the registry of the same name.
    const paired = operators.filter(
      ({ registry }) => registry.name === config.name && registry.namespace === config.namespace,
    );
    const entries = (paired.length > 0 ? paired : operators).filter(({ configName }) => configName === name);
    const wanted = entries.find(({ install, wantsConfig }) => install && wantsConfig)?.install;
    if (wanted) return wanted.package;
    // An operator that is left to someone else has had its warning.
    if (entries.some(({ wantsConfig }) => wantsConfig)) return undefined;
    if (entries.length > 0)
      return at.report("info", "odlm-service-ignored", `"${name}" is not applied: no OperandRequest asks for it.`);
    const other = others.find((install) => install.name === name) ?? others.find((install) => install.package === name);
    if (other) return other.package;
    if (operators.length > 0 || others.length > 0) {
      const names = [...operators.map(({ configName }) => configName), ...others.map((install) => install.name)];
      return at.report(
        "warning",
        "odlm-service-ignored",
        `"${name}" is no operator of the files, so the service is ignored.${didYouMean(name, names)}`,
      );
    }
    at.report(
      "info",
      "operand-taken-as-package",
      `has no OperandRegistry or Subscription, so "${name}" is taken as a package's name.`,
    );
    const group = groups.get(config.namespace);
    const options = groupOptions({ namespace: config.namespace }, group ?? { targets: [] });
    const gaps = gapsAt(at, config.namespace, group);
    installs.push({ name, at, package: name, catalogs: catalogs.all(at), options, ...gaps });
    return name;
  }

  for (const config of ofKind(manifests, "OperandConfig")) {
    for (const service of config.spec.only("services").get("services").items()) {
      const at = service.only("name", "spec", "resources", "state").get("name").required();
      const name = at.text();
      const packageName = name === undefined ? undefined : packageOf(config, at, name);
      if (packageName === undefined) continue;
      const declared = readService(service, packageName, config.namespace);
      prerequisites.push(...declared.prerequisites);
      operands.push(...declared.operands);
    }
  }
  // Several packages may share a prerequisite.
  const byPackage = [...Map.groupBy(prerequisites, (each) => each.package).values()];
  const shared = byPackage.flatMap(distinct).map(({ name: _name, ...prerequisite }) => prerequisite);
  return { installs, prerequisites: shared, operands: distinct(operands) };
}
