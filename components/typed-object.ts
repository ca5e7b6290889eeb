import type * as pulumi from "@pulumi/pulumi";
import type { ObjectArgs } from "./extension-args.js";
import type { DeepInput } from "./inputs.js";

/**
 * In a prerequisite or an operand, stands for a value that is read from the cluster when the object is applied. In a
 * typed operand it may stand for a string, a number, a boolean or a list.
 *
 * - `secretKeyRef` or `configMapKeyRef`: `name`, `key` and optionally `namespace`, which defaults to the object's, else
 *   the operator's.
 * - `objectRef`: in their place: `apiVersion`, `kind`, `name`, optionally `namespace`, and `path`, a JSONPath such as
 *   `.spec.host`.
 * - `conditional`: in their place: `expression`, and the values `then` and `else`.
 * - `default`: the value where the source is missing or empty. It may be another `$valueFrom`.
 * - `required`: `true` by default, so that having neither a value nor a default is an error. With `false` the field is
 *   left out, or keeps the value that was last applied. A reference inside another inherits it.
 *
 * A `path` may join JSONPaths and text with `+`, as in `https://+.spec.host`. A missing object gives nothing. A missing
 * field of an object that exists is an error, unless there is a `default`.
 *
 * An `expression` is one of `equal`, `notEqual`, `greaterThan` and `lessThan`, each with a `left` and a `right`; `and`
 * or `or`, with a list of expressions; or `not`. Numbers and quantities such as `500m` and `10Gi` compare by amount,
 * and anything else as text. Sides and branches are values, which may hold references. A conditional without the branch
 * that it needs leaves the field out.
 *
 * The value takes the type that the kind's schema gives its field. Where that gives none, the text `true`, `false` or a
 * JSON list becomes that value, except under `data`, `stringData`, `labels`, `annotations` and `env`. In a Secret, put
 * references under `stringData`. A binary key is an error: an `objectRef` to the Secret's `.data` gives it in base64.
 *
 * The value isn't checked against the schema at preview. When its source has changed, the next `up` updates the object.
 * If that same `up` changes the source, its preview doesn't show the operand's update.
 */
export interface ValueFromArgs {
  readonly $valueFrom: DeepInput<{
    secretKeyRef?: { name: string; key: string; namespace?: string };
    configMapKeyRef?: { name: string; key: string; namespace?: string };
    objectRef?: { apiVersion: string; kind: string; name: string; namespace?: string; path: string };
    conditional?: { expression: Record<string, unknown>; then?: unknown; else?: unknown };
    default?: unknown;
    required?: boolean;
  }>;
}

/** A value of a typed object. An enum takes the Output of any string too, which the preview checks. */
export type FieldInput<T> =
  | pulumi.Input<
      T extends readonly (infer Item)[]
        ? readonly FieldInput<Item>[] | ValueFromArgs
        : T extends object
          ? { readonly [Key in keyof T]: FieldInput<T[Key]> }
          : T | (T extends string | number | boolean ? ValueFromArgs : never)
    >
  | (T extends string ? Promise<string> | pulumi.OutputInstance<string> : never);

/** What may be merged over an example of `T`: a field may be left out, or removed with `null`. Lists are replaced whole. */
export type Overrides<T> = T extends readonly unknown[]
  ? T
  : T extends object
    ? { [Key in keyof T]?: Overrides<T[Key]> | null }
    : T;

// The indexed access keeps TypeScript from inferring T. NoInfer would too, but Pulumi's own TypeScript 3.8 lacks it.
/** An object of type `T` with an `Input` allowed at any depth, or any object where `T` is `unknown`. */
export type ObjectInput<T> = unknown extends T
  ? pulumi.Input<ObjectArgs>
  : FieldInput<[T][T extends unknown ? 0 : never]>;
