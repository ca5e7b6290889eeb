import { CachedRender } from "../chart/render-cache.js";
import { allFinished } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { canonicalJson, cloneJson, isObject, sha256, textAt } from "../common/json.js";
import { Budget, INPUT_LIMITS } from "../common/limits.js";
import { decodeText, type ManifestText } from "../common/text.js";
import { parseYamlDocuments } from "../common/yaml.js";
import { isCrd, isDeployment, type KubeObject } from "../k8s/objects.js";
import { blocker, type Finding } from "../model/findings.js";
import type { ManifestsSource } from "../model/properties.js";
import { isUrl } from "../model/sources.js";
import { parseVersion } from "../model/versions.js";
import type { PullOptions } from "../oci/session.js";
import { hookOf, withHooksJoined } from "./helm-hooks.js";
import type { Installable, ObjectRole, RenderRequest, RenderResult } from "./installable.js";
import { readManifestFiles } from "./manifest-files.js";
import { repointReferences } from "./placed-references.js";
import { plainPackage, refused, withOptions } from "./plain-objects.js";

/** Locks and records hold its digest, so it is a stored format. */
interface Manifests {
  readonly package: string;
  readonly version: string;
  readonly objects: readonly KubeObject[];
}

async function textsIn(place: string, options: PullOptions): Promise<ManifestText[]> {
  if (!isUrl(place)) {
    const { texts, problems } = readManifestFiles([place], []);
    if (problems.length > 0) throw new OlmError(problems);
    return texts;
  }
  const { download, storableUrl } = await import("../oci/download.js");
  const url = storableUrl(place);
  const name = url.origin + url.pathname;
  const { bytes = Buffer.alloc(0) } = await download(url, { ...options, limit: INPUT_LIMITS.fileBytes });
  return [{ name, text: decodeText(bytes, name) }];
}

function withoutLists(document: unknown): unknown[] {
  const isList = isObject(document) && textAt(document, "kind")?.endsWith("List") && Array.isArray(document.items);
  return isList ? (document.items as unknown[]).flatMap(withoutLists) : [document];
}

/** Going on would remove what it used to hold. */
function holdsNothing(name: string): OlmError {
  return new OlmError(`${name} holds no object. Restore it, or remove it if that is meant.`);
}

function objectsIn({ name, text }: ManifestText, budget: Budget): KubeObject[] {
  const written = parseYamlDocuments(text, name, budget);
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
  if (problems.length > 0) throw new OlmError(problems);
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

function refusals({ objects }: Manifests, { config, releaseName, namespace }: RenderRequest): Finding[] {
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
  const findings = refusals(manifests, request);
  if (findings.length > 0) return refused(findings);
  const objects = withHooksJoined(cloneJson(manifests.objects));
  repointReferences(objects, request.namespace);
  return { ...withOptions(objects, manifests, request), roleOf };
}

function fromManifests(manifests: Manifests): Installable {
  const { package: name, version, objects } = manifests;
  return {
    ...plainPackage(name, version, objects),
    digest: sha256(canonicalJson(manifests)),
    defaultNamespace: namespaceOf(objects),
    configSchema: () => undefined,
    render: (request) => Promise.resolve(render(manifests, request)),
  };
}

/** Manifests may hold Secrets, so the cache keeps them encrypted, for whoever knows their digest. */
function cacheEntry(digest: string): CachedRender<Manifests> {
  return new CachedRender(`manifests ${digest}`);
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
  const objectsAt = async (place: string): Promise<KubeObject[]> => {
    const found = (await textsIn(place, options)).flatMap((text) => objectsIn(text, budget));
    if (found.length === 0) throw holdsNothing(place);
    return found;
  };
  const objects = (await allFinished(places.map(objectsAt))).flat();
  const manifests = { package: name, version, objects };
  const installable = fromManifests(manifests);
  await cacheEntry(installable.digest).orElse(() => manifests);
  return installable;
}
