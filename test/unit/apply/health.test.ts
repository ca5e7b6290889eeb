import assert from "node:assert/strict";
import { test } from "node:test";
import { Grace } from "../../../provider/apply/grace.js";
import { defaultStableSeconds } from "../../../provider/apply/stability.js";
import { ApiError } from "../../../provider/kube/errors.js";
import { restartCounter, troubleOf } from "../../../provider/observe/diagnose.js";
import { diagnose } from "../../../provider/observe/object-health.js";
import { isUnreached } from "../../../provider/observe/webhook-probe.js";

const deployment = (name: string, rest = {}): any => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name, namespace: "ns", uid: name },
  ...rest,
});

test("a grace runs only while the workload is stuck and no other is starting", () => {
  const grace = new Grace(30, []);
  const steps = [
    ["a", "stuck", 0, false],
    ["b", "starting", 10, false],
    ["a", "stuck", 40, false],
    ["b", "ready", 41, false],
    ["a", "stuck", 42, false],
    ["a", "stuck", 71, false],
    ["a", "stuck", 72, true],
    ["a", "starting", 73, false],
    ["a", "stuck", 74, false],
  ] as const;
  for (const [name, state, second, isOver] of steps)
    assert.equal(grace.note(deployment(name), state, second * 1000), isOver, `at ${second} s`);
});

test("only a first install with a readiness probe isn't watched by default", () => {
  const withContainer = (container) => deployment("a", { spec: { template: { spec: { containers: [container] } } } });
  const [probed, bare] = [withContainer({ readinessProbe: {} }), withContainer({})];
  const seconds = [probed, bare].flatMap((each) => [true, false].map((first) => defaultStableSeconds(each, first)));
  assert.deepEqual(seconds, [0, 10, 10, 10]);
});

test("a webhook is dead only where the API server never reached it", () => {
  const named = 'failed calling webhook "ours.example.com"';
  const cases: [string, boolean][] = [
    [`${named}: Post "https://a.b.svc": dial tcp 10.0.0.1:443: connect: connection refused`, true],
    [`${named}: no endpoints available for service "a"`, true],
    [`${named}: tls: failed to verify certificate: x509: certificate signed by unknown authority`, true],
    [`${named}: Post "https://a.b.svc": context deadline exceeded`, true],
    [`${named}: Post "https://a.b.svc": EOF`, false],
    [`${named}: the server could not find the requested resource`, false],
    ['admission webhook "ours.example.com" denied the request: connection refused', false],
    ['failed calling webhook "theirs.example.com": connection refused', false],
    ['widgets.example.com is forbidden: User "me" cannot create resource "widgets"', false],
  ];
  for (const [message, isDead] of cases)
    assert.equal(isUnreached(new ApiError(500, { message }), { named }), isDead, message);
});

test("a waiting container fails at once, after the grace or at the timeout", () => {
  const cases: [string, string, string][] = [
    ["InvalidImageName", "couldn't parse image name", "at once"],
    ["ErrImagePull", "manifest unknown", "grace"],
    ["ImagePullBackOff", "pull access denied", "grace"],
    ["SignatureValidationFailed", "Source image rejected", "grace"],
    ["RegistryUnavailable", "the registry is unavailable", "timeout"],
    ["ErrImagePull", "dial tcp: lookup quay.example: no such host", "grace"],
    ["ErrImagePull", "429 Too Many Requests", "timeout"],
    ["CreateContainerConfigError", "container has runAsNonRoot and image will run as root", "grace"],
    ["ContainerCreating", "", "timeout"],
  ];
  for (const [reason, message, expected] of cases) {
    const status = { containerStatuses: [{ name: "c", restartCount: 0, state: { waiting: { reason, message } } }] };
    const trouble = troubleOf([{ apiVersion: "v1", kind: "Pod", metadata: { name: "p" }, status }], restartCounter());
    assert.equal(trouble?.hopeless ? "at once" : trouble?.stuck ? "grace" : "timeout", expected, message);
    assert.equal(trouble?.text.includes("can't pull"), /Image|Signature|Registry/.test(reason), reason);
  }
});

test("a container that runs again after its third restart isn't hopeless", () => {
  const lastState = { terminated: { exitCode: 1 } };
  const states = [{ running: {} }, { waiting: { reason: "CrashLoopBackOff" } }];
  const verdicts = states.map((state) => {
    const status = { containerStatuses: [{ name: "c", restartCount: 3, state, lastState }] };
    return troubleOf([{ apiVersion: "v1", kind: "Pod", metadata: { name: "p" }, status } as any], () => 1)?.hopeless;
  });
  assert.deepEqual(verdicts, [false, true]);
});

test("only the newest ReplicaSet's refusal is this rollout's", async () => {
  const at = (revision: string) => ({ annotations: { "deployment.kubernetes.io/revision": revision } });
  const message = 'pods "a-" is forbidden: violates PodSecurity "restricted:latest"';
  for (const [revision, expected] of [
    ["2", message],
    ["1", undefined],
  ] as const) {
    const status = { conditions: [{ type: "ReplicaFailure", status: "True", message }] };
    const sets = [{ metadata: { ...at(revision), ownerReferences: [{ uid: "a" }] }, status }];
    const live = deployment("a", { metadata: { ...at("2"), name: "a", uid: "a" }, status });
    const { state, refusal } = await diagnose({ list: () => Promise.resolve(sets) } as any, live);
    assert.deepEqual([state, refusal], ["progressing", expected]);
  }
});

test("a claim is awaited only where its class binds at once", async () => {
  const claim: any = { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: {}, spec: { storageClassName: "a" } };
  const cases = { Immediate: "progressing", WaitForFirstConsumer: "current" };
  for (const [volumeBindingMode, state] of Object.entries(cases))
    assert.equal((await diagnose({ get: () => Promise.resolve({ volumeBindingMode }) } as any, claim)).state, state);
});
