import assert from "node:assert/strict";
import { test } from "node:test";
import { clusterOver } from "../../../provider/kube/cluster.js";
import { ApiError } from "../../../provider/kube/errors.js";

const page = (names: string, token?: string) => ({
  items: [...names].map((name) => ({ metadata: { name } })),
  metadata: { continue: token },
});
const expired = (token?: string) => new ApiError(410, { message: "too old", metadata: { continue: token } });

/** Lists from a server that gives these answers in turn. */
async function list(...answers: object[]) {
  const tokens: unknown[] = [];
  const send = ({ query }) => {
    const answer = answers[(tokens.push(query.continue) - 1) % answers.length];
    return answer instanceof Error ? Promise.reject(answer) : Promise.resolve(answer);
  };
  const api = { group: "example.com", version: "v1", kind: "Widget", plural: "widgets" };
  const objects = await clusterOver({ send } as any).listAt(api, { apiVersion: "example.com/v1", kind: "Widget" });
  return [objects.map(({ metadata }) => metadata.name).join(""), tokens];
}

test("a list outlives its continue token, and gives each object once", async () => {
  assert.deepEqual(await list(page("ab", "1"), expired("2"), page("c")), ["abc", [undefined, "1", "2"]]);
  assert.deepEqual(await list(page("ab", "1"), expired(), page("ab", "2"), page("c")), [
    "abc",
    [undefined, "1", undefined, "2"],
  ]);
  await assert.rejects(list(page("ab", "1"), expired()), /too old/);
});
