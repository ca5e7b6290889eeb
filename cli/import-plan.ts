import type { CatalogIndex } from "../provider/catalog/model.js";
import type { CatalogSpec } from "../provider/catalog/source.js";
import { OlmError } from "../provider/common/errors.js";
import { defined } from "../provider/manifests/model.js";
import { versionText } from "../provider/model/versions.js";
import type { ExtensionOptions } from "../provider/plan/options.js";
import { channelFor, holds, lookUp } from "../provider/resolve/candidate.js";
import type { OlmOperator } from "./import-operators.js";

/** A catalog that the program may name. */
export interface ImportCatalog {
  readonly spec: CatalogSpec;
  /** The CatalogSource that it stands for, as `namespace/name`. Unset: any. */
  readonly source?: string;
  /** Its content, or why that can't be read. */
  readonly content: CatalogIndex | string;
}

export interface Moving {
  readonly package: string;
  readonly catalog: CatalogSpec;
  readonly options: ExtensionOptions;
  readonly notes: readonly string[];
}

export interface Staying {
  readonly package: string;
  readonly namespace?: string;
  readonly reason: string;
}

export interface ImportPlan {
  readonly moving: readonly Moving[];
  readonly staying: readonly Staying[];
}

/** The operator as this catalog can supply it, or why it can't. */
function from({ spec, content }: ImportCatalog, operator: OlmOperator): Moving | string {
  const { package: name, bundle: installed = "", options } = operator;
  if (typeof content === "string") return `${content} Name a copy of it with --catalog.`;
  const pkg = lookUp({ name: spec.name, priority: 0, index: content }, name);
  if (pkg instanceof OlmError) return pkg.message;
  const bundle = pkg?.bundles.find((each) => each.name === installed);
  const channel =
    pkg && [channelFor(pkg, options.channel), ...pkg.channels].find((each) => each && holds(each, installed));
  if (!bundle || !channel)
    return `Catalog "${spec.name}" doesn't have ${installed}. Let OLM upgrade it, or name a catalog that has it with --catalog.`;
  const followed = options.channel ?? pkg.defaultChannel;
  const notes = [
    ...operator.notes,
    ...(channel.name === followed
      ? []
      : [
          `The channel ${followed} doesn't have ${installed}, so the program names ${channel.name}. Change it after the move.`,
        ]),
    ...("catalogSource" in spec.location
      ? [`Its catalog is read from CatalogSource ${operator.source}, which has to stay for that.`]
      : []),
    ...(operator.olmApis.length > 0
      ? [`It asks for OLM's ${operator.olmApis.join(", ")}, and will have no CSV or Subscription of its own.`]
      : []),
  ];
  const { namespace, channel: _subscribed, updatePolicy, ...rest } = options;
  const pinned = { namespace, channel: channel.name, version: versionText(bundle) };
  const policy = updatePolicy === "automatic" ? updatePolicy : undefined;
  return { package: name, catalog: spec, options: defined({ ...pinned, updatePolicy: policy, ...rest }), notes };
}

function verdictOn(
  operator: OlmOperator,
  all: readonly OlmOperator[],
  catalogs: readonly ImportCatalog[],
  named: readonly string[],
): Moving | string {
  const isNamed = named.includes(operator.package);
  if (named.length > 0 && !isNamed) return "It isn't among the packages that were named.";
  if (operator.obstacle) return operator.obstacle;
  const namesakes = all.filter((other) => other.package === operator.package);
  if (namesakes.length > 1) {
    const places = namesakes.map(({ namespace, bundle }) => `${bundle ?? "unfinished"} in ${namespace ?? "OLM v1"}`);
    return `OLM has it more than once (${places.join(", ")}), and here a package is installed once per cluster. Keep one, and let it watch every namespace that needs it.`;
  }
  if (operator.olmApis.length > 0 && !isNamed)
    return `It asks for OLM's ${operator.olmApis.join(", ")}, so it may need OLM. To take it over anyway, name it on the command line.`;
  const answers = catalogs
    .filter(({ source = operator.source }) => source === operator.source)
    .map((catalog) => from(catalog, operator));
  return (
    answers.find((answer) => typeof answer !== "string") ??
    answers[0] ??
    `Its CatalogSource ${operator.source} doesn't exist. Name a catalog with --catalog.`
  );
}

/** OLM resolves each namespace by itself, and subscribes anew to whatever an operator there lacks. */
function needs(dependent: OlmOperator, operator: OlmOperator): boolean {
  return (
    dependent.namespace === operator.namespace && dependent.requires.some((each) => operator.provides.includes(each))
  );
}

/** Which operators a program can take over, and why the others stay with OLM. With `named`, only those move. */
export function planImport(
  operators: readonly OlmOperator[],
  catalogs: readonly ImportCatalog[],
  named: readonly string[] = [],
): ImportPlan {
  const moving = new Map<OlmOperator, Moving>();
  const reasons = new Map<OlmOperator, string>();
  for (const operator of operators) {
    const verdict = verdictOn(operator, operators, catalogs, named);
    if (typeof verdict === "string") reasons.set(operator, verdict);
    else moving.set(operator, verdict);
  }
  // The loop also visits the entries that it adds, and so reaches dependencies of dependencies.
  for (const dependent of reasons.keys()) {
    for (const operator of [...moving.keys()].filter((each) => needs(dependent, each))) {
      moving.delete(operator);
      reasons.set(operator, `${dependent.package} stays with OLM and needs it, so OLM would install it again.`);
    }
  }
  return {
    moving: [...moving.values()],
    staying: [...reasons].map(([{ package: name, namespace }, reason]) => ({ package: name, namespace, reason })),
  };
}
