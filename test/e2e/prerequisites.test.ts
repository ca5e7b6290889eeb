import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { crd, writeBundle, type BundleOptions } from "../support/bundles.js";
import { extensionOn, settings } from "../support/prerequisites.js";
import { useSandbox, waitFor } from "../support/sandbox.js";

const sandbox = useSandbox();
const extension = (name: string, bundle?: BundleOptions, kubeconfig?: string) =>
  extensionOn(sandbox, name, bundle, kubeconfig);

const job = (image: string, spec = {}, name = "setup") => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name },
  spec: { backoffLimit: 0, ...spec, template: { spec: { restartPolicy: "Never", containers: [{ name, image }] } } },
});
const widget = (apiVersion: string, spec = {}) => ({ apiVersion, kind: "Widget", metadata: { name: "main" }, spec });

function imagesStarted(image: RegExp) {
  const started: string[] = [];
  sandbox.node.attach({ image, start: (_pod, { container }) => void started.push(container.image) });
  return started;
}

describe("prerequisites", { concurrency: 4 }, () => {
  test("run in order before the operator's pods", async () => {
    const started = imagesStarted(/ordered/);
    const ours = await extension("ordered");
    await ours.up([job("ordered:z", {}, "z"), job("ordered:a", {}, "a")]);
    assert.deepEqual(started, ["ordered:z", "ordered:a", "example.com/ordered:v1.0.0"]);
    assert.equal(await ours.stateOf("Job"), "Ready");
  });

  test("waitFor holds back the next one and the operator's pods", async () => {
    const ours = await extension("awaiting", { crds: [crd({ group: "awaiting.test" })] });
    const awaited = widget("awaiting.test/v1");
    const update = ours.up([{ object: awaited, waitFor: "Ready" }, settings("a")]);
    const live = await waitFor("the Widget", () => Promise.race([ours.get(awaited), update]));
    const report = (status) => sandbox.patch(live, { status: { conditions: [{ type: "Ready", status }] } }, "status");
    await report("False");
    // Long enough for an update that didn't wait to get ahead.
    await sleep(2000);
    assert.deepEqual([await ours.get(settings("a")), await ours.deployment()], [undefined, undefined]);
    await report("True");
    await update;
    assert.ok(await ours.get(settings("a")));
  });

  test("one that was applied at an API version which an upgrade drops is updated in place", async () => {
    const group = "graduating.test";
    const ours = await extension("graduating", { crds: [crd({ group, versions: ["v1alpha1", "v1"] })] });
    await ours.up([widget(`${group}/v1alpha1`, { size: 1, colour: "red" })]);
    const next = widget(`${group}/v1`, { size: 2 });
    const { uid } = (await ours.get(next)).metadata;
    const upgrade = { package: "graduating", version: "2.0.0", crds: [crd({ group })] };
    await ours.up([next], { bundle: { directory: writeBundle(sandbox.tempFolder(), upgrade) } });
    const { metadata, spec } = await ours.get(next);
    assert.deepEqual([metadata.uid, spec], [uid, { size: 2 }]);
    assert.deepEqual(await ours.driver.drift(), {});
  });

  test("one whose API version somebody else has dropped is no drift, and is still removed", async () => {
    const group = "outdated.test";
    await sandbox.apply(crd({ group, versions: ["v1alpha1", "v1"] }));
    const ours = await extension("outdated");
    const [old, current] = [widget(`${group}/v1alpha1`, { size: 1 }), widget(`${group}/v1`)];
    await ours.up([old]);
    await sandbox.apply(crd({ group }));
    await waitFor("v1alpha1 to go", async () => !(await ours.get(old)));
    assert.ok(await ours.get(current));
    assert.deepEqual(await ours.driver.drift(), {});
    await ours.up([]);
    assert.equal(await ours.get(current), undefined);
  });

  test("a failed Job fails the install with its log, and takes the rest back", async () => {
    sandbox.node.attach({ image: "doomed", start: () => Promise.reject(new Error("no entropy left")) });
    const ours = await extension("failing");
    await assert.rejects(ours.up([settings("a"), job("doomed:1")]), /Job.*setup failed[^]*no entropy left/);
    assert.equal(await ours.get(settings("a")), undefined);
    assert.equal(await ours.deployment(), undefined);
  });

  test("a Job runs again only when its content changes, with or without a TTL", async () => {
    const started = imagesStarted(/^once:/);
    const ours = await extension("jobs");
    const brief = job("once:1", { ttlSecondsAfterFinished: 0 });
    await ours.up([brief]);
    await waitFor("the TTL", async () => !(await ours.get(brief)));
    assert.deepEqual(await ours.driver.drift(), {});
    assert.equal((await ours.plan([brief])).work, undefined);
    await ours.up([brief, settings("a")]);
    await ours.up([job("once:2")]);
    await ours.up([job("once:2"), settings("b")]);
    await ours.up([job("once:3")]);
    assert.deepEqual(started, ["once:1", "once:2", "once:3"]);
  });

  test("a failed update doesn't make the earlier Job run again", async () => {
    const started = imagesStarted(/^kept:1/);
    const ours = await extension("retried");
    await ours.up([job("kept:1")]);
    await assert.rejects(ours.up([job("kept:1"), job("kept:crash", {}, "second")]), /rolled back/);
    await ours.up([job("kept:1"), settings("a")]);
    assert.deepEqual(started, ["kept:1"]);
  });

  test("missing permissions are reported at preview", async () => {
    const groups = [
      "",
      "apps",
      "autoscaling",
      "coordination.k8s.io",
      "rbac.authorization.k8s.io",
      "apiextensions.k8s.io",
      "operators.coreos.com",
      "pulumi-olm.dev",
    ];
    const rules = [{ apiGroups: groups, resources: ["*"], verbs: ["*"] }];
    const ours = await extension("limited", {}, await sandbox.kubeconfigFor("no-jobs", rules));
    assert.match(await ours.preview([job("any:1")]), /error: [^]*jobs/);
  });
});
