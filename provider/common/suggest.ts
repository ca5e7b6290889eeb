import { distance } from "fastest-levenshtein";
import { compareText } from "./json.js";

/** The three candidates that `wanted` could be a misspelling or a part of, nearest first. */
function nearest(wanted: string, candidates: Iterable<string>): string[] {
  const target = wanted.toLowerCase();
  const tolerance = Math.max(2, Math.floor(target.length / 4));
  return [...new Set(candidates)]
    .map((name) => ({ name, lower: name.toLowerCase(), edits: distance(target, name.toLowerCase()) }))
    .filter(
      ({ lower, edits }) =>
        edits <= tolerance ||
        (target.length > 2 && lower.includes(target)) ||
        (lower.length > 3 && target.includes(lower)),
    )
    .sort((a, b) => a.edits - b.edits || compareText(a.name, b.name))
    .slice(0, 3)
    .map(({ name }) => name);
}

/** ` Did you mean "x"?`, to append to a sentence; empty when nothing is near. */
export function didYouMean(wanted: string, candidates: Iterable<string>): string {
  const near = nearest(wanted, candidates).map((name) => `"${name}"`);
  return near.length === 0 ? "" : ` Did you mean ${near.join(" or ")}?`;
}
