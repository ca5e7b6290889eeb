import { isDeepStrictEqual } from "node:util";
import { shapeFaults } from "../bundle/render/deployment-shape.js";
import { KEPT_METADATA } from "../bundle/render/patches.js";
import { tidy } from "../bundle/render/tidy.js";
import { messageOf, OlmError } from "../common/errors.js";
import { dig, isObject, LargeInteger, sha256, textAt } from "../common/json.js";
import { INPUT_LIMITS, TOO_DEEP } from "../common/limits.js";
import { someLeaf } from "../common/unknown.js";
import { describe, isBuiltIn, isDeployment, keyOf, type KubeObject } from "../k8s/objects.js";
import { isNamespaced, type Discovery } from "../kube/discovery.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { Annotation, OWNER_PREFIX, ownersOf } from "../model/marks.js";

/** Which bundle's objects a `postRender` function is given. */
export interface PostRenderContext {
  readonly package: string;
  /** An upgrade calls the function for each version on its way. */
  readonly version: string;
  /** Where the operator runs. */
  readonly namespace: string;
}

/**
 * Changes, adds or leaves out rendered objects. It gets a copy as plain JSON, which it may change in place, and must
 * return the same result for the same objects.
 */
export type PostRender = (objects: KubeObject[], context: PostRenderContext) => readonly KubeObject[];

export interface PostRendered {
  /** The given ones, where there is an error. */
  readonly objects: readonly KubeObject[];
  readonly findings: readonly Finding[];
  /** Digests of the objects before and after, which tell a later run whether the functions have changed their minds. */
  readonly digests: { readonly given: string; readonly result: string };
  readonly given: readonly KubeObject[];
  /** The names of the fields that the functions added. */
  readonly fields: readonly string[];
}

/** A large integer is rounded in it, so that `structuredClone` and arithmetic work as on any JSON. */
function plainCopy<T>(value: T): T {
  return JSON.parse(JSON.stringify(value)) as T;
}

/** Gives each rounded integer its digits back: those at the same place in `before`, else those that round to it. */
function withExactIntegers(value: unknown, before: unknown, exact: readonly LargeInteger[]): unknown {
  if (typeof value === "number")
    return [before, ...exact].find((each) => each instanceof LargeInteger && Number(each) === value) ?? value;
  if (Array.isArray(value)) return value.map((item, index) => withExactIntegers(item, dig(before, index), exact));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, withExactIntegers(item, dig(before, key), exact)]),
  );
}

/** The path of the first value that JSON can't hold, such as an Output. */
function pathOfNonJson(value: unknown, path = "", depth = 0): string | undefined {
  if (depth > INPUT_LIMITS.depth) throw new OlmError(`returned an object that contains itself, or ${TOO_DEEP}.`);
  if (typeof value !== "object" || value === null) {
    const isJson = [null, undefined].includes(value as null) || ["string", "boolean"].includes(typeof value);
    return isJson || Number.isFinite(value) ? undefined : path;
  }
  const prototype: unknown = Object.getPrototypeOf(value);
  if (!Array.isArray(value) && prototype !== null && Object.getPrototypeOf(prototype) !== null) return path;
  for (const [key, item] of Object.entries(value)) {
    const found = pathOfNonJson(item, `${path}.${key}`, depth + 1);
    if (found !== undefined) return found;
  }
  return undefined;
}

function entryFaults(entry: unknown, index: number): string[] {
  if (pathOfNonJson(entry) === "" || !isObject(entry))
    return [`returned something other than an object at [${index}].`];
  const path = pathOfNonJson(entry);
  if (path !== undefined)
    return [
      `returned a value that isn't plain JSON at [${index}]${path}. An Output or a promise belongs in config, patches or prerequisites.`,
    ];
  const isNamed = textAt(entry, "apiVersion") && textAt(entry, "kind") && textAt(entry, "metadata", "name");
  return isNamed ? [] : [`returned an object without an apiVersion, a kind or a metadata.name at [${index}].`];
}

/** Runs the functions in turn. Throws where one does, or returns anything but Kubernetes objects. */
function call(
  functions: readonly PostRender[],
  given: readonly KubeObject[],
  context: PostRenderContext,
): KubeObject[] {
  return functions.reduce(
    (objects, change) => {
      let result: unknown;
      try {
        result = change(objects, { ...context });
      } catch (error) {
        throw new OlmError(`threw: ${messageOf(error)}`);
      }
      if (result instanceof Promise) {
        result.catch(() => undefined);
        throw new OlmError("returned a promise. It can't be async.");
      }
      if (!Array.isArray(result)) throw new OlmError("returned no list. End it with `return objects`.");
      const faults = Array.from(result).flatMap(entryFaults);
      if (faults.length > 0) throw new OlmError(faults);
      return plainCopy(result as KubeObject[]);
    },
    plainCopy([...given]),
  );
}

function marksOn(object: KubeObject | undefined): string[] {
  const annotations = Object.values(Annotation).filter((name) => dig(object, "metadata", "annotations", name));
  return [...ownersOf(object).map((owner) => OWNER_PREFIX + owner), ...annotations];
}

function faultsOf(object: KubeObject, before: KubeObject | undefined): string[] {
  const name = describe(object);
  const unkept = Object.keys(object.metadata).filter((key) => !KEPT_METADATA.includes(key));
  const marks = marksOn(object).filter((mark) => !marksOn(before).includes(mark));
  return [
    ...(object.status === undefined ? [] : [`sets the status of ${name}, which belongs to its controller.`]),
    ...unkept.map((key) => `sets metadata.${key} of ${name}. Only the name, namespace, labels and annotations can be.`),
    ...marks.map((mark) => `sets ${mark} on ${name}. That mark is pulumi-olm's own, and is added at apply.`),
    ...(isDeployment(object) ? shapeFaults(tidy(object)) : []).map((fault) => `leaves ${name} with ${fault}.`),
  ];
}

/** The path of each field, with no list indexes. */
function fieldPaths(value: unknown, path = ""): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => fieldPaths(item, path));
  return Object.entries(isObject(value) ? value : {}).flatMap(([key, item]) => [
    `${path}\n${key}`,
    ...fieldPaths(item, `${path}\n${key}`),
  ]);
}

function addedFields(object: KubeObject, before: KubeObject | undefined): string[] {
  const had = new Set(fieldPaths(before));
  const added = fieldPaths(object).filter((path) => !had.has(path));
  return added.map((path) => path.slice(path.lastIndexOf("\n") + 1));
}

/** The result as it is applied. An object that is unchanged stays the very one that was rendered. */
function accepted(
  result: readonly KubeObject[],
  given: readonly KubeObject[],
  namespace: string,
  discovery: Discovery | undefined,
): Pick<PostRendered, "objects" | "fields"> {
  const rendered = new Map(given.map((object) => [keyOf(object), object]));
  const [seen, faults, fields] = [new Set<string>(), [] as string[], [] as string[]];
  const objects = result.map((returned) => {
    const scope = isNamespaced(returned, result, discovery) ? returned.metadata.namespace || namespace : undefined;
    const placed = rendered.has(keyOf(returned))
      ? returned
      : { ...returned, metadata: { ...returned.metadata, namespace: scope } };
    const before = rendered.get(keyOf(placed));
    if (seen.has(keyOf(placed))) faults.push(`returned ${describe(placed)} twice. Keep one.`);
    seen.add(keyOf(placed));
    if (before && isDeepStrictEqual(plainCopy(before), returned)) return before;
    const exact: LargeInteger[] = [];
    someLeaf(before, (leaf) => leaf instanceof LargeInteger && exact.push(leaf) < 0);
    const object = withExactIntegers(plainCopy(placed), before, exact) as KubeObject;
    faults.push(...faultsOf(object, before));
    fields.push(...addedFields(object, before));
    // Tidying goes by Kubernetes' own field names, which mean other things in a custom resource.
    return isBuiltIn(object) ? tidy(object) : object;
  });
  if (faults.length > 0) throw new OlmError(faults);
  return { objects, fields };
}

function pathOfDifference(one: unknown, other: unknown): string {
  if (typeof one !== "object" || typeof other !== "object") return "";
  const key = Object.keys({ ...one, ...other }).find((each) => !isDeepStrictEqual(dig(one, each), dig(other, each)));
  return key === undefined ? "" : `.${key}${pathOfDifference(dig(one, key), dig(other, key))}`;
}

function instability(first: readonly KubeObject[], second: readonly KubeObject[]): Finding[] {
  const [one, other] = [first, second].map((all) => new Map(all.map((object) => [keyOf(object), object])));
  const object = [...first, ...second].find(
    (each) => !isDeepStrictEqual(one?.get(keyOf(each)), other?.get(keyOf(each))),
  );
  if (!object) return [];
  const path = pathOfDifference(one?.get(keyOf(object)), other?.get(keyOf(object)));
  return [
    warning(
      "post-render-unstable",
      `postRender gave two results for the same objects: ${describe(object)} differs${path && ` at ${path}`}. So every preview will show a diff, and the update won't apply what was previewed. Keep the time, random values and counters out of it.`,
    ),
  ];
}

/** Runs a `postRender` option, twice so as to tell whether it is deterministic, and checks what it returns. */
export function postRender(
  option: PostRender | readonly PostRender[],
  given: readonly KubeObject[],
  context: PostRenderContext,
  discovery?: Discovery,
): PostRendered {
  const functions = [option].flat();
  const digestsOf = (objects: readonly KubeObject[]): PostRendered["digests"] => ({
    given: sha256(JSON.stringify(given)),
    result: sha256(JSON.stringify(objects)),
  });
  try {
    const result = call(functions, given, context);
    const { objects, fields } = accepted(result, given, context.namespace, discovery);
    const findings = instability(result, call(functions, given, context));
    return { objects, given, fields, findings, digests: digestsOf(objects) };
  } catch (error) {
    if (!(error instanceof OlmError)) throw error;
    const findings = error.problems.map((problem) =>
      blocker("post-render-invalid", `For ${context.package} ${context.version}, postRender ${problem}`),
    );
    return { objects: given, given, fields: [], findings, digests: digestsOf(given) };
  }
}
