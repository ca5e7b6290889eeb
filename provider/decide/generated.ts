import type { X509Certificate } from "node:crypto";
import { digestOf } from "../common/fingerprint.js";
import { dataOf } from "../k8s/data-keys.js";
import { isJob, isWorkload, rulesFor } from "../k8s/kinds.js";
import { mergePlain } from "../k8s/merge.js";
import { keyOf, type KubeObject } from "../k8s/objects.js";
import { inputsOf } from "../k8s/pod-inputs.js";
import { podOf } from "../k8s/pods.js";
import { certificatesIn } from "../model/certificates.js";
import { objectsIn, type Hop } from "../model/change.js";
import { generatedIn, pemIn, placeholdersIn, withGenerated, type Scalar } from "../model/generated.js";
import { liveIn, type LiveState } from "../model/live.js";
import { Annotation } from "../model/marks.js";

const YEAR = 365 * 86_400_000;

/** What a hop's placeholders stand for on this cluster. */
export interface SettledValues {
  /** By placeholder. A preview has none, so that no report can show one. */
  readonly values?: readonly (Scalar | undefined)[];
  /** By workload: changes when what its pods read does, as a chart's own checksum of that is kept. */
  readonly marks: Readonly<Record<string, string | undefined>>;
  readonly renewAt?: string;
}

function certificatesAmong(values: readonly (Scalar | undefined)[]): X509Certificate[] {
  return values.flatMap((value) => certificatesIn(pemIn(value) ?? "")[0] ?? []);
}

/** Nothing renews between runs, so that is once a third of its life, or a year, is left. */
function dueOf(certificates: readonly X509Certificate[]): number {
  const dues = certificates.map(
    ({ validFrom, validTo }) => Date.parse(validTo) - Math.min(YEAR, (Date.parse(validTo) - Date.parse(validFrom)) / 3),
  );
  return Math.min(...dues);
}

function namesOf(certificates: readonly X509Certificate[]): string[] {
  return certificates.flatMap(({ subjectAltName }) => subjectAltName?.split(", ") ?? []);
}

/** Which of the certificates is signed by which, as pairs of their places. */
function signaturesAmong(values: readonly (Scalar | undefined)[]): string[] {
  const all = values.map((value) => certificatesAmong([value])[0]);
  return all.flatMap((signed, at) =>
    all.flatMap((signer, by) => (signer && signed?.verify(signer.publicKey) ? `${at} ${by}` : [])),
  );
}

/** The objects whose live state `settleGenerated` reads. */
export function holdersOfGenerated(hop: Hop): KubeObject[] {
  const objects = objectsIn(hop);
  const holders = hop.generated ? objects.filter((object) => placeholdersIn(object).length > 0) : [];
  const keys = new Set(holders.map(keyOf));
  const readers = objects.filter(
    (each) =>
      isWorkload(each) &&
      !isJob(each) &&
      (keys.has(keyOf(each)) || inputsOf(each).some(({ ref }) => keys.has(keyOf(ref)))),
  );
  const inputs = new Set(readers.flatMap(inputsOf).map(({ ref }) => keyOf(ref)));
  return [
    ...new Set([
      ...holders,
      ...readers,
      ...objects.filter((each) => rulesFor(each).holds === "keys" && inputs.has(keyOf(each))),
    ]),
  ];
}

/** Keeps each value that the cluster has. Certificates, their keys and CA bundles are kept or renewed together. */
export function settleGenerated(hop: Hop, state: { readonly live: LiveState }): SettledValues {
  const { generated = [] } = hop;
  const holders = holdersOfGenerated(hop);
  // A Secret has the last word on its values, as whatever else holds one is a copy.
  const bySay = holders.toSorted((a, b) => Number(a.kind === "Secret") - Number(b.kind === "Secret"));
  const kept = new Map(
    bySay.flatMap((object) => {
      const live = liveIn(state, object);
      if (!live) return [];
      const [wanted, present] = [object, live].map(({ metadata }) => metadata.annotations?.[Annotation.hashed]);
      const hasNewPasswords = present !== undefined && present !== wanted;
      return generatedIn(object, live).filter(([index]) => !(hasNewPasswords && generated[index]?.isHash));
    }),
  );
  const ofCertificates = generated.flatMap(({ isCertificate }, index) => (isCertificate ? index : []));
  const keptParts = ofCertificates.map((index) => kept.get(index));
  const renewedParts = ofCertificates.map((index) => generated[index]?.renewed);
  const current = certificatesAmong(keptParts);
  const wanted = namesOf(certificatesAmong(generated.map(({ renewed }) => renewed)));
  // A renewal that was cut short leaves a new certificate beside an old CA bundle.
  const signatures = signaturesAmong(keptParts);
  const belongTogether = signaturesAmong(renewedParts).every((pair) => signatures.includes(pair));
  const isSound =
    belongTogether &&
    ofCertificates.every((index) => kept.has(index)) &&
    dueOf(current) > Date.now() &&
    wanted.every((name) => namesOf(current).includes(name));
  const hasAny = ofCertificates.some((index) => kept.has(index));
  const values = generated.map(({ value, renewed, isCertificate }, index) =>
    isCertificate && !isSound ? (hasAny ? renewed : value) : (kept.get(index) ?? value),
  );
  const marks = holders
    .filter((each) => isWorkload(each) && !isJob(each))
    .map((workload) => {
      const inputs = holders.filter(
        (each) => rulesFor(each).holds === "keys" && inputsOf(workload).some(({ ref }) => keyOf(ref) === keyOf(each)),
      );
      const [next, present] = [
        (each: KubeObject): KubeObject => withGenerated(each, values),
        (each: KubeObject): KubeObject => liveIn(state, each) ?? { ...each, data: {}, stringData: {} },
      ].map((form) => digestOf(inputs.map((each) => Object.fromEntries(dataOf(form(each))))));
      const live = liveIn(state, workload);
      // The pods of a release that was taken over have no mark, and get none until they must restart anyway.
      const isUnmarked = live !== undefined && podOf(live)?.metadata?.annotations?.[Annotation.generated] === undefined;
      return [keyOf(workload), isUnmarked && next === present ? undefined : next] as const;
    });
  const due = dueOf(certificatesAmong(ofCertificates.map((index) => values[index])));
  return {
    values,
    marks: Object.fromEntries(marks),
    renewAt: Number.isFinite(due) ? new Date(due).toISOString() : undefined,
  };
}

export function withSettled(object: KubeObject, { values, marks }: SettledValues): KubeObject {
  const filled = values && placeholdersIn(object).length > 0 ? withGenerated(object, values) : object;
  const mark = marks[keyOf(object)];
  const isMarkable = mark !== undefined && rulesFor(object).pod?.join() === "spec,template";
  return isMarkable
    ? mergePlain(filled, { spec: { template: { metadata: { annotations: { [Annotation.generated]: mark } } } } })
    : filled;
}
