import { compareText } from "../common/json.js";
import { amountOf } from "../k8s/quantity.js";

/** Orders two values as ODLM's conditions do: by amount where both have one, and otherwise as text. */
export function compareValues(left: string, right: string): number {
  if ([left, right].every((text) => /^-?\d+$/.test(text))) return Number(BigInt(left) - BigInt(right));
  const difference = amountOf(left) - amountOf(right);
  return Number.isNaN(difference) ? compareText(left, right) : difference;
}
