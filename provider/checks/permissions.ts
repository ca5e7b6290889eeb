import { digestOf } from "../common/fingerprint.js";
import { dig, textAt } from "../common/json.js";
import { clusterRoleYaml, covers, permissionsOf, targetText, type Permission } from "../k8s/rbac.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { OPERATOR_CONDITION } from "../model/operator-condition.js";
import { recordCrd } from "../record/crd.js";
import type { Need } from "../steps/needs.js";
import type { Survey } from "../steps/step.js";
import { needsOf } from "./needs.js";

/** No RoleBinding lives here, so the rules that hold in it are the cluster-wide ones. */
const NOWHERE = "pulumi-olm-no-such-namespace";

function review(cluster: Cluster, kind: string, spec: object): Promise<unknown> {
  const body = { apiVersion: "authorization.k8s.io/v1", kind, spec };
  return cluster.send({ method: "POST", path: `/apis/authorization.k8s.io/v1/${kind.toLowerCase()}s`, body });
}

async function isAllowed(
  cluster: Cluster,
  { verb, group, resource = "", name, url, namespace }: Need,
): Promise<boolean> {
  const [main, subresource] = resource.split("/");
  const spec = url
    ? { nonResourceAttributes: { verb, path: url } }
    : { resourceAttributes: { verb, group, resource: main, subresource, name, namespace } };
  return dig(await review(cluster, "SelfSubjectAccessReview", spec), "status", "allowed") === true;
}

function isAdministrator(cluster: Cluster): Promise<boolean> {
  return isAllowed(cluster, { verb: "*", group: "*", resource: "*" });
}

/** Without this right an update fails at its first write, before the provider can say what else is missing. */
export function mayKeepRecord(cluster: Cluster): Promise<boolean> {
  const [group, resource] = [textAt(recordCrd, "spec", "group"), textAt(recordCrd, "spec", "names", "plural")];
  return isAllowed(cluster, { verb: "create", group, resource });
}

async function lacking(cluster: Cluster, needs: readonly Need[]): Promise<Need[]> {
  const answers = new Map<string, Promise<boolean>>();
  const allowed = (need: Need): Promise<boolean> => {
    const key = JSON.stringify(need);
    if (!answers.has(key)) answers.set(key, isAllowed(cluster, need));
    return answers.get(key) as Promise<boolean>;
  };
  const byNamespace = Map.groupBy(needs, ({ namespace }) => namespace);
  const missing = [...byNamespace].map(async ([namespace, wanted]) => {
    const rules = dig(await review(cluster, "SelfSubjectRulesReview", { namespace: namespace ?? NOWHERE }), "status");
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
  return [
    blocker(
      "permissions-missing",
      `${who} lacks permissions. Apply this ClusterRole and bind it to that user.${escalation}${otherFix}\n${roleFor(packageName, missing)}\n`,
    ),
  ];
}

const READS = ["get", "list", "watch"];

export async function checkPermissions(survey: Survey, preview: boolean): Promise<Finding[]> {
  const { cluster, change } = survey;
  const { installAs } = change.removal;
  if (installAs === undefined && (await isAdministrator(cluster))) return [];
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
