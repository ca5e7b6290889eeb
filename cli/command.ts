import type { Finding } from "../provider/model/findings.js";
import type { FindingCode } from "../provider/model/findings-table.js";
import type { RegistrySession } from "../provider/oci/session.js";
import type { Arguments, FlagName } from "./flags.js";

/** `found`: the command worked, and found what it checks for. */
export const Exit = { ok: 0, failed: 1, usage: 2, unavailable: 3, found: 4 } as const;

export interface Invocation extends Arguments {
  readonly registries: RegistrySession;
  readonly env: NodeJS.ProcessEnv;
  /** Prints findings with their codes. An error among them doesn't fail the command. */
  readonly show: (findings: readonly Finding[]) => void;
  /** Shows one warning. */
  readonly warn: (code: FindingCode, message: string) => void;
  readonly progress: (line: string) => void;
}

export interface Answer {
  /** What `--json` prints. */
  readonly data: unknown;
  /** What is printed otherwise. It must be safe for a terminal. */
  readonly text: () => string;
  readonly status?: number;
}

export interface Command {
  readonly usage: string;
  readonly summary: string;
  readonly flags: readonly FlagName[];
  readonly examples: readonly string[];
  readonly details: readonly string[];
  readonly load: () => Promise<(invocation: Invocation) => Promise<Answer>>;
}
