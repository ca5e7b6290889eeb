import type { CatalogIndex } from "../catalog/model.js";
import { textAt } from "../common/json.js";
import type { InstalledPackage, KnownBundle } from "./model.js";
import { apisOf, requirementsOf, type Constraint } from "./requirements.js";

export function meets(bundle: KnownBundle, constraint: Constraint): boolean {
  switch (constraint.kind) {
    case "package":
      return bundle.package === constraint.name && constraint.test(bundle.version);
    case "api":
      return apisOf(bundle.properties).has(constraint.text);
    case "label":
      return bundle.properties.some(
        ({ type, value }) => type === "olm.label" && textAt(value, "label") === constraint.label,
      );
    case "cel":
      return constraint.test(bundle.properties);
    case "all":
      return constraint.children.every((child) => meets(bundle, child));
    case "any":
      return constraint.children.some((child) => meets(bundle, child));
    case "not":
      return !constraint.children.some((child) => meets(bundle, child));
    case "unreadable":
      return false;
  }
}

/** Whether the names in `provided` vouch for a constraint. They carry no version, so any range will do. */
export function isProvided(constraint: Constraint, provided: readonly string[]): boolean {
  switch (constraint.kind) {
    case "package":
      return provided.includes(constraint.name);
    case "api":
      return provided.includes(constraint.text);
    case "any":
      return constraint.children.some((child) => isProvided(child, provided));
    case "all": {
      const wanted = constraint.children.filter(({ kind }) => kind !== "not");
      return wanted.length > 0 && wanted.every((child) => isProvided(child, provided));
    }
    default:
      return false;
  }
}

/** The packages and APIs that a constraint asks for by name. */
export function namedIn(constraint: Constraint): Extract<Constraint, { kind: "package" | "api" }>[] {
  if (constraint.kind === "package" || constraint.kind === "api") return [constraint];
  return constraint.kind === "all" || constraint.kind === "any" ? constraint.children.flatMap(namedIn) : [];
}

/** The only packages of a catalog that can meet a constraint; `undefined` where any of them might. */
export function scopeOf(constraint: Constraint, index: CatalogIndex): readonly string[] | undefined {
  switch (constraint.kind) {
    case "package":
      return [constraint.name];
    case "api":
      return index.providersOf(constraint.api);
    case "unreadable":
      return [];
    case "all": {
      const scopes = constraint.children.map((child) => scopeOf(child, index)).filter((scope) => scope !== undefined);
      return scopes[0]?.filter((name) => scopes.every((scope) => scope.includes(name)));
    }
    case "any": {
      const scopes = constraint.children.map((child) => scopeOf(child, index));
      return scopes.every((scope) => scope !== undefined) ? [...new Set(scopes.flat())] : undefined;
    }
    default:
      return undefined;
  }
}

/** The dependent's requirements, in plain words, that only `leaving` meets. */
export function unmetWithout(
  leaving: KnownBundle,
  dependent: InstalledPackage,
  remaining: readonly KnownBundle[],
): string[] {
  return requirementsOf(dependent.properties)
    .filter(
      ({ constraint }) =>
        meets(leaving, constraint) &&
        !isProvided(constraint, dependent.provided ?? []) &&
        ![dependent, ...remaining].some((bundle) => meets(bundle, constraint)),
    )
    .map(({ text }) => text);
}
