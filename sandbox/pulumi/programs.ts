import { existsSync } from "node:fs";
import { copyFile, link, mkdir, realpath, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { checkout } from "../checkout.js";
import { findOnPath } from "../tools/provisioner.js";

const quoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;
const node = quoted(process.execPath);

/** What an official release has beside `pulumi`, as shell commands. */
const STAND_INS = {
  "pulumi-language-nodejs": `exec ${node} ${quoted(join(__dirname, "language-host.js"))} "$@"`,
  // The first argument stands where a script's name would, so that the provider finds its own in the usual place.
  "pulumi-resource-pulumi-nodejs": `exec ${node} -e 'require(process.argv[1])' @pulumi/pulumi/cmd/dynamic-provider "$@"`,
};

/** The checkout's own commands. */
const COMMANDS = {
  "pulumi-olm": `exec ${node} ${quoted(join(checkout, "dist/package/cli.js"))} "$@"`,
  "push-sample-catalog": `exec ${node} ${quoted(join(checkout, "dist/sandbox/demo/push.js"))} "$@"`,
};

/** Gathers the tools in one folder for PATH, and returns the names of the stand-ins that it had to add. */
export async function gatherPrograms(folder: string, tools: ReadonlyMap<string, string>): Promise<string[]> {
  await mkdir(folder);
  const pulumi = await realpath(tools.get("pulumi") ?? "pulumi");
  const missing = Object.entries(STAND_INS).filter(
    ([name]) => !existsSync(join(dirname(pulumi), name)) && findOnPath(name, process.env).length === 0,
  );
  for (const [name, command] of [...missing, ...Object.entries(COMMANDS)])
    await writeFile(join(folder, name), `#!/bin/sh\n${command}\n`, { mode: 0o755 });
  for (const [name, path] of [...tools, ["node", process.execPath] as const]) {
    const target = join(folder, name);
    // Pulumi warns about a launcher that isn't beside its own real file.
    if (name === "pulumi" && missing.length > 0) await link(pulumi, target).catch(() => copyFile(pulumi, target));
    else await symlink(path, target);
  }
  return missing.map(([name]) => name);
}
