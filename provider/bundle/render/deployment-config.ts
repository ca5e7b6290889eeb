import type { Container, PodSpec, VolumeMount } from "kubernetes-types/core/v1.js";
import { canonicalJson, isObject } from "../../common/json.js";
import { describe } from "../../k8s/objects.js";
import { blocker } from "../../model/findings.js";
import { mountPathOf } from "../../model/repeated-keys.js";
import type { Context } from "./context.js";
import type { Deployment } from "./deployment-shape.js";

/** The given items take the place of those with their name, and the rest are appended. */
export function replaceByName<Item extends { name: string }>(
  items: Item[] | undefined,
  given: Item[] = [],
): Item[] | undefined {
  if (given.length === 0) return items;
  const pending = Map.groupBy(given, ({ name }) => name);
  const merged = (items ?? []).flatMap((item) => {
    if (!given.some(({ name }) => name === item.name)) return [item];
    const replacements = pending.get(item.name) ?? [];
    pending.delete(item.name);
    return replacements;
  });
  return [...merged, ...given.filter(({ name }) => pending.has(name))];
}

function appendNew<Item>(items: Item[] | undefined, given: Item[] = []): Item[] | undefined {
  const fresh = new Map(given.map((item) => [canonicalJson(item), item]));
  for (const item of items ?? []) fresh.delete(canonicalJson(item));
  return fresh.size === 0 ? items : [...(items ?? []), ...fresh.values()];
}

/** An empty object removes the field. */
function replaceWhole<Value extends object>(value: Value | undefined, given: Value | undefined): Value | undefined {
  return !given ? value : Object.keys(given).length > 0 ? given : undefined;
}

function isEmpty(value: unknown): boolean {
  return Array.isArray(value) ? value.length === 0 : isObject(value) && Object.values(value).every(isEmpty);
}

function mergeAffinity({ affinity }: PodSpec, given: PodSpec["affinity"]): PodSpec["affinity"] {
  if (!given) return affinity;
  const merged = Object.keys(given).length === 0 ? {} : { ...affinity, ...given };
  return replaceWhole(affinity, Object.fromEntries(Object.entries(merged).filter(([, part]) => !isEmpty(part))));
}

function mergeMounts({ volumeMounts }: Container, given: VolumeMount[] = []): VolumeMount[] | undefined {
  const paths = new Set(given.map(mountPathOf));
  return replaceByName(volumeMounts, given)?.filter((mount) => given.includes(mount) || !paths.has(mountPathOf(mount)));
}

function addAnnotations(
  { deploymentConfig: { annotations: given = {} }, report }: Context,
  deployment: Deployment,
): void {
  const { template } = deployment.spec;
  const existing = template.metadata?.annotations ?? {};
  deployment.metadata.annotations = given;
  template.metadata = { ...template.metadata, annotations: { ...given, ...existing } };
  for (const key of Object.keys(given).filter((one) => Object.hasOwn(existing, one) && existing[one] !== given[one]))
    report(
      blocker(
        "render-invalid",
        `config.deploymentConfig.annotations can't change "${key}" on the pods of ${describe(deployment)}, as the bundle sets it. Remove it there, and use patches to change it.`,
      ),
    );
}

/** Applies `config.deploymentConfig` by OLM's rules. Changes `deployment`. */
export function applyDeploymentConfig(context: Context, deployment: Deployment): void {
  const config = context.deploymentConfig;
  const pod = deployment.spec.template.spec;
  for (const container of pod.containers) {
    container.env = replaceByName(container.env, config.env);
    container.envFrom = appendNew(container.envFrom, config.envFrom);
    container.volumeMounts = mergeMounts(container, config.volumeMounts);
    container.resources = replaceWhole(container.resources, config.resources);
  }
  pod.volumes = replaceByName(pod.volumes, config.volumes);
  pod.tolerations = appendNew(pod.tolerations, config.tolerations);
  pod.nodeSelector = replaceWhole(pod.nodeSelector, config.nodeSelector);
  pod.affinity = mergeAffinity(pod, config.affinity);
  addAnnotations(context, deployment);
}
