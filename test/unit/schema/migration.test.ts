import assert from "node:assert/strict";
import { test } from "node:test";
import { lossFindings, pathsNotMoved, prunedBy } from "../../../provider/crd/losses.js";
import { migrationOf, migrationsAlong } from "../../../provider/crd/migration.js";
import { crdOf, integer, objectOf, text, version, widget } from "./fixtures.js";

const plain = objectOf({ size: integer });

/** As in `v1* v2 webhook`, where the star marks the storage version and a `-` one that isn't served. */
function crd(words: string, stored: string[] = []) {
  const versions = (words.match(/v\d\S*/g) ?? []).map((word) =>
    version(word.slice(0, 2), plain, { storage: word.includes("*"), served: !word.includes("-") }),
  );
  return crdOf(versions, words.includes("webhook") ? { conversion: { strategy: "Webhook" } } : {}, stored);
}

test("objects are rewritten in a version that stays, and that whatever converts them knows", () => {
  const cases = [
    ["v1*", "v2*", "v2 none"],
    ["v1 v2*", "v2 v3*", "v3 none"],
    ["v1 v2*", "v2 v3* webhook", "v2 none"],
    ["v1* v2 webhook", "v2*", "v2 webhook"],
    ["v1 v2* webhook", "v2 v3* webhook", "v2 webhook"],
    ["v1 v2* v3 webhook", "v2 v3* webhook", "v3 webhook"],
    ["v1* v2- webhook", "v2*", "v2 unable"],
    ["v1* webhook", "v2* webhook", "v2 unable"],
    ["v1*", "v1 v2*", undefined],
  ] as const;
  for (const [live, next, expected] of cases) {
    const migration = migrationOf(crd(live, ["v1"]), crd(next));
    assert.equal(migration && `${migration.to} ${migration.converter}`, expected, `${live} to ${next}`);
  }
});

test("a version that a hop stores counts as stored until a migration", () => {
  const steps = ["v1 v2*", "v1*", "v1*"].map((words) => crd(words));
  assert.deepEqual(
    migrationsAlong(crd("v1*"), steps).map((migration) => migration?.dropped),
    [undefined, ["v2"], undefined],
  );
});

test("a pruned field blocks, and a pruned default or status only warns", () => {
  const old = version("v1", objectOf({ size: integer, note: text, mode: { ...text, default: "auto" } }));
  const migration = migrationOf(crdOf([old], {}, ["v1"]), crd("v2*")) ?? assert.fail();
  const objects = [widget({ size: 1, note: "hunter2", mode: "auto" }, "one", { status: { phase: "Up" } })];
  const [lost, harmless] = lossFindings(migration, prunedBy(migration, objects));
  assert.deepEqual([lost?.severity, lost?.waivedBy, harmless?.severity], ["error", "crdSafety", "warning"]);
  assert.match(lost?.message ?? "", /\n {2}Widget shop\/one: spec\.note\nMove[^]*edit widgets\.v1\.example\.com one/);
  assert.doesNotMatch(lost?.message ?? "", /hunter2/);
  assert.match(harmless?.message ?? "", /values: spec\.mode, status\.$/);
});

test("a webhook's answer must hold each value somewhere new", () => {
  const stash = { metadata: { name: "one", annotations: { kept: '{"note":"a"}' } } };
  const cases: [object, any, string[]][] = [
    [{ size: 1 }, widget({ count: 1 }), []],
    [{ size: 1, spare: 1 }, widget({ count: 1 }), ["spec.spare"]],
    [{ size: 1, spare: 1 }, widget({ size: 1 }), ["spec.spare"]],
    [{ size: 1 }, widget({ size: 2 }), ["spec.size"]],
    [{ ports: [80, 81], tls: {}, none: [] }, widget({ ports: [80] }), ["spec.ports[1]", "spec.tls"]],
    [{ size: 1, note: "a" }, widget({ size: 1 }, "one", stash), []],
  ];
  for (const [spec, converted, lost] of cases) assert.deepEqual(pathsNotMoved(converted, widget(spec)), lost);
});
