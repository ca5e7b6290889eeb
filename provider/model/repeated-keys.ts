import type { ContainerPort, EnvVar, HostAlias, ServicePort } from "kubernetes-types/core/v1.js";
import { canonicalJson, cloneJson, dig, isObject, objectsAt, textsAt, type JsonObject } from "../common/json.js";
import { UNKNOWN } from "../common/unknown.js";
import { rulesFor } from "../k8s/kinds.js";
import { describe, groupKindOf, type KubeObject } from "../k8s/objects.js";
import { uncheckedContainersOf } from "../k8s/pods.js";
import { withoutRepeatedEnv } from "../k8s/repeated-env.js";
import { warning, type Finding } from "./findings.js";

/** Takes the rest of a sentence that starts with "Deployment x repeats". It quotes no value, which may be a secret. */
type OnLoss = (what: string) => void;

/** Rewrites a list if each entry has a known `key`. Any other list is left for the API server to judge. */
function rewrite<Entry>(owner: unknown, list: string, key: string, change: (entries: Entry[]) => Entry[]): void {
  const hasKey = (entry: unknown): boolean =>
    /^(string|number)$/.test(typeof dig(entry, key)) && dig(entry, key) !== UNKNOWN;
  if (isObject(owner) && Array.isArray(owner[list]) && owner[list].every(hasKey))
    owner[list] = change(owner[list] as Entry[]);
}

/** A mount's path without the trailing slash, which makes no difference to where it is mounted. */
export function mountPathOf({ mountPath }: { readonly mountPath?: unknown }): string {
  return String(mountPath).replace(/(?<=.)\/+$/, "");
}

function keepLast(owner: unknown, list: string, keys: readonly [string, ...string[]], onLoss: OnLoss): void {
  const identity = (entry: JsonObject): string =>
    keys.map((key) => (key === "mountPath" ? mountPathOf(entry) : String(entry[key]))).join(" ");
  rewrite<JsonObject>(owner, list, keys[0], (entries) => {
    const groups = Map.groupBy(entries, identity);
    for (const [key, same] of groups)
      if (new Set(same.map(canonicalJson)).size > 1) onLoss(`"${key}" in ${list}. Only the last entry is kept.`);
    return entries.filter((entry) => groups.get(identity(entry))?.at(-1) === entry);
  });
}

/** Joins the entries of each port. Gives the number of each port name that is lost. */
function joinPorts(
  owner: unknown,
  key: "port" | "containerPort",
  where: string,
  onLoss: OnLoss,
): Map<unknown, unknown> {
  const numbers = new Map<unknown, unknown>();
  rewrite<Partial<ContainerPort & ServicePort>>(owner, "ports", key, (ports) =>
    [...Map.groupBy(ports, (port) => `${port[key]}/${port.protocol || "TCP"}`)].map(([id, same]) =>
      same.reduce((kept, port) => {
        const lost = Object.entries(port)
          .filter(([field, value]) => field !== "protocol" && value && dig(kept, field) && dig(kept, field) !== value)
          .map(([field]) => field);
        if (lost.includes("name")) numbers.set(port.name, port[key]);
        const entry = port.name ? `The entry "${port.name}"` : "A later entry";
        if (lost.length > 0) onLoss(`port ${id}${where}. ${entry} loses its ${lost.join(" and ")}.`);
        return { ...port, ...kept };
      }),
    ),
  );
  return numbers;
}

function joinHostAliases(given: HostAlias[], onLoss: OnLoss): HostAlias[] {
  const joined = given.flatMap((alias) => {
    const same = given.filter(({ ip }) => ip === alias.ip);
    if (same.length === 1) return [alias];
    return same.at(-1) === alias ? [{ ...alias, hostnames: same.flatMap((one) => textsAt(one, "hostnames")) }] : [];
  });
  const firstIp = (aliases: HostAlias[], host: string): unknown =>
    aliases.find((alias) => textsAt(alias, "hostnames").includes(host))?.ip;
  for (const host of new Set(given.flatMap((alias) => textsAt(alias, "hostnames"))))
    if (firstIp(given, host) !== firstIp(joined, host))
      onLoss(`an ip in hostAliases. With its entries joined, ${host} resolves to another address first.`);
  return joined;
}

/** Gives the number of each port name that is lost. */
function mergeContainer(container: JsonObject, onLoss: OnLoss): Map<unknown, unknown> {
  const where = ` in container ${String(container.name)}`;
  const onEnvLoss = (name: string): void =>
    onLoss(`the variable ${name}${where}. If its optional source is missing, it won't fall back to an earlier value.`);
  rewrite<EnvVar>(container, "env", "name", (env) => withoutRepeatedEnv(env, onEnvLoss));
  keepLast(container, "volumeMounts", ["mountPath"], onLoss);
  const numbers = joinPorts(container, "containerPort", where, onLoss);
  const { livenessProbe, readinessProbe, startupProbe, lifecycle } = container;
  for (const handler of [
    livenessProbe,
    readinessProbe,
    startupProbe,
    dig(lifecycle, "postStart"),
    dig(lifecycle, "preStop"),
  ])
    for (const action of objectsAt([dig(handler, "httpGet"), dig(handler, "tcpSocket")]))
      if (numbers.has(action.port)) action.port = numbers.get(action.port);
  return numbers;
}

function mergePod(pod: unknown, services: readonly KubeObject[], onLoss: OnLoss): void {
  const spec = dig(pod, "spec");
  keepLast(spec, "volumes", ["name"], onLoss);
  keepLast(spec, "imagePullSecrets", ["name"], onLoss);
  keepLast(spec, "topologySpreadConstraints", ["topologyKey", "whenUnsatisfiable"], onLoss);
  rewrite<HostAlias>(spec, "hostAliases", "ip", (aliases) => joinHostAliases(aliases, onLoss));
  const containers = uncheckedContainersOf(spec);
  const numbers = new Map(containers.flatMap((container) => [...mergeContainer(container, onLoss)]));
  for (const service of services) {
    const selector = Object.entries(dig(service, "spec", "selector") ?? {});
    if (selector.length > 0 && selector.every(([label, value]) => dig(pod, "metadata", "labels", label) === value))
      for (const port of objectsAt(service, "spec", "ports"))
        if (numbers.has(port.targetPort)) port.targetPort = numbers.get(port.targetPort);
  }
}

function mergeMetadata(metadata: unknown, onLoss: OnLoss): void {
  keepLast(metadata, "ownerReferences", ["uid"], onLoss);
  if (isObject(metadata) && Array.isArray(metadata.finalizers) && !metadata.finalizers.includes(UNKNOWN))
    metadata.finalizers = [...new Set(metadata.finalizers)];
}

/**
 * Server-side apply takes one entry for each key of a list, where `kubectl create` may take several. This gives copies
 * that mean the same with each key once, and a warning for each entry whose meaning can't be kept. The objects go in
 * together, because a Service may call a pod's port by a name that is lost. They need not have been validated.
 */
export function withoutRepeatedKeys(given: readonly KubeObject[]): { objects: KubeObject[]; findings: Finding[] } {
  const findings: Finding[] = [];
  // The copy also separates the parts that a YAML alias shares.
  const objects = given.map((object) =>
    rulesFor(object).pod || groupKindOf(object) === "Service"
      ? cloneJson(object)
      : { ...object, metadata: { ...object.metadata } },
  );
  for (const object of objects) {
    const onLoss: OnLoss = (what) =>
      void findings.push(
        warning("list-entry-dropped", `${describe(object)} repeats ${what} Server-side apply takes each key once.`),
      );
    const kind = groupKindOf(object);
    mergeMetadata(object.metadata, onLoss);
    if (kind === "Service") joinPorts(object.spec, "port", "", onLoss);
    if (kind === "ServiceAccount") keepLast(object, "secrets", ["name"], onLoss);
    const path = rulesFor(object).pod;
    if (!path) continue;
    const pod = dig(object, ...path);
    const { namespace } = object.metadata;
    mergeMetadata(dig(pod, "metadata"), onLoss);
    mergePod(
      pod,
      objects.filter((other) => groupKindOf(other) === "Service" && other.metadata.namespace === namespace),
      onLoss,
    );
  }
  return { objects, findings };
}
