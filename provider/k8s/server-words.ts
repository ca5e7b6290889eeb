import { isObject, leavesOf } from "../common/json.js";
import { someLeaf } from "../common/unknown.js";
import { describe, groupKindOf, gvkOf, isCrd, RBAC, type KubeObject } from "./objects.js";
import { MASK, MIN_LENGTH, Secrets } from "./secrets.js";

// A refusal may quote any value of an object: escaped, encoded, cut short or as a diff. No list of spellings finds them
// all. So where the object holds a secret, a word is shown only if it can't be a spelling of any of its values.

/** Who refuses, in the API server's own fixed words. */
const REFUSER =
  /((?:admission|failed calling) webhook "[\w.-]+"|conversion webhook for [\w./-]+, Kind=\w+ failed|ValidatingAdmissionPolicy '[\w.-]+' with binding '[\w.-]+'|violates PodSecurity "[\w.:]+")/;
/** Every escape and encoding brings other characters than these, or another mix of cases. */
const PLAIN_WORD = /^([A-Za-z]|[A-Za-z][a-z]+(['-][a-z]+)*|[A-Za-z][a-z]{2,}([A-Z][a-z]{2,})+|\d{1,3})$/;
/** Go prints bytes as such a list. */
const NUMBERS = /\d+([\s,]+\d+)+/g;

export interface QuotedObjects {
  readonly live?: KubeObject;
  readonly declared?: KubeObject;
  /** One of the two holds a secret, or may. A Secret always does. */
  readonly holdsSecret?: boolean;
}

/** The values in an object's body and annotations, with a Secret's decoded too. */
function valuesOf(object: KubeObject): string[] {
  const { apiVersion, kind, metadata, ...body } = object;
  const identity = `${apiVersion} ${describe({ apiVersion, kind, metadata })}`;
  const data = new Secrets();
  data.addDataOf(object);
  const values = leavesOf([body, metadata.annotations, metadata.labels]).filter(
    (leaf) => typeof leaf === "number" || (typeof leaf === "string" && !identity.includes(leaf)),
  );
  return [...data.list(), ...values].map(String);
}

/** What is never secret in an object: its keys, and the parts of its name. */
function namesOf(object: KubeObject): string[] {
  const names = `${object.apiVersion} ${describe(object)}`.split(/[ ./]/);
  someLeaf(object, (leaf) => isObject(leaf) && names.push(...Object.keys(leaf)) < 0);
  return names;
}

function plainWordsOf(message: string, objects: readonly KubeObject[]): string {
  const values = objects.flatMap(valuesOf);
  const lowered = [...new Set(values.map((value) => value.toLowerCase()))];
  const names = new Set(objects.flatMap(namesOf));
  const isInValue = (word: string): boolean => lowered.some((value) => value.includes(word.toLowerCase()));
  const coreOf = (token: string): string => token.replace(/^\(+|[).,:;]+$/g, "");
  const isName = (core: string): boolean =>
    core
      .replace(/^["'`]|["'`]$|\[(\d+|\*)\]/g, "")
      .split(/[./]/)
      .every((part) => names.has(part));
  const isPublic = (core: string): boolean =>
    isName(core) ||
    (PLAIN_WORD.test(core) && (core.length < MIN_LENGTH ? !lowered.includes(core.toLowerCase()) : !isInValue(core)));

  const screen = (text: string): string => {
    const tokens = text.replace(NUMBERS, MASK).split(/\s+/);
    const hidden = tokens.map((token) => token !== "" && !isPublic(coreOf(token)));
    // A short word is in some value by chance. Beside a hidden one, it may well be a part of the same passphrase.
    const spread = (at: number, from: number): void => {
      const core = coreOf(tokens[at] ?? "").toLowerCase();
      if (hidden[from] && core && lowered.some((value) => value.split(/\s+/).includes(core))) hidden[at] = true;
    };
    for (let at = 1; at < tokens.length; at++) spread(at, at - 1);
    for (let at = tokens.length - 2; at >= 0; at--) spread(at, at + 1);
    return tokens.flatMap((token, at) => (!hidden[at] ? token : hidden[at - 1] ? [] : MASK)).join(" ");
  };
  const whole = new Secrets(values.filter((value) => /\s/.test(value)));
  return message
    .split(REFUSER)
    .map((part, at) =>
      at % 2 === 1
        ? part
        : part.replace(/^(:?)([^]*)/, (_all, colon: string, rest: string) => colon + screen(whole.redact(rest))),
    )
    .join("");
}

/**
 * What may be shown of the API server's message about an object. Even where no secret is known, the live object's
 * undeclared values are masked, as others may have written secrets there.
 */
export function serverWords(message: string, { live, declared, holdsSecret }: QuotedObjects): string {
  const objects = [live, declared].filter((object) => object !== undefined);
  if (holdsSecret || objects.some((object) => groupKindOf(object) === "Secret")) return plainWordsOf(message, objects);
  if (!live || isCrd(live) || gvkOf(live).group === RBAC) return message;
  const known = new Set(declared && valuesOf(declared));
  const unlabelled = { ...live, metadata: { ...live.metadata, labels: undefined } };
  return new Secrets(valuesOf(unlabelled).filter((value) => !known.has(value))).redact(message);
}
