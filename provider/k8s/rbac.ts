import { compareText, objectsAt, textsAt } from "../common/json.js";

/** One verb on one resource, or on one non-resource URL. */
export interface Permission {
  readonly verb: string;
  readonly group?: string;
  readonly resource?: string;
  readonly name?: string;
  readonly url?: string;
}

/** Every single permission in the list of rules that `holder` has under `field`. */
export function permissionsOf(holder: unknown, field = "rules"): Permission[] {
  return objectsAt(holder, field).flatMap((rule) => {
    const names = textsAt(rule, "resourceNames");
    const targets = textsAt(rule, "apiGroups").flatMap((group) =>
      textsAt(rule, "resources").flatMap((resource) =>
        names.length > 0 ? names.map((name) => ({ group, resource, name })) : [{ group, resource }],
      ),
    );
    const urls = textsAt(rule, "nonResourceURLs").map((url) => ({ url }));
    return textsAt(rule, "verbs").flatMap((verb) => [...targets, ...urls].map((target) => ({ verb, ...target })));
  });
}

/** Whether a list of an RBAC or admission rule has one of these, or the wildcard. */
export function namesAny(list: readonly string[] | undefined, ...wanted: string[]): boolean {
  return ["*", ...wanted].some((each) => list?.includes(each));
}

/** As RBAC decides it: a wildcard is covered only by a wildcard. */
export function covers(held: Permission, wanted: Permission): boolean {
  const matches = (have?: string, want?: string): boolean => have === "*" || have === want;
  if (!matches(held.verb, wanted.verb)) return false;
  if (wanted.url !== undefined)
    return (
      held.url === wanted.url || (held.url?.endsWith("*") === true && wanted.url.startsWith(held.url.slice(0, -1)))
    );
  const resource =
    matches(held.resource, wanted.resource) || held.resource === wanted.resource?.replace(/^[^/]*\//, "*/");
  return (
    held.url === undefined &&
    matches(held.group, wanted.group) &&
    resource &&
    (held.name === undefined || held.name === wanted.name)
  );
}

/** `apps/deployments`, `secrets (name)` or `/metrics`. */
export function targetText({ group, resource, name, url }: Permission): string {
  return url ?? `${group ? `${group}/` : ""}${resource}${name ? ` (${name})` : ""}`;
}

export function clusterRoleYaml(name: string, permissions: readonly Permission[]): string {
  const byTarget = Map.groupBy(permissions, targetText);
  const rules = [...byTarget]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, same]) => {
      const [{ group, resource, name: resourceName, url }] = same as [Permission];
      const target = url
        ? { nonResourceURLs: [url] }
        : { apiGroups: [group], resources: [resource], resourceNames: resourceName && [resourceName] };
      return `  - ${JSON.stringify({ ...target, verbs: [...new Set(same.map(({ verb }) => verb))].sort() })}`;
    });
  return [
    "apiVersion: rbac.authorization.k8s.io/v1",
    "kind: ClusterRole",
    "metadata:",
    `  name: ${name}`,
    "rules:",
    ...rules,
  ].join("\n");
}
