import { messageOf } from "../common/errors.js";
import { dig, isDeeperThan, isObject, textAt } from "../common/json.js";
import { gvkText, type Gvk } from "../k8s/objects.js";
import type { Property } from "../model/properties.js";
import { parseCatalogRange, type VersionTest } from "./catalog-range.js";
import { compileRule } from "./cel.js";
import { memoize } from "./memo.js";

/** What one bundle must be like. */
export type Constraint =
  | { readonly kind: "package"; readonly name: string; readonly range: string; readonly test: VersionTest }
  | { readonly kind: "api"; readonly api: Gvk; readonly text: string }
  | { readonly kind: "label"; readonly label: string }
  | { readonly kind: "cel"; readonly rule: string; readonly test: (properties: readonly Property[]) => boolean }
  | { readonly kind: "all" | "any" | "not"; readonly children: readonly Constraint[] }
  | { readonly kind: "unreadable"; readonly why: string };

export interface Requirement {
  readonly constraint: Constraint;
  /** In plain words, to follow "needs". */
  readonly text: string;
  /** The author's own explanation. */
  readonly failureMessage?: string;
}

const MAX_CONSTRAINT_BYTES = 131_072;
const MAX_CONSTRAINT_DEPTH = 32;

const READERS = new Map<string, (value: unknown) => Constraint>([
  ["olm.package.required", readPackage],
  ["olm.gvk.required", readApi],
  ["olm.label.required", (value) => ({ kind: "label", label: field(value, "label") })],
  ["olm.constraint", readLimited],
]);

/** A bundle's requirements. Those that name a package come first, since they leave the least choice. */
export const requirementsOf = memoize((properties: readonly Property[]): readonly Requirement[] => {
  const requirements = properties.flatMap(({ type, value }) => {
    const read = READERS.get(type);
    if (!read) return [];
    const constraint = readOrExplain(type, () => read(value));
    return [{ constraint, text: describe(constraint), failureMessage: textAt(value, "failureMessage") }];
  });
  const rank = ({ constraint }: Requirement): number => Number(constraint.kind !== "package");
  return [...new Map(requirements.map((each) => [each.text, each])).values()].sort((a, b) => rank(a) - rank(b));
});

export function describeRequirements(properties: readonly Property[]): string[] {
  return requirementsOf(properties).map(({ text }) => text);
}

/** The APIs that a bundle provides, by `group/version/Kind`. */
export const apisOf = memoize((properties: readonly Property[]): ReadonlyMap<string, Gvk> => {
  const apis = properties.filter(({ type }) => type === "olm.gvk").flatMap(({ value }) => gvkIn(value) ?? []);
  return new Map(apis.map((api) => [gvkText(api), api]));
});

export function providedApis(properties: readonly Property[]): Gvk[] {
  return [...apisOf(properties).values()];
}

/** A fault in one requirement spoils only the bundle that has it, and only until it is forced. */
function readOrExplain(type: string, read: () => Constraint): Constraint {
  try {
    return read();
  } catch (error) {
    return { kind: "unreadable", why: `${type}: ${messageOf(error).split("\n")[0] ?? ""}` };
  }
}

function readLimited(value: unknown): Constraint {
  // Each level of constraints is three levels of JSON, and the innermost has a body of its own.
  if (isDeeperThan(value, 3 * MAX_CONSTRAINT_DEPTH - 1)) {
    throw new Error(`it nests deeper than the limit of ${MAX_CONSTRAINT_DEPTH} levels`);
  }
  if (Buffer.byteLength(JSON.stringify(value ?? null)) > MAX_CONSTRAINT_BYTES) {
    throw new Error(`it is larger than the limit of ${MAX_CONSTRAINT_BYTES} bytes`);
  }
  return readConstraint(value);
}

function readConstraint(value: unknown): Constraint {
  const entries = isObject(value) ? Object.entries(value) : [];
  const [first, ...others] = entries.filter(([key, body]) => key !== "failureMessage" && body !== null);
  if (!first || others.length > 0) throw new Error("it must have exactly one of package, gvk, cel, all, any and not");

  const [key, body] = first;
  switch (key) {
    case "package":
      return readPackage(body);
    case "gvk":
      return readApi(body);
    case "cel":
      return { kind: "cel", rule: field(body, "rule"), test: compileRule(field(body, "rule")) };
    case "all":
    case "any":
    case "not": {
      const children = dig(body, "constraints");
      if (!Array.isArray(children) || children.length === 0) throw new Error(`"${key}" lists no constraints`);
      return { kind: key, children: children.map(readConstraint) };
    }
    default:
      throw new Error(`it has the unknown key "${key}"`);
  }
}

function readPackage(value: unknown): Constraint {
  const [name, range] = [field(value, "packageName"), field(value, "versionRange")];
  const test = parseCatalogRange(range);
  if (!test) throw new Error(`"${range}", for package ${name}, is not a version range`);
  return { kind: "package", name, range, test };
}

function readApi(value: unknown): Constraint {
  const api = gvkIn(value);
  if (!api) throw new Error("an API needs a version and a kind");
  return { kind: "api", api, text: gvkText(api) };
}

function gvkIn(value: unknown): Gvk | undefined {
  const [version, kind] = [textAt(value, "version"), textAt(value, "kind")];
  return version && kind ? { group: textAt(value, "group") ?? "", version, kind } : undefined;
}

function field(value: unknown, key: string): string {
  const text = textAt(value, key);
  if (!text) throw new Error(`it has no ${key}`);
  return text;
}

function describe(constraint: Constraint): string {
  switch (constraint.kind) {
    case "package":
      return `${constraint.name} ${constraint.range}`;
    case "api":
      return `the API ${constraint.text}`;
    case "label":
      return `a bundle labelled "${constraint.label}"`;
    case "cel":
      return `a bundle that passes the rule \`${constraint.rule
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean)
        .join(" ")}\``;
    case "unreadable":
      return `something that can't be read (${constraint.why})`;
    default: {
      const parts = constraint.children.map((child) =>
        "children" in child ? `(${describe(child)})` : describe(child),
      );
      if (constraint.kind === "all") return `one bundle with ${parts.join(" and ")}`;
      return constraint.kind === "any" ? parts.join(" or ") : `a bundle without ${parts.join(" or ")}`;
    }
  }
}
