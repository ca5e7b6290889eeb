import fc from "fast-check";
import { WRITE_FAULTS, type Fault, type Moment } from "./faults.js";
import type { PackageName } from "./operators.js";
import type { EditName, StackName } from "./program.js";
import type { ActName } from "./user.js";

interface Command {
  readonly stack: StackName;
  readonly faults?: readonly Fault[];
  /** Resources that don't depend on each other are deleted in the order of their creation, not against it. */
  readonly oldestFirst?: boolean;
  /** The other stack starts an update with this edit, and both runs go on side by side. */
  readonly meanwhile?: Moment & { readonly edit: EditName };
}

export interface Up extends Command {
  readonly do: "up";
  readonly edits?: readonly EditName[];
  /** For this run only, db gets an image that is missing, or a version whose image is. */
  readonly breaks?: "image" | "last hop";
  /** The dependents of a failed resource may or may not reach `check`. */
  readonly continueOnError?: "and skip dependents" | "and check dependents";
  /** A preview comes first, and the update is held to it. */
  readonly preview?: boolean;
  /** If the run fails, the user takes the edits back. */
  readonly undo?: boolean;
}

export interface Destroy extends Command {
  readonly do: "destroy";
  /** With `--target-dependents`. */
  readonly target?: PackageName;
}

export type Run = Up | Destroy | (Command & { readonly do: "refresh" });
export type Step = Run | { readonly do: "user"; readonly act: ActName };

const installed: Step[] = [{ do: "up", stack: "prod", edits: ["add db", "add an operand"] }];
const inUse: Step[] = [
  ...installed,
  { do: "user", act: "creates a Database" },
  { do: "user", act: "fills the createOnly Secret" },
];

/** Histories start from one of these. Each is run once, and copied. */
export const OPENINGS = {
  "an empty cluster": [],
  "db run by hand": [{ do: "user", act: "runs db by hand" }],
  "db and an operand": installed,
  "db in use": inUse,
  "db and app in one stack": [...inUse, { do: "up", stack: "prod", edits: ["add app"] }],
  "db and app in a set": [
    { do: "up", stack: "prod", edits: ["add db", "toggle the set", "add app", "add an operand"] },
  ],
  "app in another stack": [...inUse, { do: "up", stack: "other", edits: ["add app"] }],
  "an operand in another stack": [...installed, { do: "up", stack: "other", edits: ["add an operand"] }],
} satisfies Record<string, Step[]>;

export interface History {
  readonly opening: keyof typeof OPENINGS;
  readonly steps: readonly Step[];
  /** Without faults, the last stack is refreshed and brought up to date, or both are destroyed. */
  readonly ending: "converge" | "tear down" | "none";
}

/** A failure shrinks towards the first choice. */
function weighted<T extends string>(weights: Partial<Record<T, number>>): fc.Arbitrary<T> {
  return fc.constantFrom(
    ...Object.entries(weights).flatMap(([choice, weight]) => Array<T>(Number(weight)).fill(choice as T)),
  );
}

/** Unset but for one time in `times`. */
function rarely<T>(times: number, arbitrary: fc.Arbitrary<T>): fc.Arbitrary<T | undefined> {
  return fc.oneof(
    { withCrossShrink: true },
    { weight: times - 1, arbitrary: fc.constant(undefined) },
    { weight: 1, arbitrary },
  );
}

const flag = (times: number): fc.Arbitrary<true | undefined> => rarely(times, fc.constant(true));

const USERS_DATA = {
  "creates a Database": 3,
  "creates a Backup": 3,
  "creates a Backup beside the operator": 1,
  "creates a ConfigMap beside the operator": 2,
  "fills the createOnly Secret": 2,
  "adds to the bundle's ConfigMap": 2,
  "edits the Deployment": 2,
  "edits the operands": 1,
};

const moment = fc.oneof(
  ...Object.entries({
    write: 30,
    delete: 14,
    "write to a Secret": 2,
    "write to a Deployment": 2,
    "write to a CRD": 5,
    "write to a Database": 3,
    "write to a record": 7,
  }).map(([at, max]) => fc.record({ at: fc.constant(at as Moment["at"]), nth: fc.integer({ min: 1, max }) })),
);

const fault: fc.Arbitrary<Fault> = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.tuple(fc.constantFrom(...WRITE_FAULTS), moment).map(([kind, when]) => ({ fault: kind, ...when })),
  },
  {
    weight: 3,
    arbitrary: fc
      .tuple(weighted<ActName>(USERS_DATA), moment)
      .map(([act, when]) => ({ fault: "write by the user" as const, act, ...when })),
  },
  {
    weight: 1,
    arbitrary: fc.record({
      fault: fc.constant("write by the user"),
      act: fc.constantFrom("creates a Backup", "creates a Database"),
      at: fc.constant("write to a CRD"),
      nth: fc.integer({ min: 1, max: 4 }),
    }),
  },
  {
    weight: 2,
    arbitrary: fc.record({
      fault: fc.constantFrom("403 on reads", "403 on lists", "404 on lists"),
      of: weighted({
        Database: 3,
        Backup: 2,
        ConfigMap: 2,
        Extension: 2,
        Secret: 1,
        PersistentVolumeClaim: 1,
        Namespace: 1,
        Deployment: 1,
        CustomResourceDefinition: 1,
      }),
    }),
  },
);

const faults = fc.tuple(fault, rarely(3, fault)).map((both) => both.filter((each) => each !== undefined));

function meanwhile(edits: Partial<Record<EditName, number>>): fc.Arbitrary<Command["meanwhile"]> {
  return fc.tuple(weighted(edits), moment).map(([edit, when]) => ({ edit, ...when }));
}

const command = {
  faults: rarely(2, faults),
  oldestFirst: flag(2),
  meanwhile: rarely(
    6,
    meanwhile({ "add app": 3, "add an operand": 2, "take over db": 2, "add db": 1, "remove db": 2 }),
  ),
};

function up(
  stack: StackName,
  edits: Partial<Record<EditName, number>>,
  first: readonly EditName[] = [],
): fc.Arbitrary<Up> {
  return fc.record({
    do: fc.constant("up"),
    stack: fc.constant(stack),
    edits: fc.array(weighted(edits), { maxLength: 3 }).map((chosen) => [...first, ...chosen]),
    breaks: rarely(4, fc.constantFrom("image", "last hop")),
    continueOnError: rarely(3, fc.constantFrom("and skip dependents", "and check dependents")),
    preview: flag(5),
    undo: flag(2),
    ...command,
  });
}

const OF_PROD = {
  "upgrade db": 5,
  "upgrade db by two hops": 3,
  "add db": 3,
  "add an operand": 3,
  "add app": 1,
  "add app, with dependsOn": 1,
  "upgrade app": 1,
  "crdsOnRemove: delete": 4,
  "crdsOnRemove: keep": 1,
  "crdsOnRemove: unset": 1,
  "toggle rollback": 1,
  "force this version": 1,
  "move db's namespace": 3,
  "toggle watchNamespace": 1,
  "toggle prerequisites": 2,
  "change an immutable field": 1,
  "rename db": 3,
  "toggle the set": 3,
  "rename the operands": 4,
  "resize the operands": 1,
  "give the operands other objects": 1,
  "remove the operands": 1,
  "remove app": 1,
  "remove db": 2,
  "take over db": 1,
};

const OF_OTHER = {
  "add app": 3,
  "add an operand": 3,
  "take over db": 4,
  "take over an operand": 3,
  "add db": 1,
  "upgrade db": 1,
  "upgrade app": 1,
  "rename the operands": 1,
  "remove the operands": 1,
  "remove app": 1,
  "remove db": 1,
};

const stack = weighted<StackName>({ prod: 3, other: 1 });

const userStep: fc.Arbitrary<Step> = fc.record({
  do: fc.constant("user"),
  act: weighted<ActName>({ ...USERS_DATA, "deletes the Deployment": 1, "deletes db's record": 4 }),
});

function run(destroys: number): fc.Arbitrary<Run> {
  const target = rarely(4, weighted<PackageName>({ db: 3, app: 1 }));
  return fc.oneof(
    { weight: 12, arbitrary: up("prod", OF_PROD) },
    { weight: 4, arbitrary: up("other", OF_OTHER) },
    { weight: destroys, arbitrary: fc.record({ do: fc.constant("destroy"), stack, target, ...command }) },
    { weight: 1, arbitrary: fc.record({ do: fc.constant("refresh"), stack, ...command }) },
  );
}

/** The start of a history, which several share. */
export type Trunk = Omit<History, "ending">;

/** The rest of one history. */
export type Branch = Omit<History, "opening">;

const steps = fc.array(fc.oneof({ weight: 1, arbitrary: userStep }, { weight: 3, arbitrary: run(2) }), {
  maxLength: 6,
});

function startingWith(opening: Trunk["opening"], start: fc.Arbitrary<Run>): fc.Arbitrary<Trunk> {
  return fc.tuple(start, rarely(2, steps)).map(([first, rest = []]) => ({ opening, steps: [first, ...rest] }));
}

/** What follows a run that ended halfway, or that raced another, is too rare to be left to chance. */
function cutShort(start: Run): fc.Arbitrary<Run> {
  return fc
    .tuple(fc.constantFrom("kill after a write", "kill before a write", "outage"), moment)
    .map(([kind, when]) => ({ ...start, faults: [{ fault: kind, ...when }] }));
}

const raceForDb: fc.Arbitrary<Run> = fc.oneof(
  meanwhile({ "remove db": 1 }).map((rival): Run => ({
    do: "up",
    stack: "other",
    edits: ["add app"],
    meanwhile: rival,
  })),
  meanwhile({ "add app": 1 }).map((rival): Run => ({ do: "destroy", stack: "prod", meanwhile: rival })),
);

export const trunks: fc.Arbitrary<Trunk> = fc.oneof(
  {
    weight: 10,
    arbitrary: fc.record({
      opening: fc.constantFrom(...(Object.keys(OPENINGS).slice(2) as Trunk["opening"][])),
      steps,
    }),
  },
  { weight: 2, arbitrary: startingWith("an empty cluster", up("prod", OF_PROD, ["add db", "add an operand"])) },
  { weight: 1, arbitrary: startingWith("db run by hand", up("prod", OF_PROD, ["adopt db"])) },
  { weight: 1, arbitrary: startingWith("db run by hand", cutShort({ do: "up", stack: "prod", edits: ["adopt db"] })) },
  { weight: 1, arbitrary: startingWith("db and an operand", cutShort({ do: "destroy", stack: "prod" })) },
  { weight: 1, arbitrary: startingWith("db and an operand", raceForDb) },
);

export const branches: fc.Arbitrary<Branch> = fc.record({
  steps: fc.tuple(rarely(3, userStep), run(5)).map((both) => both.filter((step) => step !== undefined)),
  ending: weighted<History["ending"]>({ none: 6, "tear down": 3, converge: 1 }),
});
