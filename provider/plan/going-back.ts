import { OlmError } from "../common/errors.js";
import { warning, type Finding } from "../model/findings.js";
import type { ExtensionRecord, FormerPin } from "../model/record.js";
import { formerPins } from "../model/runs.js";
import { compareVersions, versionText, type Versioned } from "../model/versions.js";
import { forceLine } from "../model/waivers.js";
import { waivedFor } from "./options.js";
import type { ExtensionRequest } from "./request.js";

export function hasRun(record: ExtensionRecord, version: Versioned): boolean {
  return formerPins(record).some((pin) => compareVersions(pin, version) === 0);
}

/** The versions that have run here between the installed one and a higher one, lowest first. */
export function formerHopsTo(record: ExtensionRecord, target: Versioned): FormerPin[] {
  const { installed = target } = record;
  const between = formerPins(record).filter(
    (pin) => compareVersions(pin, installed) > 0 && compareVersions(pin, target) < 0,
  );
  return [...new Map(between.map((pin) => [pin.name, pin])).values()].sort(compareVersions);
}

/** Refuses a move that no edge leads to, unless `force` waives that for `version`. */
export function forcedJump({ options }: ExtensionRequest, version: string, problem: string, otherFix: string): Finding {
  if (!waivedFor(options.force, version).includes("upgradeEdges"))
    throw new OlmError(`${problem} ${otherFix}, or set ${forceLine("upgradeEdges", version)}.`);
  return warning("upgrade-edge-missing", `Waived by force "upgradeEdges": ${problem}`);
}

/** A version that has run on this cluster may come back. Any other lower one must be forced. */
export function checkDowngrade(
  request: ExtensionRequest,
  record: ExtensionRecord | undefined,
  target: Versioned,
): Finding[] {
  if (!record?.installed || compareVersions(target, record.installed) >= 0 || hasRun(record, target)) return [];
  const problem = `Going from ${request.package} ${versionText(record.installed)} to ${versionText(target)} is a downgrade to a version that hasn't run on this cluster.`;
  return [
    forcedJump(request, target.version, problem, `Choose one that \`pulumi-olm history ${request.package}\` lists`),
  ];
}
