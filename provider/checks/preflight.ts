import { messageOf } from "../common/errors.js";
import { hasCode } from "../kube/errors.js";
import { findingsOf } from "../model/action.js";
import { targetVersionOf } from "../model/change.js";
import { blocker, note, warning, type Finding } from "../model/findings.js";
import { withWaivers } from "../model/waivers.js";
import type { ChangeContext, ObservedChange } from "../observe/change.js";
import { surveyChange, surveyOf } from "../rollout/preview.js";
import { checkCrdSafety } from "../steps/crd-safety.js";
import type { Survey } from "../steps/step.js";
import { checkAdoption } from "../takeover/checks.js";
import type { TakeoverSurvey } from "../takeover/observe.js";
import { checkOlmTakeover } from "../takeover/olm/checks.js";
import { checkLiveOlm } from "../takeover/olm/live-olm.js";
import { dryRun } from "./dry-run.js";
import { checkPermissions } from "./permissions.js";
import { checkPodInputs } from "./pod-inputs.js";
import { checkRewrites } from "./rewrites.js";

/** An object that can't be read now is judged when its turn comes. The permission check says what is missing. */
function reportActions({ change, actions, recovered, olm }: TakeoverSurvey, preview: boolean): Finding[] {
  const isUnread = ({ code }: Finding): boolean => code === "object-unreadable" || code === "object-unremovable";
  const kinds = [...new Set(actions.filter(({ findings }) => findings?.some(isUnread)).map(({ ref }) => ref.kind))];
  const deferred = `Left for the update: the ownership check of ${kinds.join(", ")} objects, which these credentials can't read.`;
  const lost = `${recovered.length} objects have the label of ${change.package}, and its record doesn't list them. The update takes them back, and prunes none that may hold data.`;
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
  const first = await surveyChange(context, observed);
  let survey = first;
  const checks: Record<string, Promise<Finding[]> | Finding[]> = {
    "live OLM": checkLiveOlm(first),
    adoption: Promise.resolve(first).then(checkAdoption),
    "OLM takeover": checkOlmTakeover(first),
    "pod inputs": checkPodInputs(first),
    permissions: checkPermissions(first, preview),
    "CRD safety": checkCrdSafety(first),
    "storage migration": checkRewrites(first),
    "dry run": dryRun(first, preview).then(({ findings, live }) => {
      if (live) survey = surveyOf({ ...first, live });
      return findings;
    }),
  };
  const ofSteps = first.steps.map(({ step }) => [step.name, step.findings?.(first, preview) ?? []] as const);
  const results = [...Object.entries(checks), ...ofSteps].map(([name, check]) =>
    Promise.resolve(check).catch((error: unknown) => {
      if (!hasCode(error, 403)) return [blocker("check-failed", `The ${name} check failed: ${messageOf(error)}`)];
      return [
        preview
          ? warning("check-deferred", `Left for the update: the ${name} check. ${error.message}`)
          : blocker("check-forbidden", `The ${name} check can't be made: ${error.message}`),
      ];
    }),
  );
  const checked = (await Promise.all(results)).flat();
  // Several hops may say the same of one object.
  const told = new Map([...reportActions(survey, preview), ...checked].map((finding) => [finding.message, finding]));
  return {
    survey,
    findings: withWaivers([...told.values()], context.change.waived, targetVersionOf(context.change)),
  };
}
