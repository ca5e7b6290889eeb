import type { OpenedCatalog } from "../provider/catalog/source.js";
import { OlmError } from "../provider/common/errors.js";
import { isObject } from "../provider/common/json.js";
import { hasUnknowns, UNKNOWN } from "../provider/common/unknown.js";
import { dnsLabel } from "../provider/k8s/dns-names.js";
import type { Secrets } from "../provider/k8s/secrets.js";
import type { PullOptions } from "../provider/oci/session.js";
import { fetchBundle } from "../provider/plan/bundles.js";
import type { ExtensionOptions, Prerequisite } from "../provider/plan/options.js";
import type { ExtensionRequest } from "../provider/plan/request.js";
import type { Policy } from "../provider/review/policy/review.js";
import { catalogOutcome, type Catalog } from "./catalog.js";
import { rulesOf } from "./options-table.js";

/** An extension's args, settled. */
export interface GivenOptions extends ExtensionOptions {
  readonly catalogs?: readonly Catalog[];
  readonly policy?: Policy | readonly Policy[];
}

export interface RequestDraft {
  /** Unset while a preview can't tell which bundle is meant. */
  readonly request?: ExtensionRequest;
  /** The options that a preview doesn't know yet, and leaves out. */
  readonly unknown: readonly string[];
}

function isIdentified(prerequisite: Prerequisite | typeof UNKNOWN): boolean {
  if (prerequisite === UNKNOWN) return false;
  const { object, createOnly, waitFor } = prerequisite;
  return (
    isObject(object) &&
    isObject(object.metadata) &&
    !hasUnknowns([object.apiVersion, object.kind, object.metadata.name, object.metadata.namespace, createOnly, waitFor])
  );
}

export function sourceProblems({ catalogs, bundle, lock }: GivenOptions, path = ""): string[] {
  if (bundle && lock !== undefined) return [`Set only one of ${path}bundle and ${path}lock.`];
  if (bundle && catalogs) return [`Set only one of ${path}catalogs and ${path}bundle.`];
  return bundle || lock !== undefined || catalogs?.length
    ? []
    : [`Set ${path}catalogs, ${path}bundle or ${path}lock to say where it comes from.`];
}

async function openedCatalogs(catalogs: readonly Catalog[], secrets: Secrets): Promise<(OpenedCatalog | undefined)[]> {
  const outcomes = await Promise.all([...new Set(catalogs)].map((catalog) => catalog[catalogOutcome]));
  const problems = outcomes.flatMap((outcome) => outcome.problems);
  if (problems.length > 0) throw new OlmError(problems);
  for (const outcome of outcomes) for (const value of outcome.secrets.list()) secrets.add(value);
  return outcomes.map(({ opened }) => opened);
}

/** Turns valid options into what the planner takes. `secrets` learns of those in Secrets and catalogs. */
export async function draftRequest(
  name: string,
  given: GivenOptions,
  secrets: Secrets,
  pull?: PullOptions,
): Promise<RequestDraft> {
  const { catalogs: listed = [], acknowledge: _acknowledge, policy: _policy, ...rest } = given;
  const isOpen = ([key, value]: [string, unknown]): boolean =>
    key !== "config" && (rulesOf(key)?.takesPlaceholders ? value === UNKNOWN : hasUnknowns(value));
  const unknown = Object.entries(rest)
    .filter(isOpen)
    .map(([key]) => key);
  const known = Object.fromEntries(Object.entries(rest).filter(([key]) => !unknown.includes(key))) as ExtensionOptions;
  const prerequisites = known.prerequisites?.filter(isIdentified);
  const patches = known.patches?.filter(
    (patch) => isObject(patch) && isObject(patch.patch) && !hasUnknowns(patch.target),
  );
  if (prerequisites?.length !== known.prerequisites?.length) unknown.push("prerequisites");
  if (patches?.length !== known.patches?.length) unknown.push("patches");
  for (const { object } of prerequisites ?? []) secrets.addDataOf(object);

  const catalogs = [listed].flat().some((catalog) => (catalog as unknown) === UNKNOWN)
    ? [undefined]
    : await openedCatalogs(listed, secrets);
  if (catalogs.includes(undefined)) unknown.push("catalogs");
  if (unknown.some((key) => rulesOf(key)?.decides === "bundle")) return { unknown };

  const options = { ...known, prerequisites, patches };
  const request = { ...pull, package: options.package ?? name, options, catalogs: catalogs as OpenedCatalog[] };
  if (options.package === undefined && options.bundle && !("manifests" in options.bundle))
    return { request: { ...request, package: (await fetchBundle(request, options.bundle)).bundle.package }, unknown };
  if (dnsLabel(request.package, "").length > 0)
    throw new OlmError(`The resource's name, "${name}", can't be a package's. Set the package option.`);
  return { request, unknown };
}
