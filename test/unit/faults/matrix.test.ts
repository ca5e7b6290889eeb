import assert from "node:assert/strict";
import { test } from "node:test";
import { batchesOf, casesOf, sampleOf, titleOf } from "../../../sandbox/faults/matrix.js";

const steps = (...actions: string[]) => actions.map((action) => ({ action, nth: 1 }));
const SHARED = "create customresourcedefinitions extensions.pulumi-olm.dev";
const cases = casesOf({
  install: steps(SHARED, "create extensions pkg", "apply namespaces pkg"),
  upgrade: steps(...Array.from({ length: 40 }, (_, index) => `apply configmaps pkg/${index}`)),
  removal: steps(
    "delete widgets pkg/main",
    "lock Installed",
    "unlock Removing",
    "lock Removing",
    "delete extensions pkg",
  ),
});
const batches = batchesOf(cases);

test("each write is failed and killed at, in exactly one batch", () => {
  assert.equal(cases.length, 2 * 48 + 2);
  const batched = batches.flatMap((batch) => Object.values(batch).flat());
  assert.deepEqual(batched.map(titleOf).sort(), cases.map(titleOf).sort());
});

test("a command has one kind of fault, and few enough held writes for the client's connections", () => {
  for (const command of batches.flatMap((batch) => Object.values(batch))) {
    assert.ok(new Set(command.map(({ fault, next }) => fault + next)).size <= 1);
    assert.ok(command.filter(({ fault }) => fault === "kill").length < 32);
    if (command.some(({ action }) => action === SHARED)) assert.equal(command.length, 1);
  }
});

test("kills in the deletes of different resource types get different commands", () => {
  const kills = batches.map(({ removal }) => removal).filter(([first]) => first?.fault === "kill");
  assert.deepEqual(
    kills.map((removal) => removal.map(({ action }) => action)),
    [["lock Installed", "unlock Removing"], ["lock Removing", "delete extensions pkg"], ["delete widgets pkg/main"]],
  );
});

test("a sample depends on its seed, and not on the order of the cases", () => {
  assert.equal(sampleOf(cases, 5, "a").length, 5);
  assert.deepEqual(sampleOf(cases.toReversed(), 5, "a"), sampleOf(cases, 5, "a"));
  assert.notDeepEqual(sampleOf(cases, 5, "b"), sampleOf(cases, 5, "a"));
});

test("a sample of seven has every kind of case", () => {
  const kinds = sampleOf(cases, 7, "a").map(({ fault, operation, next }) => fault + operation + next);
  assert.equal(new Set(kinds).size, 7);
});
