import { isDeepStrictEqual } from "node:util";
import { CachedRender } from "../chart/render-cache.js";
import { allFinished } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { canonicalJson, cloneJson, isObject, sha256, textAt } from "../common/json.js";
import { Budget, INPUT_LIMITS } from "../common/limits.js";
import { decodeText, type ManifestText } from "../common/text.js";
import { parseYamlDocuments } from "../common/yaml.js";
import { describe, isCrd, isDeployment, keyOf, type KubeObject } from "../k8s/objects.js";
import { blocker, Refusal, type Finding } from "../model/findings.js";
import type { ManifestsSource } from "../model/properties.js";
import { isUrl, storablePlace } from "../model/sources.js";
import { parseVersion } from "../model/versions.js";
import type { PullOptions } from "../oci/session.js";
import { hookOf, withHooksJoined } from "./helm-hooks.js";
import type { Installable, ObjectRole, RenderRequest, RenderResult } from "./installable.js";
import { readManifestFiles } from "./manifest-files.js";
import { repointReferences } from "./placed-references.js";
import { inPlace, plainPackage, refused, withOptions } from "./plain-objects.js";

interface Manifests {
  readonly package: string;
  readonly version: string;
  readonly files: readonly ManifestFile[];
}

interface ManifestFile {
  readonly name: string;
  readonly objects: readonly KubeObject[];
}

function objectsOf({ files }: Manifests): KubeObject[] {
  return files.flatMap(({ objects }) => objects);
}

function invalid(problems: readonly string[]): Refusal {
  return new Refusal(problems.map((problem) => blocker("manifest-invalid", problem)));
}

/** Gives the faults that a reader finds in a file their code. */
function reading<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof OlmError ? invalid(error.problems) : error;
  }
}

async function textsIn(place: string, options: PullOptions): Promise<ManifestText[]> {
  if (!isUrl(place)) {
    const { texts, problems } = readManifestFiles([place], []);
    if (problems.length > 0) throw invalid(problems);
    return texts;
  }
  const { download, storableUrl } = await import("../oci/download.js");
  const [url, name] = [storableUrl(place), storablePlace(place)];
  const { bytes = Buffer.alloc(0) } = await download(url, { ...options, limit: INPUT_LIMITS.fileBytes });
  return [{ name, text: reading(() => decodeText(bytes, name)) }];
}

function withoutLists(document: unknown): unknown[] {
  const isList = isObject(document) && textAt(document, "kind")?.endsWith("List") && Array.isArray(document.items);
  return isList ? (document.items as unknown[]).flatMap(withoutLists) : [document];
}

/** Going on would remove what it used to hold. */
function holdsNothing(name: string): OlmError {
  return invalid([`${name} holds no object. Restore it, or remove it if that is meant.`]);
}

function objectsIn({ name, text }: ManifestText, budget: Budget): KubeObject[] {
  const written = reading(() => parseYamlDocuments(text, name, budget));
  const documents = written.flatMap(withoutLists);
  // Helm writes a file of comments for a template that is switched off. A failed download or export leaves no comment.
  const isSwitchedOff = written.length === 0 && /^\s*#/m.test(text);
  if (documents.length === 0 && !isSwitchedOff) throw holdsNothing(name);
  const problems = documents.flatMap((document, index) => {
    const missing = ["apiVersion", "kind", "metadata.name"].filter((path) => !textAt(document, ...path.split(".")));
    return missing.length > 0
      ? `${name}: object ${index + 1} has no ${missing.join(", ")}. Add that, or leave the file out if it is no manifest.`
      : [];
  });
  if (problems.length > 0) throw invalid(problems);
  return documents as KubeObject[];
}

/** Where the operator says that it runs, or else where kubectl would put it. */
function namespaceOf(objects: readonly KubeObject[]): string {
  const workloads = [
    ...objects.filter(isDeployment),
    ...objects.filter(({ kind }) => /^(Stateful|Daemon)Set$/.test(kind)),
  ];
  return workloads[0]?.metadata.namespace || "default";
}

/** Within a file the last copy counts, as its publisher saw with kubectl. Between files, only their names would decide. */
function rivalCopies(manifests: Manifests, request: RenderRequest): Finding[] {
  const all = objectsOf(manifests);
  const copies = manifests.files.flatMap(({ name, objects }) => {
    const placed = objects.filter((object) => !hookOf(object)).map((object) => inPlace(object, all, request));
    return [...new Map(placed.map((object) => [keyOf(object), { name, object }])).values()];
  });
  return [...Map.groupBy(copies, ({ object }) => keyOf(object)).values()].flatMap(([first, ...others]) => {
    const rival = others.find(({ object }) => !isDeepStrictEqual(object, first?.object));
    if (!first || !rival) return [];
    const text = `${first.name} and ${rival.name} define ${describe(first.object)} differently. Keep one, and change it with patches.`;
    return blocker("manifest-invalid", text);
  });
}

function refusals(objects: readonly KubeObject[], { config, releaseName, namespace }: RenderRequest): Finding[] {
  const places = objects.filter(isDeployment).map(({ metadata }) => metadata.namespace || namespace);
  const isElsewhere = places.length > 0 && !places.includes(namespace);
  const rules: [broken: unknown, problem: string][] = [
    [
      config !== undefined && config !== null && !(isObject(config) && Object.keys(config).length === 0),
      "Plain manifests take no config. Remove it, and change their objects with patches.",
    ],
    [releaseName, "releaseName is only for a chart. Remove it."],
    [
      isElsewhere,
      `The manifests put the operator in the namespace ${places[0]}, not ${namespace}. Set namespace: "${places[0]}", or move them with Kustomize.`,
    ],
  ];
  return rules.flatMap(([broken, problem]) => (broken ? blocker("options-invalid", problem) : []));
}

/** The output of `helm template` has hooks, and no longer tells which CRDs were in crds/. */
function roleOf(object: KubeObject): ObjectRole {
  const hook = hookOf(object);
  if (hook) return { hook };
  return isCrd(object) ? { early: true } : {};
}

function render(manifests: Manifests, request: RenderRequest): RenderResult {
  const given = objectsOf(manifests);
  const findings = [...refusals(given, request), ...rivalCopies(manifests, request)];
  if (findings.length > 0) return refused(findings);
  const objects = withHooksJoined(cloneJson(given));
  repointReferences(objects, request.namespace);
  return { ...withOptions(objects, manifests, request), roleOf };
}

function fromManifests(manifests: Manifests): Installable {
  const { package: name, version } = manifests;
  const objects = objectsOf(manifests);
  return {
    ...plainPackage(name, version, objects),
    // Locks and records hold this digest, so what it covers is a stored format.
    digest: sha256(canonicalJson({ package: name, version, objects })),
    defaultNamespace: namespaceOf(objects),
    configSchema: () => undefined,
    render: (request) => Promise.resolve(render(manifests, request)),
  };
}

/** Manifests may hold Secrets, so the cache keeps them encrypted, for whoever knows their digest. */
function cacheEntry(digest: string): CachedRender<Manifests> {
  return new CachedRender(`manifest files ${digest}`);
}

export async function cachedManifests(digest: string): Promise<Installable | undefined> {
  const manifests = await cacheEntry(digest).read();
  return manifests && fromManifests(manifests);
}

/** Manifests name no package, so the caller does. */
export async function loadManifests(source: ManifestsSource, name: string, options: PullOptions): Promise<Installable> {
  const version = source.version.replace(/^v/, "");
  if (!parseVersion(version)) throw new OlmError(`The manifests' version must be one such as "1.2.3".`);
  const places = [source.manifests].flat();
  if (places.length === 0) throw new OlmError("manifests is empty. Name the files that install the operator.");
  const budget = new Budget();
  const filesAt = async (place: string): Promise<ManifestFile[]> => {
    const files = (await textsIn(place, options)).map((text) => ({
      name: text.name,
      objects: objectsIn(text, budget),
    }));
    if (files.every(({ objects }) => objects.length === 0)) throw holdsNothing(place);
    return files;
  };
  const manifests = { package: name, version, files: (await allFinished(places.map(filesAt))).flat() };
  const installable = fromManifests(manifests);
  await cacheEntry(installable.digest).orElse(() => manifests);
  return installable;
}
