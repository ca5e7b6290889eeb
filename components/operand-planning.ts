import type * as pulumi from "@pulumi/pulumi";
import { OlmError } from "../provider/common/errors.js";
import { canonicalJson, isObject } from "../provider/common/json.js";
import { forDiff } from "../provider/common/printable.js";
import { fields, rule } from "../provider/common/shape.js";
import { hasUnknowns, UNKNOWN } from "../provider/common/unknown.js";
import { keyOf, refOf, type KubeObject, type ObjectRef } from "../provider/k8s/objects.js";
import { Secrets } from "../provider/k8s/secrets.js";
import { acknowledgedIn, acknowledgeShape } from "../provider/model/acknowledge.js";
import { blockersFrom, blockersOf, invalidOptions, withoutSecrets } from "../provider/model/findings.js";
import { Annotation, annotationOf } from "../provider/model/marks.js";
import { OPERAND_SHAPES } from "../provider/operand/options.js";
import { declarationOf, type OperandOptions } from "../provider/operand/plan.js";
import { previewOperand, type OperandPreview } from "../provider/operand/preview.js";
import { DEFAULT_TIMEOUT_SECONDS } from "../provider/plan/options.js";
import type { OperandHandoff } from "../provider/resources/protocol.js";
import { mayBeRetained, urnOf } from "./dynamic.js";
import { Extension } from "./extension.js";
import { settle } from "./inputs.js";
import type { OperandArgs } from "./operand-args.js";
import { providerNamespaceOf } from "./operand-namespace.js";
import { extensionOutcome, type Outcome } from "./outcome.js";
import { operandPolicyFindings } from "./policy.js";
import { currentRun, ProgramRun, show } from "./program-run.js";
import type { ExaminedOperand } from "./report-operand.js";

const shape = fields(
  {
    extension: rule("an Extension", (value) => isObject(value) && extensionOutcome in value),
    ...OPERAND_SHAPES,
    acknowledge: acknowledgeShape,
  } satisfies Record<keyof OperandArgs, unknown>,
  { required: ["extension", "object"] },
);

export interface Prepared {
  readonly inputs: Record<string, unknown>;
  readonly dependencies: readonly pulumi.Resource[];
  readonly home?: Outcome;
  readonly examined: ExaminedOperand;
  /** Its marks may need changing once Pulumi has saved it. */
  readonly needsMarks: boolean;
  /** Only under mocks, which run no provider to report it. */
  readonly ref?: ObjectRef;
  readonly timeoutSeconds: number;
}

/** What the constructor knows of an operand besides its arguments. */
export interface Declaring {
  readonly operand: pulumi.Resource;
  readonly opts: pulumi.ComponentResourceOptions;
  /** Whether `readSecret` has been called so far. */
  readsSecrets(): boolean;
}

async function examine(
  { operand, opts }: Declaring,
  options: OperandOptions,
  secrets: Secrets,
  home: Outcome,
  run: ProgramRun,
): Promise<OperandPreview> {
  const { object, fromExample } = options;
  const undecided =
    !isObject(object) ||
    (object.metadata as unknown) === UNKNOWN ||
    hasUnknowns([object.apiVersion, object.kind, fromExample]);
  if (home.blocked || undecided || (home.tentative && !home.plan) || home.unknown.includes("namespace"))
    return { findings: [] };
  const { cluster } = home.target;
  const isNew = home.plan !== undefined && (run.mocked || (cluster !== undefined && !home.record?.installed));
  const { owner, preview, operandSchemas: schemas } = run;
  const reads = cluster && run.operandReadsOf(cluster);
  try {
    const providerNamespace = await providerNamespaceOf(operand, opts.provider, home.target, run);
    const previewed = await previewOperand(
      options,
      { ...home, cluster, providerNamespace },
      { owner, preview, isNew, secrets, schemas, reads },
    );
    // Without its example or API version, an existing operand is judged as it is written.
    const judged = previewed.planned?.object ?? ({ apiVersion: "", metadata: {}, ...object } as KubeObject);
    return { ...previewed, findings: [...previewed.findings, ...(await operandPolicyFindings(home, judged))] };
  } catch (error) {
    return { findings: blockersFrom(error) };
  }
}

/** An operator may repeat in a status whatever it is given, and whatever it generates. */
export function knowsSecrets(declaring: Declaring, home: Outcome | undefined): boolean {
  return declaring.readsSecrets() || Boolean(home?.secrets.list().length);
}

export async function prepare(declaring: Declaring, args: OperandArgs): Promise<Prepared> {
  const { operand, opts } = declaring;
  const retained = mayBeRetained(opts);
  const run = currentRun();
  const [settled, urn] = await Promise.all([
    settle<OperandOptions & { extension: Extension; acknowledge?: unknown }>(args),
    urnOf(operand),
  ]);
  const { value, secrets, dependencies } = settled;
  const { extension, acknowledge, ...options } = value;
  const acknowledged = acknowledgedIn({ acknowledge });
  const problems = shape(value, "");
  const home = isObject(extension) && problems.length === 0 ? await extension[extensionOutcome] : undefined;
  if (isObject(options.object)) secrets.addDataOf(options.object as Partial<KubeObject>);
  const examined: OperandPreview = home
    ? await run.track(examine(declaring, options, secrets, home, run))
    : { findings: [] };
  const { findings: found, ...known } = examined;
  const object = known.planned?.object;
  const findings = withoutSecrets([...settled.findings, ...invalidOptions(problems), ...found], secrets);
  const errors = home?.blocked ? [`Its extension, ${home.package}, is blocked.`] : blockersOf(findings);
  // Mocks run no provider, so the outputs must carry the errors.
  if (errors.length > 0 && run.mocked) throw new OlmError(errors);
  await show(findings, operand, acknowledged);
  if (errors.length > 0) await run.othersHaveReported();
  const blocked =
    errors.length > 0 ? "it is blocked by the errors that are listed with it or its extension" : undefined;
  const handoff: OperandHandoff = {
    ...known,
    urn,
    secrets: secrets.list(),
    acknowledged,
    owner: run.owner,
    relayTo: run.report?.relayTo,
    blocked,
    retained,
    preview: run.preview,
    knowsSecrets: knowsSecrets(declaring, home),
    retainOnDelete: opts.retainOnDelete,
  };
  const { createOnly, adopt, waitFor, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = options;
  const hidden = {};
  secrets.mask(options, hidden);
  const open = hasUnknowns(options);
  const inputs = {
    identity: object && keyOf(object),
    object: forDiff(object ? secrets.maskObject(object) : secrets.mask(options.object)),
    settings: hasUnknowns([createOnly, adopt, waitFor, timeoutSeconds])
      ? UNKNOWN
      : canonicalJson({ createOnly, adopt, waitFor: secrets.mask(waitFor), timeoutSeconds }),
    secrets: open ? UNKNOWN : canonicalJson(hidden),
    connection: home?.target.connection ?? UNKNOWN,
    handoff: JSON.stringify(handoff),
  };
  const ref = run.mocked ? refOf(object ?? ({ metadata: {}, ...options.object } as KubeObject)) : undefined;
  const live = known.probe?.live;
  const hasMarks = [Annotation.operandPending, Annotation.operandRetained].some((mark) => annotationOf(live, mark));
  return {
    inputs,
    needsMarks: !live || hasMarks || retained,
    examined: { ...examined, declared: declarationOf(urn, options), client: home?.target.cluster, secrets },
    dependencies: home ? [extension, ...dependencies] : dependencies,
    home,
    ref,
    timeoutSeconds,
  };
}
