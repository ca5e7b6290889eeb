import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { corpusSkip } from "../support/corpus.js";
import { podsIn } from "../support/installed.js";
import { installWithOlm, OLM_V1ALPHA1 } from "../support/olm.js";
import { bundleFolderOf, kubeGreen, runForReal } from "../support/real-operators.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ olm: true, kubernetesPlugin: false, kubeGreen: !corpusSkip });

const sleepInfo = (sleepAt: string) => ({
  apiVersion: "kube-green.com/v1alpha1",
  kind: "SleepInfo",
  metadata: { name: "nights", namespace: "default" },
  spec: { weekdays: "*", sleepAt },
});

/** Changes an operand, and then tries a bad change, which only a webhook that is there can deny. */
async function useWebhook(minute: number) {
  await sandbox.apply(sleepInfo(`20:${minute % 60}`));
  await assert.rejects(sandbox.apply(sleepInfo("25:00")), /denied the request: .*above maximum/);
}

test("kube-green's own program moves from OLM, and its webhook never stops", { skip: corpusSkip }, async () => {
  const log = await runForReal(sandbox, kubeGreen);
  await installWithOlm(sandbox, bundleFolderOf(kubeGreen));
  await waitFor("its webhook", () =>
    useWebhook(0).then(
      () => true,
      () => false,
    ),
  );
  const { uid } = (await sandbox.get(sleepInfo(""))).metadata;
  const underOlm = await podsIn(sandbox, "kube-green");
  const { code, stdout, output } = await sandbox.run("pulumi-olm", ["import"]);
  assert.equal(code, 0, output);
  const stack = await Stack.create(sandbox, stdout, { language: "esm" });

  const failures: string[] = [];
  let [rounds, isMoving] = [0, true];
  const client = (async () => {
    for (; isMoving; await sleep(100)) await useWebhook(++rounds).catch((error) => failures.push(error.message));
  })();
  await stack.ok.up().finally(() => (isMoving = false));
  await client;

  assert.deepEqual(failures, []);
  assert.ok(rounds > 10);
  await useWebhook(0);
  assert.equal((await sandbox.get(sleepInfo(""))).metadata.uid, uid);
  assert.notDeepEqual(await podsIn(sandbox, "kube-green"), underOlm);
  assert.deepEqual(await sandbox.list({ apiVersion: OLM_V1ALPHA1, kind: "ClusterServiceVersion" }), []);
  assert.deepEqual(
    log.filter((line) => /forbidden/i.test(line)),
    [],
  );
  await stack.ok.preview("--refresh", "--expect-no-changes");
});
