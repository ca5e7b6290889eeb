import type * as pulumi from "@pulumi/pulumi";
import type { WaitFor } from "../provider/model/change.js";
import { Extension } from "./extension.js";
import type { DeepInput } from "./inputs.js";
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
