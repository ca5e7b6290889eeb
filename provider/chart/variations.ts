// The ways in which a render is varied, to learn what its objects depend on.
import { mapLeaves } from "../common/json.js";
import { apiVersionOf, gvkText } from "../k8s/objects.js";
import type { TemplateRequest } from "./helm.js";
import type { RenderTarget } from "./lookups.js";
import { ACTION, ASKED_API, isTemplate } from "./templates.js";

export type Variation = (request: TemplateRequest) => TemplateRequest;

/** Two renders may fall in the same second, or on the same day, so the second one gets a time that is never the first's. */
const LONG_AGO = "(toDate `2006-01-02 15:04:05` `2001-02-03 04:05:06`)";

/** Changes the actions of the templates and values that hold `word`. */
function withActions(request: TemplateRequest, word: string, change: (action: string) => string): TemplateRequest {
  const changed = (text: string): string => text.replace(ACTION, change);
  const files = new Map(request.files);
  for (const [path, bytes] of files)
    if (isTemplate(path) && bytes.includes(word))
      files.set(path, Buffer.from(changed(bytes.toString("latin1")), "latin1"));
  const values = mapLeaves(request.values, (leaf) => (typeof leaf === "string" ? changed(leaf) : leaf));
  return { ...request, files, values };
}

function withFunction(request: TemplateRequest, name: string, standIn: string): TemplateRequest {
  return withActions(request, name, (action) =>
    action.replace(/"(?:[^"\\]|\\.)*"|`[^`]*`|(?<![\w.$])\w+/g, (word) => (word === name ? standIn : word)),
  );
}

export function longAgo(request: TemplateRequest): TemplateRequest {
  return withFunction(request, "now", LONG_AGO);
}

/** Each bcrypt hash becomes its password, in hex. */
export function unhashed(request: TemplateRequest): TemplateRequest {
  return withFunction(withFunction(request, "bcrypt", "printf `$2a$%x`"), "htpasswd", "printf `%s:$2a$%x`");
}

export function withoutValues(request: TemplateRequest): TemplateRequest {
  return { ...request, values: {} };
}

export function withFlagsFlipped(request: TemplateRequest): TemplateRequest {
  return { ...request, values: mapLeaves(request.values, (leaf) => (typeof leaf === "boolean" ? !leaf : leaf)) };
}

export function scrambling(isChosen: (leaf: unknown) => boolean): Variation {
  return (request) => ({
    ...request,
    values: mapLeaves(request.values, (leaf) => (isChosen(leaf) ? scrambled(leaf) : leaf)),
  });
}

/** The same shape with other letters and digits, which most templates that take the one take too. */
function scrambled(leaf: unknown): unknown {
  if (typeof leaf === "number") return leaf + 1;
  const next = (character: string): string =>
    ({ z: "a", Z: "A", 9: "1" })[character] ?? String.fromCharCode(character.charCodeAt(0) + 1);
  if (typeof leaf !== "string") return leaf;
  return /[a-z0-9]/i.test(leaf) ? leaf.replace(/[a-z0-9]/gi, next) : `${leaf}x`;
}

/** Without a server, Helm adds every API version that it has ever known. So the chart asks for one that is gone by another name. */
export function withCapabilities(request: TemplateRequest, { kubeVersion, resources }: RenderTarget): TemplateRequest {
  const apiVersions = [...new Set(resources.flatMap((api) => [apiVersionOf(api), gvkText(api)]))].sort();
  const asking = (action: string): string =>
    action.replace(ASKED_API, (api) => (apiVersions.includes(api) ? api : `${api} unserved`));
  return { ...withActions(request, "APIVersions", asking), kubeVersion, apiVersions };
}
