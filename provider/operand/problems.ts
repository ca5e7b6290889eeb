import { isObject } from "../common/json.js";
import { UNKNOWN } from "../common/unknown.js";
import { servedVersions, validateCustomResource, type SchemaProblem } from "../crd/index.js";
import { childPath } from "../crd/model.js";
import { describe, gvkOf, type KubeObject } from "../k8s/objects.js";
import { crdFor } from "../k8s/types.js";
import { blocker, type Finding } from "../model/findings.js";
import { kindRefusal } from "../plan/scope.js";
import { withReferencesUnknown } from "../references/value-from.js";
import type { Probe } from "./context.js";
import type { OperandContext, OperandOptions } from "./plan.js";

type Judged = OperandContext & Pick<Probe, "tolerated">;

export function schemaProblems(object: KubeObject, { crds, tolerated = [] }: Judged): SchemaProblem[] {
  const crd = crdFor(object, crds);
  const problems = crd && object.metadata.name ? validateCustomResource(crd, withReferencesUnknown(object)) : [];
  return problems.filter((problem) => !tolerated.includes(textOf(problem)));
}

export function textOf({ path, message }: SchemaProblem): string {
  return `${path} ${message}`;
}

function placementProblems(object: KubeObject, context: OperandContext): (string | false | undefined)[] {
  const { name, namespace = "" } = object.metadata;
  const { watchedNamespaces: watched = [] } = context;
  return [
    kindRefusal(object, context.allowedKinds),
    !name && "it has no metadata.name. Give it one.",
    watched.length > 0 &&
      !["", UNKNOWN, ...watched].includes(namespace) &&
      `${context.package} watches only ${watched.join(", ")}, and would never see it. Set metadata.namespace, or change the extension's watchNamespace.`,
  ];
}

function about(object: KubeObject, problems: readonly (string | false | undefined)[]): string[] {
  const subject = object.metadata.name ? describe(object) : object.kind;
  return problems.flatMap((problem) => (problem ? [`${subject}: ${problem}`] : []));
}

export function invalidOperand(problems: readonly string[]): Finding[] {
  return problems.map((problem) => blocker("operand-invalid", problem));
}

export function operandProblems(object: KubeObject, context: Judged): string[] {
  return about(object, [
    ...placementProblems(object, context),
    object.metadata.namespace === "" &&
      `it has no metadata.namespace, and the record of ${context.package} can't be read for a default. Give it one.`,
    ...schemaProblems(object, context).map(textOf),
  ]);
}

/** Whether `value` decides what is at `wanted`, whatever it is merged over. */
function decides(value: unknown, wanted: string, path = ""): boolean {
  if (!isObject(value)) return wanted === path || wanted.startsWith(`${path}[`);
  return Object.entries(value).some(([key, item]) => decides(item, wanted, childPath(path, key)));
}

/** Those of a new operand's problems that an existing one has too, whichever defaults it was created with. */
export function certainProblems(options: OperandOptions, object: KubeObject, context: Judged): string[] {
  const crd = options.object.apiVersion === undefined ? crdFor(object, context.crds) : undefined;
  const byVersion = (crd ? servedVersions(crd) : []).map((version) =>
    schemaProblems({ ...object, apiVersion: `${gvkOf(object).group}/${version}` }, context).map(textOf),
  );
  const own = schemaProblems(object, context)
    .filter(({ kind, path }) => !options.fromExample || kind === "dropped" || decides(options.object, path))
    .map(textOf)
    .filter((problem) => byVersion.every((problems) => problems.includes(problem)));
  // An existing operand stays in the namespace that it got by default.
  const watchedNamespaces = options.object.metadata?.namespace === undefined ? [] : context.watchedNamespaces;
  return about(object, [...placementProblems(object, { ...context, watchedNamespaces }), ...own]);
}
