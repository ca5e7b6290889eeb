import { digestOf } from "../common/fingerprint.js";
import { isDeployment, keyOf, type KubeObject } from "../k8s/objects.js";
import { inputsOf } from "../k8s/pod-inputs.js";
import type { CertificateRequest } from "./certificates.js";
import type { ForceName } from "./findings-table.js";
import type { GeneratedValue } from "./generated.js";
import type { ExtensionRecord, RebuiltRecord, Release, RemovalSettings } from "./record.js";

/**
 * A state that an object should be in.
 *
 * Every value that `jsonPath` finds must match. A status whose `observedGeneration` is behind doesn't count.
 */
export interface Expectation {
  /** A condition type in `status.conditions` that must be `True`. */
  readonly condition?: string;
  /** A path in kubectl's dialect, such as `{.status.phase}`. */
  readonly jsonPath?: string;
  /** The value that `jsonPath` must have, compared as text. */
  readonly equals?: string | number | boolean;
}

/** A state to wait for. */
export interface WaitFor extends Expectation {
  /** A state that ends the wait with an error, as the condition `Stalled` always does. */
  readonly failWhen?: Expectation;
}

/**
 * Ways to ask a running operator whether it may be replaced. All that are given must say yes.
 *
 * An OperatorCondition needs no option: it says yes when `Upgradeable` is `True` in `spec.overrides`, or else in
 * `spec.conditions`, and counts once either has that condition. If a version has set it, the next one in the same run
 * gets up to 30 seconds to set its own before its silence counts as a yes.
 *
 * An operator's author can put this shape, as JSON, in the CSV's annotation `pulumi-olm.dev/upgrade-readiness`. The
 * running version's annotation counts, and an installer's signals replace it.
 */
export interface ReadinessSignals {
  /**
   * An endpoint on the operator's pods, reached through the API server. Every pod must answer 2xx.
   *
   * If only some pods declare `port`, only they are asked. It takes `get` on `pods/proxy`.
   */
  readonly http?: { readonly port: number | string; readonly path: string; readonly scheme?: "http" | "https" };
  /** An annotation whose presence on a pod means "not now". */
  readonly podAnnotation?: string;
  /**
   * A state of the operator's custom resources: all of the kind, if no name is given. `equals` may be `$installedVersion`.
   *
   * That is the running version, so each new one must answer for itself, where an OperatorCondition's silence would
   * count as a yes. Without `name`, no objects is a yes.
   */
  readonly resource?: {
    readonly apiVersion: string;
    readonly kind: string;
    readonly name?: string;
    readonly namespace?: string;
  } & Expectation;
  /** How long an update waits for a yes. Unset: the extension's `timeoutSeconds`. */
  readonly timeoutSeconds?: number;
}

export type HookEvent = `${"pre" | "post"}-${"install" | "upgrade" | "delete"}`;

/** As in Helm. */
export interface Hook {
  readonly events: readonly HookEvent[];
  readonly weight: number;
  readonly deletePolicies: readonly string[];
}

/** An object that an extension wants in the cluster. */
export interface Declared {
  readonly object: KubeObject;
  /** Set where the user declared it and the bundle didn't. */
  readonly prerequisite?: { readonly createOnly?: boolean; readonly waitFor?: WaitFor };
  /** A bundle object that a prerequisite of the same name was merged into. */
  readonly extended?: boolean;
  /** A certificate Secret, whose data is made at apply. */
  readonly generated?: boolean;
  /** It holds secret values. */
  readonly secret?: boolean;
  /** Set where it is applied only at certain moments, and is no part of what runs. */
  readonly hook?: Hook;
  /** It is applied before any hook. */
  readonly early?: boolean;
}

/** One version on the way, rendered. */
export interface Hop {
  readonly release: Release;
  /** No list item of its objects, such as a variable, has a secret in its name. */
  readonly plainNames?: boolean;
  /** An upgrade edge leads here from the version before. */
  readonly byEdge: boolean;
  readonly namespace: string;
  readonly watchedNamespaces: readonly string[];
  readonly objects: readonly Declared[];
  /** By object: the keys of the bundle's Secret or ConfigMap that the program sets. Others' edits of the rest stay. */
  readonly declaredKeys?: Readonly<Record<string, readonly string[]>>;
  /** The prerequisites from ODLM's files, which leave an object that exists as it is, whatever it holds. */
  readonly fromOdlm?: readonly string[];
  readonly certificates: readonly CertificateRequest[];
  /** By the placeholders in its objects. */
  readonly generated?: readonly GeneratedValue[];
  /** With any secret among them masked. */
  readonly images: readonly string[];
}

export interface Adoption {
  readonly helmRelease?: string;
  readonly olm?: true;
  /** The tools that the user has made let go of the objects. */
  readonly releasedBy?: readonly FormerOwner[];
}

/** A tool that deletes or reapplies what it has installed, and that we can't stop from here. */
export type FormerOwner = "pulumi" | "flux" | "argocd";

/** The operator that an adoption finds on the cluster. */
export interface RunningOperator {
  /** Unset where neither its image nor its labels tell. */
  readonly version?: string;
  readonly image: string;
  /** It isn't the version that the adoption applies. */
  readonly differs: boolean;
}

/** Everything that one run is to do for one extension. Plain JSON: it travels from the program to the provider. */
export interface Change {
  readonly package: string;
  readonly owner: string;
  readonly startedAt: string;
  /** The digest of the bundle that was installed when this was planned. */
  readonly from?: string;
  /** The last is the target. Empty where the installed bundle can't be read and nothing is to change. */
  readonly hops: readonly Hop[];
  readonly request: string;
  readonly content?: string;
  readonly postRender?: ExtensionRecord["postRender"];
  readonly set?: string;
  /** Its set added it, and doesn't list it. */
  readonly dependency?: boolean;
  /** The extensions on the cluster that meet a requirement of a hop. */
  readonly reliesOn?: readonly string[];
  /** It has Pulumi's `protect`. */
  readonly protected?: boolean;
  /** Set where the record was lost. */
  readonly rebuilt?: RebuiltRecord;
  readonly provided: readonly string[];
  readonly waived: readonly ForceName[];
  readonly adopt?: Adoption;
  readonly running?: RunningOperator;
  readonly rollback: boolean;
  readonly readiness?: ReadinessSignals;
  /** Both only say how to wait, so no diff or fingerprint has them. Their defaults depend on what is awaited. */
  readonly stableSeconds?: number;
  readonly graceSeconds?: number;
  /** `false`: its custom resources aren't awaited. No diff has it either. */
  readonly operandHealth?: boolean;
  readonly removal: RemovalSettings;
  /** Field names that the user wrote in config, patches and postRender. The API server not knowing one is an error, not a quirk. */
  readonly userFields: readonly string[];
}

/** Each object once, as the last hop that has it declares it. */
export function distinctObjects(hops: readonly Hop[]): Declared[] {
  return [
    ...new Map(hops.flatMap(({ objects }) => objects).map((declared) => [keyOf(declared.object), declared])).values(),
  ];
}

export function mayDropField(change: Change, declared: Declared, field: string): boolean {
  return !declared.prerequisite && !declared.extended && !change.userFields.includes(field);
}

export function isOperatorDeployment({ object, prerequisite, hook }: Declared): boolean {
  return isDeployment(object) && !prerequisite && !hook;
}

/** A declared object, with the values that it refers to read where it is about to be applied. */
export interface Desired {
  readonly declared: Declared;
  readonly object: KubeObject;
  /** With the values that it refers to, where those can be read. It is only compared, and never shown. */
  readonly resolved?: KubeObject;
  readonly digest: string;
  /** The digest of an operator's pod template. */
  readonly template?: string;
}

/** Of the options that make Pulumi update the extension, and change none of its objects. A signal may hold a secret. */
export function settingsDigest({ rollback, adopt, removal, provided, waived, readiness = {} }: Change): string {
  return digestOf({ rollback, adopt, removal, provided, waived, signals: Object.keys(readiness) });
}

/** The version that an adoption upgrades from, as it is shown. Unset where it changes none. */
export function adoptedFrom({ running }: Change): string | undefined {
  return running?.differs ? (running.version ?? "unknown") : undefined;
}

/** The prerequisites and certificates whose change must restart a Deployment's pods. */
export function inputsUsedBy(deployment: KubeObject, hop: Hop): Declared[] {
  const inputs = new Set(inputsOf(deployment).map(({ ref }) => keyOf(ref)));
  return hop.objects.filter(
    ({ object, prerequisite, extended, generated }) =>
      (prerequisite ?? extended ?? generated) && inputs.has(keyOf(object)),
  );
}

export function targetVersionOf({ hops }: Change): string {
  return hops.at(-1)?.release.version ?? "";
}

export function objectsIn({ objects }: Pick<Hop, "objects">): KubeObject[] {
  return objects.map(({ object }) => object);
}

/** Those of all hops, each once. */
export function objectsOfChange({ hops }: Change): KubeObject[] {
  return distinctObjects(hops).map(({ object }) => object);
}

export function operatorDeploymentsOf(hop: Hop): KubeObject[] {
  return hop.objects.filter(isOperatorDeployment).map(({ object }) => object);
}
