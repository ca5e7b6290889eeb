import { OlmError } from "../provider/common/errors.js";
import type { RegistrySession } from "../provider/oci/session.js";
import type { FlagName, Flags } from "./flags.js";

export const Exit = { ok: 0, failed: 1, usage: 2, unavailable: 3 } as const;

/** The command line itself is wrong. */
export class UsageError extends OlmError {}

export interface Invocation {
  readonly registries: RegistrySession;
  readonly words: readonly string[];
  readonly flags: Flags;
  /** The flags that name a catalog, in the order given. */
  readonly sources: readonly { readonly flag: string; readonly value: string }[];
  readonly env: NodeJS.ProcessEnv;
  readonly warn: (message: string) => void;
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
