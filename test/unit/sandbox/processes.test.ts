import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { start } from "../../../sandbox/processes.js";
import { waitFor } from "../../../sandbox/wait.js";

const listener = `const server = net.createServer().listen(0, "127.0.0.1", () => console.log(server.address().port))`;
const closing = (port) => new Promise((done) => connect(Number(port), "127.0.0.1").on("error", done).on("close", done));

test("a command's status and streams are kept", async () => {
  const { code, stdout, output } = await start("sh", ["-c", 'echo "$0"; echo err >&2; exit 3', "a b"]).result;
  assert.deepEqual({ code, stdout }, { code: 3, stdout: "a b\n" });
  assert.match(output, /err/);
});

test(
  "kill reaches a child in a process group of its own",
  { skip: process.platform !== "linux", timeout: 60_000 },
  async () => {
    const running = start("bash", ["-c", 'set -m; "$0" -e "$1" & wait', process.execPath, listener]);
    const closed = closing(await waitFor("the port", () => /^\d+$/m.exec(running.output())?.[0]));
    assert.equal((await running.kill()).code, 137);
    await closed;
  },
);

test("a killed parent leaves neither its commands nor its folder", { timeout: 60_000 }, async () => {
  const folder = mkdtempSync(join(tmpdir(), "olm-orphan-"));
  const script = `
    const { start, removeAtExit } = require(${JSON.stringify(join(__dirname, "../../../sandbox/processes.js"))});
    removeAtExit(${JSON.stringify(folder)});
    const child = start(process.execPath, ["-e", ${JSON.stringify(listener)}]);
    const timer = setInterval(() => child.output() && (clearInterval(timer), console.log(child.output())), 10);`;
  const parent = spawn(process.execPath, ["-e", script]);
  const closed = closing(String(await once(parent.stdout, "data")).trim());
  parent.kill("SIGKILL");
  await closed;
  await waitFor("the folder to go", () => !existsSync(folder));
});
