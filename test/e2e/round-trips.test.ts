import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { packageName } from "../../sandbox/faults/operator.js";
import { FaultProxy } from "../../sandbox/faults/proxy.js";
import { extension, publish, withWidgets } from "../support/programs.js";
import { wavesOf } from "../support/round-trips.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

/** Across a network, the round trips that follow one another decide how long a command takes. */
const MOST = {
  "the first up on a cluster": { requests: 79, inSequence: 22 },
  "a first up": { requests: 58, inSequence: 15 },
  "a preview with no change": { requests: 19, inSequence: 2 },
  "an up of 30 hops": { requests: 1003, inSequence: 257 },
  "a destroy": { requests: 80, inSequence: 24 },
};

test("one small operator takes few round trips", { skip: process.platform !== "linux" }, async (t) => {
  const proxy = await FaultProxy.start(sandbox.api.credentials, join(sandbox.tempFolder(), "kubeconfig"));
  t.after(() => proxy.stop());
  const name = packageName(1);
  const programOf = publish(sandbox, { [name]: Array.from({ length: 31 }, () => withWidgets(name)) });
  const programAt = (version) => programOf(extension(name, { version, namespace: name }));
  const stack = await Stack.create(sandbox, programAt("1.0.0"), { env: { KUBECONFIG: proxy.kubeconfig } });
  const measure = (work: keyof typeof MOST, ...args: string[]) =>
    t.test(work, async (subtest) => {
      const waves = await wavesOf(sandbox, proxy, stack.spawn(...args));
      const [requests, inSequence] = [waves.flat().length, waves.length];
      subtest.diagnostic(`${requests} requests, ${inSequence} one after another`);
      const listing = waves.map((wave, index) => `${index + 1}. ${wave.join(", ")}`).join("\n");
      assert.ok(inSequence > 0, "No request went through the proxy.");
      assert.ok(requests <= MOST[work].requests && inSequence <= MOST[work].inSequence, listing);
    });
  const unasked = ["--yes", "--skip-preview"];

  await measure("the first up on a cluster", "up", ...unasked);
  await measure("a destroy", "destroy", ...unasked);
  await measure("a first up", "up", ...unasked);
  await measure("a preview with no change", "preview", "--expect-no-changes");
  await stack.write(programAt("31.0.0"));
  await measure("an up of 30 hops", "up", ...unasked);
});
