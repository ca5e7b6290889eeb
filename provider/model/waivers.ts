import type { Finding } from "./findings.js";
import type { ForceName } from "./findings-table.js";

export function forceLine(check: ForceName, version: string): string {
  return `force: { checks: ["${check}"], forVersion: "${version}" }`;
}

/** Turns waived errors into warnings, and tells the others' readers how to waive them. */
export function withWaivers(findings: readonly Finding[], waived: readonly ForceName[], version: string): Finding[] {
  return findings.map(({ waivedBy, ...finding }) => {
    if (waivedBy === undefined) return finding;
    if (waived.includes(waivedBy))
      return {
        code: finding.code,
        severity: "warning",
        message: `Waived by force "${waivedBy}": ${finding.message}`,
        forced: waivedBy,
      };
    return {
      ...finding,
      message: `${finding.message.trimEnd()}\nTo go ahead anyway, set ${forceLine(waivedBy, version)}.`,
    };
  });
}
