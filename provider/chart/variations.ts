// The ways in which a render is varied, to learn what its objects depend on.
import { mapLeaves } from "../common/json.js";
import { apiVersionOf, gvkText } from "../k8s/objects.js";
import type { ApiResource } from "../kube/discovery.js";
import type { TemplateRequest } from "./helm.js";

export const ACTION = /\{\{[^]*?\}\}/g;

/** Two renders may fall in the same second, or on the same day, so the second one gets a time that is never the first's. */
const LONG_AGO = "(toDate `2006-01-02 15:04:05` `2001-02-03 04:05:06`)";

export function isTemplate(path: string): boolean {
  return /(^|\/)(templates\/|values\.yaml$)/.test(path);
}

function withActions(request: TemplateRequest, change: (action: string) => string): TemplateRequest {
  const changed = (text: string): string => text.replace(ACTION, change);
  const files = [...request.files].map(
    ([path, bytes]) =>
      [path, isTemplate(path) ? Buffer.from(changed(bytes.toString("latin1")), "latin1") : bytes] as const,
  );
  return {
    ...request,
    files: new Map(files),
    values: mapLeaves(request.values, (leaf) => (typeof leaf === "string" ? changed(leaf) : leaf)),
  };
}

function withFunctions(request: TemplateRequest, standIns: ReadonlyMap<string, string>): TemplateRequest {
  return withActions(request, (action) =>
    action.replace(/"(?:[^"\\]|\\.)*"|`[^`]*`|(?<![\w.$])\w+/g, (word) => standIns.get(word) ?? word),
  );
}

export function longAgo(request: TemplateRequest): TemplateRequest {
  return withFunctions(request, new Map([["now", LONG_AGO]]));
}

/** Each bcrypt hash becomes its password, in hex. */
export function unhashed(request: TemplateRequest): TemplateRequest {
  return withFunctions(
    request,
    new Map([
      ["bcrypt", "printf `$2a$%x`"],
      ["htpasswd", "printf `%s:$2a$%x`"],
    ]),
  );
}

/** The same shape with other letters and digits, which most templates that take the one take too. */
export function scrambled(leaf: unknown): unknown {
  if (typeof leaf === "number") return leaf + 1;
  const next = (character: string): string =>
    ({ z: "a", Z: "A", 9: "1" })[character] ?? String.fromCharCode(character.charCodeAt(0) + 1);
  if (typeof leaf !== "string") return leaf;
  return /[a-z0-9]/i.test(leaf) ? leaf.replace(/[a-z0-9]/gi, next) : `${leaf}x`;
}

/** Without a server, Helm adds every API version that it has ever known. So the chart asks for one that is gone by another name. */
export function withCapabilities(
  request: TemplateRequest,
  kubeVersion: string,
  resources: readonly ApiResource[],
): TemplateRequest {
  const apiVersions = [...new Set(resources.flatMap((api) => [apiVersionOf(api), gvkText(api)]))].sort();
  const asking = (action: string): string =>
    action.replace(/(APIVersions\.Has\s+")([^"]+)"/g, (all, lead: string, api: string) =>
      apiVersions.includes(api) ? all : `${lead}${api} unserved"`,
    );
  return { ...withActions(request, asking), kubeVersion, apiVersions };
}
