import { OlmError } from "../common/errors.js";
import { isObject, textAt } from "../common/json.js";
import { didYouMean } from "../common/suggest.js";
import { UNKNOWN } from "../common/unknown.js";
import { scopeOf } from "../crd/crd.js";
import { servedVersions, storageVersion, validateCustomResource } from "../crd/index.js";
import { childPath } from "../crd/model.js";
import { mergePlain } from "../k8s/merge.js";
import { describe, gvkOf, type KubeObject, type Metadata } from "../k8s/objects.js";
import { crdFor, kindDefinedBy } from "../k8s/types.js";
import type { Expectation } from "../model/change.js";
import { FENCE_VERSION } from "../model/crd-fence.js";
import { warning, type Finding } from "../model/findings.js";
import type { DeclaredOperand } from "../model/program.js";
import { withoutRepeatedKeys } from "../model/repeated-keys.js";

/** An operand's options as plain values. `OperandArgs` documents them. */
export interface OperandOptions {
  readonly object: {
    readonly apiVersion?: string;
    readonly kind: string;
    readonly metadata?: Partial<Metadata>;
    readonly [field: string]: unknown;
  };
  readonly fromExample?: boolean | string;
  readonly createOnly?: boolean;
  readonly adopt?: boolean;
  readonly takeOverFrom?: string;
  readonly waitFor?: Expectation | string;
  readonly timeoutSeconds?: number;
}

/** What an extension knows that bears on one operand. */
export interface OperandContext {
  readonly package: string;
  /** Both unset where the extension's record can't be read. */
  readonly namespace?: string;
  readonly watchedNamespaces?: readonly string[];
  /** The `namespace` of the operand's Kubernetes provider. */
  readonly providerNamespace?: string;
  readonly allowedKinds?: readonly string[];
  /** All of the extension's kinds, for suggestions. */
  readonly kinds: readonly string[];
  /** Those of the operand's kind. */
  readonly crds: readonly KubeObject[];
  readonly examples: readonly KubeObject[];
  /** For a kind without a CRD above. */
  readonly served?: { readonly apiVersion?: string; readonly namespaced: boolean };
}

/** What the extension filled in when the operand was created. Later changes to the extension leave it alone. */
export interface OperandDefaults {
  readonly kind: string;
  readonly apiVersion: string;
  readonly namespace?: string;
  readonly fromExample?: boolean | string;
  readonly example?: KubeObject;
}

export function sameKind(a: string | undefined, b: string): boolean {
  return a?.toLowerCase() === b.toLowerCase();
}

function exampleFor(
  { object, fromExample }: OperandOptions,
  { examples, package: name }: OperandContext,
): KubeObject | undefined {
  if (!fromExample) return undefined;
  const fitting = examples.filter(
    (example) => object.apiVersion === undefined || example.apiVersion === object.apiVersion,
  );
  const named = fitting.find(
    (example) => textAt(example, "metadata", "name") === (fromExample === true ? object.metadata?.name : fromExample),
  );
  const example = named ?? (fromExample === true ? fitting[0] : undefined);
  if (!example) {
    const others = examples.map((other) => `"${textAt(other, "metadata", "name")}" (${other.apiVersion})`).join(", ");
    throw new OlmError(
      `${name} has no such example of ${object.kind} at hand. ${others ? `It has ${others}.` : "Write the object out instead of using fromExample."}`,
    );
  }
  const { status: _status, metadata, ...body } = example;
  const { name: exampleName, labels, annotations } = metadata ?? {};
  // Merging leaves out the nulls of keys that were written without a value.
  return mergePlain({} as KubeObject, { ...body, metadata: { name: exampleName, labels, annotations } });
}

function defaultApiVersion(
  { object }: OperandOptions,
  context: OperandContext,
  preferred: readonly (string | undefined)[],
): string {
  const [crd, ...others] = context.crds;
  if (!crd || others.length > 0) {
    const known = preferred.find(Boolean) ?? context.served?.apiVersion;
    if (known) return known;
    const cause = crd ? `has several CRDs of kind ${object.kind}` : `has no CRD of kind ${object.kind}`;
    const fix = crd
      ? " Give the object an apiVersion."
      : `${didYouMean(object.kind, context.kinds)} A kind from elsewhere needs an apiVersion.`;
    throw new OlmError(`${context.package} ${cause}.${fix}`);
  }
  // What is written through a removal's fence would go with the CRD.
  const served = servedVersions(crd)
    .filter((version) => version !== FENCE_VERSION)
    .map((version) => `${kindDefinedBy(crd).group}/${version}`);
  const stored = `${kindDefinedBy(crd).group}/${storageVersion(crd)}`;
  return (
    [...preferred, stored].find((candidate) => candidate !== undefined && served.includes(candidate)) ??
    served[0] ??
    stored
  );
}

function defaultsFor(options: OperandOptions, context: OperandContext, earlier?: OperandDefaults): OperandDefaults {
  const { object, fromExample } = options;
  const kept = earlier && sameKind(earlier.kind, object.kind) ? earlier : undefined;
  const example = kept && kept.fromExample === (fromExample || undefined) ? kept.example : exampleFor(options, context);
  const apiVersion = object.apiVersion ?? defaultApiVersion(options, context, [kept?.apiVersion, example?.apiVersion]);
  const { group } = gvkOf({ apiVersion, kind: object.kind });
  const crd = context.crds.find((candidate) => kindDefinedBy(candidate).group === group);
  const namespaced = crd ? scopeOf(crd) !== "Cluster" : (context.served?.namespaced ?? true);
  const namespace = namespaced
    ? (kept?.namespace ?? context.providerNamespace ?? context.watchedNamespaces?.[0] ?? context.namespace ?? "")
    : undefined;
  return {
    kind: crd ? kindDefinedBy(crd).kind : object.kind,
    apiVersion,
    namespace,
    fromExample: fromExample || undefined,
    example,
  };
}

function mergedObject(
  { object }: OperandOptions,
  { kind, apiVersion, namespace, example }: OperandDefaults,
): KubeObject {
  const { status: _status, ...merged } = mergePlain<Record<string, unknown>>(example ?? {}, object);
  const {
    uid: _uid,
    resourceVersion: _version,
    creationTimestamp: _created,
    managedFields: _managers,
    generation: _generation,
    ...metadata
  } = (merged.metadata ?? {}) as Metadata;
  return {
    ...merged,
    apiVersion,
    kind,
    metadata: { ...metadata, namespace: namespace === undefined ? undefined : (metadata.namespace ?? namespace) },
  };
}

/** The object that these options and defaults give, with a warning for each repeated list entry that it loses. */
export function operandObject(options: OperandOptions, defaults: OperandDefaults): Omit<PlannedOperand, "defaults"> {
  const { objects, findings } = withoutRepeatedKeys([mergedObject(options, defaults)]);
  return { object: objects[0] as KubeObject, findings };
}

function without(paths: readonly string[], value: unknown, path = ""): unknown {
  if (Array.isArray(value)) return value.map((item, index) => without(paths, item, `${path}[${index}]`));
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(([key]) => !paths.includes(childPath(path, key)));
  return Object.fromEntries(kept.map(([key, item]) => [key, without(paths, item, childPath(path, key))]));
}

/** Many bundles' examples have fields that their own CRD lacks, which is nothing that their user could mend. */
function droppedFromExample({ example, apiVersion, kind }: OperandDefaults, { crds }: OperandContext): string[] {
  const crd = crdFor({ apiVersion, kind }, crds);
  const problems = crd && example ? validateCustomResource(crd, { ...example, apiVersion, kind }) : [];
  return problems.filter((problem) => problem.kind === "dropped").map(({ path }) => path);
}

export interface PlannedOperand {
  readonly object: KubeObject;
  /** To hand back as `earlier` in the next run. */
  readonly defaults: OperandDefaults;
  readonly findings: readonly Finding[];
}

/** The object to apply. Throws where its API version or example can't be found. */
export function planOperand(
  options: OperandOptions,
  context: OperandContext,
  earlier?: OperandDefaults,
): PlannedOperand {
  const found = defaultsFor(options, context, earlier);
  const dropped = droppedFromExample(found, context);
  const defaults = { ...found, example: without(dropped, found.example) as KubeObject | undefined };
  const { object, findings } = operandObject(options, defaults);
  const trimmed = `${describe(object)}: the example's fields ${dropped.join(", ")} are left out, as the CRD's schema lacks them.`;
  return {
    object,
    defaults,
    findings: [...(dropped.length > 0 ? [warning("operand-example-trimmed", trimmed)] : []), ...findings],
  };
}

/** Any part of the options may be `UNKNOWN`, or wrong. */
export function declarationOf(urn: string, { object }: OperandOptions): DeclaredOperand {
  const [name, namespace] = ["name", "namespace"].map((part) => textAt(object, "metadata", part));
  return { urn, kind: textAt(object, "kind") ?? UNKNOWN, name, namespace };
}
