import * as pulumi from "@pulumi/pulumi";
import { deadlineIn } from "../provider/common/async.js";
import { cached } from "../provider/common/cached.js";
import type { ObjectRef } from "../provider/k8s/objects.js";
import { blockersFrom } from "../provider/model/findings.js";
import { confirmOperand } from "../provider/operand/apply.js";
import { hadSecret, type Concealed } from "../provider/operand/stored.js";
import { DynamicResource, inputsFrom } from "./dynamic.js";
import type { ExampleOperandArgs, OperandArgs } from "./operand-args.js";
import { knowsSecrets, prepare, type Declaring, type Prepared } from "./operand-planning.js";
import { currentRun, show } from "./program-run.js";
import { declareIfSkippedOperand } from "./skipped.js";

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
    const inputs = inputsFrom(
      prepared.then((all) => all.inputs),
      ["identity", "object", "settings"],
      ["secrets", "connection", "handoff"],
    );
    const resource = new DynamicResource(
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
    void currentRun().report?.addOperand(name, resource, prepared);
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
    if (currentRun().preview) return;
    const saved = pulumi
      .all([resource.output<ObjectRef | undefined>("ref"), resource.output<boolean | undefined>("retained")])
      .apply(async ([ref, retained]) => confirm(this, await prepared, ref, retained));
    const declared = declareIfSkippedOperand(currentRun(), prepared, resource);
    this.registerOutputs(pulumi.all([saved, declared]).apply(() => ({})));
  }

  /** @internal Pulumi serialises its whole state for each component's outputs, and a preview has none to wait for. */
  protected override registerOutputs(outputs?: pulumi.Inputs): void {
    if (!pulumi.runtime.isDryRun()) super.registerOutputs(outputs);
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
