import { X509Certificate } from "node:crypto";
import type { WebhookClientConfig } from "kubernetes-types/admissionregistration/v1.js";
import { dig, textAt, textsAt } from "../../provider/common/json.js";
import { CRD_KIND, describe, groupKindOf, isCrd, keyOf, type KubeObject } from "../../provider/k8s/objects.js";
import type { WebhookConfiguration } from "../../provider/k8s/types.js";
import type { Action } from "../../provider/model/action.js";
import { ownersOf } from "../../provider/model/marks.js";
import { JOBS_KEY } from "./api-server/controllers.js";
import type { Store, Write } from "./api-server/store.js";
import {
  DATABASE_KIND,
  isKept,
  isMarkedAs,
  isOperand,
  isUnadopted,
  named,
  RECORD_KIND,
  recordIn,
  uidOf,
} from "./inspect.js";
import { GROUP, imageOf, PACKAGES } from "./operators.js";
import { isDeletion, subjectOf, type Witnessed } from "./oracle.js";
import { ownerOf, prerequisitesOf, type Program } from "./program.js";
import { USER } from "./user.js";

/** The UIDs of stranded operands, and of what a record listed when it was deleted. No run need find them again. */
export type Forgotten = ReadonlySet<string>;

function isShared(object: KubeObject): boolean {
  return groupKindOf(object) === RECORD_KIND || (isCrd(object) && !object.metadata.name.endsWith(GROUP));
}

function createdByUs(store: Store): KubeObject[] {
  const creations = store.log.filter(({ before, by, indirect }) => !before && !indirect && by !== USER);
  const uids = new Set(creations.map(({ object }) => uidOf(object)));
  return store.filter((object) => uids.has(uidOf(object)));
}

/** Whatever we have created is in the record of each package that marks it, or says that it was kept on purpose. */
export function unlisted(store: Store, forgotten: Forgotten): string[] {
  const listed = new Map(PACKAGES.map((name) => [name, new Set(recordIn(store, name)?.inventory.map(keyOf))]));
  return createdByUs(store)
    .filter((object) => !isShared(object) && !isOperand(object) && !forgotten.has(uidOf(object)))
    .filter((object) => {
      const owners = PACKAGES.filter((name) => isMarkedAs(object, name));
      return owners.length === 0 ? !isKept(object) : owners.some((name) => !listed.get(name)?.has(keyOf(object)));
    })
    .map((object) => `${describe(object)} is ours, and no record lists it`);
}

/** The user's objects that a failed adoption had to create anew, and has given back without our marks. */
export function restoredForUser({ before, after, writes, errors }: Witnessed): KubeObject[] {
  if (errors.length === 0) return [];
  const created = new Set(writes.flatMap((write) => (write.before ? [] : keyOf(write.object))));
  const isUsers = (object: KubeObject): boolean => created.has(keyOf(object)) && ownersOf(object).length === 0;
  const keys = before.filter(isUsers).map(keyOf);
  return after.filter((object) => isUsers(object) && keys.includes(keyOf(object)));
}

/** What stays keeps what it calls, however the run that deletes it ends. */
export function leftWithout({ writes, after }: Witnessed): string[] {
  const deleted = writes.filter((write) => write.by !== USER && isDeletion(write)).map(({ object }) => object);
  const isGone = (kind: string, name: unknown, namespace?: string): boolean =>
    deleted.some(
      (each) => each.kind === kind && each.metadata.name === name && each.metadata.namespace === namespace,
    ) && !after.get(kind === "Deployment" ? "Deployment.apps" : kind, String(name), namespace);
  const app = recordIn(after, "app");
  const needsDb = app?.installed && app.phase !== "Removing" && recordIn(after, "db") === undefined;
  return [
    ...webhooksIn(after)
      .filter(({ service }) => isGone("Service", service?.name, service?.namespace))
      .map(() => "a webhook is left without its Service"),
    ...named(after, "Deployment.apps", "db")
      .filter((deployment) => isUnadopted(after, deployment))
      .filter(({ spec, metadata }) =>
        isGone("ServiceAccount", dig(spec, "template", "spec", "serviceAccountName"), metadata.namespace),
      )
      .map(() => "the user's Deployment is left without its ServiceAccount"),
    ...(needsDb && isGone("Deployment", "db", app.namespace) ? ["app is left without db"] : []),
  ];
}

function webhooksIn(store: Store): WebhookClientConfig[] {
  return store
    .list("ValidatingWebhookConfiguration.admissionregistration.k8s.io")
    .flatMap((object) => (object as WebhookConfiguration).webhooks ?? [])
    .map(({ clientConfig }) => clientConfig);
}

/** Whether a Secret beside the webhook's Service holds a certificate for it, signed by a CA that the webhook trusts. */
function isTrusted(store: Store, { service, caBundle = "" }: WebhookClientConfig): boolean {
  const authorities = atob(caBundle).match(/-+BEGIN CERTIFICATE-+[^-]+-+END CERTIFICATE-+/g) ?? [];
  return store
    .list("Secret")
    .filter(({ metadata }) => metadata.namespace === service?.namespace)
    .flatMap((secret) => textAt(secret, "data", "tls.crt") ?? [])
    .map((encoded) => new X509Certificate(atob(encoded)))
    .some(
      (leaf) =>
        leaf.checkHost(`${service?.name}.${service?.namespace}.svc`) &&
        authorities.some((pem) => leaf.verify(new X509Certificate(pem).publicKey)),
    );
}

/** A removal that is refused has deleted no operand first. Only the extension's own delete can rebuild a lost record. */
export function refusedLate({ calls, before, writes }: Witnessed): string[] {
  if (!recordIn(before, "db")?.installed) return [];
  const refused = calls.some(
    (call) => call.method === "delete" && call.outcome === "failed" && subjectOf(call) === "db",
  );
  return writes
    .filter(({ object, after }) => refused && isOperand(object) && !after)
    .map(({ object }) => `${describe(object)} was deleted before the removal of db was refused`);
}

function imageIn(deployment: KubeObject): unknown {
  return dig(deployment, "spec", "template", "spec", "containers", 0, "image");
}

/** After an update of db that failed at its first hop, all that was there is still there, at the old version. */
export function notRolledBack({ calls, declared, before, after, writes }: Witnessed): string[] {
  const failed = calls.some(
    (call) => call.method !== "delete" && call.outcome === "failed" && subjectOf(call) === "db",
  );
  const tookHop = writes.some(
    ({ object }) => object.metadata.name === "db" && dig(object, "spec", "phase") === "Pruning",
  );
  if (!failed || tookHop || declared.db?.rollback === false) return [];
  return before
    .filter((object) => isMarkedAs(object, "db"))
    .flatMap((old) => {
      const live = after.get(groupKindOf(old), old.metadata.name, old.metadata.namespace);
      if (!live) return `${describe(old)} is gone after a rollback`;
      return imageIn(live) === imageIn(old) ? [] : `${describe(old)} has another image after a rollback`;
    });
}

/** What a user could tell from the cluster and the program, for a run to be refused or to fail without a fault. */
export function reasonsToFail({ before: store, stack, declared }: Witnessed): string[] {
  const [db, app] = PACKAGES.map((name) => recordIn(store, name));
  const isTheirs = (owner: string | undefined): boolean => owner !== undefined && owner !== ownerOf(stack);
  const stackOf = ({ metadata }: KubeObject): string | undefined =>
    metadata.annotations?.["pulumi-olm.dev/operand-stack"];
  const operands = store.list(DATABASE_KIND).filter(isOperand);
  const liveOperands = declared.operands.flatMap((spec) =>
    named(store, DATABASE_KIND, spec.name).map((live) => ({ spec, live })),
  );
  const removesDb = !declared.db && !isTheirs(db?.owner);
  const dbIsThere = db?.installed !== undefined && db.phase !== "Removing";
  const watched = declared.db ? declared.db.watchNamespace : db?.watchedNamespaces?.[0];
  const reasons = {
    "an image is missing":
      declared.db && (declared.db.missingImage ?? imageOf("db", declared.db.version).endsWith(":missing")),
    "the user runs db by hand, and the program doesn't adopt it as it is":
      declared.db &&
      !(declared.db.adopt && declared.db.version === "1.0.0" && declared.db.namespace === "operators") &&
      named(store, "Deployment.apps", "db").some((each) => isUnadopted(store, each)),
    "another stack has the package": PACKAGES.some(
      (name) => declared[name] && !declared[name].takeOverFrom && isTheirs(recordIn(store, name)?.owner),
    ),
    "another stack has the operand": liveOperands.some(
      ({ spec, live }) => !spec.takeOverFrom && isTheirs(stackOf(live)),
    ),
    "db isn't installed":
      !dbIsThere &&
      ((declared.app && !(declared.db && (declared.db.inSet === true || declared.app.waitsForDb))) ||
        (!declared.db && declared.operands.length > 0)),
    "app needs db": removesDb && (declared.app !== undefined || isTheirs(app?.owner)),
    "its own operand needs db": removesDb && declared.operands.length > 0,
    "another stack's operand needs db": removesDb && operands.some((live) => isTheirs(stackOf(live))),
    "neither a record nor an object tells db's version":
      declared.db &&
      !db?.installed &&
      store.filter((each) => each.kind === "OperatorCondition" && isMarkedAs(each, "db")).length !== 1 &&
      store.filter((each) => isMarkedAs(each, "db")).length > 0,
    "a removal has rebuilt db's record from a state that is behind the cluster":
      db?.phase === "Removing" &&
      named(store, "Deployment.apps", "db").some(
        (live) => declared.db && String(imageIn(live)) > imageOf("db", declared.db.version),
      ),
    "an immutable field changes": named(store, DATABASE_KIND, "seed").some(
      (seed) => declared.db?.prerequisites && dig(seed, "spec", "engine") !== declared.db.prerequisites.engine,
    ),
    "a CRD stores a version that the bundle lacks":
      declared.db?.version === "1.0.0" &&
      !db?.installed &&
      store.list(CRD_KIND).some((crd) => textsAt(crd, "status", "storedVersions").includes("v2")),
    "a renamed operand would be in another namespace": liveOperands.some(
      ({ live }) => live.metadata.namespace !== (watched ?? declared.db?.namespace ?? db?.namespace),
    ),
    "an interrupted removal has given up the CRD":
      !declared.db && declared.operands.length > 0 && !db?.inventory.some(({ name }) => name === `databases.${GROUP}`),
    "an operand isn't watched":
      watched !== undefined &&
      declared.operands.length > 0 &&
      store.log.some(({ object }) => isOperand(object) && object.metadata.namespace !== watched),
  };
  return Object.entries(reasons).flatMap(([reason, holds]) => (holds ? reason : []));
}

/** After an update that has installed or changed db, its webhook can be called and its Job has done its work. */
export function unfinished({ calls, declared: { db }, after: store }: Witnessed): string[] {
  if (!db || !calls.some((call) => call.method !== "delete" && subjectOf(call) === "db")) return [];
  return [
    db.version >= "2" &&
      !webhooksIn(store).some((each) => each.service?.namespace === db.namespace && isTrusted(store, each)) &&
      "db has no webhook that trusts its certificate",
    db.prerequisites !== undefined &&
      !dig(store.get("Secret", "credentials", db.namespace), "data", JOBS_KEY) &&
      "the Job hasn't filled its Secret",
  ].filter((problem) => problem !== false);
}

/** How the cluster differs from the program. */
export function divergences(store: Store, program: Program, forgotten: Forgotten): string[] {
  const ofExtensions = PACKAGES.flatMap((name) => {
    const spec = program[name];
    if (!spec) return [];
    const running = named(store, "Deployment.apps", name)
      // A copy that the user runs in another namespace, and that no run has adopted, is the user's.
      .filter(
        (deployment) =>
          deployment.metadata.namespace === spec.namespace ||
          (!forgotten.has(uidOf(deployment)) && ownersOf(deployment).length > 0),
      )
      .map((deployment) => `${String(imageIn(deployment))} in ${deployment.metadata.namespace}`);
    const record = recordIn(store, name);
    return [
      running.join() !== `${imageOf(name, spec.version)} in ${spec.namespace}` && `${name} runs [${running.join()}]`,
      (record?.phase !== "Installed" || record.installed?.version !== spec.version) &&
        `the record of ${name} says ${record?.phase} at ${record?.installed?.version}`,
      ...prerequisitesOf(spec).map(
        ({ object }) =>
          // A Job that has run needn't stay.
          object.kind !== "Job" &&
          !store.get(groupKindOf(object), object.metadata.name, spec.namespace) &&
          `${describe(object)} is missing`,
      ),
    ];
  });
  const ofOperands = program.operands.map(
    ({ name, size }) =>
      !named(store, DATABASE_KIND, name).some((live) => dig(live, "spec", "size") === size) &&
      `the operand ${name} isn't as declared`,
  );
  return [...ofExtensions, ...ofOperands].filter((problem) => problem !== false);
}

/**
 * An Operand whose create never returned is in no state. Only the removal of its stack's own extension can sweep it, and
 * only if that create made the object.
 */
export function strandedOperands({ calls, declared, faulted, before, after }: Witnessed): KubeObject[] {
  return calls
    .filter(
      ({ method, resource, outcome }) =>
        faulted && method === "create" && resource.kind === "Operand" && outcome !== "done",
    )
    .map((call) => subjectOf(call) ?? "")
    .flatMap((name) => named(declared.db ? before : after, DATABASE_KIND, name));
}

/** Once every stack is destroyed, only what was kept on purpose is left. */
export function leftovers(store: Store, forgotten: Forgotten): string[] {
  return [...store.list(RECORD_KIND), ...createdByUs(store).filter((object) => !isShared(object))]
    .filter((object) => !forgotten.has(uidOf(object)) && !isKept(object))
    .map((object) => `${describe(object)} is left after every stack was destroyed`);
}

const EFFECTS: Partial<Record<Action["do"], readonly string[]>> = {
  create: ["created"],
  recreate: ["deleted", "created"],
  delete: ["deleted"],
  unserve: ["deleted"],
};

/** Compares each object's creations and deletions, in order, and looks for changes that no action announced. */
export function departuresFrom(previewed: readonly Action[], writes: readonly Write[]): string[] {
  const direct = writes.filter(({ indirect, object }) => !indirect && !isShared(object) && !isOperand(object));
  const [planned, done] = [
    Map.groupBy(previewed, ({ ref }) => keyOf(ref)),
    Map.groupBy(direct, ({ object }) => keyOf(object)),
  ];
  return [...new Set([...planned.keys(), ...done.keys()])].flatMap((key) => {
    const actions = (planned.get(key) ?? [])
      .map((action) => action.do)
      .filter((verb) => verb !== "leave")
      // Each extension is previewed by itself, so two that share a new namespace both announce it. The second joins.
      .map((verb, at, all) => (verb === "create" && all[at - 1] === "create" ? "join" : verb));
    const effects = (done.get(key) ?? []).map(({ before, object }) =>
      !before ? "created" : object.metadata.deletionTimestamp ? "deleted" : "changed",
    );
    const agree =
      actions.flatMap((verb) => EFFECTS[verb] ?? []).join() ===
        effects.filter((effect) => effect !== "changed").join() &&
      (!effects.includes("changed") || actions.some((verb) => verb !== "create" && verb !== "delete"));
    return agree ? [] : `the preview said [${actions.join()}] of ${key}, and it was [${effects.join()}]`;
  });
}
