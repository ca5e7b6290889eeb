import * as pulumi from "@pulumi/pulumi";
import { deadlineIn } from "../provider/common/async.js";
import { cached } from "../provider/common/cached.js";
import { OlmError } from "../provider/common/errors.js";
import { canonicalJson, isObject } from "../provider/common/json.js";
import { forDiff } from "../provider/common/printable.js";
import { fields, rule } from "../provider/common/shape.js";
import { hasUnknowns, UNKNOWN } from "../provider/common/unknown.js";
import { keyOf, refOf, type KubeObject, type ObjectRef } from "../provider/k8s/objects.js";
import type { Secrets } from "../provider/k8s/secrets.js";
import { acknowledgedIn, acknowledgeShape } from "../provider/model/acknowledge.js";
import type { WaitFor } from "../provider/model/change.js";
import { blockersFrom, blockersOf, invalidOptions } from "../provider/model/findings.js";
import { Annotation, annotationOf } from "../provider/model/marks.js";
import { OPERAND_SHAPES } from "../provider/operand/options.js";
import { declarationOf, type OperandOptions } from "../provider/operand/plan.js";
import { previewOperand, type OperandPreview } from "../provider/operand/preview.js";
import { hadSecret, type Concealed } from "../provider/operand/stored.js";
import { DEFAULT_TIMEOUT_SECONDS } from "../provider/plan/options.js";
import type { OperandHandoff } from "../provider/resources/protocol.js";
import { DynamicResource, inputsFrom, mayBeRetained, urnOf } from "./dynamic.js";
import type { Extension } from "./extension.js";
import { settle, type DeepInput } from "./inputs.js";
import { providerNamespaceOf } from "./operand-namespace.js";
import { extensionOutcome, type Outcome } from "./outcome.js";
import { operandPolicyFindings } from "./policy.js";
import { currentRun, show, type ProgramRun } from "./program-run.js";
import type { ExaminedOperand } from "./report-operand.js";
import { declareIfSkippedOperand } from "./skipped.js";
import type { ObjectInput, Overrides } from "./typed-object.js";

export interface OperandArgs<T = unknown> {
  /** The operator that looks after it, in whose cluster it lives. */
  readonly extension: pulumi.Input<Extension>;
  /**
   * `apiVersion` may be left out where the extension has one CRD of that kind.
   *
   * The namespace defaults to the Kubernetes provider's `namespace`, else the watched one, else the operator's, as they
   * are when the operand is created.
   * @example
   * ```ts
   * { kind: "Grafana", metadata: { name: "main" }, spec: {} }
   * ```
   */
  readonly object: ObjectInput<T>;
  /**
   * Merges `object` over the bundle's own example of that kind, or over the example of this name.
   *
   * The example is fixed when the operand is created.
   *
   * Lists are replaced, and `null` removes a field.
   * @defaultValue `false`
   */
  readonly fromExample?: pulumi.Input<boolean | string>;
  /**
   * Create it if it is missing, and never update it.
   * @defaultValue `false`
   */
  readonly createOnly?: pulumi.Input<boolean>;
  /**
   * Takes over an existing object that nobody owns, which is otherwise an error. It is then deleted with the operand.
   * @defaultValue `false`
   */
  readonly adopt?: pulumi.Input<boolean>;
  /**
   * Takes the object over, untouched, from an Operand of another stack, named as `stack`, `project/stack` or
   * `organization/project/stack`.
   */
  readonly takeOverFrom?: pulumi.Input<string>;
  /**
   * A state to wait for; a string is a condition's type.
   *
   * If the time runs out, the operand stays in the cluster and in the state, and the next `up` waits again.
   * @example
   * ```ts
   * { condition: "Ready" }
   * { jsonPath: "{.status.phase}", equals: "Running" }
   * ```
   */
  readonly waitFor?: DeepInput<WaitFor | string>;
  /**
   * How long applying, `waitFor`, `readSecret` and deleting may each take.
   * @defaultValue 600
   */
  readonly timeoutSeconds?: pulumi.Input<number>;
  /**
   * The codes of warnings that you have read, and that needn't be printed again.
   *
   * The report still counts them.
   * @example
   * ```ts
   * ["operand-api-unserved"]
   * ```
   */
  readonly acknowledge?: DeepInput<string[]>;
}

/** With `fromExample`, the example supplies what `object` leaves out of `T`. */
export interface ExampleOperandArgs<T> extends Omit<OperandArgs, "object"> {
  readonly object: ObjectInput<unknown extends T ? T : Overrides<T> & Pick<T, "kind" & keyof T>>;
  readonly fromExample: pulumi.Input<boolean | string>;
}

const shape = fields(
  {
    extension: rule("an Extension", (value) => isObject(value) && extensionOutcome in value),
    ...OPERAND_SHAPES,
    acknowledge: acknowledgeShape,
  } satisfies Record<keyof OperandArgs, unknown>,
  { required: ["extension", "object"] },
);

interface Prepared {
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
interface Declaring {
  readonly operand: Operand;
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
    const judged = previewed.object ?? ({ apiVersion: "", metadata: {}, ...object } as KubeObject);
    return { ...previewed, findings: [...previewed.findings, ...(await operandPolicyFindings(home, judged))] };
  } catch (error) {
    return { findings: blockersFrom(error) };
  }
}

/** An operator may repeat in a status whatever it is given, and whatever it generates. */
function knowsSecrets(declaring: Declaring, home: Outcome | undefined): boolean {
  return declaring.readsSecrets() || Boolean(home?.secrets.list().length);
}

/** The state holds every status as a secret. One that can't repeat a secret is given in the open. */
function statusOf(
  resource: DynamicResource,
  declaring: Declaring,
  prepared: Promise<Prepared>,
): pulumi.Output<Record<string, unknown>> {
  const stored = pulumi.all([resource.output<string | undefined>("secrets"), resource.output<unknown>("status")]);
  const read = async (json = "{}", released: unknown = {}): Promise<pulumi.Output<unknown>> => {
    const concealed: Concealed = { values: [], ...(JSON.parse(json) as object) };
    const status = concealed.status ?? released;
    const { home, examined } = await prepared;
    const isSecret = hadSecret(concealed) || examined.secrets.list().length > 0 || knowsSecrets(declaring, home);
    return isSecret ? pulumi.secret(status) : pulumi.output(status);
  };
  const status = pulumi.unsecret(stored).apply(([json, released]) => pulumi.output(read(json, released)));
  return status as pulumi.Output<Record<string, unknown>>;
}

async function prepare(declaring: Declaring, args: OperandArgs): Promise<Prepared> {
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
  const { object, findings: found, ...known } = examined;
  const findings = [...settled.findings, ...invalidOptions(problems), ...found].map((finding) => ({
    ...finding,
    message: secrets.redact(finding.message),
  }));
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
    needsMarks: !run.preview && (!live || hasMarks || retained),
    examined: { ...examined, declared: declarationOf(urn, options), client: home?.target.cluster, secrets },
    dependencies: home ? [extension, ...dependencies] : dependencies,
    home,
    ref,
    timeoutSeconds,
  };
}

/** Only the program learns that Pulumi has saved a resource. Until then, a removal sweeps the new object as unlisted. */
async function confirm(
  operand: Operand,
  { home, needsMarks, timeoutSeconds }: Prepared,
  ref: ObjectRef | undefined,
  retained: boolean | undefined,
): Promise<void> {
  const cluster = home?.target.cluster;
  if (!cluster || !ref || !needsMarks) return;
  const quiet = (): void => undefined;
  const reporter = { progress: quiet, warn: quiet, conceal: quiet };
  const { confirmOperand } = await import("../provider/operand/apply.js");
  await confirmOperand({ cluster, reporter, deadline: deadlineIn(timeoutSeconds) }, ref, retained).catch(
    (error: unknown) => show(blockersFrom(error), operand),
  );
}

/**
 * One object for an operator to look after.
 *
 * It is checked against the CRD's schema at preview, applied once the operator is ready, and deleted, with its
 * finalizers awaited, while the operator still runs.
 *
 * The preview checks the object against the CRD in the resolved bundle, so the CRD needn't be in the cluster yet. Wrong
 * types, missing fields and fields that the API server would drop are errors, each with its path. So is a namespace
 * that the operator doesn't watch. Where it is the bundle's example that has a field which its CRD lacks, the field is
 * left out with a warning. The CRD's CEL rules are checked too, except those that use `oldSelf` or Kubernetes' own
 * functions. These, and webhooks, have their say at the update.
 *
 * Its extension's `policy` judges it too.
 *
 * One preview lists the errors of all operands, but for one that depends on an operand's first defaults, which ends the
 * run.
 *
 * - Operands are applied server-side: a field that you remove leaves the object, and others' fields stay.
 * - The default namespace, the default `apiVersion` and the example are fixed when the operand is created. An upgrade
 *   changes them only where it must: to leave an API version that is no longer served, or an example's field that the
 *   CRD no longer has.
 * - A new `apiVersion` is an update. A new kind, name or namespace creates that object and deletes the old one.
 *   Renaming the Pulumi resource leaves the object alone. If the defaults have changed since, so that the new resource
 *   stands for another object, the old one's delete is refused, and the error gives the `metadata` to write.
 * - An apply is retried while the operator's webhook starts, or until an API that the operator creates appears. A
 *   denial fails at once.
 * - `pulumi up` creates a deleted object again. Only a refresh finds edits to your fields, and the next `up` repairs
 *   them.
 *
 * Secret values in `object`, and those that `$valueFrom` reads from a Secret, are encrypted in the state and masked in
 * diffs and messages. Names and namespaces are not. The status is always encrypted in the state.
 * @typeParam T - A type that `pulumi-olm types` generates, which `object` must then fit.
 * @example
 * ```ts
 * new olm.Operand("main", { extension: grafana, object: { kind: "Grafana", metadata: { name: "main" }, spec: {} } });
 * ```
 */
export class Operand<T = unknown> extends pulumi.ComponentResource {
  /**
   * The object's status, as of the last update or refresh.
   *
   * It is a secret where it may repeat one: once `object` has held a secret, where the extension has a secret input,
   * and where `readSecret` is called. `pulumi.unsecret` gives a field of it in the open.
   */
  readonly status: pulumi.Output<Record<string, unknown>>;
  /** The object's API version, kind, name and namespace. */
  readonly ref: pulumi.Output<ObjectRef>;
  private readonly reader: (secret: pulumi.Input<string>, namespace?: pulumi.Input<string>) => DynamicResource;

  constructor(name: string, args: ExampleOperandArgs<T> | OperandArgs<T>, opts: pulumi.ComponentResourceOptions = {}) {
    super("pulumi-olm:index:Operand", name, {}, opts);
    const readers = new Map<string, DynamicResource>();
    const declaring = { operand: this, opts, readsSecrets: () => readers.size > 0 };
    const prepared = prepare(declaring, args as OperandArgs);
    const compared = currentRun().report?.addOperand(
      name,
      () => resource,
      prepared.then(({ examined }) => examined),
    );
    const inputs = inputsFrom(
      Promise.all([prepared, compared]).then(([all]) => all.inputs),
      ["identity", "object", "settings"],
      ["secrets", "connection", "handoff"],
    );
    const resource: DynamicResource = new DynamicResource(
      "Operand",
      name,
      { ...inputs, status: undefined, ref: undefined, revision: undefined, token: undefined, retained: undefined },
      {
        parent: this,
        inherited: opts,
        secretOutputs: ["status"],
        dependsOn: prepared.then(({ dependencies }) => dependencies),
      },
    );
    this.status = statusOf(resource, declaring, prepared);
    this.ref = currentRun().mocked
      ? resource.whenDone(prepared.then(({ ref }) => ref as ObjectRef))
      : resource.output("ref");

    this.reader = (secret, namespace) => {
      // An Output can't name a resource, so such a call goes by its position.
      const parts = [namespace, secret].filter((part) => part !== undefined);
      const label = parts.every((part) => typeof part === "string") ? parts.join("/") : `#${readers.size + 1}`;
      const props = {
        name: secret,
        namespace:
          namespace ??
          this.ref.apply(
            async (ref) =>
              ref?.namespace ?? (await prepared).home?.plan?.namespace ?? (await prepared).home?.record?.namespace,
          ),
        revision: resource.output("revision"),
        timeoutSeconds: prepared.then(({ timeoutSeconds }) => timeoutSeconds),
        connection: inputs.connection as pulumi.Output<string>,
        handoff: pulumi.runtime.isDryRun() ? "preview" : "update",
        keys: undefined,
        binary: undefined,
      };
      const options = { parent: this, inherited: opts, secretOutputs: ["keys"] };
      return cached(readers, label, () => new DynamicResource("SecretReader", `${name}/${label}`, props, options));
    };
    const saved = pulumi
      .all([resource.output<ObjectRef | undefined>("ref"), resource.output<boolean | undefined>("retained")])
      .apply(async ([ref, retained]) => confirm(this, await prepared, ref, retained));
    const declared = declareIfSkippedOperand(currentRun(), prepared, resource);
    this.registerOutputs(pulumi.all([saved, declared]).apply(() => ({})));
  }

  /**
   * Waits for a Secret that the operator generates, and gives its decoded keys as a secret.
   *
   * A key that is no UTF-8 text comes in base64.
   *
   * Each run reads the Secret again, so a rotation shows as an update. The last keys stay where the Secret has been
   * deleted, and in a preview that may not read it.
   * @param name - The Secret's name.
   * @param options - `namespace` defaults to the operand's, or for a cluster-wide operand the operator's. With `base64`
   * every key comes in base64, which suits random bytes, as they may happen to be text.
   * @example
   * ```ts
   * export const password = main.readSecret("main-admin-credentials").apply((keys) => keys.password);
   * ```
   */
  readSecret(
    name: pulumi.Input<string>,
    options: { readonly namespace?: pulumi.Input<string>; readonly base64?: boolean } = {},
  ): pulumi.Output<Record<string, string>> {
    const reader = this.reader(name, options.namespace);
    const stored = reader.output<Record<string, string> | undefined>("keys");
    if (!options.base64) return pulumi.secret(stored.apply((found) => found ?? {}));
    const keys = pulumi
      .all([stored, reader.output<string[] | undefined>("binary")])
      .apply(([found = {}, binary = []]) =>
        Object.fromEntries(
          Object.entries(found).map(([key, value]) => [
            key,
            binary.includes(key) ? value : Buffer.from(value).toString("base64"),
          ]),
        ),
      );
    return pulumi.secret(keys);
  }
}
