import * as pulumi from "@pulumi/pulumi";
import { stubFor, typeOf, type ResourceKind } from "../provider/resources/protocol.js";
import { resourcesIn } from "./inputs.js";

export interface ChildOptions {
  readonly parent: pulumi.Resource;
  /** The component's own options. */
  readonly inherited: pulumi.ComponentResourceOptions;
  readonly dependsOn?: Promise<readonly (pulumi.Resource | undefined)[]>;
  readonly secretOutputs?: string[];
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
        { ...childOptions(options), additionalSecretOutputs: options.secretOutputs },
      );
    } finally {
      Error.stackTraceLimit = stackTraceLimit;
    }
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

/** One input per key, each taken from the same promise. */
export function inputsFrom(
  values: Promise<Record<string, unknown>>,
  keys: readonly string[],
  secretKeys: readonly string[],
): pulumi.Inputs {
  const pick = (key: string): Promise<unknown> => values.then((all) => all[key]);
  return Object.fromEntries([
    ...keys.map((key) => [key, pick(key)] as const),
    ...secretKeys.map((key) => [key, pulumi.secret(pick(key))] as const),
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
