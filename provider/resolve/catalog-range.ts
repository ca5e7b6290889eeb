import type { SemVer } from "semver";
import { parseVersion } from "../model/versions.js";

export type VersionTest = (version: string) => boolean;

type Comparison = (version: SemVer) => boolean;

const ACCEPTED_ORDERS = new Map([
  ["", [0]],
  ["=", [0]],
  ["==", [0]],
  ["!", [-1, 1]],
  ["!=", [-1, 1]],
  [">", [1]],
  [">=", [0, 1]],
  ["<", [-1]],
  ["<=", [-1, 0]],
]);

/** Every range of a channel is asked about every version, and parsing costs more than comparing. */
const versions = new Map<string, SemVer | undefined>();

/**
 * A `skipRange` or a dependency's range, in the dialect of blang/semver; `undefined` if it isn't one.
 * Catalogs are tested against that library, so its oddities are kept.
 */
export function parseCatalogRange(text: string): VersionTest | undefined {
  const words = text
    .replace(/(?<=[<>=]) +/g, "")
    .split(" ")
    .filter((word) => word.length > 1);
  let group: Comparison[] = [];
  const groups = [group];
  for (const word of words) {
    if (word === "||") {
      groups.push((group = []));
      continue;
    }
    const comparisons = parseWord(word);
    if (!comparisons.every((comparison) => comparison !== undefined)) return undefined;
    group.push(...comparisons);
  }
  if (groups.some((comparisons) => comparisons.length === 0)) return undefined;

  return (candidate) => {
    if (!versions.has(candidate)) versions.set(candidate, parseVersion(candidate));
    const version = versions.get(candidate);
    return version !== undefined && groups.some((comparisons) => comparisons.every((holds) => holds(version)));
  };
}

function parseWord(word: string): (Comparison | undefined)[] {
  const firstDigit = word.search(/\d/);
  if (firstDigit < 0) return [undefined];
  const [operator, version] = [word.slice(0, firstDigit).trim(), word.slice(firstDigit)];
  return word.includes("x") ? expandWildcard(operator, version) : [comparisonOf(operator, version)];
}

function expandWildcard(operator: string, written: string): (Comparison | undefined)[] {
  const parts = written.split(".");
  const zeroed = written.replace(/\.x(\.x)?/, ".0");
  const floor = zeroed.split(".").length === 2 ? `${zeroed}.0` : zeroed;
  const [major = 0, minor = 0] = floor.split(".").map(Number);
  // The count of parts decides the width, so 1.x.x ends at 1.1.0. An x inside a prerelease has no ceiling.
  const ceilings = parts.at(-1) === "x" ? ["", "", `${major + 1}.0.0`, `${major}.${minor + 1}.0`] : [];
  const ceiling = parseVersion(floor) ? (ceilings[parts.length] ?? "") : "";

  switch (operator) {
    case ">=":
    case "<":
      return [comparisonOf(operator, floor)];
    case ">":
      return [comparisonOf(">=", ceiling)];
    case "<=":
      return [comparisonOf("<", ceiling)];
    case "":
    case "=":
    case "==":
      return [comparisonOf(">=", floor), comparisonOf("<", ceiling)];
    case "!":
    case "!=":
      // Both must hold, so nothing matches.
      return [comparisonOf("<", floor), comparisonOf(">=", ceiling)];
    default:
      // An unknown operator before a wildcard is dropped: ~1.2.x is 1.2.0 alone.
      return [comparisonOf("=", floor)];
  }
}

function comparisonOf(operator: string, text: string): Comparison | undefined {
  const accepted = ACCEPTED_ORDERS.get(operator);
  const bound = parseVersion(text);
  return accepted && bound && ((version) => accepted.includes(version.compare(bound)));
}
