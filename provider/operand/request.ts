import type { ClusterId } from "../model/live.js";
import type { Probe } from "./context.js";
import type { OperandClaim } from "./decide.js";
import type { OperandOptions, PlannedOperand } from "./plan.js";
import type { PackedContext } from "./schemas.js";

/** What the program has worked out about an operand. All is unset while its identity or its extension is unknown. */
export interface OperandPlan {
  readonly options?: OperandOptions;
  readonly context?: PackedContext;
  readonly cluster?: ClusterId;
  /** The stacks that own extensions on the cluster, where `takeOverFrom` is set. */
  readonly stacks?: readonly string[];
  /** With today's defaults, as a new operand would be. Its findings are those that the program hasn't shown. */
  readonly planned?: PlannedOperand;
  /** What the cluster says of that object. */
  readonly probe?: Probe;
}

/** What the program tells the provider of an operand. */
export interface OperandRequest extends OperandPlan {
  readonly owner: string;
  /** It has `retainOnDelete` or `deletedWith`. */
  readonly retained?: boolean;
  readonly preview?: boolean;
  /** Its status may repeat a secret that isn't in its object: its extension's, or one that `readSecret` gives. */
  readonly knowsSecrets?: boolean;
  readonly retainOnDelete?: boolean;
}

export function claimOf({ owner, stacks, options }: OperandRequest): OperandClaim {
  return { owner, stacks, adopt: options?.adopt, takeOverFrom: options?.takeOverFrom };
}
