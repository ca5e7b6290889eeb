import assert from "node:assert/strict";
import type { CatalogPackage } from "../../../provider/catalog/model.js";
import { OlmError } from "../../../provider/common/errors.js";
import type { ForceName } from "../../../provider/model/findings-table.js";
import {
  resolve,
  type InstalledPackage,
  type PackageRequest,
  type ResolutionInput,
  type ResolvedPackage,
} from "../../../provider/resolve/index.js";
import { memoryCatalog } from "../../support/catalogs.js";

export const defaults = { updatePolicy: "manual", provided: [], forces: () => false } as const;
export const automatic = { updatePolicy: "automatic" } as const;
export const asSet = { dependencyPolicy: defaults };

export const forcing = (name: ForceName, forVersion?: string) => ({
  forces: (check: ForceName, version: string) => check === name && (forVersion ?? version) === version,
});

/** An installed bundle, with the catalog's properties if the package has that version. */
export function installed(pkg: CatalogPackage, version: string, more: Partial<InstalledPackage> = {}) {
  const { name = `${pkg.name}.v${version}`, properties = [] } = pkg.bundles.find((b) => b.version === version) ?? {};
  return { package: pkg.name, name, version, properties, channel: pkg.defaultChannel, catalog: "hub", ...more };
}

/** Resolves requests, by package name, against a catalog "hub" of the given packages. */
export function run(
  packages: CatalogPackage[],
  wanted: Record<string, Partial<PackageRequest>>,
  more: Partial<ResolutionInput> = {},
) {
  const catalogs = [memoryCatalog("hub", packages)];
  const requests = Object.entries(wanted).map(([name, rest]) => ({ ...defaults, catalogs, package: name, ...rest }));
  return resolve({ requests, installed: [], external: [], ...more });
}

/** The answer for one package. */
export function one(pkg: CatalogPackage, request: Partial<PackageRequest> = {}, more: Partial<ResolutionInput> = {}) {
  const [member, ...others] = run([pkg], { [pkg.name]: request }, more);
  assert.ok(member && others.length === 0);
  return member;
}

export const hops = ({ path }: ResolvedPackage) => path.map(({ version }) => version);
export const plan = (members: ResolvedPackage[]) => members.map((m) => `${m.package} ${hops(m).join(">") || "stays"}`);
export const said = (member?: ResolvedPackage) =>
  member?.findings.map((f) => `${f.severity}: ${f.message}`).join("\n") ?? "";

export function failure(attempt: () => unknown) {
  try {
    attempt();
  } catch (error) {
    assert.ok(error instanceof OlmError, String(error));
    return error;
  }
  assert.fail("It should have been refused.");
}
