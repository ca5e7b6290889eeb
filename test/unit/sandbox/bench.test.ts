import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer, type AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { comparisonTable } from "../../../sandbox/bench/comparison.js";
import { delayPort } from "../../../sandbox/bench/delay.js";

test("a delayed port passes every byte in order, both ways, and then the end", async (t) => {
  const echo = createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket));
  await once(echo.listen(0, "127.0.0.1"), "listening");
  const delayed = await delayPort((echo.address() as AddressInfo).port, 10);
  t.after(() => [delayed, echo].forEach((server) => server.close()));
  const sent = randomBytes(3e6);
  assert.ok((await buffer(connect(delayed.port, "127.0.0.1").end(sent))).equals(sent));
});

function verdict(work: string, step: string, seconds: Record<string, number[]>) {
  const rounds = (name) =>
    (seconds[name] ?? []).map((each) => ({
      ...{ firstPreview: [], up: [], preview: [], refresh: [], upgrade: [], destroy: [] },
      [step]: [{ seconds: each, serverCpuSeconds: 0 }],
    }));
  const text = comparisonTable({
    ours: rounds("ours"),
    helm: rounds("helm"),
    empty: rounds("empty"),
    kubectl: [],
    configGroup: [],
  });
  return text
    .split("\n")
    .find((line) => line.startsWith(`| ${work} `))
    ?.split("|")
    .at(-2)
    ?.trim();
}

for (const [work, step, seconds, expected] of [
  ["First `up`", "up", { ours: [90, 20, 19], helm: [50] }, "2.50× faster: holds"],
  ["First `up`", "up", { ours: [21], helm: [40], empty: [2] }, "1.90× faster: MISSED"],
  ["First `up`", "up", { ours: [21] }, "not compared"],
  ["Refresh", "refresh", { ours: [2], helm: [3], empty: [1] }, "1.50× faster: holds"],
  ["Refresh", "refresh", { ours: [3.3], helm: [3] }, "1.10× slower: MISSED"],
  ["First preview", "firstPreview", { ours: [6], helm: [4] }, "1.50× slower: holds"],
  ["First preview", "firstPreview", { ours: [7], helm: [4] }, "1.75× slower: MISSED"],
] as [string, string, Record<string, number[]>, string][]) {
  test(`the benchmark judges ${step} at ${JSON.stringify(seconds)}: ${expected}`, () =>
    assert.equal(verdict(work, step, seconds), expected));
}
