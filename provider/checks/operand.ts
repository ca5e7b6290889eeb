import { describe, type KubeObject } from "../common/objects.js";
import { Annotation, annotationOf, ownersOf } from "../model/marks.js";
import { foreignOwner } from "./ownership.js";

/** Why a stack may not write an existing object as its operand. Its token proves ownership after a stack rename. */
export function operandRefusal(
  live: KubeObject,
  { owner, adopt }: { readonly owner: string; readonly adopt?: boolean },
  token?: string,
): string | undefined {
  const ourToken = token !== undefined && annotationOf(live, Annotation.operandToken) === token;
  if (ourToken || annotationOf(live, Annotation.operandStack) === owner) return undefined;
  const other = foreignOwner(live) ?? ownersOf(live).map((name) => `extension ${name}`)[0];
  if (other)
    return `${describe(live)} already exists and belongs to ${other}. Choose another name, or remove it there.`;
  return adopt
    ? undefined
    : `${describe(live)} already exists and isn't ours. Choose another name, or take it over with adopt: true.`;
}
