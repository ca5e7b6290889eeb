import { setTimeout as sleep } from "node:timers/promises";
import { OlmError, UnavailableError } from "./errors.js";

/** Asks until `probe` gives a value, quickly at first. `undefined` once the deadline (ms since the epoch) has passed. */
export async function pollUntil<T>(deadline: number, probe: () => Promise<T | undefined>): Promise<T | undefined> {
  // A poll has nothing to repair after a dropped connection, and needs no `watch` permission.
  for (let pause = 50; ; pause = Math.min(pause * 1.5, 1500)) {
    const result = await probe();
    if (result !== undefined || Date.now() >= deadline) return result;
    await sleep(Math.min(pause, deadline - Date.now()));
  }
}

export function deadlineIn(seconds: number): number {
  return Date.now() + seconds * 1000;
}

/** Like `Promise.all`, but nothing is still running when it throws. */
export async function allFinished<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

/** Maps a few items at a time, and starts no more after a failure. */
export async function inBatches<T, R>(items: readonly T[], work: (item: T) => Promise<R>, size = 10): Promise<R[]> {
  const results: R[] = [];
  for (let at = 0; at < items.length; at += size)
    results.push(...(await allFinished(items.slice(at, at + size).map(work))));
  return results;
}

/** Maps every item, at most `size` at a time, and throws all the foreseen failures together. */
export async function mapReportingAll<T, R>(
  items: readonly T[],
  work: (item: T) => Promise<R>,
  size = 10,
): Promise<R[]> {
  const { default: pLimit } = await import("p-limit");
  const limit = pLimit(size);
  const running = items.map((item) => limit(work, item));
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

/** A queue: each piece of work starts when the one before it has ended, however that was. */
export function oneAtATime(): <T>(work: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => undefined);
    return result;
  };
}

/** So many queues, which take the pieces of work in turn. */
export function inLanes(count: number): <T>(work: () => Promise<T>) => Promise<T> {
  const lanes: ReturnType<typeof oneAtATime>[] = [];
  let turn = 0;
  return (work) => (lanes[turn++ % count] ??= oneAtATime())(work);
}
