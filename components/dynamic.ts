// A component registers these resources in its constructor, with promises as inputs: a child that is registered inside
// an `apply` on an unknown value would preview as a delete. Only a set's dependencies are registered later.
//
// Under `--target` a component's outputs are computed anew though its resources are skipped, so ours come from the
// record. The first failed `check` ends the run, so blocked extensions print their errors first, and wait for each
// other.
import * as pulumi from "@pulumi/pulumi";
import { blocker } from "../provider/model/findings.js";
import { errorText } from "../provider/model/print-findings.js";
import { reportError } from "../provider/resources/calls.js";
import {
  editedInputs,
  editRefusal,
  inputDigests,
  REMEDIATION,
  type InputDigests,
} from "../provider/resources/edited-inputs.js";
import { INPUT_DIGESTS, stubFor, typeOf, type ResourceKind } from "../provider/resources/protocol.js";
import { partsOf, resourcesIn } from "./inputs.js";

export interface ChildOptions {
  readonly parent: pulumi.Resource;
  /** The component's own options. */
  readonly inherited: pulumi.ComponentResourceOptions;
  readonly dependsOn?: Promise<readonly (pulumi.Resource | undefined)[]>;
  readonly secretOutputs?: string[];
  readonly hideDiffs?: string[];
}

/** The options that a component passes down. Never `provider`: a dynamic resource has one of its own. */
export function childOptions({ parent, inherited, dependsOn }: ChildOptions): pulumi.ResourceOptions {
  const all = Promise.all([resourcesIn(inherited.dependsOn), dependsOn ?? []]);
  const resources: Promise<pulumi.Resource[]> = all.then((lists) =>
    lists.flat().filter((resource) => resource !== undefined),
  );
  const { protect, retainOnDelete, deletedWith } = inherited;
  return {
    parent,
    protect,
    retainOnDelete,
    deletedWith,
    dependsOn: resources,
  };
}

/** Once the program's own code has ended, Pulumi prints even a RunError's stack in place of its message. */
export function runError(message: string): Error {
  return Object.assign(new pulumi.RunError(message), { stack: message });
}

/** A resource of one of our dynamic providers. Its stub is fixed text, so no closure is serialized at start-up. */
export class DynamicResource extends pulumi.CustomResource {
  constructor(kind: ResourceKind, name: string, props: pulumi.Inputs, options: ChildOptions) {
    // The SDK formats four stack traces per property, to debug leaked promises. At full depth that outweighs planning.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 1;
    try {
      super(
        typeOf(kind),
        name,
        { ...props, __provider: stubFor(kind) },
        { ...childOptions(options), additionalSecretOutputs: options.secretOutputs, hideDiffs: options.hideDiffs },
      );
    } finally {
      Error.stackTraceLimit = stackTraceLimit;
    }
    const isPreviewed = pulumi.runtime.isDryRun() && !("mocks" in (pulumi.runtime.getMonitor() ?? {}));
    // An error that is only logged leaves the preview's exit status at 0.
    if (isPreviewed && INPUT_DIGESTS in props)
      void this.remediatedInputs(kind, props).then(
        async (edited) => {
          if (edited.length === 0) return;
          const error = blocker("operation-failed", `${name}: ${editRefusal(kind, REMEDIATION, edited)}`);
          await reportError(await partsOf(props.handoff as pulumi.Output<string>).promise(false), error);
          throw runError(errorText([error]));
        },
        // A failed registration is Pulumi's to report.
        () => undefined,
      );
  }

  /** No provider hears of a create in a preview, but its outputs are then its inputs as remediations have left them. */
  private async remediatedInputs(kind: ResourceKind, props: pulumi.Inputs): Promise<string[]> {
    // The `check` of an existing resource may keep old inputs, so its `diff` compares them. A Catalog has neither.
    if (kind !== "Catalog" && (await partsOf(this.id).isKnown)) return [];
    const sent = (await partsOf(props[INPUT_DIGESTS] as pulumi.Output<string>).promise(false)) as string;
    const outputs = Object.keys(props).map(
      async (key) => [key, await partsOf(this.output(key)).promise(false)] as const,
    );
    const shown = inputDigests(Object.fromEntries(await Promise.all(outputs)));
    return editedInputs(JSON.parse(sent) as InputDigests, shown).filter((key) => shown[key]);
  }

  /** An output, which must have been among the props. */
  output<T>(name: string): pulumi.Output<T> {
    return (this as unknown as Record<string, pulumi.Output<T>>)[name] as pulumi.Output<T>;
  }

  /** `value`, once this resource is up to date; in a preview, at once. */
  whenDone<T>(value: Promise<T>): pulumi.Output<T> {
    // After a failed update under --continue-on-error the id is still known, and only the outputs aren't.
    const done = pulumi.runtime.isDryRun() ? this.urn : this.output<string>("__provider");
    return done.apply<T>(() => value);
  }
}

/** One input per key, each taken from the same promise, and their digests, by which the provider notices an edit. */
export function inputsFrom(
  values: Promise<Record<string, unknown>>,
  keys: readonly string[],
  secretKeys: readonly string[],
): pulumi.Inputs {
  const pick = (key: string): Promise<unknown> => values.then((all) => all[key]);
  const digestsOf = (all: Record<string, unknown>): string =>
    JSON.stringify(inputDigests(Object.fromEntries([...keys, ...secretKeys].map((key) => [key, all[key]]))));
  return Object.fromEntries<unknown>([
    ...keys.map((key) => [key, pick(key)] as const),
    ...secretKeys.map((key) => [key, pulumi.secret(pick(key))] as const),
    [INPUT_DIGESTS, pulumi.secret(values.then(digestsOf))],
  ]);
}

/** Resolves once everything in the resource's `dependsOn`, and its parents', is up to date. */
export async function urnOf(resource: pulumi.Resource): Promise<string> {
  return new Promise((resolve) => void resource.urn.apply(resolve));
}

/** Whether the resource may leave its stack without being deleted. */
export function mayBeRetained({ retainOnDelete, deletedWith }: pulumi.ResourceOptions): boolean {
  return retainOnDelete === true || deletedWith !== undefined;
}

/** Whether it has `protect`, of its own or from a parent. */
export function isProtected(resource: pulumi.Resource): boolean {
  return (resource as { __protect?: boolean }).__protect === true;
}
