import { setTimeout as sleep } from "node:timers/promises";
import { OlmError } from "../common/errors.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import { serverWords } from "../k8s/server-words.js";
import { ApiError, isDenial, isImmutableChange } from "../kube/errors.js";
import { provesItsRead, type Action } from "../model/action.js";
import { seen, valueOf, type Observed, type Seen } from "../model/live.js";
import { execute } from "./execute.js";
import type { Execution } from "./waiting.js";

const MOST_ATTEMPTS = 30;

/** How one object is observed and decided on. */
export interface ObjectTask {
  /** The object as it was seen earlier. It saves a read where it leads to a write whose precondition proves it. */
  presume?(): Seen<KubeObject> | undefined;
  /** May take `presumed` for the object itself, and reads all else. */
  observe(presumed?: Seen<KubeObject>): Promise<Observed>;
  decide(observed: Observed): Action;
  /** Hears of each action before it is executed. */
  before?(action: Action): Promise<void>;
}

export interface Converged {
  readonly action: Action;
  readonly result?: KubeObject | "terminating";
}

/** Observes, decides and executes for one object, and starts over whenever the object turns out to have changed. */
export async function converge(execution: Execution, task: ObjectTask): Promise<Converged> {
  let refused: { uid?: string; words: string } | undefined;
  const presumptions = [task.presume?.()];
  for (let attempt = 1; ; attempt++) {
    const presumed = presumptions.pop();
    const observed = await task.observe(presumed);
    const live = valueOf(observed.live);
    const immutable = live && refused?.uid === live.metadata.uid ? refused?.words : undefined;
    const action = task.decide({ ...observed, immutable });
    if (observed.live === presumed && !provesItsRead(action)) continue;
    await task.before?.(action);
    try {
      const result = await execute(execution, action);
      // A fence is only a first step, and its answer is the CRD for the last look.
      if (action.do === "unserve" && typeof result === "object") presumptions.push(seen(result));
      else if (result !== "again") return { action, result };
      if (action.do === "delete") attempt--;
      if (attempt >= MOST_ATTEMPTS)
        throw new OlmError(`Something else keeps changing ${describe(action.ref)}. Stop that, then run again.`);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const declared = "object" in action ? action.object : undefined;
      const isNews = isImmutableChange(error) && live && declared && immutable === undefined;
      const holdsSecret = [live, declared].some((object) => object && execution.holdsSecret?.(object));
      // These are about the request's path or its user, and quote no value.
      const isAboutObject = ![403, 404, 405].includes(error.code) || isDenial(error);
      if (isAboutObject) error.message = serverWords(error.message, { live, declared, holdsSecret });
      if (isNews) refused = { uid: live.metadata.uid, words: error.message };
      else if (error.code === 409 && attempt < MOST_ATTEMPTS) await sleep(Math.random() * 20 * attempt);
      else throw error;
    }
  }
}
