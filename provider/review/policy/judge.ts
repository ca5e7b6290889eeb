import { messageOf } from "../../common/errors.js";
import { UNKNOWN } from "../../common/unknown.js";
import { blocker, distinctFindings, warning, type Finding } from "../../model/findings.js";
import type { Policy, Review } from "./review.js";

function findingFor(name: string, reason: string, isIncomplete: boolean): Finding {
  return isIncomplete || reason.includes(UNKNOWN)
    ? warning(
        "policy-deferred",
        `Policy may refuse ${name}, and the update will judge again once every input is known: ${reason.replaceAll(UNKNOWN, "[unknown]")}`,
      )
    : blocker("policy-refused", `Policy refuses ${name}: ${reason}`);
}

/** A policy that fails refuses. With `isIncomplete`, a preview has left out options that may satisfy the policies. */
export async function judge(
  policies: readonly Policy[],
  reviews: () => Review,
  isIncomplete: boolean,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const policy of policies) {
    const review = reviews();
    const name = review.package;
    const failed = (how: string): number => findings.push(blocker("policy-failed", `A policy of ${name} ${how}`));
    try {
      const reasons: unknown = await policy(review);
      if (Array.isArray(reasons) && reasons.every((reason) => typeof reason === "string"))
        findings.push(...reasons.map((reason) => findingFor(name, reason, isIncomplete)));
      else failed("returned no list of strings. Return its reasons to refuse, or [] to accept.");
    } catch (error) {
      failed(`threw: ${messageOf(error)}`);
    }
  }
  return distinctFindings(findings);
}
