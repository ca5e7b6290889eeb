import { spawnSync } from "node:child_process";
import { readlinkSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { OlmError } from "../provider/common/errors.js";
import { assertCanMakeNetwork, withOnlyLoopback } from "./namespaces.js";
import type { ToolOptions } from "./tools/index.js";

/** Holds `<process ID> <the network namespace that it left>`, so that only the process that moved counts as moved. */
const MOVED = "SANDBOX_LEFT_NETWORK";

const network = (): string => readlinkSync("/proc/self/ns/net");

function isInPrivateNetwork(): boolean {
  const [pid, left] = process.env[MOVED]?.split(" ") ?? [];
  const onlyLoopback = Object.keys(networkInterfaces()).every((name) => name === "lo");
  return Number(pid) === process.pid && left !== network() && onlyLoopback;
}

export function assertPrivateNetwork(): void {
  if (isInPrivateNetwork()) return;
  throw new OlmError("OLM listens on every interface, so call enterPrivateNetwork() before starting its sandbox.");
}

/**
 * Starts this script again in a network namespace that has only loopback, and returns only there. Nothing can be
 * downloaded inside, so the tools that the options need are installed first.
 */
export function enterPrivateNetwork({ olm, kubernetesPlugin, kubeGreen }: ToolOptions): void {
  if (isInPrivateNetwork()) return;
  // The new program has none of bootstrap.mjs's code that ends it with its parent, so the kernel does that.
  const tether = ["setpriv", "--pdeathsig", "HUP"];
  assertCanMakeNetwork("OLM listens on every interface", [...tether, "true"]);
  const installer = [join(__dirname, "tools/main.js"), JSON.stringify({ olm, kubernetesPlugin, kubeGreen })];
  const { status } = spawnSync(process.execPath, installer, { stdio: ["ignore", "ignore", "inherit"] });
  if (status !== 0) throw new OlmError("The sandbox lacks a tool, so it didn't start.");
  const command = withOnlyLoopback([...tether, process.execPath, ...process.execArgv, ...process.argv.slice(1)]);
  const env = { ...process.env, [MOVED]: `${process.pid} ${network()}` };
  process.execve?.("/usr/bin/env", ["env", ...command], env);
}
