// Compares two renders, and puts placeholders where they differ.
import { isDeepStrictEqual } from "node:util";
import { digestOf } from "../common/fingerprint.js";
import { dig, isObject, mapLeaves } from "../common/json.js";
import type { KubeObject } from "../k8s/objects.js";
import { aroundPlaceholders, placeholderFor, withDecodedData, type Scalar } from "../model/generated.js";
import type { Templated } from "./helm.js";

/** A copy of `one` in which `change` has replaced each leaf that `other` lacks or has with another value. */
export function whereDifferent<T>(one: T, other: unknown, change: (leaf: unknown, otherLeaf: unknown) => unknown): T {
  if (one === other) return one;
  if (Array.isArray(one)) return one.map((item: unknown, at) => whereDifferent(item, dig(other, at), change)) as T;
  if (isObject(one))
    return Object.fromEntries(
      Object.entries(one).map(([key, item]) => [key, whereDifferent(item, dig(other, key), change)]),
    ) as T;
  return (one === null || String(one) === String(other) ? one : change(one, other)) as T;
}

export function byId(render: readonly Templated[]): Map<string, KubeObject> {
  return new Map(render.map(({ id, object }) => [id, object]));
}

export function withLeaves(render: readonly Templated[], change: (leaf: unknown) => unknown): Templated[] {
  return render.map(({ id, object }) => ({ id, object: mapLeaves(object, change) }));
}

/** The leaves of a render that another has otherwise, or those of them that `counts` accepts. */
export function differingLeaves(
  render: readonly Templated[],
  other: readonly Templated[],
  counts: (leaf: unknown, otherLeaf: unknown) => boolean = () => true,
): Scalar[] {
  const [others, leaves] = [byId(other), [] as Scalar[]];
  for (const { id, object } of render)
    whereDifferent(object, others.get(id), (leaf, otherLeaf) => counts(leaf, otherLeaf) && leaves.push(leaf as Scalar));
  return leaves;
}

/** The leaves with placeholders whose fixed parts another render has otherwise. */
export function differingBesidePlaceholders(masked: readonly Templated[], other: readonly Templated[]): Scalar[] {
  const decoded = other.map(({ id, object }) => ({ id, object: withDecodedData(object) }));
  return differingLeaves(masked, decoded, (leaf, otherLeaf) => {
    const parts = typeof leaf === "string" ? aroundPlaceholders(leaf) : [];
    return parts.length > 1 && !parts.every((part) => String(otherLeaf).includes(part));
  });
}

const PEM = /-----BEGIN [^]*?-----END [^\n-]*-----/g;
/** Shorter values may turn up in other text by chance. */
export const LONG_ENOUGH = 8;

function sharedStart(one: string, other: string): string {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return one.slice(0, length);
}

function sharedEnd(one: string, other: string): string {
  const reversed = (text: string): string => [...text].reverse().join("");
  return reversed(sharedStart(reversed(one), reversed(other)));
}

// Base64, bcrypt and dates have some of these separators too, so those count only beside text that chance wouldn't repeat.
const FIXED_START = /^(.*(:\/\/|[:=]))?([^$]{3,}[/._-])?/;
const FIXED_END = /([@&;,?].*|[/._-](?=.*[a-z])[^=]{3,})$/;

/** `user:<random>@host` keeps its fixed parts. A time keeps none, as its minute may be the same by chance. */
function maskWord(word: string, other: string, mask: (value: string) => string): string {
  if (word === other) return word;
  const isTime = /\d:\d\d/.test(word) && /^\W*\d/.test(word);
  const lead = isTime ? "" : (FIXED_START.exec(sharedStart(word, other))?.[0] ?? "");
  const tail = isTime ? "" : (FIXED_END.exec(sharedEnd(word.slice(lead.length), other))?.[0] ?? "");
  return lead + mask(word.slice(lead.length, word.length - tail.length)) + tail;
}

/** Only the parts that differ are masked, so that a change to the rest of the text still takes effect. */
function maskText(text: string, other: string, mask: (value: string) => string): string {
  const [lines, otherLines] = [text.split("\n"), other.split("\n")];
  if (lines.length !== otherLines.length) return mask(text);
  const masked = lines.map((line, at) => {
    const [words = [], otherWords = []] = [line, otherLines[at] ?? ""].map((each) => each.split(/([\s"']+)/));
    if (words.length === otherWords.length)
      return words.map((word, place) => maskWord(word, otherWords[place] ?? "", mask)).join("");
    const lead = /^.*[\s=]/.exec(sharedStart(line, otherLines[at] ?? ""))?.[0] ?? "";
    return lead + mask(line.slice(lead.length));
  });
  return masked.join("\n");
}

/** Gives an object whose name is random one that stays, in every place that names it. */
export function withStableNames(render: readonly Templated[], other: readonly Templated[], seed: string): Templated[] {
  const others = byId(other);
  const renamed = render.flatMap(({ id, object: { metadata } }) => {
    const otherName = others.get(id)?.metadata.name ?? metadata.name;
    const lead = /^.*[-.]/.exec(sharedStart(metadata.name, otherName))?.[0] ?? "";
    return otherName === metadata.name ? [] : [[metadata.name, lead + digestOf([seed, id]).slice(-6)] as const];
  });
  const rename = (leaf: unknown): unknown =>
    typeof leaf === "string" ? renamed.reduce((text, [from, to]) => text.replaceAll(from, to), leaf) : leaf;
  return renamed.length === 0 ? [...render] : withLeaves(render, rename);
}

/** The first render with a placeholder for each value that the second has otherwise, and those values. */
export function withPlaceholders(
  first: readonly Templated[],
  second: readonly Templated[],
): { masked: Templated[]; values: Scalar[] } {
  const others = byId(second);
  const pairs = first.map(({ id, object }) => {
    const other = others.get(id) ?? object;
    const isSame = other === object || isDeepStrictEqual(other, object);
    return isSame
      ? { id, one: object, other: object }
      : { id, one: withDecodedData(object), other: withDecodedData(other) };
  });
  const values: Scalar[] = [];
  const mask = (value: Scalar): string =>
    placeholderFor(values.includes(value) ? values.indexOf(value) : values.push(value) - 1);
  // A Secret's value that is random as a whole is found first, so that it is one value wherever else it turns up.
  const wholes: [string, string][] = [];
  for (const { one, other } of pairs)
    whereDifferent(one.stringData, other.stringData, (leaf, otherLeaf) => {
      const [text, otherText] = [String(leaf), String(otherLeaf)];
      const isWhole =
        text.length >= LONG_ENOUGH &&
        !text.includes("\n") &&
        sharedStart(text, otherText).length < 4 &&
        sharedEnd(text, otherText).length < LONG_ENOUGH;
      if (isWhole) wholes.push([text, otherText]);
    });
  const maskLeaf = (leaf: unknown, otherLeaf: unknown): string => {
    if (typeof leaf !== "string" || typeof otherLeaf !== "string" || leaf.replace(PEM, "").trim() === "")
      return mask(leaf as Scalar);
    let [text, otherText] = [leaf, otherLeaf];
    const pems = (leaf.match(PEM) ?? []).map((pem, at) => [pem, otherLeaf.match(PEM)?.[at] ?? pem] as const);
    for (const [value, otherValue] of [...pems, ...wholes].filter(
      ([value, other]) => value !== other && leaf.includes(value),
    ))
      [text, otherText] = [text.replaceAll(value, mask(value)), otherText.replaceAll(otherValue, mask(value))];
    return maskText(text, otherText, mask);
  };
  return { masked: pairs.map(({ id, one, other }) => ({ id, object: whereDifferent(one, other, maskLeaf) })), values };
}
