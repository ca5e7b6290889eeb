import assert from "node:assert/strict";
import { test } from "node:test";
import { catalogPackage } from "../../support/catalogs.js";
import { automatic, failure, hops, installed, one, said } from "./helpers.js";

const app = catalogPackage("app", {
  stable: ["1.0.0", "1.1.0"],
  fast: ["1.1.0", "2.0.0"],
  next: [{ version: "3.0.0", skipRange: ">=2.0.0 <3.0.0" }],
});
const all = { channel: "*", ...automatic };

test('channel "*" takes the highest version of any channel, and records a real channel', () => {
  const cases = [
    [undefined, "3.0.0", "next"],
    ["2.0.0", "2.0.0", "fast"],
    ["<2", "1.1.0", "stable"],
  ];
  for (const [version, chosen, channel] of cases) {
    const member = one(app, { ...all, version });
    assert.deepEqual([hops(member), member.channel], [[chosen], channel]);
  }
});

test('channel "*" follows the edges of every channel, and what stays keeps its channel', () => {
  assert.deepEqual(hops(one(app, all, { installed: [installed(app, "1.0.0")] })), ["1.1.0", "2.0.0", "3.0.0"]);
  const stays = one(app, { ...all, version: "<2" }, { installed: [installed(app, "1.1.0", { channel: "fast" })] });
  assert.deepEqual([hops(stays), stays.channel, said(stays)], [[], "fast", ""]);
});

test("a channel whose later versions can't be reached doesn't lead back to a former one", () => {
  const forked = catalogPackage("app", { stable: ["1.0.0", "1.2.0"], fast: ["1.0.0", "2.0.0"] });
  const running = installed(forked, "1.2.0", { former: [{ version: "1.0.0" }] });
  assert.match(failure(() => one(forked, { channel: "fast" }, { installed: [running] })).message, /no upgrade path/);
});
