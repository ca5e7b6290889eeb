import { spawnSync } from "node:child_process";
import { OlmError } from "../provider/common/errors.js";

export type Command = readonly [program: string, ...args: string[]];

/** Only root may make namespaces, so anybody else becomes the root of a user namespace first. */
export function unshare(flags: readonly string[], command: readonly string[]): Command {
  return ["unshare", ...(process.getuid?.() === 0 ? [] : ["--user", "--map-root-user"]), ...flags, "--", ...command];
}

/** Wraps a command so that it runs in a new network namespace, whose one interface is loopback. */
export function withOnlyLoopback(command: readonly string[], flags: readonly string[] = []): Command {
  // A new namespace's loopback is down. Debian keeps sbin off an ordinary user's PATH.
  const script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"';
  return unshare(["--net", ...flags], ["/bin/sh", "-c", script, "sh", ...command]);
}

/** `reason` is a sentence's start, such as "OLM listens on every interface". */
export function assertCanMakeNetwork(reason: string, probe: readonly string[] = ["true"]): void {
  const [program, ...args] = withOnlyLoopback(probe);
  const { status, error, stderr } = spawnSync(program, args, { encoding: "utf8" });
  if (status === 0) return;
  throw new OlmError(
    `${reason}, so it runs only in a network namespace of its own, and this machine can't make one: ` +
      `${error?.message ?? stderr.trim()}\nThat takes util-linux, iproute2, and either root or unprivileged user namespaces.`,
  );
}
