import { posix } from "node:path";
import { dig, isObject } from "../../provider/common/json.js";
import type { Container, Pod, Projection, Reference, Volume, VolumeSource } from "./model.js";

type Kind = "Secret" | "ConfigMap";
type Values = Record<string, string>;

/** Something that a pod needs isn't there. The message is worded as a kubelet's. */
export class MissingInput extends Error {}

export interface InputSources {
  /** Decoded data of an object in the pod's namespace. */
  data(kind: Kind, name: string): Promise<Values | undefined>;
  token(): Promise<string>;
}

async function dataOf(sources: InputSources, kind: Kind, { name, optional }: Reference): Promise<Values> {
  const data = await sources.data(kind, name);
  if (data === undefined && !optional) throw new MissingInput(`${kind.toLowerCase()} "${name}" not found`);
  return data ?? {};
}

function field(pod: Pod, path: string): string {
  const [, map, key] = /^(.*)\['(.*)'\]$/.exec(path) ?? [];
  const value = map && key ? dig(pod, ...map.split("."), key) : dig(pod, ...path.split("."));
  if (!isObject(value)) return typeof value === "string" ? value : "";
  return Object.entries(value)
    .map(([name, text]) => `${name}=${JSON.stringify(text)}`)
    .sort()
    .join("\n");
}

/** Replaces each `$(NAME)`, as a kubelet does in a container's variables, command and arguments. */
export function expand(text: string, env: Readonly<Values>): string {
  return text.replace(/\$\$|\$\(([^)]+)\)/g, (whole, name?: string) => (name ? (env[name] ?? whole) : "$"));
}

export async function resolveEnv(pod: Pod, container: Container, sources: InputSources): Promise<Values> {
  const env: Values = {};
  for (const { prefix = "", secretRef, configMapRef } of container.envFrom ?? []) {
    const reference = secretRef ?? configMapRef;
    const data = reference ? await dataOf(sources, secretRef ? "Secret" : "ConfigMap", reference) : {};
    for (const [key, value] of Object.entries(data)) env[prefix + key] = value;
  }
  for (const { name, value = "", valueFrom } of container.env ?? []) {
    const reference = valueFrom?.secretKeyRef ?? valueFrom?.configMapKeyRef;
    if (reference) {
      const kind = valueFrom?.secretKeyRef ? "Secret" : "ConfigMap";
      const found = (await dataOf(sources, kind, reference))[reference.key];
      if (found !== undefined) env[name] = found;
      else if (!reference.optional) {
        const object = `${kind} ${pod.metadata.namespace}/${reference.name}`;
        throw new MissingInput(`couldn't find key ${reference.key} in ${object}`);
      }
    } else if (valueFrom?.fieldRef) {
      env[name] = field(pod, valueFrom.fieldRef.fieldPath);
    } else {
      env[name] = expand(value, env);
    }
  }
  return env;
}

async function project(sources: InputSources, kind: Kind, projection: Projection): Promise<Values> {
  const { secretName, name = secretName ?? "", optional, items } = projection;
  const data = await dataOf(sources, kind, { name, optional });
  if (!items?.length) return data;
  const files: Values = {};
  for (const { key = "", path } of items) {
    if (data[key] !== undefined) files[path] = data[key];
    else if (optional) continue;
    else if (kind === "Secret") throw new MissingInput(`references non-existent secret key: ${key}`);
    else throw new MissingInput(`configmap references non-existent config key: ${key}`);
  }
  return files;
}

async function sourceFiles(pod: Pod, source: VolumeSource, sources: InputSources): Promise<Values> {
  if (source.secret) return project(sources, "Secret", source.secret);
  if (source.configMap) return project(sources, "ConfigMap", source.configMap);
  if (source.serviceAccountToken) return { [source.serviceAccountToken.path]: await sources.token() };
  return Object.fromEntries(
    (source.downwardAPI?.items ?? []).map(({ path, fieldRef }) => [
      path,
      fieldRef ? field(pod, fieldRef.fieldPath) : "",
    ]),
  );
}

/** A volume's files, by their path inside it. */
export async function volumeFiles(pod: Pod, volume: Volume, sources: InputSources): Promise<Values> {
  const files: Values = {};
  try {
    for (const source of volume.projected?.sources ?? [volume]) {
      Object.assign(files, await sourceFiles(pod, source, sources));
    }
  } catch (error) {
    if (!(error instanceof MissingInput)) throw error;
    throw new MissingInput(`MountVolume.SetUp failed for volume "${volume.name}" : ${error.message}`);
  }
  return files;
}

/** A kubelet leaves out the volumes that no container mounts. */
export function mountedVolumes({ spec }: Pod): Volume[] {
  const mounts = [...(spec.initContainers ?? []), ...spec.containers].flatMap(({ volumeMounts }) => volumeMounts ?? []);
  return (spec.volumes ?? []).filter((volume) => mounts.some(({ name }) => name === volume.name));
}

export async function resolveFiles(pod: Pod, container: Container, sources: InputSources): Promise<Values> {
  const files: Values = {};
  for (const { name, mountPath, subPath } of container.volumeMounts ?? []) {
    const volume = pod.spec.volumes?.find((candidate) => candidate.name === name);
    for (const [path, content] of Object.entries(volume ? await volumeFiles(pod, volume, sources) : {})) {
      const inside = posix.relative(`/${subPath ?? ""}`, `/${path}`);
      if (inside !== ".." && !inside.startsWith("../")) files[posix.join(mountPath, inside)] = content;
    }
  }
  return files;
}
