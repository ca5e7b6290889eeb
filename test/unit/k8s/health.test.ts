import assert from "node:assert/strict";
import { test } from "node:test";
import { healthOf, healthText, reportedHealth } from "../../../provider/k8s/health.js";

const GROUPS = {
  Deployment: "apps/v1",
  StatefulSet: "apps/v1",
  DaemonSet: "apps/v1",
  Job: "batch/v1",
  CronJob: "batch/v1",
  Widget: "example.com/v1",
};
const live = (kind, status?, spec = {}): any => ({
  ...{ apiVersion: GROUPS[kind] ?? "v1", kind, metadata: { name: "a", generation: 2 } },
  ...{ spec, status: status && { observedGeneration: 2, ...status } },
});
const condition = (type, status = "True", more = {}) => ({ conditions: [{ type, status, ...more }] });
const three = (updatedReplicas, readyReplicas) => ({ replicas: 3, updatedReplicas, readyReplicas });
const nodes = (desiredNumberScheduled, updatedNumberScheduled, numberAvailable) => ({
  ...{
    desiredNumberScheduled,
    currentNumberScheduled: desiredNumberScheduled,
    updatedNumberScheduled,
    numberAvailable,
  },
});
const onDelete = { replicas: 3, updateStrategy: { type: "OnDelete" } };
const partitioned = { replicas: 3, updateStrategy: { rollingUpdate: { partition: 2 } } };

const cases: [string, any, string][] = [
  [
    "a Deployment that is rolled out",
    live("Deployment", { replicas: 1, updatedReplicas: 1, availableReplicas: 1 }),
    "current",
  ],
  [
    "a new pod that fails beside the old",
    live("Deployment", { replicas: 2, updatedReplicas: 1, availableReplicas: 1 }),
    "progressing",
  ],
  ["a paused rollout", live("Deployment", { replicas: 1, availableReplicas: 1 }, { paused: true }), "failed"],
  ["a StatefulSet that was just applied", live("StatefulSet"), "progressing"],
  ["a StatefulSet whose pod crashes", live("StatefulSet", three(3, 2), { replicas: 3 }), "progressing"],
  ["a StatefulSet with an old pod", live("StatefulSet", three(2, 3), { replicas: 3 }), "progressing"],
  ["a StatefulSet at its partition", live("StatefulSet", three(1, 3), partitioned), "current"],
  ["a StatefulSet short of its partition", live("StatefulSet", three(0, 3), partitioned), "progressing"],
  ["an OnDelete update", live("StatefulSet", three(0, 2), onDelete), "current"],
  ["a new OnDelete StatefulSet that crashes", live("StatefulSet", three(3, 0), onDelete), "progressing"],
  ["a DaemonSet that fits no node", live("DaemonSet", nodes(0, 0, 0)), "current"],
  ["a DaemonSet whose pod crashes", live("DaemonSet", nodes(2, 2, 1)), "progressing"],
  ["an OnDelete update of a DaemonSet", live("DaemonSet", nodes(2, 0, 2), onDelete), "current"],
  ["a Pod that has succeeded", live("Pod", { phase: "Succeeded" }), "current"],
  ["a Pod that has failed", live("Pod", { phase: "Failed" }), "failed"],
  ["a Pod that isn't ready", live("Pod", { phase: "Running", ...condition("Ready", "False") }), "progressing"],
  ["a failed Job", live("Job", condition("Failed")), "failed"],
  ["a CronJob that has never run", live("CronJob"), "current"],
  ["a claim that has lost its volume", live("PersistentVolumeClaim", { phase: "Lost" }), "failed"],
  ["a load balancer with no address", live("Service", {}, { type: "LoadBalancer", clusterIP: "10.0.0.1" }), "current"],
  ["a ready resource", live("Widget", condition("Ready")), "current"],
  [
    "a resource that was ready a generation ago",
    live("Widget", condition("Ready", "True", { observedGeneration: 1 })),
    "progressing",
  ],
  ["a stalled resource", live("Widget", condition("Stalled")), "failed"],
  [
    "a resource that stalled a generation ago",
    live("Widget", { ...condition("Stalled"), observedGeneration: 1, phase: "Failed" }),
    "progressing",
  ],
  ["a resource in a good phase", live("Widget", { phase: "Running" }), "current"],
  ["a resource in another phase", live("Widget", { phase: "Failed" }), "progressing"],
];

for (const [title, object, state] of cases)
  test(`${title} is ${state}`, () => assert.equal(healthOf(object).state, state));

test("a resource may report no readiness", () => assert.equal(reportedHealth(live("Widget", { size: 1 })), undefined));

test("an operator's words are quoted unless they may hold a secret", () => {
  const widget = live("Widget", condition("Ready", "False", { reason: "Down", message: "no $& db://pw" }));
  assert.equal(healthText(widget, healthOf(widget)), "Ready is False (Down: no $& db://pw)");
  assert.match(
    healthText(widget, healthOf(widget), true),
    /^Ready is False \(Down\), and its status isn't quoted[^:]*$/,
  );
});
