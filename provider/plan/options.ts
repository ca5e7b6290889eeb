import type { Patch, RenderOptions } from "../bundle/model.js";
import { expectationShape } from "../checks/expectation.js";
import { readinessShape } from "../checks/readiness.js";
import { referencesShape } from "../checks/value-from.js";
import { acknowledgeShape } from "../common/acknowledge.js";
import { FORCE_NAMES, type ForceName } from "../common/findings.js";
import type { KubeObject } from "../common/objects.js";
import {
  anyObject,
  anything,
  dnsLabel,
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
  text,
  type Shape,
} from "../common/shape.js";
import type { Adoption, Expectation, ReadinessSignals } from "../model/change.js";
import type { CrdPolicy } from "../model/record.js";
import type { RegistryOptions } from "../oci/options.js";
import { verifyShape, type VerifyOptions } from "../signatures/options.js";
import type { PostRender } from "./post-render.js";

export const DEFAULT_TIMEOUT_SECONDS = 600;

export interface Prerequisite {
  readonly object: KubeObject;
  readonly createOnly?: boolean;
  readonly waitFor?: Expectation | string;
}

export type Force =
  boolean | readonly ForceName[] | { readonly checks: true | readonly ForceName[]; readonly forVersion: string };

/** An extension's options as plain values. `ExtensionArgs` documents them. */
export interface ExtensionOptions {
  readonly package?: string;
  readonly bundle?: { readonly image: string } | { readonly directory: string };
  readonly channel?: string;
  readonly version?: string;
  readonly startingVersion?: string;
  readonly updatePolicy?: "manual" | "automatic";
  readonly lock?: unknown;
  readonly namespace?: string;
  readonly config?: unknown;
  readonly prerequisites?: readonly Prerequisite[];
  readonly upgradeReadiness?: ReadinessSignals;
  readonly certificates?: RenderOptions["certificates"];
  readonly patches?: readonly Patch[];
  readonly postRender?: PostRender | readonly PostRender[];
  readonly imagePullSecrets?: readonly string[];
  readonly imageMirrors?: Readonly<Record<string, string>>;
  readonly pinImages?: boolean;
  readonly registry?: RegistryOptions;
  readonly verify?: VerifyOptions;
  readonly provided?: readonly string[];
  readonly force?: Force;
  readonly adopt?: boolean | Adoption;
  readonly takeOverFrom?: string;
  readonly rollback?: boolean;
  readonly crdsOnRemove?: CrdPolicy;
  readonly installAs?: string | { readonly name: string; readonly namespace?: string };
  readonly allowedKinds?: readonly string[];
  readonly acknowledge?: readonly string[];
  readonly timeoutSeconds?: number;
  readonly stableSeconds?: number;
  readonly graceSeconds?: number;
}

export const registryShape = fields({
  credentials: mapOf(fields({ username: text, password: text, token: text })),
  ca: text,
  insecureHosts: listOf(text),
  mirrors: mapOf(text),
  mirrorSets: listOf(text),
});

export const waitForShape = objectOr(expectationShape(), text);

const forceNames: Shape = (value, path) => (typeof value === "boolean" ? [] : listOf(oneOf(FORCE_NAMES))(value, path));

const objectShape = fields(
  {
    apiVersion: text,
    kind: text,
    metadata: fields({ name: text, namespace: dnsLabel }, { required: ["name"], open: true }),
  },
  { required: ["apiVersion", "kind", "metadata"], open: true },
);

/** The options that choose a bundle and decide what it renders to. */
export const renderShapes = {
  package: dnsLabel,
  bundle: fields({ image: text, directory: text }, { oneOf: ["image", "directory"] }),
  channel: text,
  version: text,
  lock: anything,
  namespace: dnsLabel,
  config: anything,
  certificates: oneOf(["self-signed", "cert-manager", "openshift"]),
  patches: listOf(
    fields(
      { target: fields({ kind: text, name: text }, { required: ["kind"] }), patch: anyObject },
      { required: ["target", "patch"] },
    ),
  ),
  postRender: functions,
  imagePullSecrets: listOf(text),
  imageMirrors: mapOf(text),
  registry: registryShape,
  verify: verifyShape,
};

export const extensionShapes: Record<keyof ExtensionOptions, Shape> = {
  ...renderShapes,
  pinImages: flag,
  startingVersion: text,
  updatePolicy: oneOf(["manual", "automatic"]),
  prerequisites: listOf(
    fields(
      { object: inTurn(objectShape, referencesShape), createOnly: flag, waitFor: waitForShape },
      { required: ["object"] },
    ),
  ),
  upgradeReadiness: readinessShape,
  provided: listOf(text),
  force: objectOr(fields({ checks: forceNames, forVersion: text }, { required: ["checks", "forVersion"] }), forceNames),
  adopt: objectOr(
    fields({ helmRelease: text, olm: rule("true", (value) => value === true) }, { oneOf: ["helmRelease", "olm"] }),
    flag,
  ),
  takeOverFrom: text,
  rollback: flag,
  crdsOnRemove: oneOf(["deleteIfUnused", "keep", "delete"]),
  installAs: objectOr(
    fields({ name: text, namespace: dnsLabel }, { required: ["name"] }),
    inTurn(
      text,
      rule('a ServiceAccount, as "name" or "namespace/name"', (value) =>
        /^([a-z0-9-]+\/)?[a-z0-9.-]+$|^system:serviceaccount:[^:]+:[^:]+$/.test(String(value)),
      ),
    ),
  ),
  allowedKinds: listOf(text),
  acknowledge: acknowledgeShape,
  timeoutSeconds: seconds,
  stableSeconds: rule("a number of seconds, or 0", (value) => Number.isFinite(value) && Number(value) >= 0),
  graceSeconds: seconds,
};

export function waivedFor(force: Force | undefined, version: string): ForceName[] {
  if (typeof force !== "object") return force ? [...FORCE_NAMES] : [];
  if (!("checks" in force)) return [...force];
  return force.forVersion.replace(/^v/, "") === version ? waivedFor(force.checks, version) : [];
}

export function expectationOf(waitFor: Expectation | string | undefined): Expectation | undefined {
  return typeof waitFor === "string" ? { condition: waitFor } : waitFor;
}

/** The Kubernetes user name of `installAs`. A bare name is an account in the operator's namespace. */
export function userOf(installAs: ExtensionOptions["installAs"], operatorNamespace: string): string | undefined {
  if (installAs === undefined || (typeof installAs === "string" && installAs.startsWith("system:"))) return installAs;
  const [name, namespace = operatorNamespace] =
    typeof installAs === "string" ? installAs.split("/").reverse() : [installAs.name, installAs.namespace];
  return `system:serviceaccount:${namespace}:${name}`;
}
