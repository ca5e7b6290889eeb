import { blocker, type Finding } from "../model/findings.js";
import type { ExtensionRecord } from "../model/record.js";

export interface StackClaim {
  /** `organization/project/stack`. */
  readonly owner: string;
  readonly takeOverFrom?: string;
  /** The stacks that are known to own something on the cluster. */
  readonly stacks?: readonly string[];
}

/**
 * Whether `takeOverFrom`, as `stack`, `project/stack` or `organization/project/stack`, names the stack `from`. A name
 * that fits several stacks is refused.
 */
export function takesOverFrom({ owner, takeOverFrom, stacks = [] }: StackClaim, from: string): boolean | Finding {
  const fits = (stack: string): boolean => takeOverFrom !== undefined && `/${stack}`.endsWith(`/${takeOverFrom}`);
  const matches = [...new Set([from, ...stacks])].filter((stack) => stack !== owner && fits(stack)).sort();
  if (!fits(from) || matches.length < 2) return fits(from);
  return blocker(
    "takeover-ambiguous",
    `takeOverFrom: "${takeOverFrom}" fits several stacks on this cluster: ${matches.join(", ")}. Write the full name of the one that you mean.`,
  );
}

export interface ClaimRequest extends StackClaim {
  readonly package: string;
}

export function ownedElsewhere(name: string, owner: string): string {
  return `${name} is already installed on this cluster by stack ${owner}, and a package can be installed only once. Use it through Extension.get, remove it there, or set takeOverFrom: "${owner}".`;
}

/** Why the stack may not have the package. A matching token proves ownership whatever the stack is now called. */
export function claimRefusal(
  record: Pick<ExtensionRecord, "owner" | "claim"> | undefined,
  request: ClaimRequest,
  token?: string,
): string | undefined {
  if (!record || record.owner === request.owner || record.claim === token) return undefined;
  const takes = takesOverFrom(request, record.owner);
  return takes === true ? undefined : takes ? takes.message : ownedElsewhere(request.package, record.owner);
}
