// Turns objects into facts that can be compared where two installers name the same thing differently.
import { groupKindOf, keyOf } from "../../provider/k8s/objects.js";

export type Facts = Map<string, unknown>;

const isBinding = ({ kind }) => kind === "RoleBinding" || kind === "ClusterRoleBinding";
const isRole = ({ kind }) => kind === "Role" || kind === "ClusterRole";
const roleKeyOf = ({ metadata, roleRef }) =>
  keyOf({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: roleRef.kind,
    name: roleRef.name,
    namespace: roleRef.kind === "Role" ? metadata.namespace : undefined,
  });

/** One line for each thing that the rules allow. */
function grantsOf(rules: any[] = []): string[] {
  return rules.flatMap(({ verbs = [], apiGroups = [], resources = [], resourceNames, nonResourceURLs = [] }) => {
    const names = resourceNames?.length ? resourceNames.map((name) => ` named ${name}`) : [""];
    const targets = apiGroups.flatMap((group) =>
      resources.flatMap((resource) => names.map((name) => `${resource}.${group}${name}`)),
    );
    return verbs.flatMap((verb) => [...targets, ...nonResourceURLs].map((target) => `${verb} ${target}`));
  });
}

/** What each subject may do, less what it may also do everywhere. A role that isn't among the objects is only named. */
function permissionFacts(objects: any[]): [string, unknown][] {
  const roles = new Map(objects.filter(isRole).map((role) => [keyOf(role), role]));
  const held = objects.filter(isBinding).flatMap((binding) => {
    const role = roles.get(roleKeyOf(binding));
    const grants = role ? grantsOf(role.rules ?? []) : [`act as ${binding.roleRef.kind} ${binding.roleRef.name}`];
    const { namespace } = binding.metadata;
    return (binding.subjects ?? []).flatMap((subject) => {
      const home = subject.kind === "ServiceAccount" ? `${subject.namespace ?? namespace}/` : "";
      return grants.map((grant) => ({ text: `${subject.kind} ${home}${subject.name} may ${grant}`, namespace }));
    });
  });
  const everywhere = new Set(held.filter(({ namespace }) => !namespace).map(({ text }) => text));
  return held.map(({ text, namespace }) => [
    `${text} ${everywhere.has(text) ? "everywhere" : `in ${namespace}`}`,
    true,
  ]);
}

/** Each leaf of an object, by its path. The items of a list go by their names where all have one. */
function leavesOf(value: any, path: string): [string, unknown][] {
  if (typeof value !== "object" || value === null) return value === undefined ? [] : [[path, value]];
  const named = Array.isArray(value) && value.every((item) => item?.name ?? item?.mountPath);
  return Object.entries<any>(value).flatMap(([key, item]) =>
    leavesOf(item, `${path} ${named ? (item.mountPath ?? item.name) : key}`),
  );
}

function objectFacts({ apiVersion, kind, metadata, status, ...content }: any): [string, unknown][] {
  const { name, namespace, labels } = metadata;
  // Kubernetes counts a Deployment's rollouts there.
  const annotations = { ...metadata.annotations, "deployment.kubernetes.io/revision": undefined };
  // OLM generates the name of a webhook configuration, so it goes by the Service that it calls.
  const service = content.webhooks?.[0].clientConfig.service;
  const place = service ? `${service.namespace}/${content.webhooks[0].name}` : `${namespace ?? ""}/${name}`;
  const subject = `${groupKindOf({ apiVersion, kind })} ${place}`;
  if (isRole({ kind })) content.rules = Object.fromEntries(grantsOf(content.rules ?? []).map((grant) => [grant, true]));
  if (kind === "OperatorCondition") {
    const serviceAccounts = Object.fromEntries(content.spec.serviceAccounts.map((account) => [account, true]));
    content.spec = { ...content.spec, serviceAccounts };
  }
  // A pod that names no account runs as `default`.
  if (kind === "Deployment") {
    const { serviceAccount = "default", serviceAccountName = "default" } = content.spec.template.spec;
    Object.assign(content.spec.template.spec, { serviceAccount, serviceAccountName });
  }
  return [[subject, true], ...leavesOf({ labels, annotations, ...content }, subject)];
}

/** Bindings, and the roles that they bind, count by the permissions that they give. All else counts field by field. */
export function factsOf(objects: any[]): Facts {
  const bound = new Set(objects.filter(isBinding).map(roleKeyOf));
  const others = objects.filter((object) => !isBinding(object) && !bound.has(keyOf(object)));
  return new Map([...permissionFacts(objects), ...others.flatMap(objectFacts)]);
}

/** A line for each fact that only one side has, or whose values differ. */
export function differencesOf(ours: Facts, olms: Facts): string[] {
  const shown = (value: unknown) => (value === true ? "" : ` = ${JSON.stringify(value).slice(0, 120)}`);
  return [...new Set([...ours.keys(), ...olms.keys()])].sort().flatMap((key) => {
    if (!olms.has(key)) return `only ours: ${key}${shown(ours.get(key))}`;
    if (!ours.has(key)) return `only OLM's: ${key}${shown(olms.get(key))}`;
    return ours.get(key) === olms.get(key)
      ? []
      : `differs: ${key}${shown(ours.get(key))}, OLM's${shown(olms.get(key))}`;
  });
}
