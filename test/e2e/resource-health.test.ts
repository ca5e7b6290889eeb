import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { crd } from "../support/bundles.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { BROKEN, Scenario } from "../support/scenario.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const report = (object, status: string, message = "", type = "Ready") =>
  sandbox.patch(object, { status: { conditions: [{ type, status, reason: "Checked", message }] } }, "status");

const statusOf = async (operator: Scenario, ...flags: string[]) =>
  (await sandbox.run("pulumi-olm", ["status", operator.name, ...flags])).stdout;

async function installed(name: string, ...later: object[]) {
  const operator = new Scenario(sandbox, name);
  const bundle = { crds: [operator.crd()] };
  await operator.publish(bundle, ...later.map((more) => ({ ...bundle, ...more }))).up("1.0.0");
  return operator;
}

function workload(kind: string, image: string) {
  const labels = { app: kind };
  const template = { metadata: { labels }, spec: { containers: [{ name: "main", image }] } };
  const spec = { selector: { matchLabels: labels }, template };
  return { object: { apiVersion: "apps/v1", kind, metadata: { name: kind.toLowerCase() }, spec } };
}

describe("a green update", { concurrency: 4 }, () => {
  test("leaves ready what was ready, takes no hop past what it broke, and waits again", async () => {
    const operator = await installed("breaking", {}, {});
    const [good, bad, mute] = await Promise.all(
      ["good", "bad", "mute"].map((name) => sandbox.apply(operator.widget(name))),
    );
    await Promise.all([report(good, "True"), report(bad, "False", "was never ready")]);
    sandbox.node.attach({
      image: /breaking:v2/,
      start: async () => void (await report(good, "False", "schema 7 is unknown")),
    });
    assert.match((await operator.preview("3.0.0")).notes, /waits until the objects of widgets\.breaking/);

    const failure = await operator.fails("3.0.0", { timeoutSeconds: 8 });
    assert.match(
      failure,
      /2\.0\.0 runs, .*\n {2}Widget default\/good: Ready is False \(Checked: schema 7 is unknown\)\nIt isn't rolled back.* version: "1\.0\.0"/,
    );
    assert.match(await operator.image(), /v2\.0\.0/);
    assert.match(await statusOf(operator), /unhealthy +0\/2 [^]*default\/good: Ready is False/);
    assert.match(await operator.fails("3.0.0", { timeoutSeconds: 1 }), /2\.0\.0 runs, .*\n.*default\/good/);

    const mended = sleep(1000).then(() => report(good, "True"));
    const [record] = await Promise.all([operator.up("3.0.0"), mended]);
    assert.deepEqual([record.installed?.version, record.awaited, mute.status], ["3.0.0", undefined, undefined]);
  });

  test("may go back from a version that broke them, or ignore them", async () => {
    const operator = await installed("stalling", {});
    const widget = await sandbox.apply(operator.widget("one"));
    await report(widget, "True");
    sandbox.node.attach({
      image: /stalling:/,
      start: async (_pod, { container }) =>
        void (await report(widget, "True", "gave up", container.image.includes("v2") ? "Stalled" : "Ready")),
    });
    assert.match(await operator.fails("2.0.0"), /Stalled is True \(Checked: gave up\)/);
    assert.equal((await operator.up("1.0.0")).awaited, undefined);
    assert.equal((await operator.up("2.0.0", { operandHealth: false })).phase, "Installed");
  });

  test("begins its watch once a new pod holds the Lease, or that has run out", async () => {
    const operator = await installed("elected", {}, {});
    const holder = async () => `${(await operator.pods())[0].metadata.name}_0b0e`;
    const hold = async (leaseDurationSeconds: number) =>
      sandbox.apply({
        ...{ apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name: "lead", namespace: "elected" } },
        spec: {
          holderIdentity: await holder(),
          leaseDurationSeconds,
          renewTime: new Date().toISOString().replace("Z", "000Z"),
        },
      });
    await hold(300);
    const old = await holder();
    const upgrade = operator.up("2.0.0", { stableSeconds: 1 });
    await waitFor("the new pod", async () => (await operator.pods()).length === 1 && (await holder()) !== old);
    assert.equal(await Promise.race([upgrade, sleep(4000, "waiting")]), "waiting");
    await hold(2);
    await upgrade;
    assert.equal((await operator.up("3.0.0", { stableSeconds: 1 })).phase, "Installed");
  });

  for (const kind of ["StatefulSet", "DaemonSet"])
    test(`has a ${kind} whose pods run, and rolls one back whose pods don't`, async () => {
      const operator = await installed(kind.toLowerCase());
      await operator.up("1.0.0", { prerequisites: [workload(kind, "example.com/db:1")] });
      const failure = await operator.fails("1.0.0", { prerequisites: [workload(kind, BROKEN.image)] });
      assert.match(failure, new RegExp(`${kind} \\S+ failed: [^]*can't pull[^]*It was rolled back to 1\\.0\\.0\\.`));
      const pods = (await operator.pods()).filter(({ metadata }) => metadata.labels.app === kind);
      assert.deepEqual(
        pods.map(({ spec, status }) => [spec.containers[0].image, status.phase]),
        [["example.com/db:1", "Running"]],
      );
    });

  test("is what status tells: a new pod that fails beside the old, a version that has failed, OLM's return", async () => {
    const operator = await installed("telling", BROKEN);
    await operator.fails("2.0.0", { rollback: false });
    const catalog = `--catalog=${(operator.options.catalog as any).packagesDirectory}`;
    assert.match(await statusOf(operator, catalog), /unhealthy .* 2\.0\.0 failed\n[^]*can't pull/);
    await sandbox.apply(crd({ group: "operators.coreos.com", kind: "Subscription", versions: ["v1alpha1"] }));
    const subscription = {
      apiVersion: "operators.coreos.com/v1alpha1",
      kind: "Subscription",
      spec: { name: "telling" },
    };
    await sandbox.apply({ ...subscription, metadata: { name: "telling", namespace: "default" } });
    assert.match(await statusOf(operator), /OLM has taken it back, through Subscription default\/telling/);
  });
});
