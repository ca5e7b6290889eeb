import { isObject, LargeInteger } from "./json.js";

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Text from a catalog, a bundle or a pod, with nothing left that a terminal or Pulumi's colour markup would act on. */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, unicodeEscape)
    .replaceAll("<{%", "<{ %");
}

/** JSON text with the same meaning. JSON itself escapes the lowest control characters only, and a terminal acts on more. */
export function printableJson(json: string): string {
  return json.replace(/[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu, unicodeEscape);
}

/**
 * A copy for Pulumi's diff to show, and for nothing to apply. Control characters are spelt out, since the diff prints
 * keys and some text as they are, and large integers are text, since it would round them.
 */
export function forDiff<T>(value: T): T {
  if (typeof value === "string") return value.split("\r\n").map(printable).join("\r\n") as T;
  if (value instanceof LargeInteger) return value.digits as T;
  if (Array.isArray(value)) return value.map(forDiff) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [printable(key).replaceAll("\n", unicodeEscape), forDiff(item)]),
  ) as T;
}
