import { setTimeout as sleep } from "node:timers/promises";
import type { Options } from "p-retry";

export interface RetryPolicy extends Pick<Options, "retries" | "minTimeout" | "maxTimeout" | "factor"> {
  /** Attempts count from 1. */
  readonly when: (error: Error, attempt: number) => boolean;
  /** The least pause in ms, where a server has asked for one. */
  readonly atLeast?: (error: Error, attempt: number) => number;
  readonly onPause?: (error: Error, ms: number) => void;
}

/** Repeats `work` with a growing, jittered pause, and throws its last error. */
export async function retry<T>(
  work: () => Promise<T>,
  { when, atLeast, onPause, ...backOff }: RetryPolicy,
): Promise<T> {
  const { default: pRetry } = await import("p-retry");
  return pRetry(work, {
    ...backOff,
    randomize: true,
    async shouldRetry({ error, attemptNumber, retryDelay }) {
      if (!when(error, attemptNumber)) return false;
      const pause = Math.max(retryDelay, atLeast?.(error, attemptNumber) ?? 0);
      onPause?.(error, pause);
      if (pause > retryDelay) await sleep(pause - retryDelay);
      return true;
    },
  });
}
