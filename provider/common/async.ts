import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { OlmError, UnavailableError } from "./errors.js";

const AT_A_TIME = 10;

/**
 * Asks, quickly at first, until `probe` gives a value, or an answer that `isDone` accepts. Once the deadline (ms since
 * the epoch) has passed, it gives the last answer, whatever that is.
 */
export async function pollUntil<T>(
  deadline: number,
  probe: () => Promise<T>,
  isDone = (answer: T): boolean => answer !== undefined,
): Promise<T> {
  // A poll has nothing to repair after a dropped connection, and needs no `watch` permission.
  for (let pause = 50; ; pause = Math.min(pause * 1.5, 1500)) {
    const answer = await probe();
    if (isDone(answer) || Date.now() >= deadline) return answer;
    await sleep(Math.min(pause, deadline - Date.now()));
  }
}

/** Asks until `probe` finds nothing in the way. Gives what still is at the deadline. */
export function pollWhile<T>(deadline: number, probe: () => Promise<T | undefined>): Promise<T | undefined> {
  return pollUntil(deadline, probe, (obstacle) => obstacle === undefined);
}

export function deadlineIn(seconds: number): number {
  return Date.now() + seconds * 1000;
}

/** Like `Promise.all`, but nothing is still running when it throws. */
export async function allFinished<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

export type Queue = <T>(work: () => Promise<T>) => Promise<T>;

/** Runs so many pieces of work at a time, in the order of their coming. */
export function queueOf(concurrency: number): Queue {
  return (createRequire(__filename)("p-limit") as typeof import("p-limit")).default(concurrency);
}

/** Maps a few items at a time, and starts no more after a failure. */
export async function inBatches<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let at = 0; at < items.length; at += AT_A_TIME)
    results.push(...(await allFinished(items.slice(at, at + AT_A_TIME).map(work))));
  return results;
}

/** Maps every item, a few at a time, and throws all the foreseen failures together. */
export async function mapReportingAll<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const queue = queueOf(AT_A_TIME);
  const running = items.map((item) => queue(() => work(item)));
  const failures = (await Promise.allSettled(running)).flatMap((one): unknown[] =>
    one.status === "rejected" ? [one.reason] : [],
  );
  if (failures.length === 0 || !failures.every((failure) => failure instanceof OlmError)) return Promise.all(running);
  const Failure = failures.every((failure) => failure instanceof UnavailableError) ? UnavailableError : OlmError;
  throw new Failure([...new Set(failures.flatMap(({ problems }) => problems))]);
}

/** Works on all items at once. The first failure aborts the others, and is thrown when they have ended. */
export async function allOrFirstFailure<T>(
  items: readonly T[],
  work: (item: T, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const failed = new AbortController();
  await Promise.all(items.map((item) => work(item, failed.signal).catch((error: unknown) => failed.abort(error))));
  failed.signal.throwIfAborted();
}

/** Runs `load` for callers that need an answer newer than their call, sharing one run among those who wait together. */
export function coalesced<T>(load: () => Promise<T>): () => Promise<T> {
  let running: Promise<unknown> = Promise.resolve();
  let waiting: Promise<T> | undefined;
  return () => {
    if (waiting) return waiting;
    const next = running.then(() => {
      waiting = undefined;
      return load();
    });
    running = next.catch(() => undefined);
    waiting = next;
    return next;
  };
}

/** Runs `load` once, and again only after a failure. */
export function once<T>(load: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () =>
    (result ??= load().catch((error: unknown) => {
      result = undefined;
      throw error;
    }));
}
