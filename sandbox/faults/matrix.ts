import { compareText, sha256 } from "../../provider/common/json.js";
import type { Fault, Step } from "./injector.js";
import { createsSharedCrd } from "./writes.js";

export const OPERATIONS = ["install", "upgrade", "removal"] as const;
export type Operation = (typeof OPERATIONS)[number];

/** One write, what goes wrong at it, and the command that must then converge. */
export interface Case extends Step {
  readonly operation: Operation;
  readonly fault: Fault;
  readonly next: "up" | "destroy";
}

/** The cases that share a stack. Its k-th package meets the k-th case of each operation. */
export type Batch = Readonly<Record<Operation, readonly Case[]>>;

/** Each held write takes one of the client's 32 connections. */
const MOST_HELD = 26;

/** One killed install in this many is also destroyed instead of finished. */
const ABANDONED = 3;

/** A kill at these leaves the most behind that Pulumi's state may not list, so each is also destroyed. */
const UNSAVED = /^(create extensions|(apply|patch) widgets) /;

export function titleOf({ fault, operation, action, nth, next }: Case): string {
  return `${fault} ${operation} at "${action}"${nth > 1 ? ` #${nth}` : ""}, then ${next}`;
}

export function casesOf(writes: Readonly<Record<Operation, readonly Step[]>>): Case[] {
  const every = (["fail", "kill"] as const).flatMap((fault) =>
    OPERATIONS.flatMap((operation) =>
      writes[operation].map((step): Case => ({
        ...step,
        operation,
        fault,
        next: operation === "removal" ? "destroy" : "up",
      })),
    ),
  );
  const abandoned = writes.install
    .filter(({ action }) => !createsSharedCrd(action))
    .filter(({ action }, index, all) => UNSAVED.test(action) || (all.length - 1 - index) % ABANDONED === 0)
    .map((step): Case => ({ ...step, operation: "install", fault: "kill", next: "destroy" }));
  return [...every, ...abandoned];
}

/** Draws from each kind of case in turn. The same seed gives the same cases, in whatever order they are listed. */
export function sampleOf(cases: readonly Case[], size: number, seed: string): Case[] {
  const rank = (each: Case): string => sha256(`${seed} ${titleOf(each)}`);
  const shuffled = cases.toSorted((a, b) => compareText(rank(a), rank(b)));
  const kinds = Map.groupBy(shuffled, ({ fault, operation, next }) => `${fault} ${operation} ${next}`);
  return [...kinds.values()]
    .flatMap((kind) => kind.map((each, turn) => ({ each, turn })))
    .sort((a, b) => a.turn - b.turn)
    .slice(0, size)
    .map(({ each }) => each);
}

/** Pulumi deletes every operand, then every Installation, then every Claim: a held write stops the later ones. */
function deletedResource({ action }: Case): string {
  if (action.startsWith("delete widgets ")) return "Operand";
  return action === "lock Removing" || action.startsWith("delete extensions ") ? "Claim" : "Installation";
}

/** Groups of cases that can fire in one command. */
function commandsFor(cases: readonly Case[]): Case[][] {
  if (cases[0]?.fault === "fail") return [[...cases]];
  const together = Map.groupBy(cases, (each) => (each.operation === "removal" ? deletedResource(each) : ""));
  return [...together.values()]
    .flatMap((group) => [...Map.groupBy(group, (_, index) => Math.floor(index / MOST_HELD)).values()])
    .sort((a, b) => b.length - a.length);
}

export function batchesOf(cases: readonly Case[]): Batch[] {
  // Every package waits for a shared CRD, and only one creates it.
  const alone = cases.filter(({ action }) => createsSharedCrd(action));
  const families = Map.groupBy(
    cases.filter((each) => !alone.includes(each)),
    ({ fault, operation, next }) => (operation === "install" && next === "destroy" ? "abandoned" : fault),
  );
  const shared = [...families.values()].flatMap((family) => {
    const [installs = [], upgrades = [], removals = []] = OPERATIONS.map((operation) =>
      commandsFor(family.filter((each) => each.operation === operation)),
    );
    return Array.from({ length: Math.max(installs.length, upgrades.length, removals.length) }, (_, index) => ({
      install: installs[index] ?? [],
      upgrade: upgrades[index] ?? [],
      removal: removals[index] ?? [],
    }));
  });
  return [...shared, ...alone.map((each) => ({ install: [each], upgrade: [], removal: [] }))];
}
