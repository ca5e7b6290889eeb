import type * as pulumi from "@pulumi/pulumi";
import type { ObjectArgs } from "./extension-args.js";
import type { DeepInput } from "./inputs.js";

/** Stands for a value that is read from the cluster when the object is applied. */
export interface ValueFromArgs {
  readonly $valueFrom: DeepInput<{
    secretKeyRef?: { name: string; key: string; namespace?: string };
    configMapKeyRef?: { name: string; key: string; namespace?: string };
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
          : T | (T extends string | boolean ? ValueFromArgs : never)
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
