import { messageOf } from "../common/errors.js";
import { blocker, warning, type Finding } from "../common/findings.js";
import { hasCode } from "../kube/errors.js";
import { checkAdoption } from "./adoption.js";
import { checkCrdSafety } from "./crd-safety.js";
import { checkDryRun } from "./dry-run.js";
import { checkLiveOlm } from "./live-olm.js";
import { checkOwnership } from "./ownership.js";
import { checkPermissions } from "./permissions.js";
import { checkPodInputs } from "./pod-inputs.js";
import { askOperator, signalsFor } from "./readiness.js";
import { isGated, restartReasons } from "./restarts.js";
import type { Survey } from "./survey.js";
import { withWaivers } from "./waivers.js";

async function reportReadiness(situation: Survey): Promise<Finding[]> {
  const { cluster, change, record } = situation;
  const [hop] = change.hops;
  if (!hop || !record?.installed) return [];
  const restarts = record.installed.digest === hop.release.digest ? await restartReasons(situation, hop) : [];
  const findings =
    restarts.length > 0 ? [warning("pods-restart", `The operator's pods will restart: ${restarts.join(", ")}.`)] : [];
  if (!(await isGated(situation, hop))) return findings;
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

function reportHidden({ hidden }: Survey): Finding[] {
  const kinds = [...new Set([...hidden].map((key) => key.replace(/[./].*/, "")))];
  return kinds.length === 0
    ? []
    : [
        warning(
          "ownership-check-deferred",
          `Left for the update: the ownership check of ${kinds.join(", ")} objects, which these credentials can't read.`,
        ),
      ];
}

/** All that speaks against a change, at once. Writes nothing. */
export async function preflight(surveyed: Survey, stage: "preview" | "update"): Promise<Finding[]> {
  const preview = stage === "preview";
  const checks: Record<string, Promise<Finding[]> | Finding[]> = {
    ownership: checkOwnership(surveyed),
    "live OLM": checkLiveOlm(surveyed),
    adoption: checkAdoption(surveyed),
    "pod inputs": checkPodInputs(surveyed),
    permissions: checkPermissions(surveyed, preview),
    "CRD safety": checkCrdSafety(surveyed),
    "dry run": checkDryRun(surveyed, preview),
    "upgrade readiness": preview ? reportReadiness(surveyed) : [],
    hidden: preview ? reportHidden(surveyed) : [],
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
  const { waived, hops } = surveyed.change;
  return withWaivers((await Promise.all(results)).flat(), waived, hops.at(-1)?.release.version ?? "");
}
