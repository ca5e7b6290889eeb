import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../../sandbox/checkout.js";
import { assertPrivateNetwork } from "../../../sandbox/private-network.js";
import { start } from "../../../sandbox/processes.js";

for (const [name, value, message] of [
  ["where no network namespace can be made", "on", /can't make one: unshare: Operation not permitted/],
  ["with a value that is neither on nor off", "true", /SANDBOX_OLM is "true"\. Set it to "on" or "off"/],
] as const) {
  test(`a sandbox with OLM says why it doesn't start ${name}`, async (t) => {
    const folder = mkdtempSync(join(tmpdir(), "olm-no-network-"));
    t.after(() => rmSync(folder, { recursive: true }));
    const refusal = "#!/bin/sh\necho 'unshare: Operation not permitted' >&2\nexit 1\n";
    writeFileSync(join(folder, "unshare"), refusal, { mode: 0o755 });
    const env = { PATH: folder, SANDBOX_OLM: value, SANDBOX_CACHE: join(folder, "cache"), SANDBOX_DOWNLOADS: "off" };
    const args = [join(checkout, "dist/sandbox/main.js"), "true"];
    const { code, output } = await start(process.execPath, args, { env }).result;
    assert.equal(code, 1);
    assert.match(output, message);
    assert.deepEqual(readdirSync(folder), ["unshare"]);
  });
}

test("a process that has not entered a private network may not start OLM", () => {
  assert.throws(assertPrivateNetwork, /enterPrivateNetwork/);
});
