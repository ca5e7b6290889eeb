// Gets a fresh clone ready (Node, packages, build), then runs the script given as its first argument.
// It must run on Node 20 with nothing installed, and it leaves stdout to the script.
import { spawn } from "node:child_process";
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { runMain } from "node:module";
import { constants } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { condaForge, isAtLeast, provide, runQuietly, settingsFrom, withProgress } from "./tools/provision.mjs";

const self = fileURLToPath(import.meta.url);
const root = dirname(dirname(self));
const settings = settingsFrom(process.env);
const readJson = (path) => JSON.parse(readFileSync(join(root, path), "utf8"));
const minimumNode = readJson("package.json").engines.node.replace(">=", "");

async function findNode() {
  if (isAtLeast(process.version, minimumNode)) return process.execPath;
  const version = { args: ["--version"], minimum: minimumNode };
  const sources = [condaForge(`nodejs>=${minimumNode},<23`)];
  const { path, source } = await provide({ name: "node", entry: `node-${minimumNode}`, version, sources }, settings);
  settings.report(`from ${source}: node (${process.version} is too old)`);
  return path;
}

function restartUnder(node) {
  const child = spawn(node, [self, ...process.argv.slice(2)], {
    env: { ...process.env, PATH: `${dirname(node)}${delimiter}${process.env.PATH}` },
    // The channel closes when this process dies, however that happens.
    stdio: ["inherit", "inherit", "inherit", "ipc"],
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}

function packagesAreCurrent() {
  // Linked packages belong to another checkout.
  if (lstatSync(join(root, "node_modules"), { throwIfNoEntry: false })?.isSymbolicLink()) return true;
  // npm writes this file last, so an interrupted install has none.
  if (!existsSync(join(root, "node_modules/.package-lock.json"))) return false;
  const installed = readJson("node_modules/.package-lock.json").packages;
  return Object.entries(readJson("package-lock.json").packages).every(
    ([path, { version, optional }]) => path === "" || optional || installed[path]?.version === version,
  );
}

async function main([script, ...args]) {
  if (script === undefined) throw new Error("Usage: node sandbox/bootstrap.mjs <script> [arguments] | --node-folder");
  const node = await findNode();
  if (script === "--node-folder") return console.log(dirname(node));
  if (node !== process.execPath) return restartUnder(node);
  if (process.channel) {
    process.on("disconnect", () => process.kill(process.pid, "SIGHUP"));
    process.channel.unref();
  }
  if (!packagesAreCurrent()) {
    await withProgress(settings, "installing npm packages", () =>
      runQuietly("npm", ["ci", "--ignore-scripts", "--include=dev", "--no-audit", "--loglevel=error"], { cwd: root }),
    );
  }
  await runQuietly(node, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.all.json"], { cwd: root });
  await runQuietly(node, ["sandbox/bundle.mjs"], { cwd: root });
  if (!existsSync(join(root, script))) throw new Error(`The build has no ${script}.`);
  process.argv = [node, join(root, script), ...args];
  // Outside this promise, so that the script's own errors keep their stack.
  setImmediate(() => runMain());
}

main(process.argv.slice(2)).catch((error) => {
  settings.report(error.message);
  process.exitCode = 1;
});
