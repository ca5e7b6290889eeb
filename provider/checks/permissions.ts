import type { SubjectAccessReviewStatus } from "kubernetes-types/authorization/v1.js";
import { cached } from "../common/cached.js";
import { digestOf } from "../common/fingerprint.js";
import { clusterRoleYaml, covers, permissionsOf, targetText, type Permission } from "../k8s/rbac.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { OPERATOR_CONDITION } from "../model/operator-condition.js";
import { recordCrd } from "../record/crd.js";
import { resourceOfCrd, type Need } from "../steps/needs.js";
import type { Survey } from "../steps/step.js";
import { needsOf } from "./needs.js";

/** No RoleBinding lives here, so the rules that hold in it are the cluster-wide ones. */
const NOWHERE = "pulumi-olm-no-such-namespace";
const EVERYTHING = { verb: "*", group: "*", resource: "*" };

async function review<Status>(cluster: Cluster, kind: string, spec: object): Promise<Status | undefined> {
  const body = { apiVersion: "authorization.k8s.io/v1", kind, spec };
  const path = `/apis/${body.apiVersion}/${kind.toLowerCase()}s`;
  return ((await cluster.send({ method: "POST", path, body })) as { status?: Status }).status;
}

async function isAllowed(
  cluster: Cluster,
  { verb, group, resource = "", name, url, namespace }: Need,
): Promise<boolean> {
  const [main, subresource] = resource.split("/");
  const spec = url
    ? { nonResourceAttributes: { verb, path: url } }
    : { resourceAttributes: { verb, group, resource: main, subresource, name, namespace } };
  return (await review<SubjectAccessReviewStatus>(cluster, "SelfSubjectAccessReview", spec))?.allowed === true;
}

/** Without this right an update fails at its first write, before the provider can say what else is missing. */
export function mayKeepRecord(cluster: Cluster): Promise<boolean> {
  return isAllowed(cluster, { verb: "create", ...resourceOfCrd(recordCrd) });
}

async function lacking(cluster: Cluster, needs: readonly Need[]): Promise<Need[]> {
  const answers = new Map<string, Promise<boolean>>();
  const allowed = (need: Need): Promise<boolean> =>
    cached(answers, JSON.stringify(need), () => isAllowed(cluster, need));
  const byNamespace = Map.groupBy(needs, ({ namespace }) => namespace);
  const missing = [...byNamespace].map(async ([namespace, wanted]) => {
    const rules = await review(cluster, "SelfSubjectRulesReview", { namespace: namespace ?? NOWHERE });
    const held = [...permissionsOf(rules, "resourceRules"), ...permissionsOf(rules, "nonResourceRules")];
    const open = wanted.filter((need) => !held.some((permission) => covers(permission, need)));
    // The rules are RBAC's alone, and another authorizer may still allow a request. It can't allow a grant.
    const granted = await Promise.all(open.map((need) => allowed({ ...(need.unless ?? need), namespace })));
    return open.filter((_need, index) => !granted[index]);
  });
  return (await Promise.all(missing)).flat();
}

function roleFor(packageName: string, missing: readonly Need[]): string {
  // Generated names change with each version, so only the bundle's own grants keep their resource names.
  const permissions = missing.map((need): Permission =>
    (need.unless && need.resource !== OPERATOR_CONDITION.plural) || need.verb === "impersonate"
      ? need
      : { ...need, name: undefined },
  );
  // It holds only what is missing now, so it must not replace one that was printed earlier.
  const suffix = digestOf([...new Set(permissions.map((each) => `${each.verb} ${targetText(each)}`))].sort());
  return clusterRoleYaml(`pulumi-olm-${packageName}-${suffix.slice(-6)}`, permissions);
}

function report(who: string, packageName: string, missing: readonly Need[], otherFix = ""): Finding[] {
  if (missing.length === 0) return [];
  const escalation = missing.some(({ unless }) => unless)
    ? " It includes what the bundle grants its operator, as nobody may grant what they don't hold."
    : "";
  const text = `${who} lacks permissions. Apply this ClusterRole and bind it to that user.${escalation}${otherFix}`;
  return [blocker("permissions-missing", `${text}\n${roleFor(packageName, missing)}\n`)];
}

const READS = ["get", "list", "watch"];

export async function checkPermissions(survey: Survey, preview: boolean): Promise<Finding[]> {
  const { cluster, change } = survey;
  const { installAs } = change.removal;
  if (installAs === undefined && (await isAllowed(cluster, EVERYTHING))) return [];
  const needs = await needsOf(survey);
  const ofCaller = installAs === undefined ? [...needs.caller, ...needs.writer] : needs.caller;
  const missing = await lacking(cluster, ofCaller);
  const writes = (list: readonly Need[]): number =>
    list.filter(({ verb, unless }) => !unless && !READS.includes(verb)).length;
  if (preview && writes(missing) === writes(ofCaller)) {
    const left =
      "These credentials are read-only, so two checks are left for the update: the installer's permissions and the server-side dry run.";
    // An account made for previews can read all but Secrets and Leases. Any other may be an installer that has no rights yet.
    const forPreviews = !missing.some(
      ({ verb, resource, unless }) =>
        !unless && READS.includes(verb) && !["secrets", "leases"].includes(resource ?? ""),
    );
    const role = forPreviews
      ? ""
      : ` To update with them, apply this ClusterRole and bind it to their user.\n${roleFor(change.package, missing)}\n`;
    return [warning("permissions-check-deferred", left + role)];
  }
  // A 403 means that the caller may not impersonate, which its own list says.
  const ofAccount =
    installAs === undefined ? undefined : await lacking(cluster.as(installAs), needs.writer).catch(ignoring(403));
  return [
    ...report("The kubeconfig's user", change.package, missing),
    ...report(
      `The installAs account ${installAs}`,
      change.package,
      ofAccount ?? [],
      " To install as yourself, remove installAs, or the ClusterExtension's serviceAccount, which OLM ignores from v1.11.",
    ),
  ];
}
