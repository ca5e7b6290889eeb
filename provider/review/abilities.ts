import type { Level } from "./model.js";

/** One thing that a pod or a webhook can do. A safeguard counts by what its absence allows. */
export interface Ability {
  readonly risk: Level;
  /** Our own fixed words, which `value` completes. */
  readonly does: string;
  readonly value?: unknown;
  /** The container or webhook that has it. */
  readonly part?: string;
  /** A broader ability, beside which this one is no gain. */
  readonly impliedBy?: string;
  /** Kubernetes allows it unless told otherwise, so it is of little note in something new. */
  readonly byDefault?: true;
}

export function when(condition: unknown, ability: Ability): Ability[] {
  return condition ? [ability] : [];
}

export function forEach(values: readonly unknown[], ability: Ability): Ability[] {
  return values.flatMap((value) => (value === undefined || value === null ? [] : { ...ability, value }));
}
