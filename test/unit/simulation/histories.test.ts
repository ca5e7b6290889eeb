import assert from "node:assert/strict";
import { test } from "node:test";
import { WRITE_FAULTS } from "../../../sandbox/simulation/faults.js";
import type { History } from "../../../sandbox/simulation/history.js";
import { EDITS } from "../../../sandbox/simulation/program.js";
import { failureText, Simulation } from "../../../sandbox/simulation/simulation.js";

const HISTORIES = 1000;

test(`${HISTORIES} histories lose nothing, and have every kind of edit, fault and check`, () =>
  Simulation.using(async (simulation) => {
    const { passed, counts, failure } = await simulation.explore(Array.from({ length: HISTORIES }, (_, at) => at + 1));
    if (failure) assert.fail(failureText(failure));
    assert.equal(passed, HISTORIES);
    const faults = [...WRITE_FAULTS, "write by the user", "403 on reads", "403 on lists", "404 on lists"];
    const checks = ["nothing was left", "the cluster converged", "the update did as previewed"];
    const expected = [
      ...Object.keys(EDITS).map((edit) => `edit: ${edit}`),
      ...faults.map((fault) => `fault: ${fault}`),
      ...checks.map((check) => `checked: ${check}`),
      "the user deletes db's record",
      "two runs at once",
    ];
    assert.deepEqual(
      expected.filter((what) => !counts[what]),
      [],
    );
  }));

const stack = "prod";

const REGRESSIONS: Record<string, History> = {
  "a half-adopted Deployment keeps its ServiceAccount, though a failed update came before the destroy": {
    opening: "db run by hand",
    steps: [
      {
        do: "up",
        stack,
        edits: ["adopt db"],
        faults: [{ fault: "kill before a write", at: "write to a record", nth: 5 }],
      },
      { do: "up", stack, edits: ["change an immutable field"] },
    ],
    ending: "tear down",
  },
  "another stack's new operand isn't written to a CRD that a removal has fenced": {
    opening: "db run by hand",
    steps: [
      { do: "up", stack, edits: ["adopt db"], faults: [{ fault: "kill after a write", at: "write", nth: 20 }] },
      { do: "destroy", stack, meanwhile: { edit: "add an operand", at: "delete", nth: 3 } },
    ],
    ending: "none",
  },
  "an extension stays for a dependent whose whole install comes between the removal's check and its start": {
    opening: "db and an operand",
    steps: [{ do: "destroy", stack, meanwhile: { edit: "add app", at: "write to a record", nth: 2 } }],
    ending: "tear down",
  },
  "the user's Deployment keeps its ServiceAccount when a killed adoption is destroyed": {
    opening: "db run by hand",
    steps: [
      {
        do: "up",
        stack,
        edits: ["adopt db"],
        faults: [{ fault: "kill after a write", at: "write to a Deployment", nth: 2 }],
      },
    ],
    ending: "tear down",
  },
  "destroy finishes a lost record's removal, though a failed update came between": {
    opening: "db and an operand",
    steps: [
      { do: "user", act: "deletes db's record" },
      { do: "destroy", stack, faults: [{ fault: "refused write", at: "delete", nth: 2 }] },
      { do: "up", stack, breaks: "image" },
    ],
    ending: "tear down",
  },
  "an extension stays for an operand that its own program goes on declaring": {
    opening: "db and an operand",
    steps: [
      { do: "up", stack: "other", edits: ["take over db"] },
      { do: "up", stack: "other", edits: ["remove db", "take over an operand"] },
    ],
    ending: "none",
  },
  "a failed takeover hands back an extension whose record was rebuilt by a failed update": {
    opening: "db and an operand",
    steps: [
      { do: "user", act: "deletes db's record" },
      { do: "up", stack, edits: ["remove the operands"], breaks: "image", continueOnError: "and skip dependents" },
      { do: "up", stack: "other", edits: ["take over db"], breaks: "image" },
    ],
    ending: "tear down",
  },
  "an update of a setting alone previews the edit that it undoes": {
    opening: "db and an operand",
    steps: [
      { do: "user", act: "edits the Deployment" },
      { do: "up", stack, edits: ["toggle rollback"], preview: true },
    ],
    ending: "none",
  },
  "a takeover previews the edit that it undoes": {
    opening: "db and an operand",
    steps: [
      { do: "user", act: "edits the Deployment" },
      { do: "up", stack: "other", edits: ["take over db"], preview: true },
    ],
    ending: "none",
  },
  "a ConfigMap that was kept for its data still has it when the extension takes it back": {
    opening: "db in use",
    steps: [
      { do: "user", act: "adds to the bundle's ConfigMap" },
      { do: "up", stack, edits: ["move db's namespace"] },
      { do: "up", stack, edits: ["move db's namespace"] },
    ],
    ending: "converge",
  },
  "a prerequisite that a killed namespace move created is kept when the move is taken back": {
    opening: "db in use",
    steps: [
      {
        do: "up",
        stack,
        edits: ["move db's namespace"],
        breaks: "image",
        undo: true,
        faults: [{ fault: "kill after a write", at: "delete", nth: 1 }],
      },
      { do: "up", stack },
    ],
    ending: "converge",
  },
  "an operand stays in the state when its renamed successor is checked and then skipped": {
    opening: "db and an operand",
    steps: [
      {
        do: "up",
        stack,
        edits: ["rename the operands"],
        breaks: "last hop",
        continueOnError: "and check dependents",
        oldestFirst: true,
      },
    ],
    ending: "tear down",
  },
  "a CRD that a killed destroy stopped serving is served again, though the first attempt at that was refused": {
    opening: "db and an operand",
    steps: [
      { do: "destroy", stack, faults: [{ fault: "kill before a write", at: "write to a CRD", nth: 3 }] },
      { do: "up", stack, faults: [{ fault: "refused write", at: "write to a Database", nth: 2 }] },
      { do: "up", stack },
    ],
    ending: "converge",
  },
  "an update after a refresh previews the edit that it undoes": {
    opening: "db and an operand",
    steps: [
      { do: "user", act: "edits the Deployment" },
      { do: "refresh", stack },
      { do: "up", stack, preview: true },
    ],
    ending: "none",
  },
  "a kept ConfigMap keeps its data when the run that takes it back is killed and repeated": {
    opening: "db and an operand",
    steps: [
      { do: "user", act: "adds to the bundle's ConfigMap" },
      { do: "up", stack, breaks: "last hop" },
      { do: "user", act: "deletes db's record" },
      { do: "up", stack, faults: [{ fault: "kill after a write", at: "write to a Database", nth: 2 }] },
    ],
    ending: "converge",
  },
  "an interrupted removal doesn't resume once its dependent is to stay": {
    opening: "db and app in one stack",
    steps: [
      { do: "destroy", stack, faults: [{ fault: "refused write", at: "write", nth: 4 }], oldestFirst: true },
      { do: "up", stack, edits: ["remove db"] },
    ],
    ending: "converge",
  },
  "destroy removes an extension whose Claim was handed back to a resource that Pulumi had skipped": {
    opening: "db and app in a set",
    steps: [
      {
        do: "up",
        stack,
        edits: ["toggle the set", "upgrade db"],
        undo: true,
        faults: [{ fault: "refused write", at: "write to a Deployment", nth: 1 }],
      },
      { do: "up", stack, breaks: "image", continueOnError: "and check dependents" },
      { do: "up", stack: "other" },
    ],
    ending: "tear down",
  },
  "an extension stays in the state where the Claim that was to take it over is checked, and then skipped": {
    opening: "db and app in a set",
    steps: [
      { do: "up", stack, edits: ["remove db"], undo: true, oldestFirst: true },
      { do: "up", stack, breaks: "image", continueOnError: "and check dependents" },
    ],
    ending: "tear down",
  },
  ...Object.fromEntries(
    (["and skip dependents", "and check dependents"] as const).map((continueOnError) => [
      `a pending delete waits for a skipped Operand of its name that declares its object (${continueOnError})`,
      {
        opening: "db run by hand",
        steps: [
          { do: "up", stack, edits: ["adopt db"] },
          { do: "up", stack, edits: ["add an operand"] },
          { do: "up", stack, edits: ["move db's namespace", "rename the operands"] },
          { do: "up", stack, edits: ["give the operands other objects", "add an operand"] },
          { do: "up", stack, edits: ["rename the operands"], breaks: "image", continueOnError },
        ],
        ending: "tear down",
      },
    ]),
  ),
  "a Job runs again after a rollback that couldn't record what it deleted": {
    opening: "db and an operand",
    steps: [
      { do: "user", act: "creates a ConfigMap beside the operator" },
      { do: "destroy", stack },
      { do: "up", stack, faults: [{ fault: "refused write", at: "write to a record", nth: 5 }] },
      { do: "up", stack },
    ],
    ending: "none",
  },
  "a rollback doesn't put back the fence of a removal that was killed": {
    opening: "db and an operand",
    steps: [
      { do: "destroy", stack, faults: [{ fault: "kill after a write", at: "write to a CRD", nth: 2 }] },
      { do: "up", stack, breaks: "image" },
      { do: "up", stack: "other", edits: ["take over an operand"] },
    ],
    ending: "tear down",
  },
  "a stack's last removal fails where it would strand an extension that waited for it": {
    opening: "db and app in one stack",
    steps: [
      {
        do: "destroy",
        stack,
        oldestFirst: true,
        meanwhile: { edit: "add an operand", at: "write to a record", nth: 4 },
      },
    ],
    ending: "tear down",
  },
  "another stack creates no operand in a CRD that is being deleted": {
    opening: "db and an operand",
    steps: [
      { do: "up", stack, edits: ["crdsOnRemove: delete"] },
      { do: "destroy", stack, meanwhile: { edit: "add an operand", at: "write to a CRD", nth: 2 } },
    ],
    ending: "none",
  },
  "a lost record isn't rebuilt without the CRDs, whose operands a removal must see": {
    opening: "db and an operand",
    steps: [
      { do: "user", act: "deletes db's record" },
      {
        do: "up",
        stack: "other",
        edits: ["take over db"],
        faults: [{ fault: "403 on reads", of: "CustomResourceDefinition" }],
      },
    ],
    ending: "tear down",
  },
  "a takeover that fails hands back an extension whose first update failed after its hop": {
    opening: "db run by hand",
    steps: [
      { do: "up", stack, edits: ["adopt db"], faults: [{ fault: "kill after a write", at: "write", nth: 19 }] },
      {
        do: "up",
        stack,
        edits: ["upgrade db", "upgrade db"],
        faults: [{ fault: "refused write", at: "write to a CRD", nth: 2 }],
      },
      { do: "up", stack: "other", edits: ["take over db"], breaks: "image" },
    ],
    ending: "tear down",
  },
};

for (const [title, history] of Object.entries(REGRESSIONS))
  test(title, () => Simulation.using((simulation) => assert.doesNotReject(simulation.play(history))));
