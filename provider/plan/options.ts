import type { Patch } from "../bundle/model.js";
import { dig, isObject } from "../common/json.js";
import {
  anyObject,
  anything,
  fields,
  flag,
  functions,
  inTurn,
  listOf,
  mapOf,
  objectOr,
  oneOf,
  rule,
  seconds,
  secondsOrZero,
  text,
  type Shape,
} from "../common/shape.js";
import type { RenderRequest } from "../formats/installable.js";
import { dnsLabel } from "../k8s/dns-names.js";
import type { KubeObject } from "../k8s/objects.js";
import { acknowledgeShape } from "../model/acknowledge.js";
import type { Adoption, ReadinessSignals, WaitFor } from "../model/change.js";
import { expectationShape } from "../model/expectation.js";
import { FORCE_NAMES, type ForceName } from "../model/findings-table.js";
import type { BundleSource } from "../model/properties.js";
import { readinessShape } from "../observe/readiness.js";
import type { RegistryOptions } from "../oci/options.js";
import { referencesShape } from "../references/value-from.js";
import { verifyShape, type VerifyOptions } from "../signatures/options.js";
import {
  addUp,
  append,
  appendBy,
  joinWaivers,
  mergeConfig,
  mergeKeys,
  mergeRegistry,
  narrowKinds,
  replace,
  type Join,
} from "./joins.js";
import type { PostRender } from "./post-render.js";

export const DEFAULT_TIMEOUT_SECONDS = 600;

export interface Prerequisite {
  readonly object: KubeObject;
  readonly createOnly?: boolean;
  readonly waitFor?: WaitFor | string;
  /** Set by `fromYaml`. */
  readonly fromOdlm?: boolean;
}

/** A member's demand that has joined its set's makes a list. */
type OneOrMore<T> = T | readonly T[];

interface VersionWaiver {
  readonly checks: true | readonly ForceName[];
  readonly forVersion: string;
}

/** A list holds a `VersionWaiver` only where a member's `force` has joined its set's. */
export type Force = boolean | VersionWaiver | readonly (ForceName | VersionWaiver)[];

export const registryShape = fields({
  credentials: mapOf(fields({ username: text, password: text, token: text })),
  ca: text,
  insecureHosts: listOf(text),
  mirrors: mapOf(text),
  mirrorSets: listOf(text),
}) as Shape<RegistryOptions>;

/** One of `others`, a chart, or manifests with their version. */
export function sourceShape(others: Readonly<Record<string, Shape>>): Shape {
  const manifests: Shape = (value, path) => (Array.isArray(value) ? listOf(text) : text)(value, path);
  const sources = { ...others, chart: text, manifests };
  return (value, path) => {
    const hasManifests = dig(value, "manifests") !== undefined;
    const rules = { oneOf: Object.keys(sources), required: hasManifests ? ["version"] : [] };
    return fields({ ...sources, ...(hasManifests && { version: text }) }, rules)(value, path);
  };
}

const bundleShape = sourceShape({ image: text, directory: text }) as Shape<Exclude<BundleSource, { cached: string }>>;
const nameShape = dnsLabel as Shape<string>;
const postRenderShape = functions as Shape<OneOrMore<PostRender>>;
const signersShape = verifyShape as Shape<OneOrMore<VerifyOptions>>;
const signalsShape = readinessShape as Shape<ReadinessSignals>;
const codesShape = acknowledgeShape as Shape<readonly string[]>;

export const waitForShape = objectOr(expectationShape({ failWhen: expectationShape() }), text);

const forceNames: Shape = (value, path) => (typeof value === "boolean" ? [] : listOf(oneOf(FORCE_NAMES))(value, path));

const objectShape = fields(
  {
    apiVersion: text,
    kind: text,
    metadata: fields({ name: text, namespace: dnsLabel }, { required: ["name"], open: true }),
  },
  { required: ["apiVersion", "kind", "metadata"], open: true },
);

const patchShape = fields(
  { target: fields({ kind: text, name: text }, { required: ["kind"] }), patch: anyObject },
  { required: ["target", "patch"] },
) as Shape<Patch>;

const prerequisiteShape = fields(
  { object: inTurn(objectShape, referencesShape), createOnly: flag, waitFor: waitForShape, fromOdlm: flag },
  { required: ["object"] },
) as Shape<Prerequisite>;

const forceShape = objectOr(
  fields({ checks: forceNames, forVersion: text }, { required: ["checks", "forVersion"] }),
  forceNames,
) as Shape<Force>;

const adoptShape = objectOr(
  inTurn(
    fields({
      helmRelease: text,
      olm: rule("true", (value) => value === true),
      releasedBy: listOf(oneOf(["pulumi", "flux", "argocd"])),
    }),
    rule("given helmRelease or olm, and not both", (value) => !(dig(value, "helmRelease") && dig(value, "olm"))),
  ),
  flag,
) as Shape<boolean | Adoption>;

const accountShape = objectOr(
  fields({ name: text, namespace: dnsLabel }, { required: ["name"] }),
  inTurn(
    text,
    rule('a ServiceAccount, as "name" or "namespace/name"', (value) =>
      /^([a-z0-9-]+\/)?[a-z0-9.-]+$|^system:serviceaccount:[^:]+:[^:]+$/.test(String(value)),
    ),
  ),
) as Shape<string | { readonly name: string; readonly namespace?: string }>;

const appendObjects = appendBy((prerequisite) =>
  [["apiVersion"], ["kind"], ["metadata", "namespace"], ["metadata", "name"]].map(
    (path) => dig(prerequisite, "object", ...path) ?? "",
  ),
);

/** All that the code knows of one option. */
export interface OptionRules {
  readonly shape: Shape;
  /** How a member's value joins its set's default. */
  readonly joins: Join;
  /** A member can't drop the default with `null`. */
  readonly isDemand?: boolean;
  /** It names one package's bundle, so a set's `defaults` can't have it. */
  readonly hasNoDefault?: boolean;
  /** What a preview can't tell while the value is unknown. */
  readonly decides?: "bundle" | "objects";
  /** An unknown part of it can stand as a placeholder in a preview. */
  readonly takesPlaceholders?: boolean;
  /** It identifies something in the cluster record and in messages, so it can't be kept secret. */
  readonly isName?: boolean;
  /** A change to it alone needs an update. It is part of the record's `request`, which is a stored format. */
  readonly isDiff?: boolean;
}

const namesBundle = { joins: replace, decides: "bundle", hasNoDefault: true, isName: true } as const;
const shapesObjects = { decides: "objects", isDiff: true } as const;

/** The options that choose a bundle and decide what it renders to. */
export const BUNDLE_OPTIONS = {
  package: { shape: nameShape, ...namesBundle },
  bundle: { shape: bundleShape, ...namesBundle },
  releaseName: { shape: nameShape, joins: replace, ...shapesObjects, isName: true, hasNoDefault: true },
  channel: { shape: text, ...namesBundle },
  version: { shape: text, ...namesBundle },
  lock: { shape: anything, ...namesBundle },
  namespace: { shape: nameShape, joins: replace, ...shapesObjects, isName: true },
  config: { shape: anything, joins: mergeConfig, isDiff: true, takesPlaceholders: true },
  certificates: { shape: oneOf(["self-signed", "cert-manager", "openshift"]), joins: replace, ...shapesObjects },
  patches: { shape: listOf(patchShape), joins: append, ...shapesObjects, takesPlaceholders: true },
  postRender: { shape: postRenderShape, joins: addUp, decides: "objects", isDemand: true },
  imagePullSecrets: { shape: listOf(text), joins: append, ...shapesObjects, isName: true },
  imageMirrors: { shape: mapOf(text), joins: mergeKeys, ...shapesObjects },
  registry: { shape: registryShape, joins: mergeRegistry, decides: "bundle" },
  verify: { shape: signersShape, joins: addUp, decides: "bundle", isDemand: true },
} satisfies Record<string, OptionRules>;

export const EXTENSION_OPTIONS = {
  ...BUNDLE_OPTIONS,
  pinImages: { shape: flag, joins: replace, decides: "objects" },
  startingVersion: { shape: text, ...namesBundle },
  updatePolicy: { shape: oneOf(["manual", "automatic"]), joins: replace },
  upgradeThrough: { shape: oneOf(["minors", "majors"]), joins: replace, decides: "bundle" },
  prerequisites: { shape: listOf(prerequisiteShape), joins: appendObjects, ...shapesObjects, takesPlaceholders: true },
  upgradeReadiness: { shape: signalsShape, joins: mergeKeys },
  provided: { shape: listOf(text), joins: append, isName: true },
  force: { shape: forceShape, joins: joinWaivers, isDiff: true },
  adopt: { shape: adoptShape, joins: replace },
  takeOverFrom: { shape: text, joins: replace },
  rollback: { shape: flag, joins: replace },
  crdsOnRemove: { shape: oneOf(["deleteIfUnused", "keep", "delete"]), joins: replace, isDiff: true },
  installAs: { shape: accountShape, joins: replace, isDiff: true, isName: true },
  allowedKinds: { shape: listOf(text), joins: narrowKinds, isDemand: true },
  acknowledge: { shape: codesShape, joins: append },
  timeoutSeconds: { shape: seconds, joins: replace },
  stableSeconds: { shape: secondsOrZero, joins: replace },
  graceSeconds: { shape: seconds, joins: replace },
  operandHealth: { shape: flag, joins: replace },
} satisfies Record<string, OptionRules>;

type Rows = typeof EXTENSION_OPTIONS;

/** An extension's options as plain values. `ExtensionArgs` documents them. */
export type ExtensionOptions = { readonly [Option in keyof Rows]?: Rows[Option]["shape"]["accepts"] };

export function shapesOf<Option extends string>(table: Readonly<Record<Option, OptionRules>>): Record<Option, Shape> {
  const rows = Object.entries<OptionRules>(table);
  return Object.fromEntries(rows.map(([option, { shape }]) => [option, shape])) as Record<Option, Shape>;
}

export function optionsWhere(test: (rules: OptionRules) => unknown): (keyof ExtensionOptions)[] {
  return (Object.keys(EXTENSION_OPTIONS) as (keyof ExtensionOptions)[]).filter((key) => test(EXTENSION_OPTIONS[key]));
}

/** The options that a bundle's rendering takes as they are. */
export function renderOptionsOf(options: ExtensionOptions, namespace: string): RenderRequest {
  const { releaseName, config, certificates, patches, imagePullSecrets, imageMirrors } = options;
  return { namespace, releaseName, config, certificates, patches, imagePullSecrets, imageMirrors };
}

/** The options that decide what gets applied, apart from the choice of version. An empty one counts as unset. */
export function requestOf(options: ExtensionOptions): unknown {
  const { config, bundle, pinImages } = options;
  return {
    ...Object.fromEntries(optionsWhere(({ isDiff }) => isDiff).map((key) => [key, options[key]])),
    config: isObject(config) && Object.keys(config).length === 0 ? undefined : config,
    prerequisites: options.prerequisites?.map(({ fromOdlm: _origin, ...prerequisite }) => prerequisite),
    image: dig(bundle, "image"),
    pinImages: pinImages || undefined,
  };
}

/** The checks that `force` waives for a version. With none given, those that it waives for every version. */
export function waivedFor(force: Force | undefined, version?: string): ForceName[] {
  if (typeof force !== "object") return force ? [...FORCE_NAMES] : [];
  if ("checks" in force) return force.forVersion.replace(/^v/, "") === version ? waivedFor(force.checks) : [];
  return [...new Set(force.flatMap((each) => (typeof each === "string" ? each : waivedFor(each, version))))];
}

export function expectationOf(waitFor: WaitFor | string | undefined): WaitFor | undefined {
  return typeof waitFor === "string" ? { condition: waitFor } : waitFor;
}

/** The Kubernetes user name of `installAs`. A bare name is an account in the operator's namespace. */
export function userOf(installAs: ExtensionOptions["installAs"], operatorNamespace: string): string | undefined {
  if (installAs === undefined || (typeof installAs === "string" && installAs.startsWith("system:"))) return installAs;
  const [name, namespace = operatorNamespace] =
    typeof installAs === "string" ? installAs.split("/").reverse() : [installAs.name, installAs.namespace];
  return `system:serviceaccount:${namespace}:${name}`;
}
