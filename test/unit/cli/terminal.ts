import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { run } from "../../../cli/run.js";

export const folder = mkdtempSync(join(tmpdir(), "olm-cli-"));
process.env.PULUMI_OLM_CACHE = join(folder, "cache");
process.env.DOCKER_CONFIG = join(folder, "docker");
after(() => rmSync(folder, { recursive: true, force: true }));

/** Runs command lines in this process. It always has a catalog, so that no test reaches the public one. */
export function terminalWith(catalog: string) {
  return async (...args: string[]) => {
    let [stdout, stderr] = ["", ""];
    const status = await run(args, {
      env: { PULUMI_OLM_CATALOG: catalog },
      stdout: (text) => (stdout += text),
      stderr: (text) => (stderr += text),
    });
    return { status, stdout, stderr, json: () => JSON.parse(stdout) };
  };
}
