import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { messageOf, OlmError } from "../provider/common/errors.js";
import { blockersOf } from "../provider/common/findings.js";
import { compareText, isObject } from "../provider/common/json.js";
import { didYouMean } from "../provider/common/suggest.js";
import { decodeText } from "../provider/common/text.js";
import { readManifests, type Declarations, type ManifestText } from "../provider/manifests/index.js";
import { defined } from "../provider/manifests/model.js";
import { Catalog } from "./catalog.js";
import type { PrerequisiteArgs } from "./extension-args.js";
import { ExtensionSet, type MemberArgs } from "./extension-set.js";
import { isPlain } from "./inputs.js";
import { Operand, type OperandArgs } from "./operand.js";

/** The manifests decide which resources exist, so these are plain values, not `Output`s. */
export interface FromYamlArgs {
  /**
   * Files and folders of OLM v0, OLM v1 and ODLM manifests.
   * A folder gives its `.yaml`, `.yml` and `.json` files at any depth, except hidden ones.
   */
  readonly files?: string | readonly string[];
  /** The manifests as text, instead of `files`. */
  readonly yaml?: string;
  /**
   * Catalogs that replace or supply the sources of the same name. In a list, a catalog goes by its resource name, and
   * the whole list stands in for any source that is still missing.
   * @example
   * ```ts
   * fromYaml("platform", { files: ["manifests"], catalogs: { "operatorhubio-catalog": hub } });
   * ```
   */
  readonly catalogs?: readonly Catalog[] | Readonly<Record<string, Catalog>>;
  /**
   * Options for every extension and dependency, where the manifests don't set them.
   * @example
   * ```ts
   * { adopt: true }
   * ```
   */
  readonly defaults?: Omit<MemberArgs, "catalogs" | "bundle" | "lock" | "version" | "startingVersion" | "channel">;
  /**
   * Options by package. Each replaces what the manifests say, except `prerequisites`, which come before theirs.
   * @example
   * ```ts
   * { "grafana-operator": { force: { checks: ["upgradeEdges"], forVersion: "5.15.0" } } }
   * ```
   */
  readonly extensions?: Readonly<Record<string, MemberArgs>>;
  /**
   * Options by the operand's key in the result's `operands`.
   * @example
   * ```ts
   * { "grafana-grafana": { adopt: true, waitFor: "Ready" } }
   * ```
   */
  readonly operands?: Readonly<Record<string, Omit<OperandArgs, "extension" | "object">>>;
}

/** What `fromYaml` declared. It can be named in `dependsOn`. */
export interface Manifests extends pulumi.ComponentResource {
  /** By source name, with those that were passed in. */
  readonly catalogs: Readonly<Record<string, Catalog>>;
  /** By package. */
  readonly extensions: ExtensionSet["extensions"];
  /** By `<service>-<kind>` or, from an OperandRequest, `<namespace>-<kind>-<name>`. The kind is in lower case. */
  readonly operands: Readonly<Record<string, Operand>>;
}

const OPTIONS = ["files", "yaml", "catalogs", "defaults", "extensions", "operands"];

function argumentProblems(args: FromYamlArgs): string[] {
  const { files, yaml, catalogs = [] } = args;
  const problems = Object.keys(args)
    .filter((key) => !OPTIONS.includes(key))
    .map((key) => `Unknown option "${key}".${didYouMean(key, OPTIONS)}`);
  if ((files === undefined) === (yaml === undefined)) problems.push("Set exactly one of `files` and `yaml`.");
  if ([files ?? [], yaml ?? []].flat().some((value) => typeof value !== "string")) {
    problems.push("`files` and `yaml` take plain strings, not Outputs: the manifests decide which resources exist.");
  }
  if (
    !(Array.isArray(catalogs) || isPlain(catalogs)) ||
    !Object.values(catalogs).every((item) => pulumi.Resource.isInstance(item))
  ) {
    problems.push("`catalogs` must be a list of Catalogs, or a map of them by name.");
  }
  const { defaults = {}, extensions = {}, operands = {} } = args;
  if (!isPlain(defaults) || ![extensions, operands].every((map) => isPlain(map) && Object.values(map).every(isPlain)))
    problems.push(
      "`defaults`, `extensions`, `operands` and their entries are plain objects. Each option may be an Input.",
    );
  return problems;
}

function overrideProblems({ extensions = {}, operands = {} }: FromYamlArgs, declarations: Declarations): string[] {
  const strays = (option: string, given: object, known: readonly string[]): string[] =>
    Object.keys(given)
      .filter((key) => !known.includes(key))
      .map((key) => {
        const hint = didYouMean(key, known) || ` They have ${known.join(", ") || "none"}.`;
        return `\`${option}\` names "${key}", which the manifests don't declare.${hint}`;
      });
  return [
    ...strays(
      "extensions",
      extensions,
      declarations.extensions.map((extension) => extension.package),
    ),
    ...strays(
      "operands",
      operands,
      declarations.operands.map((operand) => operand.name),
    ),
    ...Object.entries(extensions)
      .filter(([, { prerequisites = [] }]) => !Array.isArray(prerequisites))
      .map(([key]) => `extensions.${key}.prerequisites must be a plain list. Its items may be Inputs.`),
    ...Object.entries(operands)
      .filter(([, options]) => "object" in options || "extension" in options)
      .map(([key]) => `operands.${key} can't set object or extension. Edit the manifests instead.`),
  ];
}

function overridden(own: MemberArgs, override: MemberArgs = {}): MemberArgs {
  const prerequisites = [override.prerequisites ?? [], own.prerequisites ?? []].flat() as PrerequisiteArgs[];
  // A bundle takes the place of the manifests' source, which an option can't unset.
  const kept = override.bundle === undefined ? own : defined({ ...own, catalogs: undefined });
  return { ...kept, ...defined(override), ...(prerequisites.length > 0 && { prerequisites }) };
}

function filesIn(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => !name.startsWith(".") && name !== "node_modules")
    .sort(compareText)
    .map((name) => join(folder, name))
    .flatMap((path) => (statSync(path).isDirectory() ? filesIn(path) : /\.(ya?ml|json)$/i.test(path) ? [path] : []));
}

function readFiles(paths: readonly string[], problems: string[]): ManifestText[] {
  if (paths.length === 0) problems.push("`files` is empty.");
  return paths.flatMap((path) => {
    try {
      const files = statSync(path).isDirectory() ? filesIn(path) : [path];
      if (files.length === 0) problems.push(`${path} holds no .yaml, .yml or .json file.`);
      return files.map((name) => ({ name, text: decodeText(readFileSync(name), name) }));
    } catch (error) {
      problems.push(
        error instanceof OlmError
          ? error.message
          : `Can't read ${path} from ${process.cwd()}: ${messageOf(error)}. Name files or folders, not patterns or URLs.`,
      );
      return [];
    }
  });
}

function refuse(name: string, problems: readonly string[]): void {
  if (problems.length > 0) throw new pulumi.RunError(`fromYaml "${name}":\n${new OlmError(problems).message}`);
}

function declared<T>(resources: Readonly<Record<string, T>>, name: string): T {
  const resource = resources[name];
  if (resource === undefined) throw new Error(`"${name}" is used but was not declared.`);
  return resource;
}

class ManifestsComponent extends pulumi.ComponentResource implements Manifests {
  readonly catalogs: Record<string, Catalog>;
  readonly extensions: ExtensionSet["extensions"] = {};
  readonly operands: Record<string, Operand> = {};

  constructor(
    name: string,
    declarations: Declarations,
    given: Readonly<Record<string, Catalog>>,
    overrides: Pick<FromYamlArgs, "defaults" | "extensions" | "operands">,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("pulumi-olm:index:Manifests", name, {}, opts);
    // Children inherit `protect` and providers from their parent, but not these.
    const { dependsOn, retainOnDelete, deletedWith } = opts ?? {};
    const child = { parent: this, dependsOn, retainOnDelete, deletedWith };
    for (const { severity, message } of declarations.findings) {
      void (severity === "info" ? pulumi.log.info(message, this) : pulumi.log.warn(message, this));
    }

    this.catalogs = { ...given };
    for (const { name: source, options } of declarations.catalogs) {
      this.catalogs[source] = new Catalog(`${name}-${source}`, options, child);
    }
    if (declarations.extensions.length > 0) {
      const members = declarations.extensions.map(({ package: packageName, catalogs, options }) => {
        const own = { ...options, catalogs: catalogs.map((source) => declared(this.catalogs, source)) };
        return [packageName, overridden(own, overrides.extensions?.[packageName])] as const;
      });
      const defaults = { ...declarations.defaults, ...defined(overrides.defaults ?? {}) };
      const catalogs = [...new Set(Object.values(this.catalogs))];
      const args = { catalogs, extensions: Object.fromEntries(members), defaults };
      this.extensions = new ExtensionSet(name, args, child).extensions;
    }
    for (const { name: operand, package: packageName, options } of declarations.operands) {
      const extension = declared(this.extensions, packageName);
      const args = { ...options, ...defined(overrides.operands?.[operand] ?? {}), extension };
      this.operands[operand] = new Operand(`${name}-${operand}`, args, child);
    }
    this.registerOutputs({});
  }
}

/**
 * Declares existing OLM v0, OLM v1 and ODLM manifests as `Catalog`s, one `ExtensionSet` and `Operand`s.
 * The files are read at once, and every problem in them is reported with its file, line and column.
 */
export function fromYaml(name: string, args: FromYamlArgs, opts?: pulumi.ComponentResourceOptions): Manifests {
  const problems = argumentProblems(args ?? {});
  refuse(name, problems);
  const { files = [], yaml, catalogs = [] } = args;
  const texts = yaml === undefined ? readFiles([files].flat(), problems) : [{ name: "yaml", text: yaml }];
  refuse(name, problems);

  const isList = !isObject(catalogs);
  const given = Object.fromEntries(
    Object.entries<Catalog>(catalogs).map(([key, catalog]) => [isList ? pulumi.resourceName(catalog) : key, catalog]),
  );
  const declarations = readManifests(texts, { names: Object.keys(given), standIn: isList });
  refuse(name, blockersOf(declarations.findings));
  refuse(name, overrideProblems(args, declarations));
  return new ManifestsComponent(name, declarations, given, args, opts);
}
