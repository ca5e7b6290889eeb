import { UNKNOWN } from "../common/unknown.js";
import type { Change } from "../model/change.js";
import { blocker, hasErrors, note, warning, type Finding } from "../model/findings.js";
import type { ExtensionRecord } from "../model/record.js";
import { compareVersions } from "../model/versions.js";
import { withWaivers } from "../model/waivers.js";
import type { HopContext } from "./context.js";
import { olmDependents, olmReturned } from "./from-olm.js";
import { openShiftLimit } from "./openshift.js";
import { differingValues } from "./running-release.js";

/** Calling it twice can't expose a function that depends on something which is fixed for one run, such as its start. */
function postRenderChange({ postRender: now }: Change, record: ExtensionRecord | undefined): Finding[] {
  const earlier = record?.postRender;
  if (!now || now.given !== earlier?.given || now.result === earlier.result) return [];
  return [
    note(
      "post-render-changed",
      "postRender gives another result than at the last update, for the same objects. If you didn't change it, it depends on something that differs between runs, such as the time, and every preview will show a diff.",
    ),
  ];
}

/** What the user should know of the way to the target. */
function notesOn({ package: name, hops }: Change, { selection, record, namespace }: HopContext): Finding[] {
  const { reasons, target } = selection;
  const installed = hops.length > 0 ? record?.installed : undefined;
  const findings: Finding[] = [];
  if (installed && record?.namespace !== undefined && ![record.namespace, UNKNOWN].includes(namespace)) {
    const text = `${name} moves from the namespace ${record.namespace} to ${namespace}. Custom resources and volume claims stay where they are.`;
    findings.push(warning("namespace-moves", text));
  }
  if (reasons.length > 0)
    findings.push(note("dependency-added", `${name} ${target.version} is a dependency: ${reasons.join("; ")}`));
  if (installed && installed.digest !== target.digest) {
    const way = [installed, ...hops.map(({ release }) => release)].map(({ version }) => version).join(" -> ");
    findings.push(note("upgrade-path", `${name}: ${compareVersions(target, installed) < 0 ? "downgrade " : ""}${way}`));
  }
  return findings;
}

function stuckOptions(change: Change, record: ExtensionRecord | undefined): Finding[] {
  if (change.hops.length > 0 || record?.request === change.request) return [];
  const text =
    "Its options have changed, and they can't be applied until the installed bundle can be read. Restore them, or choose another version.";
  return [blocker("options-need-installed-bundle", text)];
}

/** What selecting and rendering have found, before the cluster's objects are looked at. */
export function planningFindings(change: Change, ofRendering: readonly Finding[], context: HopContext): Finding[] {
  const { selection, record, facts } = context;
  const { request, target } = selection;
  const findings = [
    ...(selection.running?.helm ? differingValues(selection.running.helm, request.options.config) : []),
    ...notesOn(change, context),
    ...selection.findings,
    ...ofRendering,
    ...(hasErrors(ofRendering) ? [] : postRenderChange(change, record)),
    ...stuckOptions(change, record),
    ...olmReturned(request, facts),
    ...olmDependents(request, facts, selection.after),
    ...openShiftLimit(target, facts?.openShift),
  ];
  return withWaivers(findings, change.waived, target.version);
}
