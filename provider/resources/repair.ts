// Where a resource changes and no input differs, the engine prints all of its inputs. So `check` adds the input
// `repair` wherever one may be due. Only `diff` knows whether a refresh has asked for it.
import type { dynamic } from "@pulumi/pulumi";
import { canonicalJson } from "../common/json.js";
import { forDiff } from "../common/printable.js";
import type { Inputs } from "./state.js";

/** How a resource's checked inputs differ from its old ones. */
export interface InputChanges {
  /** Apart from `repair`. */
  readonly inputsChanged: boolean;
  readonly showsRepair: boolean;
}

/** `found` says what a repair would put right. */
export function withRepair(
  { repair: last, ...olds }: Inputs,
  { repair: _last, ...inputs }: Inputs,
  found: string | undefined,
): InputChanges & { readonly inputs: Inputs } {
  const inputsChanged = canonicalJson(olds) !== canonicalJson(inputs);
  const repair = inputsChanged ? undefined : forDiff(found);
  // The last one stays, or its going would be a change.
  const shown = repair && repair === last ? `${repair} (seen again)` : (repair ?? last);
  return { inputs: shown ? { ...inputs, repair: shown } : inputs, inputsChanged, showsRepair: repair !== undefined };
}

/** Without `changes`, the engine compares the inputs itself and prints only what differs. */
export function repairDiff({ inputsChanged, showsRepair }: InputChanges, isDue: boolean): dynamic.DiffResult {
  if (showsRepair) return isDue ? {} : { changes: false };
  return isDue && !inputsChanged ? { changes: true } : {};
}
