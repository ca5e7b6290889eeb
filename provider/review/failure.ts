import type { Messages } from "./model.js";

/** A report is posted where more people read than in Pulumi's log, and only the secrets that we know can be masked. */
export const CAUSE_LEFT_OUT =
  "The update failed here, and Pulumi's output gives the cause. The report leaves that out, as it may quote a pod's log.";

/** Whether its update began and failed, where one that is blocked never began. */
export function hasFailed({ blockers }: Messages): boolean {
  return blockers.includes(CAUSE_LEFT_OUT);
}
