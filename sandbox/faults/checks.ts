import { canonicalJson, dig, objectsAt, textAt } from "../../provider/common/json.js";
import { describe, keyOf, type KubeObject } from "../../provider/k8s/objects.js";
import { ownersOf } from "../../provider/model/marks.js";
import type { ExtensionRecord } from "../../provider/model/record.js";
import { anonymous, OPERAND, packageIn } from "./operator.js";
import { SHARED_CRDS } from "./writes.js";

/** Every object in the cluster at one moment. */
export type Snapshot = readonly KubeObject[];

/** What one package has in the cluster, in terms that are alike for all packages: each object's content by its name. */
export type Shape = ReadonlyMap<string, string>;

/** Fields whose values differ from one installation to the next. */
const INDIVIDUAL = /^(clusterIPs?|caBundle|tls\.(crt|key)|ca\.crt|pulumi-olm\.dev\/(digest|inputs|operand-.+))$/;

function objectsOf(name: string | undefined, snapshot: Snapshot): KubeObject[] {
  return snapshot.filter((object) => packageIn(keyOf(object)) === name);
}

function isRecord({ apiVersion }: KubeObject): boolean {
  return apiVersion.startsWith("pulumi-olm.dev/");
}

function recordIn(objects: Snapshot): ExtensionRecord | undefined {
  return objects.find(isRecord)?.spec as ExtensionRecord | undefined;
}

/** All that a client can change. */
function contentOf({ metadata, status: _status, ...rest }: KubeObject): object {
  const { labels, annotations, finalizers, deletionTimestamp } = metadata;
  // A controller gathers an aggregated role's rules.
  return {
    ...rest,
    ...("aggregationRule" in rest && { rules: [] }),
    labels,
    annotations,
    finalizers,
    deletionTimestamp,
  };
}

function differences(before: Snapshot, after: Snapshot, content: (object: KubeObject) => unknown): string[] {
  const now = new Map(after.map((object) => [object.metadata.uid, object]));
  return before.flatMap((object) => {
    const live = now.get(object.metadata.uid);
    if (!live || live.metadata.deletionTimestamp) return [`${describe(object)} was deleted`];
    return canonicalJson(content(live)) === canonicalJson(content(object)) ? [] : [`${describe(object)} was changed`];
  });
}

export function foreignObjectsTouched(before: Snapshot, after: Snapshot): string[] {
  const [was = [], is = []] = [before, after].map((snapshot) =>
    objectsOf(undefined, snapshot).filter(({ metadata }) => !SHARED_CRDS.includes(metadata.name)),
  );
  const known = new Set(was.map(keyOf));
  const added = is.filter((object) => !known.has(keyOf(object))).map((object) => `${describe(object)} appeared`);
  return [...differences(was, is, contentOf), ...added].map((text) => `foreign object touched: ${text}`);
}

/** Only `destroy` may delete one, and only the operand. */
export function customResourcesLost(name: string, before: Snapshot, after: Snapshot, destroying: boolean): string[] {
  const resources = objectsOf(name, before).filter(
    ({ kind, metadata }) => kind === OPERAND.kind && !(destroying && metadata.name === OPERAND.metadata.name),
  );
  return differences(resources, after, ({ spec }) => spec).map((text) => `custom resource lost: ${text}`);
}

/** At any moment the record must list all that is marked as the package's, or no later run would find it. */
export function unrecordedObjects(name: string, snapshot: Snapshot): string[] {
  const listed = new Set(recordIn(objectsOf(name, snapshot))?.inventory.map(keyOf));
  return snapshot
    .filter((object) => ownersOf(object).includes(name) && !listed.has(keyOf(object)))
    .map((object) => `orphan: ${describe(object)} isn't in the record`);
}

function imagesRunning(objects: Snapshot): string[] {
  return objects
    .filter(({ kind, metadata }) => kind === "Pod" && !metadata.deletionTimestamp)
    .map((pod) => textAt(pod, "spec", "containers", 0, "image") ?? "");
}

/** A record that calls a version healthy must name the one that runs. */
export function untrueRecord(name: string, snapshot: Snapshot): string[] {
  const objects = objectsOf(name, snapshot);
  const record = recordIn(objects);
  if (!record?.installed || record.underway !== undefined || record.phase === "Removing") return [];
  const running = imagesRunning(objects);
  return running.length === 1 && running[0]?.endsWith(`:${record.installed.version}`)
    ? []
    : [`untrue record: it says ${record.phase} at ${record.installed.version}, and the pods run [${running.join()}]`];
}

function essenceOf(record: ExtensionRecord): object {
  const { phase, installed, previous, path, target, underway, lock, conditions, inventory } = record;
  const entries = inventory.map(({ kind, name, state, fresh, adopted }) => [kind, name, state, fresh, adopted].join());
  const versions = [installed, previous, ...(path ?? [])].map((pin) => pin?.version);
  return { phase, versions, target, underway, lock, conditions, inventory: entries.sort() };
}

function trustsItsCertificate(configuration: KubeObject, objects: Snapshot): boolean {
  const authority = dig(
    objects.find(({ type }) => type === "kubernetes.io/tls"),
    "data",
    "ca.crt",
  );
  const decoded = (value: unknown): string => Buffer.from(String(value), "base64").toString().trim();
  return objectsAt(configuration, "webhooks").every((webhook) =>
    decoded(dig(webhook, "clientConfig", "caBundle")).includes(decoded(authority)),
  );
}

export function shapeOf(name: string, snapshot: Snapshot): Shape {
  const objects = objectsOf(name, snapshot);
  const comparable = (object: KubeObject): unknown => {
    if (isRecord(object)) return essenceOf(object.spec as ExtensionRecord);
    const text = JSON.stringify(contentOf(object), (key, value: unknown) => {
      // It counts the rollouts, of which a rollback adds two.
      if (key === "deployment.kubernetes.io/revision") return undefined;
      return INDIVIDUAL.test(key) ? "" : value;
    });
    return [JSON.parse(text), trustsItsCertificate(object, objects)];
  };
  // A dependent has a random name, and goes with its owner.
  const independent = objects.filter(({ metadata }) => !metadata.ownerReferences?.length);
  const entries = independent.map((object) => [describe(object), canonicalJson(comparable(object))] as const);
  const pods = Object.entries(Object.groupBy(imagesRunning(objects), (image) => `Pod of ${image}`));
  return new Map(
    [...entries, ...pods.map(([key, all = []]) => [key, `${all.length}`] as const)].map(([key, content]) => [
      anonymous(key),
      anonymous(content),
    ]),
  );
}

/** Holds a package against what a run without faults gave. */
export function divergences(actual: Shape, expected: Shape): string[] {
  return [...new Set([...actual.keys(), ...expected.keys()])].flatMap((key) => {
    if (!expected.has(key)) return [`orphan: ${key} is left over`];
    if (!actual.has(key)) return [`not converged: ${key} is missing`];
    return actual.get(key) === expected.get(key)
      ? []
      : [`not converged: ${key} is ${actual.get(key)}, and should be ${expected.get(key)}`];
  });
}
