import { problemsOf } from "../common/errors.js";
import { blocker, warning, type Finding } from "../common/findings.js";
import type { KubeObject } from "../common/objects.js";
import { didYouMean } from "../common/suggest.js";
import { operandRefusal } from "../decide/operand.js";
import { ignoring } from "../kube/errors.js";
import type { ClusterId } from "../model/live.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { readRecords } from "../record/store.js";
import { planOperand, sameKind, type OperandContext, type OperandOptions } from "./operand.js";
import { operandContext, probeOperand, type OperandHome, type Probe } from "./operand-context.js";
import { certainProblems, operandProblems } from "./operand-problems.js";
import { crdFor } from "./scope.js";

/** What a program can tell of an operand. An existing one keeps its first defaults, which only Pulumi's state knows. */
export interface OperandPreview {
  readonly options?: OperandOptions;
  readonly context?: OperandContext;
  readonly cluster?: ClusterId;
  readonly stacks?: readonly string[];
  /** As a new operand would be. */
  readonly object?: KubeObject;
  readonly probe?: Probe;
  /** Those that hold whatever the first defaults were. The provider finds the rest, one operand at a time. */
  readonly findings: readonly Finding[];
}

export interface OperandRun {
  readonly owner: string;
  readonly preview: boolean;
  /** The operand can't have been created before. */
  readonly isNew: boolean;
}

function clusterProblems(options: OperandOptions, probe: Probe | undefined, { owner, isNew }: OperandRun): string[] {
  const { object, fromExample, adopt } = options;
  const { live, problems = [] } = probe ?? {};
  const named = object.metadata?.name !== undefined && object.metadata.namespace === live?.metadata.namespace;
  // A token may be the operand's own, from before its stack was renamed.
  const judged = live && (isNew || named) && annotationOf(live, Annotation.operandToken) === undefined;
  const refusal = judged ? operandRefusal(live, { owner, adopt }) : undefined;
  return [...(isNew || (object.apiVersion && !fromExample) ? problems : []), ...(refusal ? [refusal] : [])];
}

export async function previewOperand(
  options: OperandOptions,
  home: OperandHome,
  run: OperandRun,
): Promise<OperandPreview> {
  const { cluster } = home;
  const context = await operandContext(options, home);
  const owners = cluster && options.takeOverFrom ? await readRecords(cluster).catch(ignoring(403)) : undefined;
  const known = { options, context, cluster: await cluster?.id(), stacks: owners?.records.map(({ owner }) => owner) };
  let object: KubeObject;
  try {
    ({ object } = planOperand(options, context));
  } catch (error) {
    const served = (await cluster?.discovery())?.resources.some(({ kind }) => sameKind(kind, options.object.kind));
    // No operand can exist of a kind that the cluster lacks.
    const certain = run.isNew || served === false;
    return {
      ...known,
      findings: certain ? problemsOf(error).map((problem) => blocker("operand-invalid", problem)) : [],
    };
  }
  const hasSchema = crdFor(object, context.crds) !== undefined;
  const probe = cluster && (await probeOperand(cluster, object, run.preview && !hasSchema));
  const problems = run.isNew ? operandProblems(object, context) : certainProblems(options, object, context);
  const findings = [...problems, ...clusterProblems(options, probe, run)].map((problem) =>
    blocker("operand-invalid", problem),
  );
  if (probe?.unserved && !hasSchema)
    findings.push(
      warning(
        "operand-api-unserved",
        `Neither ${context.package} nor the cluster has ${object.kind} at ${object.apiVersion}, so it isn't checked, and the update will wait for that API.${didYouMean(object.kind, context.kinds)}`,
      ),
    );
  return { ...known, object, probe, findings };
}
