import { UNKNOWN } from "../common/unknown.js";
import type { Change } from "../model/change.js";
import { blocker, hasErrors, note, warning, type Finding } from "../model/findings.js";
import type { ExtensionRecord } from "../model/record.js";
import { compareVersions } from "../model/versions.js";
import { withWaivers } from "../model/waivers.js";
import type { ClusterFacts } from "./facts.js";
import { olmDependents, olmReturned } from "./from-olm.js";
import { openShiftLimit } from "./openshift.js";
import { differingValues } from "./running-release.js";
import type { Selection } from "./selection.js";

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
function notesOn(
  { reasons, target, request }: Selection,
  change: Change,
  record: ExtensionRecord | undefined,
): Finding[] {
  const versions = change.hops.map(({ release }) => release.version);
  const moves = record?.installed && change.hops.length > 0 && record.installed.digest !== target.digest;
  const way = record?.installed && compareVersions(target, record.installed) < 0 ? "downgrade " : "";
  const [from, to] = [record?.installed && record.namespace, change.hops.at(-1)?.namespace];
  const relocates = from !== undefined && to !== undefined && to !== UNKNOWN && from !== to;
  return [
    ...(relocates
      ? [
          warning(
            "namespace-moves",
            `${request.package} moves from the namespace ${from} to ${to}. Custom resources and volume claims stay where they are.`,
          ),
        ]
      : []),
    ...(reasons.length > 0
      ? [note("dependency-added", `${request.package} ${target.version} is a dependency: ${reasons.join("; ")}`)]
      : []),
    ...(moves
      ? [note("upgrade-path", `${request.package}: ${way}${[record.installed?.version, ...versions].join(" -> ")}`)]
      : []),
  ];
}

function stuckOptions(change: Change, record: ExtensionRecord | undefined): Finding[] {
  if (change.hops.length > 0 || record?.request === change.request) return [];
  const text =
    "Its options have changed, and they can't be applied until the installed bundle can be read. Restore them, or choose another version.";
  return [blocker("options-need-installed-bundle", text)];
}

/** What selecting and rendering have found, before the cluster's objects are looked at. */
export function planningFindings(
  selection: Selection,
  change: Change,
  record: ExtensionRecord | undefined,
  ofRendering: readonly Finding[],
  facts: ClusterFacts | undefined,
): Finding[] {
  const { request, target } = selection;
  const findings = [
    ...(selection.running?.helm ? differingValues(selection.running.helm, request.options.config) : []),
    ...notesOn(selection, change, record),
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
