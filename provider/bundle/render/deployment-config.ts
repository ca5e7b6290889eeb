import { warning } from "../../common/findings.js";
import { canonicalJson, isObject, objectsAt, type JsonObject } from "../../common/json.js";
import { describe, type KubeObject } from "../../common/objects.js";
import { objectAt } from "../csv.js";
import type { Context } from "./context.js";
import { mountPathOf, podSpecOf, textMap } from "./tidy.js";

/** Items take the place of those with their name; the rest are appended. Changes `owner`. */
export function replaceByName(owner: JsonObject, list: string, given: readonly JsonObject[]): void {
  if (given.length === 0) return;
  const pending = Map.groupBy(given, ({ name }) => name);
  const named = new Set(pending.keys());
  const merged = objectsAt(owner, list).flatMap((item) => {
    if (!named.has(item.name)) return [item];
    const replacements = pending.get(item.name) ?? [];
    pending.delete(item.name);
    return replacements;
  });
  owner[list] = [...merged, ...given.filter(({ name }) => pending.has(name))];
}

function appendNew(owner: JsonObject, list: string, given: readonly JsonObject[]): void {
  if (given.length === 0) return;
  const present = new Set(objectsAt(owner, list).map(canonicalJson));
  const fresh = new Map(given.map((item) => [canonicalJson(item), item]));
  owner[list] = [
    ...objectsAt(owner, list),
    ...[...fresh].filter(([json]) => !present.has(json)).map(([, item]) => item),
  ];
}

function replaceWhole(owner: JsonObject, field: string, given: unknown): void {
  if (!isObject(given)) return;
  if (Object.keys(given).length > 0) owner[field] = given;
  else delete owner[field];
}

function isEmpty(value: unknown): boolean {
  return Array.isArray(value) ? value.length === 0 : isObject(value) && Object.values(value).every(isEmpty);
}

function mergeAffinity(pod: JsonObject, given: unknown): void {
  if (!isObject(given)) return;
  const merged = Object.keys(given).length === 0 ? {} : { ...objectAt(pod, "affinity"), ...given };
  replaceWhole(pod, "affinity", Object.fromEntries(Object.entries(merged).filter(([, part]) => !isEmpty(part))));
}

function mergeMounts(container: JsonObject, given: readonly JsonObject[]): void {
  if (given.length === 0) return;
  replaceByName(container, "volumeMounts", given);
  const paths = new Set(given.map(mountPathOf));
  container.volumeMounts = objectsAt(container, "volumeMounts").filter(
    (mount) => given.includes(mount) || !paths.has(mountPathOf(mount)),
  );
}

function addAnnotations({ deploymentConfig, report }: Context, deployment: KubeObject): void {
  const given = textMap(deploymentConfig.annotations);
  deployment.metadata.annotations = given;
  const template = objectAt(deployment, "spec", "template", "metadata");
  const existing = textMap(template.annotations);
  template.annotations = { ...given, ...existing };
  for (const key of Object.keys(given).filter((one) => Object.hasOwn(existing, one) && existing[one] !== given[one]))
    report(
      warning(
        "pod-annotation-ignored",
        `config.deploymentConfig.annotations doesn't change "${key}" on the pods of ${describe(deployment)}: the bundle's value wins. Use patches to change it.`,
      ),
    );
}

/** Applies `config.deploymentConfig` by OLM's rules. Changes `deployment`. */
export function applyDeploymentConfig(context: Context, deployment: KubeObject): void {
  const config = context.deploymentConfig;
  const pod = podSpecOf(deployment);
  for (const container of objectsAt(pod, "containers")) {
    replaceByName(container, "env", objectsAt(config, "env"));
    appendNew(container, "envFrom", objectsAt(config, "envFrom"));
    mergeMounts(container, objectsAt(config, "volumeMounts"));
    replaceWhole(container, "resources", config.resources);
  }
  replaceByName(pod, "volumes", objectsAt(config, "volumes"));
  appendNew(pod, "tolerations", objectsAt(config, "tolerations"));
  replaceWhole(pod, "nodeSelector", config.nodeSelector);
  mergeAffinity(pod, config.affinity);
  addAnnotations(context, deployment);
}
