import { isDeepStrictEqual } from "node:util";
import { digestOf } from "../common/fingerprint.js";
import { restoredCrd } from "../crd/served-versions.js";
import { withEncodedData } from "../k8s/apply-quirks.js";
import { isJob, isNamespace, rulesFor, STAGES, type Stage } from "../k8s/kinds.js";
import { ownedPart, pullSecretsOf } from "../k8s/managed-fields.js";
import { mergePlain } from "../k8s/merge.js";
import { describe, isCrd, keyOf, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { podOf } from "../k8s/pods.js";
import { isTrue } from "../k8s/types.js";
import { findingsOf, refuse, refuseUnread, type Action } from "../model/action.js";
import {
  caBundleHolders,
  caFor,
  issuedInto,
  trusting,
  withCertificates,
  type IssuedCertificate,
} from "../model/certificates.js";
import { inputsUsedBy, isOperatorDeployment, type Declared, type Desired, type Hop } from "../model/change.js";
import { blocker, note, warning, type Finding } from "../model/findings.js";
import { generatedIn, placeholdersIn } from "../model/generated.js";
import { valueOf, type Observed } from "../model/live.js";
import {
  Annotation,
  annotationOf,
  isOwnedBy,
  OWNER_PREFIX,
  ownersOf,
  restartMarksOf,
  shippedKeysOf,
  withAnnotations,
} from "../model/marks.js";
import { entryFor, type ExtensionRecord, type InventoryEntry } from "../model/record.js";
import { hasRecordedFields } from "../model/recorded-fields.js";
import { withSettled, type SettledValues } from "./generated.js";
import { sparingOthers } from "./others-fields.js";
import { differingLabels, ownershipOf, type DecisionContext } from "./ownership.js";
import { sparingEditedKeys, type SparedKeys } from "./shipped-keys.js";
import { isExempting } from "./webhook-exemption.js";
import { decideWrite } from "./write.js";

/** What a hop's steps find out for those that follow, in a preview and in an update alike. */
export interface HopFacts {
  certificates: readonly IssuedCertificate[];
  generated?: SettledValues;
  /** A former owner's objects that the hop's replace. */
  retired?: readonly KubeObject[];
  /**
   * An earlier run left a hop partly applied. It may have stopped between taking an object's fields over and applying
   * it, after which the object only looks up to date.
   */
  readonly resumes?: boolean;
}

export type HopContext = DecisionContext & Readonly<HopFacts> & { readonly hop: Hop };

/** A hop's objects in the order of their applying. Prerequisites go one by one, as each may need the last. */
export function stagesOf(objects: readonly Declared[]): { name: Stage; objects: readonly Declared[] }[] {
  const byStage = Map.groupBy(
    objects.filter(({ hook }) => !hook),
    ({ object, prerequisite }): Stage =>
      prerequisite && !isNamespace(object) ? "prerequisites" : rulesFor(object).stage,
  );
  return STAGES.flatMap((name) => {
    const members = byStage.get(name) ?? [];
    const batches = name === "prerequisites" ? members.map((member) => [member]) : [members];
    return batches.filter((batch) => batch.length > 0).map((batch) => ({ name, objects: batch }));
  });
}

/** The CRD that a hop applies. The installed version's may have to come back over that of an unfinished upgrade. */
export function crdToApply({ record }: DecisionContext, hop: Hop, crd: KubeObject, live: KubeObject): KubeObject {
  return hop.release.digest === record?.installed?.digest ? restoredCrd(crd, live) : crd;
}

/** With what only the cluster knows: certificates, and the mark that restarts pods when what they read has changed. */
function completed({ hop, record, certificates, generated }: HopContext, { declared, object }: Desired): KubeObject {
  const filled = withCertificates(generated ? withSettled(object, generated) : object, certificates);
  const inputs = (isOperatorDeployment(declared) ? inputsUsedBy(object, hop) : []).flatMap(
    (used) => issuedInto(used.object, certificates)?.certificate ?? entryFor(record, used.object)?.digest ?? [],
  );
  const annotations = { [Annotation.inputs]: inputs.length > 0 && digestOf(inputs) };
  return inputs.length === 0 ? filled : mergePlain(filled, { spec: { template: { metadata: { annotations } } } });
}

/** The parts that `completed` sets, which no digest covers. */
function completionOf(object: KubeObject): unknown {
  return [
    restartMarksOf(object),
    caBundleHolders(object).map(({ caBundle }) => caBundle),
    withEncodedData(object).data,
  ];
}

function hasCompletion(desired: Desired, object: KubeObject, live: KubeObject): boolean {
  if (placeholdersIn(desired.object).length === 0) return isDeepStrictEqual(completionOf(object), completionOf(live));
  const [wanted, present] = [withEncodedData(object), live].map((each) => generatedIn(desired.object, each));
  const isPreviewed = placeholdersIn(object).length > 0;
  return restartMarksOf(object) === restartMarksOf(live) && (isPreviewed || isDeepStrictEqual(wanted, present));
}

function isUpToDate(
  owner: string,
  desired: Desired,
  object: KubeObject,
  live: KubeObject,
  entry?: InventoryEntry,
): boolean {
  return (
    entry?.digest === desired.digest &&
    annotationOf(live, Annotation.digest) === desired.digest &&
    ownersOf(live).includes(owner) &&
    hasRecordedFields(live, entry) &&
    (entry.pullSecrets ?? []).every((name) => pullSecretsOf(live).includes(name)) &&
    !isExempting(live, owner) &&
    (object === desired.object || hasCompletion(desired, object, live))
  );
}

function existingFindings(live: KubeObject, { object }: Declared): Finding[] {
  if (!isNamespace(live))
    return [note("prerequisite-exists", `Prerequisite ${describe(live)} already exists, and is left as it is.`)];
  const missing = differingLabels(live, object).join(", ");
  const text = `${describe(live)} isn't ours, so it doesn't get the labels ${missing}. Set them yourself if the operator needs them.`;
  return missing ? [warning("namespace-labels-not-set", text)] : [];
}

/** Marks the object as ours, and leaves its content as it is. */
function join(owner: string, live: KubeObject, facts: Partial<InventoryEntry>): Action {
  const digest = annotationOf(live, Annotation.digest);
  const entry = { uid: live.metadata.uid, digest, ...facts, fields: undefined, pullSecrets: undefined };
  const joined = { ref: refOf(live), live, entry };
  if (ownersOf(live).includes(owner)) return { ...joined, do: "leave" };
  return { ...joined, do: "join", patch: { metadata: { labels: { [OWNER_PREFIX + owner]: "true" } } } };
}

/** Nobody can merge an edit of a configuration file with the bundle's. A Secret's value may be its only copy, and stays. */
function editClash(
  { change, record, hop }: HopContext,
  { digest }: Desired,
  live: KubeObject,
  { changed, unnoted }: SparedKeys,
): Finding | undefined {
  const isUpgrade = record?.installed ? record.installed.digest !== hop.release.digest : change.running?.differs;
  const isShippedAlike = !isUpgrade || annotationOf(live, Annotation.digest) === digest;
  const keys = [...changed, ...(isShippedAlike ? [] : unnoted)].join(", ");
  if (!keys) return undefined;
  const release = `${change.package} ${hop.release.version}`;
  const clash = shippedKeysOf(live)
    ? `${describe(live)} was edited on the cluster, and ${release} changes the same keys: ${keys}.`
    : `${describe(live)} may have been edited on the cluster, as ${release} has other values for its keys: ${keys}.`;
  const fix = `Set the value that you want in patches. To take the new one, delete the key from the ${live.kind}.`;
  return live.kind === "ConfigMap"
    ? blocker("edit-conflict", `${clash} ${fix}`)
    : warning("object-edited", `${clash} The update keeps the cluster's values. ${fix}`);
}

function decideOwned(context: HopContext, desired: Desired, observed: Observed, adopted?: boolean): Action {
  const { change, record, hop, certificates } = context;
  const { declared, digest, template } = desired;
  const entry = entryFor(record, declared.object);
  const live = valueOf(observed.live);
  const staying = live?.metadata.deletionTimestamp ? undefined : live;
  const trusts = caFor(declared.object, certificates) === undefined ? undefined : true;
  const origin = staying && adopted && (change.adopt?.olm ?? record?.fromOlm) && { fromOlm: true };
  const facts = { prerequisite: declared.prerequisite && true, trusts, adopted: staying && adopted, ...origin };
  const object = completed(context, desired);
  const marked = (content: KubeObject): KubeObject => withAnnotations(content, { [Annotation.digest]: digest });
  if (isJob(object)) {
    const stands = staying && annotationOf(staying, Annotation.digest) === digest && !isTrue(staying, "Failed");
    // Its digest is recorded only with its result.
    if (stands) return join(change.package, staying, { ...facts, digest: entry?.digest });
    // The TTL comes only once the result is recorded, or the Job could vanish unseen.
    const job = marked(mergePlain(object, { spec: { ttlSecondsAfterFinished: null } }));
    const immutable = "a Job can't be changed, so it runs again";
    return decideWrite(change.package, job, { ...observed, immutable }, { entry: facts, declared });
  }
  if (staying && declared.prerequisite?.createOnly) return join(change.package, staying, facts);
  const declaredKeys = declared.prerequisite ? undefined : hop.declaredKeys?.[keyOf(object)];
  const generatedKeys = Object.entries(desired.object.stringData ?? desired.object.data ?? {}).flatMap(
    ([key, value]) => (placeholdersIn(value).length > 0 ? key : []),
  );
  const replacesRelease = adopted === true && hop.release.helm !== undefined;
  const spared =
    declaredKeys && !trusts
      ? sparingEditedKeys(object, staying, [...declaredKeys, ...generatedKeys], replacesRelease)
      : undefined;
  // The program may have declared a key with the very value that the bundle ships.
  const sparesAlike = [undefined, annotationOf(spared?.object, Annotation.shippedKeys)].includes(
    annotationOf(staying, Annotation.shippedKeys),
  );
  if (staying && !context.resumes && sparesAlike && isUpToDate(change.package, desired, object, staying, entry))
    return { do: "leave", ref: refOf(staying), live: staying, entry: facts };
  const clash = staying && spared && editClash(context, desired, staying, spared);
  if (staying && clash?.severity === "error") return refuse(staying, clash.code, clash.message);
  const form = staying && isCrd(object) ? crdToApply(context, hop, object, staying) : (spared?.object ?? object);
  const content = staying
    ? sparingOthers(change.package, form, staying, entry && { ...entry, trusts }, observed)
    : form;
  const pullSecrets = pullSecretsOf(object);
  const secret = declared.secret || placeholdersIn(podOf(desired.object)?.spec).length > 0 || undefined;
  const tracksFields = !declared.prerequisite?.createOnly;
  const write = decideWrite(change.package, marked(content), observed, {
    declared,
    tracksFields,
    ...(isCrd(object) && change.waived.includes("crdSafety") && { forced: true }),
    entry: {
      ...facts,
      secret,
      plainNames: secret && hop.plainNames,
      generated: generatedKeys.length > 0 || undefined,
      digest,
      template,
      pullSecrets: tracksFields && pullSecrets.length > 0 ? pullSecrets : undefined,
    },
  });
  return clash ? { ...write, findings: [clash, ...findingsOf([write])] } : write;
}

/** What an install, an upgrade, a repair or an adoption does with one object that the hop declares. */
export function decideApply(context: HopContext, desired: Desired, observed: Observed): Action {
  const { declared, digest } = desired;
  const ref = refOf(declared.object);
  const entry = entryFor(context.record, ref);
  const hasRun =
    isJob(ref) && entry?.state === "Ready" && (entry.digest === digest || declared.prerequisite?.createOnly);
  if (hasRun) return { do: "leave", ref };
  if (observed.live.is === "unknown") return refuseUnread(ref, observed.live.why);
  const live = valueOf(observed.live);
  if (!live || live.metadata.deletionTimestamp) return decideOwned(context, desired, observed);
  const ownership = ownershipOf(context, desired, live);
  if (ownership.is === "refused") return refuse(ref, "object-not-ours", ownership.reason);
  if (ownership.is === "ours") return decideOwned(context, desired, observed, entry?.adopted);
  if (ownership.is === "existing") {
    const foreign = { uid: undefined, digest: undefined, fields: undefined };
    const facts = { ...foreign, state: "Existing", prerequisite: declared.prerequisite && true } as const;
    return { do: "leave", ref, live, entry: facts, findings: existingFindings(live, declared) };
  }
  const action = decideOwned(context, desired, observed, true);
  if (action.do === "refuse") return action;
  const findings = [
    note("object-adopted", `${describe(live)} exists and will be taken over.`),
    ...findingsOf([action]),
  ];
  return action.do === "update" ? { ...action, do: "adopt", findings } : { ...action, findings };
}

/** Callers learn a new CA, beside the old one, before any pod can serve with it. */
export function decideTrust(record: ExtensionRecord, ref: ObjectRef, ca: string, observed: Observed): Action {
  const [live, entry] = [valueOf(observed.live), entryFor(record, ref)];
  if (!live || !entry?.trusts || !isOwnedBy(live, record.package, entry)) return { do: "leave", ref };
  return { do: "update", ref, live, object: trusting(ownedPart(live), ca) };
}
