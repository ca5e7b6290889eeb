import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { sha256 } from "./json.js";

/** Process ids mean the same only within one boot and one PID namespace. */
export function machineId(): string {
  let scope = "";
  try {
    scope = readFileSync("/proc/sys/kernel/random/boot_id", "utf8") + readlinkSync("/proc/self/ns/pid");
  } catch {
    // Not Linux: the host name will do.
  }
  return sha256(hostname() + scope).slice(-16);
}

/** Of another machine's process that can't be told, so it counts as alive. */
export function hasDied({ machine, pid }: { readonly machine?: string; readonly pid: number }): boolean {
  if (machine !== machineId()) return false;
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
