import assert from "node:assert/strict";
import { test } from "node:test";
import { newRecord, next } from "../../../provider/record/next.js";

function runTo(number: number) {
  const release = { name: `app.v${number}`, version: `${number}.0.0`, digest: `sha256:${number}`, source: {} };
  const hop: any = { release, objects: [] };
  const change: any = { owner: "o/p/s", startedAt: `at ${number}`, hops: [hop], waived: [], removal: {} };
  return { change, hop };
}

test("a record keeps the last 20 runs and bundles", () => {
  let record = newRecord("app", "o/p/s", "");
  for (let number = 1; number <= 30; number++)
    for (const is of ["hop-started", "hop-succeeded", "update-succeeded"] as const)
      record = next(record, { is, ...runTo(number), token: "" });
  assert.deepEqual([record.format, record.runs?.length, record.former?.length], [1, 20, 20]);
  assert.deepEqual([record.runs?.at(-1)?.to, record.former?.at(-1)?.version], ["30.0.0", "29.0.0"]);
});

test("a killed run stays unfinished, whatever becomes of the next", () => {
  const killed = next(newRecord("app", "o/p/s", ""), { is: "hop-started", ...runTo(1) });
  const results = (record) => next(record, { is: "update-stopped", ...runTo(2) }).runs?.map(({ result }) => result);
  assert.deepEqual(results(killed), ["Unfinished"]);
  assert.deepEqual(results(next(killed, { is: "hop-started", ...runTo(2) })), ["Unfinished", "Failed"]);
});
