import { compareText } from "../common/json.js";
import { RBAC } from "../k8s/objects.js";
import { covers, targetText, type Permission } from "../k8s/rbac.js";
import type { Grant } from "../plan/permissions.js";
import type { PermissionRow, Risk } from "./model.js";

const WRITES = ["create", "update", "patch"];

function each(group: string, resources: readonly string[], verbs: readonly string[]): Permission[] {
  return resources.flatMap((resource) => verbs.map((verb) => ({ group, resource, verb })));
}

/** Ways to act as someone else, or to gain rights. */
const ESCALATING = [
  ...each(RBAC, ["roles", "clusterroles"], ["escalate", "bind", ...WRITES]),
  ...each(RBAC, ["rolebindings", "clusterrolebindings"], WRITES),
  ...each("", ["users", "groups", "serviceaccounts"], ["impersonate"]),
  ...each("", ["serviceaccounts/token"], ["create"]),
  ...each("", ["pods/exec", "pods/attach", "nodes/proxy"], ["get", "create"]),
  ...each("certificates.k8s.io", ["certificatesigningrequests/approval"], ["update", "patch"]),
  ...each("admissionregistration.k8s.io", ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"], WRITES),
];

/** The gravest first. */
const RISKS: readonly (readonly [Risk, (grant: Grant) => boolean])[] = [
  [
    "escalation",
    (grant) =>
      // A grant with no group binds a role whose rules aren't in the bundle, such as cluster-admin.
      (grant.group === undefined && grant.url === undefined) ||
      ESCALATING.some((permission) => covers(grant, { ...permission, name: grant.name })),
  ],
  ["secrets", (grant) => covers(grant, { verb: grant.verb, group: "", resource: "secrets", name: grant.name })],
  ["wildcard", ({ verb, group, resource, url }) => [verb, group, resource, url].some((part) => part?.includes("*"))],
];

const EVERYTHING = ["ClusterRole (cluster-admin)", "*/*"];

/** The higher, the worse. What reaches the whole cluster outweighs anything within one namespace. */
export function weight({ scope, target, risks }: PermissionRow): number {
  const isGrave = scope === "cluster" && risks.some((risk) => risk !== "wildcard");
  const marks = [isGrave && EVERYTHING.includes(target), isGrave, ...RISKS.map(([risk]) => risks.includes(risk))];
  return marks.reduce((sum, mark) => 2 * sum + Number(mark), 0);
}

/** One row for each scope, target and subject, the risky ones first. */
export function permissionRows(grants: readonly Grant[]): PermissionRow[] {
  return [...Map.groupBy(grants, (grant) => `${grant.scope}: ${targetText(grant)} ${grant.subject ?? ""}`)]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, same]) => ({
      scope: (same[0] as Grant).scope,
      target: targetText(same[0] as Grant),
      ...(same[0]?.subject && { subject: same[0].subject }),
      verbs: [...new Set(same.map(({ verb }) => verb))].sort(),
      risks: RISKS.filter(([, applies]) => same.some(applies)).map(([risk]) => risk),
    }))
    .sort((a, b) => weight(b) - weight(a));
}

function beyond(grants: readonly Grant[], held: readonly Grant[]): Grant[] {
  const reaches = (have: Grant, want: Grant): boolean =>
    have.subject === want.subject &&
    (have.scope === want.scope || (have.scope === "cluster" && want.scope.startsWith("namespace ")));
  return grants.filter((grant) => !held.some((other) => reaches(other, grant) && covers(other, grant)));
}

/** By effect, not by wording: what a wildcard or a cluster-wide rule already allowed is no gain. */
export function permissionChanges(
  before: readonly Grant[],
  after: readonly Grant[],
  onTheWay: readonly Grant[] = [],
): { gained: PermissionRow[]; lost: PermissionRow[] } {
  const temporary = permissionRows(beyond(onTheWay, [...before, ...after])).map((row) => ({ ...row, temporary: true }));
  return {
    gained: [...permissionRows(beyond(after, before)), ...temporary].sort((a, b) => weight(b) - weight(a)),
    lost: permissionRows(beyond(before, after)),
  };
}

export function permissionText({ scope, target, subject, verbs, risks, temporary }: PermissionRow): string {
  const marks = [...risks, ...(temporary ? ["only during the upgrade"] : [])];
  return `${marks.length > 0 ? `[${marks.join(", ")}] ` : ""}${scope}: ${target}: ${verbs.join(", ")}${subject ? ` (to ${subject})` : ""}`;
}
