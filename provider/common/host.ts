import { homedir } from "node:os";

/** What decides where a machine keeps its configuration files. */
export interface Host {
  readonly platform: NodeJS.Platform;
  readonly env: NodeJS.ProcessEnv;
  readonly home: string;
  readonly uid?: number;
}

export function thisHost(): Host {
  return { platform: process.platform, env: process.env, home: homedir(), uid: process.getuid?.() };
}
