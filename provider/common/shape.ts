import { isObject } from "./json.js";
import { didYouMean } from "./suggest.js";
import { UNKNOWN } from "./unknown.js";

/**
 * Checks an option and gives its problems. These few combinators stand in for a JSON Schema validator because they run
 * in every preview, and loading one costs more than the rest of our start-up. Values are never echoed: they may be secret.
 */
export type Shape<T = unknown> = ((value: unknown, path: string) => string[]) & {
  /** Never set. It tells the compiler the type of a value that has no problems. */
  readonly accepts?: T;
};

export function rule<T>(expected: string, test: (value: unknown) => boolean): Shape<T> {
  return (value, path) => (value === UNKNOWN || test(value) ? [] : [`${path} must be ${expected}.`]);
}

/** The first shape's problems, else the next one's. */
export function inTurn(...shapes: readonly Shape[]): Shape {
  return (value, path) => {
    for (const shape of value === UNKNOWN ? [] : shapes) {
      const problems = shape(value, path);
      if (problems.length > 0) return problems;
    }
    return [];
  };
}

export const anything: Shape = () => [];
export const text = rule<string>("a non-empty string", (value) => typeof value === "string" && value !== "");
export const flag = rule<boolean>("true or false", (value) => typeof value === "boolean");
export const integer = rule("a whole number", Number.isInteger);
/** `Infinity` is refused, as JSON would carry it to the provider and the cluster record as `null`. */
export const seconds = rule<number>(
  "a finite number of seconds above 0",
  (value) => Number.isFinite(value) && Number(value) > 0,
);
export const secondsOrZero = rule<number>(
  "a finite number of seconds, or 0",
  (value) => Number.isFinite(value) && Number(value) >= 0,
);
export const anyObject = rule("an object", isObject);

export function oneOf<const T extends string>(choices: readonly T[]): Shape<T> {
  const expected = `one of ${choices.map((choice) => `"${choice}"`).join(", ")}`;
  return (value, path) =>
    rule(expected, (given) => choices.includes(given as T))(value, path).map(
      (problem) => problem + (typeof value === "string" ? didYouMean(value, choices) : ""),
    );
}

export function listOf<T>(item: Shape<T>): Shape<readonly T[]> {
  return inTurn(rule("a list", Array.isArray), (value, path) =>
    (value as unknown[]).flatMap((entry, index) => item(entry, `${path}[${index}]`)),
  ) as Shape<readonly T[]>;
}

const aFunction = rule("a function", (value) => typeof value === "function");
export const functions: Shape = (value, path) => (Array.isArray(value) ? listOf(aFunction) : aFunction)(value, path);

function below(path: string, key: string): string {
  return path === "" ? key : `${path}.${key}`;
}

export function mapOf<T>(item: Shape<T>): Shape<Readonly<Record<string, T>>> {
  return inTurn(anyObject, (value, path) =>
    Object.entries(value as object).flatMap(([key, entry]) => item(entry, below(path, key))),
  ) as Shape<Readonly<Record<string, T>>>;
}

export interface FieldRules {
  readonly required?: readonly string[];
  /** Exactly one of these must be set. */
  readonly oneOf?: readonly string[];
  /** Keys beyond the listed ones are fine. */
  readonly open?: boolean;
}

export function fields(shapes: Readonly<Record<string, Shape>>, rules: FieldRules = {}): Shape {
  return inTurn(anyObject, (value, path) => {
    const given = Object.entries(value as object).filter(([, entry]) => entry !== undefined);
    const has = (key: string): boolean => given.some(([name]) => name === key);
    const chosen = rules.oneOf?.filter(has);
    return [
      ...given.flatMap(([key, entry]) => {
        if (Object.hasOwn(shapes, key)) return shapes[key]?.(entry, below(path, key)) ?? [];
        const hint = didYouMean(key, Object.keys(shapes)) || ` The options are ${Object.keys(shapes).join(", ")}.`;
        return rules.open ? [] : [`Unknown option "${below(path, key)}".${hint}`];
      }),
      ...(rules.required ?? []).filter((key) => !has(key)).map((key) => `${below(path, key)} is required.`),
      ...(chosen && chosen.length !== 1
        ? [`Set exactly one of ${rules.oneOf?.map((key) => below(path, key)).join(", ")}.`]
        : []),
    ];
  });
}

/** One shape for objects, another for everything else. */
export function objectOr(forObjects: Shape, forOthers: Shape): Shape {
  return (value, path) => (isObject(value) ? forObjects : forOthers)(value, path);
}
