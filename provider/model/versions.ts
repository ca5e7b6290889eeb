import type { SemVer } from "semver";
import coerce from "semver/functions/coerce.js";
import parse from "semver/functions/parse.js";
import { compareText } from "../common/json.js";

export interface Versioned {
  readonly version: string;
  readonly release?: string;
}

/** A strict semantic version: all three numbers, and no `v` in front. */
export function parseVersion(text: string): SemVer | undefined {
  return (/^\d\S*$/.test(text) ? parse(text) : null) ?? undefined;
}

export function isPrerelease({ version }: Versioned): boolean {
  return /^[^+]*-/.test(version);
}

/** A release is written and ordered as a prerelease is. */
export function isRelease(text: string): boolean {
  return text.length <= 20 && !text.includes("+") && parseVersion(`0.0.0-${text}`) !== undefined;
}

/** Build metadata stands in for a release where the bundle has none, as in OLM v1. */
export function releaseOf({ version, release }: Versioned): string {
  return release || (version.split("+")[1] ?? "");
}

/** Orders by version, then by release. Text that is no version sorts first. */
export function compareVersions(a: string | Versioned, b: string | Versioned): number {
  const left = typeof a === "string" ? { version: a } : a;
  const right = typeof b === "string" ? { version: b } : b;
  return compareValid(left.version, right.version) || compareReleases(releaseOf(left), releaseOf(right));
}

/** The same order, with the name to settle a tie, so that sorting doesn't depend on the order of the input. */
export function byVersion(a: Versioned & { readonly name: string }, b: Versioned & { readonly name: string }): number {
  return compareVersions(a, b) || compareText(a.name, b.name);
}

function compareReleases(a: string, b: string): number {
  // Build metadata may have leading zeros, which a prerelease may not.
  const asPrerelease = (release: string): string => `0.0.0-${release.replace(/(?<=^|\.)0+(?=\d+(\.|$))/g, "")}`;
  return a === b ? 0 : compareValid(asPrerelease(a), asPrerelease(b));
}

function compareValid(a: string, b: string): number {
  const [left, right] = [parseVersion(a), parseVersion(b)];
  if (left && right) return left.compare(right);
  return left ? 1 : right ? -1 : compareText(a, b);
}

/** The text that pins this very bundle in the `version` option. */
export function versionText({ version, release }: Versioned): string {
  return release && !version.includes("+") ? `${version}+${release}` : version;
}

/** `grafana-operator 5.15.0`, for messages. */
export function labelOf(bundle: Versioned & { readonly package: string }): string {
  return `${bundle.package} ${versionText(bundle)}`;
}

/** Compares the numbers alone: `-eks-…` or `+k3s1` marks a vendor's build, not a prerelease. */
export function meetsKubeVersion(min: string | undefined, server: string | undefined): boolean {
  const [needed, running] = [coerce(min), coerce(server)];
  return !needed || !running || running.compare(needed) >= 0;
}
