import { problemsOf } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import { describe } from "../k8s/objects.js";
import { Secrets } from "../k8s/secrets.js";
import { crdFor } from "../k8s/types.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { operandContext, probeOperand, type OperandHome, type Probe } from "./context.js";
import { operandRefusal } from "./decide.js";
import { toleratedProblems } from "./leeway.js";
import { planOperand, sameKind, type OperandOptions, type PlannedOperand } from "./plan.js";
import { certainProblems, invalidOperand, operandProblems } from "./problems.js";
import type { OperandReads } from "./reads.js";
import type { OperandPlan } from "./request.js";
import type { OperandSchemas } from "./schemas.js";

export interface OperandPreview extends OperandPlan {
  /** Those that hold whatever its first defaults were, which only Pulumi's state knows. The provider shows the rest. */
  readonly findings: readonly Finding[];
}

export interface OperandRun {
  readonly owner: string;
  readonly preview: boolean;
  /** The operand can't have been created before. */
  readonly isNew: boolean;
  readonly secrets?: Secrets;
  readonly schemas: OperandSchemas;
  /** Unset where the cluster is unknown. */
  readonly reads: OperandReads | undefined;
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
  const { schemas, reads, secrets = new Secrets() } = run;
  const context = await operandContext(options, home, reads);
  const owners = options.takeOverFrom ? await reads?.records() : undefined;
  const stacks = owners?.records.map(({ owner }) => owner);
  const known = { options, context: schemas.pack(context, options), cluster: await cluster?.id(), stacks };
  let planned: PlannedOperand;
  try {
    planned = planOperand(options, context);
  } catch (error) {
    const served = (await cluster?.discovery())?.resources.some(({ kind }) => sameKind(kind, options.object.kind));
    // No operand can exist of a kind that the cluster lacks.
    const certain = run.isNew || served === false;
    return { ...known, findings: certain ? invalidOperand(problemsOf(error)) : [] };
  }
  const { object } = planned;
  const hasSchema = crdFor(object, context.crds) !== undefined;
  const found =
    cluster &&
    reads &&
    (await probeOperand(cluster, object, run.preview && !hasSchema && { secrets }, (ref) =>
      reads.metadata(ref, hasSchema),
    ));
  const objections = operandProblems(object, context);
  const isDoubtful = objections.length > 0 && found && reads;
  const tolerated = isDoubtful ? await toleratedProblems(object, context, home, found, reads) : [];
  const probe = found && tolerated.length > 0 ? { ...found, tolerated } : found;
  const judged = { ...context, tolerated };
  const problems = tolerated.length > 0 ? operandProblems(object, judged) : objections;
  const certain = run.isNew || problems.length === 0 ? problems : certainProblems(options, object, judged);
  // An existing operand has been told of its example.
  const warnings = planned.findings.filter(({ code }) => !probe?.live || code !== "operand-example-trimmed");
  const findings = [...warnings, ...invalidOperand([...certain, ...clusterProblems(options, probe, run)])];
  if (!home.plan && home.record?.phase === "Removing" && !probe?.live)
    findings.push(
      blocker(
        "operand-invalid",
        `${describe(object)} isn't created, as stack ${home.record.owner} is removing ${home.package}. Install that again first.`,
      ),
    );
  if (probe?.unserved && !hasSchema)
    findings.push(
      warning(
        "operand-api-unserved",
        `Neither ${context.package} nor the cluster has ${object.kind} at ${object.apiVersion}, so it isn't checked, and the update will wait for that API.${didYouMean(object.kind, context.kinds)}`,
      ),
    );
  const unshown = invalidOperand([...problems, ...(probe?.problems ?? [])]);
  return { ...known, planned: { ...planned, findings: unshown }, probe, findings };
}
