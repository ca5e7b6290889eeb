import { setTimeout as sleep } from "node:timers/promises";

type Falsy = false | undefined | null | "" | 0;

/** Asks until the answer is truthy, and returns it. */
export async function waitFor<T>(what: string, probe: () => T | Falsy | Promise<T | Falsy>, seconds = 120): Promise<T> {
  const deadline = Date.now() + seconds * 1000;
  for (let pause = 20; ; pause = Math.min(pause * 1.5, 250)) {
    const answer = await probe();
    if (answer) return answer;
    if (Date.now() > deadline) throw new Error(`Waited ${seconds} s for ${what}.`);
    await sleep(pause);
  }
}
