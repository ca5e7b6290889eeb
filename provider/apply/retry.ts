import { pollUntil } from "../common/async.js";
import { messageOf } from "../common/errors.js";
import { hasCode, isWebhookDown, UnservedError } from "../kube/errors.js";
import type { Waiting } from "./waiting.js";

/** A webhook that is starting, an API that is about to be served, or a CRD whose last deletion is still settling. */
export function isUnavailable(error: unknown): boolean {
  if (isWebhookDown(error) || error instanceof UnservedError) return true;
  return (
    hasCode(error, 404, 405) &&
    /could not find the requested resource|^404 page not found|custom resource definition is terminating/.test(
      error.message,
    )
  );
}

/** Repeats a write until the deadline while the cluster isn't ready for it. A real refusal fails at once. */
export async function retryWhileUnavailable<T>(
  { reporter, deadline }: Waiting,
  write: () => Promise<T>,
  mayPass: (error: unknown) => boolean | Promise<boolean> = isUnavailable,
): Promise<T> {
  let last: unknown;
  const done = await pollUntil(deadline, async () => {
    try {
      return { result: await write() };
    } catch (error) {
      if (!(await mayPass(error))) throw error;
      last = error;
      reporter.progress(`retrying: ${messageOf(error)}`);
      return undefined;
    }
  });
  if (!done) throw last;
  return done.result;
}
