import compare from "semver/functions/compare.js";
import valid from "semver/functions/valid.js";
import { compareText } from "../common/json.js";

interface Versioned {
  readonly name: string;
  readonly version: string;
  readonly release?: string;
}

export function isVersion(text: string): boolean {
  return /^\d\S*$/.test(text) && valid(text) !== null;
}

/** A release is written and ordered as a prerelease is. */
export function isRelease(text: string): boolean {
  return text.length <= 20 && !text.includes("+") && isVersion(`0.0.0-${text}`);
}

/** The lowest first. Both must be valid. */
export function byVersion(a: Versioned, b: Versioned): number {
  const byRelease = (): number =>
    a.release && b.release
      ? compare(`0.0.0-${a.release}`, `0.0.0-${b.release}`)
      : Number(Boolean(a.release)) - Number(Boolean(b.release));
  const build = ({ version }: Versioned): string =>
    (version.split("+")[1] ?? "").replace(/\d+/g, (n) => n.padStart(20, "0"));
  return compare(a.version, b.version) || byRelease() || compareText(build(a), build(b)) || compareText(a.name, b.name);
}
