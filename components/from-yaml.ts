import * as pulumi from "@pulumi/pulumi";
import { OlmError } from "../provider/common/errors.js";
import { blockersOf } from "../provider/common/findings.js";
import { isObject, textAt } from "../provider/common/json.js";
import type { ObjectRef } from "../provider/common/objects.js";
import { printable } from "../provider/common/printable.js";
import { fields, objectOr, oneOf, text } from "../provider/common/shape.js";
import { didYouMean } from "../provider/common/suggest.js";
import { readManifests, type Declarations, type GivenCatalogs } from "../provider/manifests/index.js";
import { defined, type Placement, type Placer } from "../provider/manifests/model.js";
import { lockText } from "../provider/plan/lock.js";
import { Catalog } from "./catalog.js";
import { ExtensionSet, type ExtensionSetArgs, type MemberArgs } from "./extension-set.js";
import { isPlain, resourcesIn } from "./inputs.js";
import { readManifestFiles } from "./manifest-files.js";
import { extensionFor, setOptionsOf } from "./manifest-options.js";
import { Operand, type OperandArgs } from "./operand.js";

/** The manifests decide which resources exist, so these are plain values, not `Output`s. */
export interface FromYamlArgs {
  /**
   * Files and folders of OLM v0, OLM v1 and ODLM manifests.
   * A folder gives its `.yaml`, `.yml` and `.json` files at any depth, except hidden ones.
   * One with a kustomization is built with your `kustomize`, or else your `kubectl kustomize`.
   */
  readonly files?: string | readonly string[];
  /** The manifests as text, instead of `files`. */
  readonly yaml?: string;
  /**
   * `false` reads a Kustomize folder's files as they are. A list gives the flags to build with. Unless it is set, a build
   * that leaves out an operator, a prerequisite or an operand of the folder's own files is an error.
   * @example
   * ```ts
   * ["--enable-helm"]
   * ```
   */
  readonly kustomize?: boolean | readonly string[];
  /**
   * What becomes of objects that are neither OLM's nor ODLM's. `"skip"` names each in a warning. `"apply"` makes
   * configuration, RBAC, storage and network objects prerequisites, and the rest operands. A function does the same, and
   * may decide otherwise for each object.
   * @defaultValue `"skip"`
   * @example
   * ```ts
   * ({ kind }) => (kind === "ExternalSecret" ? { as: "prerequisite" } : undefined)
   * ```
   */
  readonly otherObjects?: "skip" | "apply" | ((object: ObjectRef) => Placement | "skip" | undefined);
  /** The `lock` or `previousLock` output of any stack, as text or parsed: exactly those bundles, dependencies included. */
  readonly lock?: pulumi.Input<string | object | undefined>;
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
  /** By `<service>-<kind>` from an OperandConfig, and otherwise `<namespace>-<kind>-<name>`. The kind is in lower case. */
  readonly operands: Readonly<Record<string, Operand>>;
  /** The version of every operator and dependency, by package. */
  readonly versions: pulumi.Output<Record<string, string>>;
  /** JSON that pins every operator and dependency, for the `lock` option. */
  readonly lock: pulumi.Output<string>;
  /** The same, with each operator that the last upgrade moved at its previous version. */
  readonly previousLock: pulumi.Output<string | undefined>;
}

const OPTIONS = [
  "files",
  "yaml",
  "kustomize",
  "otherObjects",
  "lock",
  "catalogs",
  "defaults",
  "extensions",
  "operands",
];

function argumentProblems(args: FromYamlArgs): string[] {
  const { files, yaml, catalogs = [], kustomize = true, otherObjects = "skip" } = args;
  const problems = Object.keys(args)
    .filter((key) => !OPTIONS.includes(key))
    .map((key) => `Unknown option "${key}".${didYouMean(key, OPTIONS)}`);
  if ((files === undefined) === (yaml === undefined)) problems.push("Set exactly one of `files` and `yaml`.");
  if ([files ?? [], yaml ?? []].flat().some((value) => typeof value !== "string")) {
    problems.push("`files` and `yaml` take plain strings, not Outputs: the manifests decide which resources exist.");
  }
  if (Array.isArray(kustomize) ? kustomize.some((flag) => typeof flag !== "string") : typeof kustomize !== "boolean")
    problems.push("`kustomize` must be true, false or a list of flags.");
  if (typeof otherObjects !== "function" && !["skip", "apply"].includes(otherObjects))
    problems.push('`otherObjects` must be "skip", "apply" or a function.');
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

const placementShape = objectOr(fields({ as: oneOf(["prerequisite", "operand"]), package: text }), oneOf(["skip"]));

function placerOf(name: string, { otherObjects = "skip" }: FromYamlArgs): Placer | undefined {
  if (typeof otherObjects !== "function") return otherObjects === "apply" ? () => undefined : undefined;
  return (object) => {
    const placement = otherObjects(object);
    refuse(name, placementShape(placement ?? {}, `otherObjects(${object.kind} ${object.name})`));
    return placement;
  };
}

/** A stack may have got these from the same folders read as plain files, and building them would then delete them. */
function lostByBuilding(paths: readonly string[], given: GivenCatalogs, built: Declarations): string[] {
  const { texts, problems } = readManifestFiles(paths, false);
  const plain = readManifests(texts, given);
  if (problems.length > 0 || blockersOf(plain.findings).length > 0) return [];
  const namesIn = ({ extensions, operands }: Declarations): string[] => [
    ...extensions.map((extension) => extension.package),
    ...extensions
      .flatMap(({ options }) => options.prerequisites ?? [])
      .map(({ object }) => `${object.kind} ${textAt(object, "metadata", "name")}`),
    ...operands.map((operand) => `the operand ${operand.name}`),
  ];
  const lost = namesIn(plain).filter((each) => !namesIn(built).includes(each));
  if (lost.length === 0) return [];
  return [
    `The files declare ${lost.join(", ")}, which Kustomize's output lacks. Set \`kustomize: true\` to go by that output, which removes what is installed and not in it, or \`kustomize: false\` to go by the files.`,
  ];
}

function refuse(name: string, problems: readonly string[]): void {
  if (problems.length > 0)
    throw new pulumi.RunError(printable(`fromYaml "${name}":\n${new OlmError(problems).message}`));
}

class ManifestsComponent extends pulumi.ComponentResource implements Manifests {
  readonly catalogs: Record<string, Catalog>;
  readonly extensions: ExtensionSet["extensions"];
  readonly operands: Record<string, Operand> = {};
  readonly versions: Manifests["versions"];
  readonly lock: Manifests["lock"];
  readonly previousLock: Manifests["previousLock"];

  constructor(
    name: string,
    declarations: Declarations,
    given: Readonly<Record<string, Catalog>>,
    args: FromYamlArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("pulumi-olm:index:Manifests", name, {}, opts);
    // Children inherit `protect` and providers from their parent, but not these.
    const { dependsOn, retainOnDelete, deletedWith } = opts ?? {};
    const child = { parent: this, dependsOn, retainOnDelete, deletedWith };

    this.catalogs = { ...given };
    for (const { name: source, options } of declarations.catalogs) {
      this.catalogs[source] = new Catalog(`${name}-${source}`, options, child);
    }
    const { findings, ...options } = setOptionsOf(declarations, this.catalogs, args);
    for (const { severity, message } of [...declarations.findings, ...findings])
      void pulumi.log[severity === "info" ? "info" : "warn"](printable(message), this);

    const setArgs: ExtensionSetArgs = {
      ...options,
      catalogs: [...new Set(Object.values(this.catalogs))],
      lock: args.lock,
    };
    const set = declarations.extensions.length > 0 ? new ExtensionSet(name, setArgs, child) : undefined;
    this.extensions = set?.extensions ?? {};
    this.versions = set?.versions ?? pulumi.output<Record<string, string>>({});
    this.lock = set?.lock ?? pulumi.output(lockText({}));
    this.previousLock = set?.previousLock ?? pulumi.output(undefined);
    for (const operand of declarations.operands) {
      const extension = extensionFor(operand, this.extensions);
      const own = { ...operand.options, ...defined(args.operands?.[operand.name] ?? {}), extension };
      // Its CRD may come with any operator of the set, a dependency included.
      const after = operand.rivals && set ? { dependsOn: resourcesIn(dependsOn).then((all) => [...all, set]) } : {};
      this.operands[operand.name] = new Operand(`${name}-${operand.name}`, own, { ...child, ...after });
    }
    this.registerOutputs({});
  }
}

/**
 * Declares existing OLM v0, OLM v1 and ODLM manifests as `Catalog`s, one `ExtensionSet` and `Operand`s.
 * The files are read at once, and every problem in them is reported with its file, line and column.
 */
export function fromYaml(name: string, args: FromYamlArgs, opts?: pulumi.ComponentResourceOptions): Manifests {
  refuse(name, argumentProblems(args ?? {}));
  const { files = [], yaml, catalogs = [], kustomize = true } = args;
  const paths = [files].flat();
  const { texts, problems }: ReturnType<typeof readManifestFiles> =
    yaml === undefined
      ? readManifestFiles(paths, kustomize === true ? [] : kustomize)
      : { texts: [{ name: "yaml", text: yaml }], problems: [] };
  refuse(name, problems);

  const isList = !isObject(catalogs);
  const byName = Object.fromEntries(
    Object.entries<Catalog>(catalogs).map(([key, catalog]) => [isList ? pulumi.resourceName(catalog) : key, catalog]),
  );
  const given = { names: Object.keys(byName), standIn: isList };
  const declarations = readManifests(texts, given, placerOf(name, args));
  refuse(name, blockersOf(declarations.findings));
  if (args.kustomize === undefined && texts.some(({ built }) => built))
    refuse(name, lostByBuilding(paths, given, declarations));
  refuse(name, overrideProblems(args, declarations));
  return new ManifestsComponent(name, declarations, byName, args, opts);
}
