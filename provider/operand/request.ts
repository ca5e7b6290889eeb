import type { Probe } from "./context.js";
import type { OperandClaim } from "./decide.js";
import type { OperandOptions } from "./plan.js";
import type { PackedContext } from "./schemas.js";

/** What the program tells the provider of an operand. */
export interface OperandRequest {
  readonly owner: string;
  /** The stacks that own extensions on the cluster, where `takeOverFrom` is set. */
  readonly stacks?: readonly string[];
  /** It has `retainOnDelete` or `deletedWith`. */
  readonly retained?: boolean;
  readonly preview?: boolean;
  /** Its status may repeat a secret that isn't in its object: its extension's, or one that `readSecret` gives. */
  readonly knowsSecrets?: boolean;
  readonly retainOnDelete?: boolean;
  /** Both unset while the operand's identity or its extension is unknown. */
  readonly options?: OperandOptions;
  readonly context?: PackedContext;
  /** What the cluster says of the object that a new operand would be. */
  readonly probe?: Probe;
}

export function claimOf({ owner, stacks, options }: OperandRequest): OperandClaim {
  return { owner, stacks, adopt: options?.adopt, takeOverFrom: options?.takeOverFrom };
}
