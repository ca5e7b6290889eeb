import { messageOf } from "../common/errors.js";
import { blocker, note, warning, type Finding } from "../model/findings.js";
import { decideChange } from "../decide/change.js";
import { hasCode } from "../kube/errors.js";
import { valueOf } from "../model/live.js";
import { observeAdoption } from "../takeover/observe.js";
import { orUnknown } from "../observe/objects.js";
import { adoptedBy, findingsOf } from "../model/action.js";
import { observeChange, type ChangeContext, type ObservedChange, type Survey } from "../observe/change.js";
import { checkAdoption } from "../takeover/checks.js";
import { checkCrdSafety } from "../steps/crd-safety.js";
import { dryRun } from "./dry-run.js";
import { checkLiveOlm } from "../takeover/olm/live-olm.js";
import { checkOlmTakeover } from "../takeover/olm/checks.js";
import { checkPermissions } from "./permissions.js";
import { checkPodInputs } from "./pod-inputs.js";
import { askOperator, signalsFor } from "../observe/readiness.js";
import { isGated, restartReasons } from "../steps/restarts.js";
import { withWaivers } from "../model/waivers.js";

async function reportReadiness(survey: Survey): Promise<Finding[]> {
  const { cluster, change, record } = survey;
  const [hop] = change.hops;
  if (!hop || !record?.installed) return [];
  const restarts = record.installed.digest === hop.release.digest ? await restartReasons(survey, hop) : [];
  const findings =
    restarts.length > 0 ? [warning("pods-restart", `The operator's pods will restart: ${restarts.join(", ")}.`)] : [];
  if (!(await isGated(survey, hop))) return findings;
  const { asked, objections } = await askOperator(cluster, record, signalsFor(record, change.readiness));
  if (!asked) return findings;
  if (objections.length === 0)
    return [
      ...findings,
      warning("operator-upgradeable", "The operator says that it is ready to be upgraded. The update will ask again."),
    ];
  const outlook = change.waived.includes("readiness")
    ? 'force "readiness" goes ahead anyway'
    : "The update will wait for it";
  return [
    ...findings,
    warning(
      "operator-not-upgradeable",
      `The operator isn't ready to be upgraded: ${objections.join("; ")}. ${outlook}.`,
    ),
  ];
}

/** An object that can't be read now is judged when its turn comes. The permission check says what is missing. */
function reportActions({ change, actions, recovered, olm }: Survey, preview: boolean): Finding[] {
  const isUnread = ({ code }: Finding): boolean => code === "object-unreadable" || code === "object-unremovable";
  const kinds = [...new Set(actions.filter(({ findings }) => findings?.some(isUnread)).map(({ ref }) => ref.kind))];
  const deferred = `Left for the update: the ownership check of ${kinds.join(", ")} objects, which these credentials can't read.`;
  const lost = `${recovered.length} objects have the label of ${change.package}, and its record doesn't list them. They are taken back, and none that may hold data is pruned.`;
  // The update says what it keeps once it has done so.
  const told = actions.filter((action) => preview || action.do !== "release");
  // The takeover from OLM lists its steps instead.
  const isImplied = ({ code }: Finding): boolean => code === "object-adopted" && olm?.origin !== undefined;
  return [
    ...(recovered.length > 0 ? [note("record-rebuilt", lost)] : []),
    ...findingsOf(told).filter((finding) => !isUnread(finding) && !isImplied(finding)),
    ...(preview && kinds.length > 0 ? [warning("ownership-check-deferred", deferred)] : []),
  ];
}

/** Observes and decides a change, and gives its actions with all that speaks against them. Writes nothing. */
export async function preflight(
  context: ChangeContext,
  stage: "preview" | "update",
  observed?: ObservedChange,
): Promise<{ survey: Survey; findings: Finding[] }> {
  const preview = stage === "preview";
  const { cluster, change, record } = context;
  const found = { ...context, ...(observed ?? (await observeChange(context))) };
  const decided = decideChange(found);
  const adoption = await orUnknown(observeAdoption(cluster, change, record, adoptedBy(decided)));
  const state = { ...found, adoption };
  const first: Survey = { ...state, actions: valueOf(adoption)?.releases.length ? decideChange(state) : decided };
  let survey = first;
  const checks: Record<string, Promise<Finding[]> | Finding[]> = {
    "live OLM": checkLiveOlm(first),
    adoption: Promise.resolve(first).then(checkAdoption),
    "OLM takeover": checkOlmTakeover(first),
    "pod inputs": checkPodInputs(first),
    permissions: checkPermissions(first, preview),
    "CRD safety": checkCrdSafety(first),
    "dry run": dryRun(first, preview).then(({ findings, live }) => {
      if (live) survey = { ...first, live, actions: decideChange({ ...state, live }) };
      return findings;
    }),
    "upgrade readiness": preview ? reportReadiness(first) : [],
  };
  const results = Object.entries(checks).map(([name, check]) =>
    Promise.resolve(check).catch((error: unknown) => {
      if (!hasCode(error, 403)) return [blocker("check-failed", `The ${name} check failed: ${messageOf(error)}`)];
      return [
        preview
          ? warning("check-deferred", `Left for the update: the ${name} check. ${error.message}`)
          : blocker("check-forbidden", `The ${name} check can't be made: ${error.message}`, "permissions"),
      ];
    }),
  );
  const checked = (await Promise.all(results)).flat();
  // Several hops may say the same of one object.
  const told = new Map(reportActions(survey, preview).map((finding) => [finding.message, finding]));
  const { waived, hops } = context.change;
  return {
    survey,
    findings: withWaivers([...told.values(), ...checked], waived, hops.at(-1)?.release.version ?? ""),
  };
}
