import type { KubeObject } from "../../provider/k8s/objects.js";
import type { CrdPolicy } from "../../provider/model/record.js";
import type { OperandOptions } from "../../provider/operand/plan.js";
import type { ExtensionOptions, Prerequisite } from "../../provider/plan/options.js";
import { GROUP, VERSIONS, type PackageName } from "./operators.js";

export const STACKS = ["prod", "other"] as const;
export type StackName = (typeof STACKS)[number];

export function ownerOf(stack: StackName): string {
  return `organization/simulation/${stack}`;
}

export function rivalOf(stack: StackName): StackName {
  return stack === "prod" ? "other" : "prod";
}

export interface ExtensionSpec {
  /** Its name in Pulumi. */
  readonly resource: string;
  readonly version: string;
  readonly namespace: string;
  readonly watchNamespace?: string;
  readonly crdsOnRemove?: CrdPolicy;
  readonly takeOverFrom?: string;
  readonly adopt?: boolean;
  readonly rollback?: boolean;
  /** The dependency check is waived for this version. */
  readonly forcedFor?: string;
  /** A volume claim, a `createOnly` Secret, a Job that fills it, and the Database `seed`, which has this immutable engine. */
  readonly prerequisites?: { readonly engine: string };
  /** It has `dependsOn: [db]`, where the program declares that. */
  readonly waitsForDb?: boolean;
  readonly missingImage?: boolean;
  /** db, and app with it, are members of an `ExtensionSet`. */
  readonly inSet?: boolean;
}

/** A Database that names no namespace. Without `db` in the program, it uses `Extension.get`. */
export interface OperandSpec {
  readonly resource: string;
  readonly name: string;
  readonly size: number;
  readonly takeOverFrom?: string;
}

export interface Program extends Readonly<Partial<Record<PackageName, ExtensionSpec>>> {
  readonly operands: readonly OperandSpec[];
}

export const EMPTY: Program = { operands: [] };

export function prerequisitesOf({ prerequisites }: ExtensionSpec): Prerequisite[] {
  if (!prerequisites) return [];
  const object = (apiVersion: string, kind: string, name: string, spec?: object): KubeObject => ({
    apiVersion,
    kind,
    metadata: { name },
    ...(spec && { spec }),
  });
  const containers = [{ name: "fill", image: "example.com/fill:1", args: ["credentials"] }];
  return [
    { object: object("v1", "PersistentVolumeClaim", "data", { accessModes: ["ReadWriteOnce"] }) },
    { object: object("v1", "Secret", "credentials"), createOnly: true },
    { object: object("batch/v1", "Job", "fill", { template: { spec: { restartPolicy: "Never", containers } } }) },
    { object: object(`${GROUP}/v1`, "Database", "seed", prerequisites) },
  ];
}

export function extensionOptions(spec: ExtensionSpec): ExtensionOptions {
  const { version, namespace, watchNamespace, crdsOnRemove, takeOverFrom, adopt, rollback, forcedFor } = spec;
  const containers = [{ name: "manager", image: "example.com/operator:missing" }];
  const patch = { target: { kind: "Deployment" }, patch: { spec: { template: { spec: { containers } } } } };
  return {
    version,
    namespace,
    crdsOnRemove,
    takeOverFrom,
    adopt,
    rollback,
    config: watchNamespace === undefined ? undefined : { watchNamespace },
    force: forcedFor === undefined ? undefined : { checks: ["dependencies"], forVersion: forcedFor },
    prerequisites: prerequisitesOf(spec),
    patches: spec.missingImage ? [patch] : undefined,
    timeoutSeconds: 20,
    stableSeconds: 0,
  };
}

export function operandOptions({ name, size, takeOverFrom }: OperandSpec): OperandOptions {
  const object = { kind: "Database", metadata: { name }, spec: { size } };
  return { object, timeoutSeconds: 20, ...(takeOverFrom && { takeOverFrom }) };
}

/** `rival` is the other stack's program. An edit of something that the program lacks changes nothing. */
type Edit = (program: Program, stack: StackName, rival: Program) => Program;

function editing(name: PackageName, change: (spec: ExtensionSpec) => Partial<ExtensionSpec>): Edit {
  return (program) => {
    const spec = program[name];
    return spec ? { ...program, [name]: { ...spec, ...change(spec) } } : program;
  };
}

function editingOperands(change: (spec: OperandSpec) => Partial<OperandSpec>): Edit {
  return (program) => ({ ...program, operands: program.operands.map((spec) => ({ ...spec, ...change(spec) })) });
}

function upgrading(name: PackageName, hops: number): Edit {
  return editing(name, ({ version }) => ({
    version: VERSIONS[Math.min(VERSIONS.indexOf(version) + hops, VERSIONS.length - 1)],
  }));
}

function withOperand(program: Program, operand: OperandSpec | undefined): Program {
  const isNew =
    operand && !program.operands.some(({ name, resource }) => name === operand.name || resource === operand.resource);
  return isNew ? { ...program, operands: [...program.operands, operand] } : program;
}

function toggled(name: string): string {
  return name.endsWith("-2") ? name.slice(0, -2) : `${name}-2`;
}

const DB: ExtensionSpec = { resource: "db", version: "1.0.0", namespace: "operators", prerequisites: { engine: "a" } };
const APP: ExtensionSpec = { resource: "app", version: "1.0.0", namespace: "operators" };

export const DEFAULTS = { db: DB, app: APP };

export const EDITS = {
  "add db": (program) => ({ ...program, db: program.db ?? DB }),
  "adopt db": (program) => ({ ...program, db: { ...(program.db ?? DB), adopt: true } }),
  "add app": (program) => ({ ...program, app: program.app ?? APP }),
  "add app, with dependsOn": (program) => ({ ...program, app: { ...(program.app ?? APP), waitsForDb: true } }),
  "add an operand": (program, stack) => withOperand(program, { resource: `of-${stack}`, name: `of-${stack}`, size: 1 }),
  "upgrade db": upgrading("db", 1),
  "upgrade db by two hops": upgrading("db", 2),
  "upgrade app": upgrading("app", 1),
  "crdsOnRemove: delete": editing("db", () => ({ crdsOnRemove: "delete" })),
  "crdsOnRemove: keep": editing("db", () => ({ crdsOnRemove: "keep" })),
  "crdsOnRemove: unset": editing("db", () => ({ crdsOnRemove: undefined })),
  "toggle rollback": editing("db", ({ rollback = true }) => ({ rollback: !rollback })),
  "force this version": editing("db", ({ version }) => ({ forcedFor: version })),
  "move db's namespace": editing("db", ({ namespace }) => ({ namespace: toggled(namespace) })),
  "toggle watchNamespace": editing("db", ({ watchNamespace }) => ({
    watchNamespace: watchNamespace ? undefined : "team",
  })),
  "toggle prerequisites": editing("db", ({ prerequisites }) => ({
    prerequisites: prerequisites ? undefined : DB.prerequisites,
  })),
  "change an immutable field": editing("db", ({ prerequisites }) => ({
    prerequisites: prerequisites && { engine: toggled(prerequisites.engine) },
  })),
  "toggle the set": editing("db", ({ inSet }) => ({ inSet: !inSet })),
  "rename db": editing("db", ({ resource }) => ({ resource: toggled(resource) })),
  "rename the operands": editingOperands(({ resource }) => ({ resource: toggled(resource) })),
  "resize the operands": editingOperands(({ size }) => ({ size: size + 1 })),
  "give the operands other objects": editingOperands(({ name }) => ({ name: toggled(name) })),
  "remove the operands": (program) => ({ ...program, operands: [] }),
  "remove app": (program) => ({ ...program, app: undefined }),
  "remove db": (program) => ({ ...program, db: undefined, operands: [] }),
  "take over db": (program, stack, rival) => ({
    ...program,
    db: { ...(program.db ?? rival.db ?? DB), takeOverFrom: ownerOf(rivalOf(stack)) },
  }),
  "take over an operand": (program, stack, { operands: [theirs] }) =>
    withOperand(program, theirs && { ...theirs, takeOverFrom: ownerOf(rivalOf(stack)) }),
} satisfies Record<string, Edit>;

export type EditName = keyof typeof EDITS;
