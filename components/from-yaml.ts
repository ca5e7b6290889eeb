import * as pulumi from "@pulumi/pulumi";
import { isObject } from "../provider/common/json.js";
import { printable } from "../provider/common/printable.js";
import { anything, fields, inTurn, mapOf, objectOr, oneOf, rule, text, type Shape } from "../provider/common/shape.js";
import { didYouMean } from "../provider/common/suggest.js";
import { readManifestFiles } from "../provider/formats/manifest-files.js";
import type { ObjectRef } from "../provider/k8s/objects.js";
import { readManifests } from "../provider/manifests/index.js";
import { defined, type Declarations, type Placement, type Placer } from "../provider/manifests/model.js";
import { blocker, hasErrors, invalidOptions, type Finding } from "../provider/model/findings.js";
import { errorText } from "../provider/model/print-findings.js";
import { lockText } from "../provider/plan/lock.js";
import { Catalog } from "./catalog.js";
import { fromFiles, type InternalSetArgs } from "./choose-together.js";
import { ExtensionSet } from "./extension-set.js";
import { isPlain, resourcesIn } from "./inputs.js";
import { withClusterGroups } from "./manifest-groups.js";
import { declared, extensionFor, layersOf } from "./manifest-options.js";
import { Operand } from "./operand.js";
import type { OperandArgs } from "./operand-args.js";
import { show } from "./program-run.js";
import type { DefaultArgs, MemberArgs } from "./set-args.js";

/** The manifests decide which resources exist, so these are plain values, not `Output`s. */
export interface FromYamlArgs {
  /**
   * Files and folders of OLM v0, OLM v1 and ODLM manifests, relative to the program's folder.
   *
   * A folder gives its `.yaml`, `.yml` and `.json` files at any depth, except hidden ones.
   */
  readonly files?: string | readonly string[];
  /** The manifests as text, instead of `files`. */
  readonly yaml?: string;
  /**
   * `false` reads a Kustomize folder's files as they are. A list gives the flags to build with.
   *
   * A folder with a `kustomization.yaml` is built with the `kustomize` on your `PATH`, or else with
   * `kubectl kustomize`, and only the output is read. A kustomization that only lists files in `resources` also works
   * with neither.
   *
   * - Name the overlay that you want. In a folder that holds several kustomizations, each is built unless another uses
   *   it, so two overlays of one base conflict.
   * - A place such as `prod/(kustomize build):12:3` is a line of that command's output.
   * - Quote a channel or a version that looks like a number. Kustomize writes `4.10` as `4.1`, so an unquoted one is an
   *   error.
   * @defaultValue `true`
   * @example
   * ```ts
   * ["--enable-helm"]
   * ```
   */
  readonly kustomize?: boolean | readonly string[];
  /**
   * Whether objects that are neither OLM's nor ODLM's are applied. A function decides for each.
   *
   * `"apply"` makes configuration, RBAC, storage and network objects prerequisites, and the rest operands. `"skip"`
   * leaves them all to you.
   *
   * - Core kinds except Pod; RBAC, network, storage, scheduling and policy kinds; CRDs; SecurityContextConstraints: a
   *   prerequisite, Namespaces and CRDs first.
   * - Custom resources, workloads and Jobs: an operand, applied once all operators are ready.
   * - A workload or Job in a namespace that its operator doesn't watch: a prerequisite.
   * - Other kinds of OLM, such as InstallPlan; Kustomize's own, and what is marked `config.kubernetes.io/local-config`:
   *   a warning.
   * - An object that is encrypted with SOPS: an error.
   *
   * An object belongs to the operators in its namespace, else those that watch it, else those in the same folder, else
   * all. They share a prerequisite. An operand goes to the listed operator that ships its CRD, else to the first of
   * them. Argo CD's sync waves and hooks are only annotations here.
   *
   * A Secret's data is encrypted in the state and masked in diffs.
   * @defaultValue `"apply"`
   * @example
   * ```ts
   * ({ kind }) => (kind === "ExternalSecret" ? { as: "prerequisite" } : undefined)
   * ```
   */
  readonly otherObjects?: "skip" | "apply" | ((object: ObjectRef) => Placement | "skip" | undefined);
  /** The `lock` or `previousLock` output of any stack, as text or parsed: exactly those bundles, dependencies included. */
  readonly lock?: pulumi.Input<string | object | undefined>;
  /**
   * Catalogs that replace or supply the sources of the same name, as to add credentials or a mirror.
   *
   * In a list, a catalog goes by its resource name, and the whole list stands in for any source that is still missing.
   * @example
   * ```ts
   * fromYaml("platform", { files: ["manifests"], catalogs: { "operatorhubio-catalog": hub } });
   * ```
   */
  readonly catalogs?: readonly Catalog[] | Readonly<Record<string, Catalog>>;
  /**
   * Options for every extension and dependency. The manifests add to them, by the rules of `MemberArgs`.
   * @example
   * ```ts
   * { adopt: true }
   * ```
   */
  readonly defaults?: DefaultArgs;
  /**
   * Options by package. They add to `defaults` and the manifests, by the rules of `MemberArgs`.
   *
   * Their `prerequisites` come before those of the manifests.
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

const isTexts = (value: unknown): boolean => Array.isArray(value) && value.every((item) => typeof item === "string");
const plainTexts = rule("plain text, and no Output: the manifests decide which resources exist", (value) =>
  isTexts([value].flat()),
);
const plainObject = rule("a plain object. Each option in it may be an Input", isPlain);

const shape = fields(
  {
    files: plainTexts,
    yaml: plainTexts,
    kustomize: rule("true, false or a list of flags", (value) => typeof value === "boolean" || isTexts(value)),
    otherObjects: rule(
      '"skip", "apply" or a function',
      (value) => typeof value === "function" || value === "skip" || value === "apply",
    ),
    lock: anything,
    catalogs: rule(
      "a list of Catalogs, or a map of them by name",
      (value) =>
        (Array.isArray(value) || isPlain(value)) &&
        Object.values(value).every((item) => pulumi.Resource.isInstance(item)),
    ),
    defaults: plainObject,
    extensions: inTurn(plainObject, mapOf(plainObject)),
    operands: inTurn(plainObject, mapOf(plainObject)),
  } satisfies Record<keyof FromYamlArgs, Shape>,
  { oneOf: ["files", "yaml"] },
);

function overrideProblems({ extensions = {}, operands = {} }: FromYamlArgs, declarations: Declarations): string[] {
  const strays = (option: string, given: object, known: readonly string[]): string[] =>
    Object.keys(given)
      .filter((key) => !known.includes(key))
      .map((key) => {
        const hint = didYouMean(key, known) || ` They have ${known.join(", ") || "none"}.`;
        return `\`${option}\` names "${key}", which the manifests don't declare.${hint}`;
      });
  const packages = declarations.extensions.map((extension) => extension.package);
  const names = declarations.operands.map((operand) => operand.name);
  return [
    ...strays("extensions", extensions, packages),
    ...strays("operands", operands, names),
    ...Object.entries(operands)
      .filter(([, options]) => "object" in options || "extension" in options)
      .map(([key]) => `operands.${key} can't set object or extension. Edit the manifests instead.`),
  ];
}

const placementShape = objectOr(fields({ as: oneOf(["prerequisite", "operand"]), package: text }), oneOf(["skip"]));

function placerOf(name: string, { otherObjects }: FromYamlArgs): Placer {
  if (typeof otherObjects !== "function") return () => (otherObjects === "skip" ? "skip" : undefined);
  return (object) => {
    const placement = otherObjects(object);
    refuse(name, invalidOptions(placementShape(placement ?? {}, `otherObjects(${object.kind} ${object.name})`)));
    return placement;
  };
}

function refuse(name: string, findings: readonly Finding[]): void {
  if (hasErrors(findings)) throw new pulumi.RunError(`fromYaml "${printable(name)}":\n${errorText(findings)}`);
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
    void show(declarations.findings, this);

    const members = declarations.extensions.map(({ package: key, catalogs: sources }) => {
      const own = defined(args.extensions?.[key] ?? {});
      // A bundle takes the place of the manifests' source.
      const catalogs = own.bundle ? undefined : sources.map((source) => declared(this.catalogs, source));
      return [key, { catalogs, ...own }] as const;
    });
    const setArgs: InternalSetArgs = {
      catalogs: [...new Set(Object.values(this.catalogs))],
      lock: args.lock,
      defaults: args.defaults,
      extensions: Object.fromEntries(members),
      resourceOptions: Object.fromEntries(
        declarations.extensions
          .filter(({ isKept }) => isKept)
          .map(({ package: key }) => [key, { retainOnDelete: true }]),
      ),
      [fromFiles]: async (program, target) => layersOf(await withClusterGroups(declarations, program, target), program),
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
 *
 * The files are read at once, and every problem in them is reported with its file, line and column.
 *
 * Every error and warning starts with `file:line:column`. A field that has no effect here is a warning. An unknown
 * field, a repeated key, an empty file and a field without which the result would be wrong are errors.
 * Each object that is not applied is named, and so
 * are the labels and annotations of the OLM objects themselves, which nothing gets. Only `status`, display fields and
 * the metadata that a cluster adds are passed over, so the output of `kubectl get -o yaml` works as it is.
 *
 * Files are UTF-8, or UTF-16 with a byte order mark. Values are read as `kubectl` reads them (`yes` is true, `0644` is
 * 420), except that text keeps its spelling: `channel: 1.10` is `"1.10"`. Inside custom resources and other embedded
 * objects, that holds for keys that end in `version`.
 *
 * The namespaces that an operator runs in and watches get the labels and annotations of their Namespace objects, after
 * any `patches`. One that exists already and isn't an extension's is left as it is, and a warning names the labels that
 * it lacks. Any other Namespace counts as one of the other objects.
 *
 * docs/gitops.md maps each field. Where the files have no OperatorGroup for a Subscription and your `config` doesn't say
 * what it watches, the cluster's group is used. A ClusterExtension's `selector` finds a catalog of your own by the label
 * `olm.operatorframework.io/metadata.name`. OLM ignores `serviceAccount` from v1.11, so files for it may name an account
 * without rights: remove the field to install as yourself.
 *
 * Dependencies come from any of the catalogs. Where all operators in the files share a namespace and watch the same
 * ones, dependencies follow them. Otherwise each goes where its bundle suggests, and one whose dependent watches only
 * some namespaces needs a Subscription of its own.
 *
 * Without an OperandRegistry, a service of an OperandConfig belongs to the Subscription or ClusterExtension of its name.
 * If the files have neither, its name is taken as a package's, which needs an OperatorGroup as a Subscription does. A
 * request's operand with a `kind` is an `Operand` in the request's namespace, instead of the service's.
 *
 * In a `templatingValueFrom`, the first of these that gives a value wins: `objectRef`, `secretKeyRef`,
 * `configMapKeyRef`, the same three under `default`, and `defaultValue`. A `conditional` stands alone. Its sides and
 * branches may be a `literal`, a `boolean`, a reference, or an `array` of those and of `map`s.
 *
 * Unlike ODLM, an update deletes a resource that you have removed from the list, and missing permissions are an error.
 * A resource that exists already, such as one that ODLM created, is left as it is: delete it to have it managed here.
 */
export function fromYaml(name: string, args: FromYamlArgs, opts?: pulumi.ComponentResourceOptions): Manifests {
  refuse(name, invalidOptions(shape(args ?? {}, "")));
  const { files = [], yaml, catalogs = [], kustomize = true } = args;
  const paths = [files].flat();
  const { texts, problems }: ReturnType<typeof readManifestFiles> =
    yaml === undefined
      ? readManifestFiles(paths, kustomize === true ? [] : kustomize)
      : { texts: [{ name: "yaml", text: yaml }], problems: [] };
  const unreadable = problems.map((problem) => blocker("manifest-invalid", problem));
  refuse(name, unreadable);

  const isList = !isObject(catalogs);
  const byName = Object.fromEntries(
    Object.entries<Catalog>(catalogs).map(([key, catalog]) => [isList ? pulumi.resourceName(catalog) : key, catalog]),
  );
  const given = { names: Object.keys(byName), standIn: isList };
  const declarations = readManifests(texts, given, placerOf(name, args));
  refuse(name, declarations.findings);
  refuse(name, invalidOptions(overrideProblems(args, declarations)));
  return new ManifestsComponent(name, declarations, byName, args, opts);
}
