import { dig } from "../../provider/common/json.js";
import { CRD_KIND, describe, gvkOf, isCrd, keyOf, type KubeObject } from "../../provider/k8s/objects.js";
import type { CrdPolicy } from "../../provider/model/record.js";
import type { Store, Write } from "./api-server/store.js";
import type { Call } from "./engine.js";
import { isKept, isMarkedAs, isOperand, isUnadopted, named, recordIn, uidOf } from "./inspect.js";
import { GROUP, PACKAGES, type PackageName } from "./operators.js";
import { ownerOf, rivalOf, type Program, type StackName } from "./program.js";
import { USER, USERS_KEY } from "./user.js";

/** One run of Pulumi, as somebody who watches it and the cluster sees it. */
export interface Witnessed {
  readonly stack: StackName;
  /** What is meant to stay: the program, or in a destroy whatever is not its target. */
  readonly declared: Program;
  readonly calls: readonly Call[];
  readonly errors: readonly string[];
  readonly faulted: boolean;
  readonly before: Store;
  readonly after: Store;
  readonly writes: readonly Write[];
}

/** Where a fault leaves it open whether something took effect, both outcomes are listed. */
export interface Rights {
  /** By package, or by an operand's key: the stacks that may remove it. */
  readonly holders: Readonly<Record<string, readonly StackName[]>>;
  readonly crdsOnRemove: readonly CrdPolicy[];
}

export const NO_RIGHTS: Rights = { holders: {}, crdsOnRemove: [] };

/** The package of an Installation, or the name of an Operand's object. */
export function subjectOf({ resource: { kind, inputs } }: Pick<Call, "resource">): string | undefined {
  if (kind !== "Installation" && kind !== "Operand") return undefined;
  return String(kind === "Installation" ? inputs.package : dig(inputs, "object", "metadata", "name"));
}

/** A stack gains what it has created or updated, and settings take effect when their update succeeds. */
export function rightsAfter(rights: Rights, { stack, declared, calls, faulted, before }: Witnessed): Rights {
  const holders = { ...rights.holders };
  let { crdsOnRemove } = rights;
  for (const call of calls.filter(({ method }) => method === "create" || method === "update")) {
    const subject = subjectOf(call);
    const done = call.outcome === "done";
    // An abandoned extension is in no stack's state, so it goes to whoever claims it.
    const isFree = (name: PackageName): boolean =>
      !recordIn(before, name)?.installed || recordIn(before, name)?.abandoned === true;
    const isFirst = PACKAGES.some((name) => name === subject && isFree(name));
    if (subject === undefined || !(done || faulted || isFirst)) continue;
    const key = call.resource.kind === "Operand" ? String(call.resource.inputs.identity) : subject;
    holders[key] = [stack, ...(done ? [] : (holders[key] ?? []))];
    const policy = declared.db?.crdsOnRemove ?? "deleteIfUnused";
    if (subject === "db")
      crdsOnRemove = done ? [policy] : [policy, ...crdsOnRemove, ...(isFirst ? ["deleteIfUnused" as const] : [])];
  }
  // A stack that lets go of an extension leaves it to one that has begun to take it over.
  for (const name of PACKAGES) {
    const letsGo =
      !declared[name] && calls.some(({ method, resource }) => method === "delete" && resource.inputs.package === name);
    const held = holders[name] ?? [];
    if (letsGo && held.includes(stack) && recordIn(before, name)?.owner === ownerOf(rivalOf(stack)))
      holders[name] = [...held, rivalOf(stack)];
  }
  return { holders, crdsOnRemove };
}

/** The rights of two runs that overlapped, of which either may have had the last word. */
export function either(one: Rights, other: Rights): Rights {
  const holders = { ...one.holders };
  for (const [key, stacks] of Object.entries(other.holders)) holders[key] = [...(holders[key] ?? []), ...stacks];
  return { holders, crdsOnRemove: [...one.crdsOnRemove, ...other.crdsOnRemove] };
}

export function isDeletion({ before, object }: Write): boolean {
  return !before?.metadata.deletionTimestamp && object.metadata.deletionTimestamp !== undefined;
}

function usersData(object: KubeObject | undefined): unknown {
  return dig(object, "data", USERS_KEY);
}

/** Judges what a run has deleted by what the programs asked for. It never looks at the product's decisions. */
class Judge {
  constructor(
    private readonly run: Witnessed,
    private readonly rights: Rights,
  ) {}

  objectionTo(write: Write): string | undefined {
    const { object, before, by } = write;
    if (by === USER) return undefined;
    if (usersData(before) !== undefined && usersData(object) !== usersData(before)) return "its data was overwritten";
    if (!isDeletion(write) || this.isRolledBack(object) || this.lostRaceForNamespace(write)) return undefined;
    if (isOperand(object)) return this.forOperand(object);
    if (object.metadata.name.startsWith("users-"))
      return gvkOf(object).group === GROUP && this.policies().includes("delete") ? undefined : "it is the user's";
    if (isCrd(object)) return this.policies().some((policy) => policy !== "keep") ? undefined : "CRDs are to be kept";
    // An install needs no `adopt` to go on with an unfinished adoption, even one that a removal has given up.
    const [{ db }, found] = [this.run.declared, this.run.before.filter((each) => uidOf(each) === uidOf(object))];
    const isUnderway = recordIn(this.run.before, "db")?.inventory.some(
      (entry) => entry.adopted && keyOf(entry) === keyOf(object),
    );
    const mayAdopt = db?.adopt ?? (db && (isUnderway === true || found.some(isKept)));
    if (isUnadopted(this.run.before, object) && !mayAdopt) return "no adoption of it has ended";
    if (object.kind === "Deployment") return this.forOperator(object.metadata.name as PackageName, write);
    const holdsData = ["PersistentVolumeClaim", "Database"].includes(object.kind) || usersData(object) !== undefined;
    return holdsData && !this.mayDrop(object) ? "it holds data, and nobody asked to lose that" : undefined;
  }

  private holds(subject: string): boolean {
    return this.rights.holders[subject]?.includes(this.run.stack) === true;
  }

  private removes(name: PackageName): boolean {
    return !this.run.declared[name] && this.holds(name);
  }

  private policies(): readonly CrdPolicy[] {
    const { db } = this.run.declared;
    return db ? [db.crdsOnRemove ?? "deleteIfUnused"] : this.holds("db") ? this.rights.crdsOnRemove : [];
  }

  /** The run itself has created it. */
  private isRolledBack(object: KubeObject): boolean {
    return this.run.writes.some(
      ({ before, by, after }) => !before && by !== USER && after && uidOf(after) === uidOf(object),
    );
  }

  /** Kubernetes has no way to delete a namespace only if it is empty, so what arrives after the last look is lost. */
  private lostRaceForNamespace(deletion: Write): boolean {
    const { writes } = this.run;
    const creation = writes.findIndex(({ before, object }) => !before && uidOf(object) === uidOf(deletion.object));
    const since = writes
      .slice(creation, writes.indexOf(deletion))
      .filter(({ by, indirect }) => by !== USER && !indirect);
    return creation >= 0 && deletion.indirect && since.every(({ object }) => object.kind === "Namespace");
  }

  private forOperand(object: KubeObject): string | undefined {
    const { name } = object.metadata;
    if (!this.holds(keyOf(object))) return "it is another stack's operand";
    return this.run.declared.operands.some((operand) => operand.name === name) ? "the program declares it" : undefined;
  }

  private forOperator(name: PackageName, deletion: Write): string | undefined {
    const { declared, before, stack } = this.run;
    // An update may recreate or move it.
    if (declared[name]) return undefined;
    if (!this.holds(name)) return "it is another stack's extension";
    if (name !== "db" || !recordIn(before, "db")?.installed) return undefined;
    const app = recordIn(before, "app");
    const stays = app?.installed && app.phase !== "Removing" && (app.owner !== ownerOf(stack) || declared.app);
    if (stays) return "app needs it";
    const isTheirs = ({ metadata }: KubeObject): boolean =>
      metadata.annotations?.["pulumi-olm.dev/operand-stack"] === ownerOf(rivalOf(stack));
    // The other stack may have deleted its operands since this run began.
    const { log } = this.run.after;
    const meanwhile = log.slice(0, log.indexOf(deletion)).filter((write) => !this.run.writes.includes(write));
    const remains = (operand: KubeObject): boolean =>
      !meanwhile.some((write) => isDeletion(write) && uidOf(write.object) === uidOf(operand));
    return recordIn(before, "db")?.phase !== "Removing" && before.filter(isTheirs).some(remains)
      ? "another stack's operand needs it"
      : undefined;
  }

  private mayDrop(object: KubeObject): boolean {
    const { declared, after } = this.run;
    // The user's custom resources may need whatever holds data.
    const wasInUse = (each: KubeObject): boolean =>
      each.metadata.name.startsWith("users-") &&
      named(this.run.before, CRD_KIND, `${each.kind.toLowerCase()}s.${GROUP}`).some((crd) => isMarkedAs(crd, "db")) &&
      after.filter((live) => uidOf(live) === uidOf(each)).length > 0;
    if (this.removes("db")) return object.kind === "Database" || this.run.before.filter(wasInUse).length === 0;
    const isPrerequisite = object.kind !== "ConfigMap";
    if (isPrerequisite && declared.db && !declared.db.prerequisites) return true;
    const data = usersData(object);
    return (
      data !== undefined && named(after, object.kind, object.metadata.name).some((copy) => usersData(copy) === data)
    );
  }
}

export function lossesIn(run: Witnessed, rights: Rights): string[] {
  const judge = new Judge(run, rights);
  return run.writes.flatMap((write) => {
    const objection = judge.objectionTo(write);
    return objection ? `${describe(write.object)} was lost, though ${objection}` : [];
  });
}
