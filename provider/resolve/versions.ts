import type { SemVer } from "semver";
import coerce from "semver/functions/coerce.js";
import parse from "semver/functions/parse.js";
import { compareText } from "../common/json.js";

export interface Versioned {
  readonly version: string;
  readonly release?: string;
}

const parsed = new Map<string, SemVer | undefined>();

/** A strict semantic version: all three numbers, and no `v` in front. */
export function parseVersion(text: string): SemVer | undefined {
  if (!parsed.has(text)) parsed.set(text, (/^\d\S*$/.test(text) ? parse(text) : null) ?? undefined);
  return parsed.get(text);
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

function compareReleases(a: string, b: string): number {
  return a === b ? 0 : compareValid(`0.0.0-${a}`, `0.0.0-${b}`);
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
