import type { PolicyRule, RoleBinding } from "kubernetes-types/rbac/v1.js";
import { dig, objectsAt, type JsonObject } from "../../common/json.js";
import { RBAC, type KubeObject } from "../../k8s/objects.js";
import { conditionRoleName, OPERATOR_CONDITION } from "../../model/operator-condition.js";
import { installSpec, ownedApiServices, scalarAt } from "../csv.js";
import type { Bundle } from "../model.js";
import { goHash, suffixed, toDnsSubdomain } from "../names.js";
import type { Context, Generator } from "./context.js";
import { typed } from "./tidy.js";

const apiVersion = `${RBAC}/v1`;
const READ = ["get", "list", "watch"];

/** Where a role or binding goes. Without a namespace, it is cluster-wide. */
interface Place {
  readonly name: string;
  readonly namespace?: string;
}

export function binding(
  place: Place,
  role: { kind: string; name: string },
  accounts: readonly string[],
  home: string,
): KubeObject & Pick<RoleBinding, "roleRef" | "subjects"> {
  return {
    apiVersion,
    kind: place.namespace ? "RoleBinding" : "ClusterRoleBinding",
    metadata: { ...place },
    roleRef: { apiGroup: RBAC, ...role },
    subjects: accounts.map((name) => ({ kind: "ServiceAccount", name, namespace: home })),
  };
}

/** A role and its binding to accounts in the namespace `home`. */
export function grant(
  place: Place,
  rules: readonly PolicyRule[],
  accounts: readonly string[],
  home: string,
): KubeObject[] {
  const kind = place.namespace ? "Role" : "ClusterRole";
  return [
    { apiVersion, kind, metadata: { ...place }, rules },
    binding(place, { kind, name: place.name }, accounts, home),
  ];
}

function accountOf(permission: JsonObject): string {
  return scalarAt(permission, "serviceAccountName") || "default";
}

export function podAccountOf(deployment: JsonObject): string {
  const pod = dig(deployment, "spec", "template", "spec");
  return scalarAt(pod, "serviceAccountName") || scalarAt(pod, "serviceAccount") || "default";
}

export function permissionsOf({ csv }: Bundle): JsonObject[] {
  return [...installSpec(csv, "permissions"), ...installSpec(csv, "clusterPermissions")];
}

/** The accounts that the CSV grants permissions to or runs pods as. */
export function accountsOf(bundle: Bundle): string[] {
  return [
    ...new Set([...permissionsOf(bundle).map(accountOf), ...installSpec(bundle.csv, "deployments").map(podAccountOf)]),
  ];
}

/** The rule with the fields and order of Go's struct, because the role's name is a hash of that. */
function goRule(written: object): PolicyRule {
  const rule = typed(written) as JsonObject;
  const lists = ["apiGroups", "resources", "resourceNames", "nonResourceURLs"].filter(
    (list) => dig(rule, list, 0) !== undefined,
  );
  return { verbs: rule.verbs ?? null, ...Object.fromEntries(lists.map((list) => [list, rule[list]])) } as PolicyRule;
}

function roleOf(
  { bundle }: Context,
  permission: JsonObject,
  ...extra: PolicyRule[]
): { name: string; rules: PolicyRule[] } {
  const rules = [...objectsAt(permission, "rules"), ...extra].map(goRule);
  const hash = goHash({
    serviceAccountName: scalarAt(permission, "serviceAccountName"),
    rules: rules.length > 0 || Array.isArray(permission.rules) ? rules : null,
  });
  return { name: suffixed(`${bundle.name}-${accountOf(permission)}`, hash), rules };
}

export const serviceAccounts: Generator = ({ bundle, namespace, shipped }) =>
  [...new Set(permissionsOf(bundle).map(accountOf))]
    .filter((name) => name !== "default")
    .filter((name) => !shipped.some(({ kind, metadata }) => kind === "ServiceAccount" && metadata.name === name))
    .map((name) => ({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } }));

/** The install namespace gets the roles too, because that is where an operator keeps its leader lease. */
export const namespacedRoles: Generator = (context) => {
  const { bundle, namespace: home, watched } = context;
  if (watched.length === 0) return [];
  return installSpec(bundle.csv, "permissions").flatMap((permission) => {
    const { name, rules } = roleOf(context, permission);
    // Only a ClusterRole may name URLs.
    const onResources = rules.filter((rule) => rule.nonResourceURLs === undefined);
    return [...new Set([home, ...watched])].flatMap((namespace) =>
      grant({ name, namespace }, onResources, [accountOf(permission)], home),
    );
  });
};

export const clusterRoles: Generator = (context) => {
  const { bundle, namespace, watched } = context;
  const granted = (permission: JsonObject, ...extra: PolicyRule[]): KubeObject[] => {
    const { name, rules } = roleOf(context, permission, ...extra);
    return grant({ name }, rules, [accountOf(permission)], namespace);
  };
  const promoted = watched.length === 0 ? installSpec(bundle.csv, "permissions") : [];
  return [
    ...installSpec(bundle.csv, "clusterPermissions").flatMap((permission) => granted(permission)),
    ...promoted.flatMap((permission) =>
      granted(permission, { verbs: READ, apiGroups: [""], resources: ["namespaces"] }),
    ),
  ];
};

function aggregated(name: string, into: string, rule: PolicyRule): KubeObject {
  return {
    apiVersion,
    kind: "ClusterRole",
    metadata: { name, labels: { [`${RBAC}/aggregate-to-${into}`]: "true" } },
    rules: [rule],
  };
}

function userRoles(plural: string, group: string, version: string): KubeObject[] {
  return Object.entries({ admin: ["*"], edit: ["create", "update", "patch", "delete"], view: READ }).map(
    ([role, verbs]) =>
      aggregated(`${plural}.${group}-${version}-${role}`, role, { verbs, apiGroups: [group], resources: [plural] }),
  );
}

/** Lets a namespace's admins, editors and viewers use the owned APIs. Nothing names the package, so two can share them. */
export const ownedApiRoles: Generator = ({ bundle: { csv } }) => [
  ...objectsAt(csv, "spec", "customresourcedefinitions", "owned").flatMap((crd) => {
    const [name, version] = [scalarAt(crd, "name"), scalarAt(crd, "version")];
    const [plural = "", ...group] = name.split(".");
    const readCrd = {
      verbs: ["get"],
      apiGroups: ["apiextensions.k8s.io"],
      resources: ["customresourcedefinitions"],
      resourceNames: [name],
    };
    return [...userRoles(plural, group.join("."), version), aggregated(`${name}-${version}-crdview`, "view", readCrd)];
  }),
  ...ownedApiServices(csv).flatMap((api) => {
    const [plural = ""] = scalarAt(api, "name").split(".");
    return plural ? userRoles(plural, scalarAt(api, "group"), scalarAt(api, "version")) : [];
  }),
];

export function conditionName(bundle: Bundle): string {
  return toDnsSubdomain(bundle.name);
}

export const operatorCondition: Generator = ({ bundle, namespace }) => {
  const { group, plural, ...type } = OPERATOR_CONDITION;
  const place = { name: conditionName(bundle), namespace };
  const accounts = accountsOf(bundle);
  const rule = {
    verbs: ["get", "update", "patch"],
    apiGroups: [group],
    resources: [plural],
    resourceNames: [place.name],
  };
  return [
    // It lists no deployments: a live OLM would look for them among its own, and fail without end.
    { ...type, metadata: place, spec: { serviceAccounts: accounts } },
    ...(accounts.length > 0
      ? grant({ name: conditionRoleName(place.name), namespace }, [rule], accounts, namespace)
      : []),
  ];
};
