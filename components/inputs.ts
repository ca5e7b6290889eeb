import * as pulumi from "@pulumi/pulumi";
import { isObject, LargeInteger } from "../provider/common/json.js";
import { INPUT_LIMITS, TOO_DEEP } from "../provider/common/limits.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import { Secrets, type SecretValue } from "../provider/k8s/secrets.js";
import { blocker, type Finding } from "../provider/model/findings.js";
import { optionsWhere } from "../provider/plan/options.js";

/** `T`, with an `Input` allowed at any depth. */
export type DeepInput<T> = pulumi.Input<
  T extends readonly (infer Item)[]
    ? readonly DeepInput<Item>[]
    : T extends object
      ? { readonly [Key in keyof T]: DeepInput<T[Key]> }
      : T
>;

/** The parts of an Output that tell one leaf's secrecy and knownness from its siblings'. `apply` can't. */
interface OutputParts {
  readonly isKnown: Promise<boolean>;
  readonly isSecret: Promise<boolean>;
  promise(withUnknowns: boolean): Promise<unknown>;
  allResources(): Promise<Set<pulumi.Resource>>;
}

const sdk = pulumi as unknown as { unknown: unknown; isUnknown(value: unknown): boolean };

export function partsOf(output: pulumi.Output<unknown>): OutputParts {
  return output as unknown as OutputParts;
}

/** An object whose keys are known now, so that they can name resources. */
export function isPlain(value: unknown): value is object {
  return isObject(value) && !pulumi.Output.isInstance(value) && !(value instanceof Promise);
}

/** Returned from an `apply`, makes its Output unknown. */
export function unknownValue<T>(): T {
  return sdk.unknown as T;
}

/** The options that are names, and the parts of others that are. They can't be kept secret. */
const NAMES = new RegExp(
  String.raw`^(extensions\.[^.]+\.|defaults\.)?((${optionsWhere(({ isName }) => isName).join("|")})\b.*|config\.watchNamespaces?(\[\d+\])?|(prerequisites\[\d+\]\.)?object\.(apiVersion|kind|metadata\.name(space)?))$`,
);

export interface Settled<T> {
  /** Plain values, with `UNKNOWN` for each that a preview doesn't know. Resources stay as they are. */
  readonly value: T;
  readonly secrets: Secrets;
  readonly dependencies: pulumi.Resource[];
  readonly findings: Finding[];
}

/** Waits for every input, leaf by leaf. */
export async function settle<T>(args: unknown): Promise<Settled<T>> {
  const found: [string, SecretValue][] = [];
  const dependencies = new Set<pulumi.Resource>();
  const findings: Finding[] = [];
  let isTooDeep = false;

  async function unwrap(
    output: pulumi.Output<unknown>,
    path: string,
    secret: boolean,
    depth: number,
  ): Promise<unknown> {
    const parts = partsOf(output);
    const [value, known, marked, resources] = await Promise.all([
      parts.promise(true),
      parts.isKnown,
      parts.isSecret,
      parts.allResources(),
    ]);
    for (const resource of resources) dependencies.add(resource);
    if (marked && typeof value === "string" && NAMES.test(path)) {
      const problem = `${path} is a secret, but names are recorded and shown in plain text. If it may be public, pass it through pulumi.unsecret.`;
      findings.push(blocker("options-invalid", problem));
      found.push([path, value]);
    }
    return !known && (typeof value !== "object" || value === null)
      ? UNKNOWN
      : walk(value, path, secret || marked, depth);
  }

  async function walk(value: unknown, path: string, secret: boolean, depth: number): Promise<unknown> {
    // The whole walk ends, as a value that contains itself twice has no end of paths.
    if (isTooDeep) return UNKNOWN;
    if (depth > INPUT_LIMITS.depth) {
      isTooDeep = true;
      throw new pulumi.RunError(`${path.split(".", 3).join(".").slice(0, 100)} contains itself, or ${TOO_DEEP}.`);
    }
    if (value instanceof Promise) return walk(await value, path, secret, depth);
    if (pulumi.Output.isInstance(value)) return unwrap(value, path, secret, depth);
    if (sdk.isUnknown(value)) return UNKNOWN;
    if (typeof value === "function" || pulumi.Resource.isInstance(value) || value instanceof LargeInteger) return value;
    if (value instanceof Date) return walk(value.toISOString(), path, secret, depth);
    if (Array.isArray(value))
      return Promise.all(value.map((item, index) => walk(item, `${path}[${index}]`, secret, depth + 1)));
    if (typeof value === "object" && value !== null) {
      const entries = await Promise.all(
        Object.entries(value).map(
          async ([key, item]) => [key, await walk(item, path ? `${path}.${key}` : key, secret, depth + 1)] as const,
        ),
      );
      return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
    }
    const credential = /registry\.credentials\..*\.(password|token)$/.test(path);
    if ((credential || (secret && !NAMES.test(path))) && value !== undefined && value !== null)
      found.push([path, value as SecretValue]);
    return value;
  }

  const value = (await walk(args ?? {}, "", false, 0)) as T;
  // Inputs arrive in any order, and the list is stored.
  const secrets = new Secrets(found.sort(([a], [b]) => (a < b ? -1 : 1)).map(([, leaf]) => leaf));
  return { value, secrets, dependencies: [...dependencies], findings };
}

/** The resources in a `dependsOn`. */
export async function resourcesIn(dependsOn: pulumi.ResourceOptions["dependsOn"]): Promise<pulumi.Resource[]> {
  const { value, dependencies } = await settle<unknown>([dependsOn]);
  return [...[value].flat(2).filter((item) => pulumi.Resource.isInstance(item)), ...dependencies];
}
