import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { obligingOperator } from "../../sandbox/obliging-operator.js";
import { corpusFolder, corpusSkip } from "../support/corpus.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { Scenario } from "../support/scenario.js";

describe("real operators through their histories", { skip: corpusSkip, concurrency: true }, () => {
  const sandbox = useSandbox();

  function fromCorpus(name: string) {
    const operator = new Scenario(sandbox, name);
    const packagesDirectory = sandbox.tempFolder();
    cpSync(join(corpusFolder("bundles"), "operators", name), join(packagesDirectory, name), { recursive: true });
    operator.options = { ...operator.options, catalog: { packagesDirectory } };
    return operator;
  }

  async function stopsBeforeWriting(operator: Scenario, version: string, options = {}) {
    const before = await operator.fingerprints();
    const failure = await operator.fails(version, options);
    assert.deepEqual(await operator.fingerprints(), before);
    return failure;
  }

  async function assertIntact(created, apiVersion: string) {
    const { metadata, spec } = await sandbox.get({ ...created, apiVersion });
    assert.deepEqual([metadata.uid, spec], [created.metadata.uid, created.spec]);
  }

  test("authorino-operator, which drops a stored version and its conversion webhook", async () => {
    const operator = fromCorpus("authorino-operator");
    sandbox.node.attach(obligingOperator(sandbox.api, "quay.io/kuadrant/authorino"));
    await operator.up("0.10.0");
    const config = await waitFor("the webhook", () =>
      sandbox
        .apply({
          apiVersion: "authorino.kuadrant.io/v1beta1",
          kind: "AuthConfig",
          metadata: { name: "api", namespace: "default" },
          spec: { hosts: ["api.example.com"] },
        })
        .catch(() => undefined),
    );
    assert.match((await operator.preview("0.16.0")).warnings, /drops the stored version v1beta1 at hop 5 of 8/);
    const { path } = await operator.up("0.16.0");
    assert.equal(path?.length, 8);
    await assertIntact(config, "authorino.kuadrant.io/v1beta3");
    assert.deepEqual(await operator.driver.drift(), {});
  });

  test("strimzi-kafka-operator, whose 1.0.0 has no upgrade edge and only a new API version", async () => {
    const operator = fromCorpus("strimzi-kafka-operator");
    await operator.up("0.48.0");
    const topic = await sandbox.apply({
      apiVersion: "kafka.strimzi.io/v1beta2",
      kind: "KafkaTopic",
      metadata: { name: "orders", namespace: "default" },
      spec: { partitions: 3, replicas: 1 },
    });
    await operator.up("0.51.0");
    const channel = "strimzi-1.x";
    assert.match(await stopsBeforeWriting(operator, "1.0.0", { channel }), /upgradeEdges/);
    const forced = { channel, force: ["upgradeEdges" as const] };
    await operator.up("1.0.0", forced);
    assert.match(operator.warnings, /kafkatopics.kafka.strimzi.io drops the stored version v1beta2.*rewritten as v1/);
    assert.equal((await operator.up("1.2.0", { channel })).installed?.version, "1.2.0");
    await assertIntact(topic, "kafka.strimzi.io/v1");
    assert.deepEqual(await operator.driver.drift(), {});
  });
});
