import assert from "node:assert/strict";
import { test } from "node:test";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { claimRefusal } from "../../../provider/decide/stacks.js";
import { extensionRemovalRefusal, operandRemovalRefusal } from "../../../provider/decide/successors.js";
import { isSameCluster } from "../../../provider/model/live.js";

const takeovers: [string | undefined, string[], RegExp?][] = [
  [undefined, [], /already installed.*o\/a\/prod/],
  ["prod", ["o/a/prod", "o/a/dev"]],
  ["prod", ["o/me/prod"]],
  ["prod", ["o/b/prod"], /several stacks.*o\/a\/prod, o\/b\/prod/],
  ["a/prod", ["o/b/prod"]],
  ["rod", [], /already installed/],
];

for (const [takeOverFrom, stacks, refusal] of takeovers) {
  test(`takeOverFrom ${takeOverFrom} beside [${stacks.join()}] is ${refusal ? "refused" : "allowed"}`, () => {
    const said = claimRefusal(
      { owner: "o/a/prod", claim: "c" },
      { package: "p", owner: "o/me/prod", takeOverFrom, stacks },
    );
    assert.match(said ?? "", refusal ?? /^$/);
  });
}

const ref = { apiVersion: "example.com/v1", kind: "Widget", name: "main", namespace: "old" };
const operand = (parts = {}) => ({ urn: "urn::new", kind: "Widget", name: "main", ...parts });
const deletes: [string, any, any[], any[], boolean][] = [
  ["nothing else is declared", { name: "main" }, [], [], true],
  ["its successor was skipped", { name: "main" }, [operand()], [], false],
  ["a skipped operand's name isn't known", { name: "main" }, [operand({ name: UNKNOWN })], [], false],
  ["a skipped operand has another name", { name: "main" }, [operand({ name: "other" })], [], true],
  ["the same words now mean another namespace", { name: "main" }, [], [operand()], false],
  ["the same, in state that doesn't say what was written", undefined, [], [operand()], false],
  ["the same words now mean another example", {}, [], [operand({ name: undefined })], false],
  ["the new operand names its namespace", { name: "main" }, [], [operand({ namespace: "new" })], true],
  ["the old one named its namespace", { name: "main", namespace: "old" }, [], [operand()], true],
  ["it is replaced under its own name", { name: "main" }, [], [operand({ urn: "urn::old" })], true],
];

for (const [title, written, skipped, others, goes] of deletes)
  test(`an operand ${goes ? "goes" : "stays"} where ${title}`, () =>
    assert.equal(operandRemovalRefusal({ urn: "urn::old", ref, written }, skipped, others) === undefined, goes));

test("an extension stays while a skipped one may stand for it", () => {
  const stays = (name) => extensionRemovalRefusal("db", [{ urn: "urn::new", package: name }]) !== undefined;
  assert.deepEqual(["db", UNKNOWN, "other"].map(stays), [true, true, false]);
});

test("two clusters whose identity can't be read are told apart by their address", () => {
  assert.equal(isSameCluster({ server: "a" }, { server: "b" }), false);
  assert.equal(isSameCluster({ identity: "1", server: "a" }, { server: "a" }), true);
  assert.equal(isSameCluster({ identity: "1", server: "a" }, { identity: "1", server: "b" }), true);
  assert.equal(isSameCluster({ identity: "1", server: "a" }, { identity: "2", server: "a" }), false);
});
