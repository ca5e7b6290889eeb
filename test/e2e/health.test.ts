import assert from "node:assert/strict";
import { test } from "node:test";
import { obligingOperator } from "../../sandbox/obliging-operator.js";
import { crd } from "../support/bundles.js";
import { recordOn } from "../support/installed.js";
import { assertNames, coreObject, extension, operatorOf, publish, withWidgets } from "../support/programs.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { deploymentOf } from "../support/scenario.js";
import { serveAsOperator } from "../support/serving.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const withPod = (change: (pod: any) => void) => ({ edit: (csv) => change(deploymentOf(csv).template.spec) });
const mounting = (source: object) =>
  withPod((pod) => {
    pod.volumes = [{ name: "input", ...source }];
    pod.containers[0].volumeMounts = [{ name: "input", mountPath: "/input" }];
  });

test("a hop fails on what doesn't stay up, doesn't answer or can't heal", async (t) => {
  const admitting = (name) => ({ ...withWidgets(name), webhooks: [{}] });
  const converting = {
    crds: [crd({ group: "mute.test", versions: ["v2", "v1"] })],
    webhooks: [{ type: "conversion" }],
  };
  const annotations = { "service.beta.openshift.io/serving-cert-secret-name": "issued" };
  const asking = { ...coreObject("Service", "asking"), spec: { ports: [{ port: 443 }] } };
  const secretKeyRef = { name: "login", key: "password" };
  const packages = {
    flaky: [{}, { image: "example.com/flaky:late-crash" }],
    deaf: [admitting("deaf"), admitting("deaf")],
    mute: [converting, converting],
    strict: [
      admitting("strict"),
      { ...admitting("strict"), examples: [{ apiVersion: "strict.test/v1", kind: "Widget", spec: { size: 0 } }] },
    ],
    unmounted: [{}, mounting({ configMap: { name: "absent" } })],
    keyless: [{}, withPod((pod) => (pod.containers[0].env = [{ name: "PASSWORD", valueFrom: { secretKeyRef } }]))],
    rationed: [{}, {}],
    misnamed: [{}, { image: "example.com/misnamed:missing" }],
    certified: [{}, mounting({ secret: { secretName: "issued" } })],
    patient: [{}, mounting({ secret: { secretName: "slow" } })],
  };
  const programOf = publish(sandbox, packages);
  const own = {
    patient: { graceSeconds: 600 },
    rationed: { namespace: "rationed" },
    flaky: { stableSeconds: undefined },
  };
  const programAt = (version: string, options: object, more = {}) =>
    programOf(...Object.keys(packages).map((name) => extension(name, { version, ...options, ...more[name] })));
  sandbox.node.attach(obligingOperator(sandbox.api, /(deaf|mute):v1/));
  sandbox.node.attach({ image: "example.com/strict", start: (_pod, { files }) => serveAsOperator(files) });
  const stack = await Stack.create(
    sandbox,
    programAt("1.0.0", {}, { rationed: own.rationed, deaf: { stableSeconds: 1 }, mute: { stableSeconds: 1 } }),
  );
  await stack.ok.up();

  await sandbox.apply({ ...coreObject("Secret", "login", "default"), stringData: { user: "me" } });
  await sandbox.apply({ ...asking, metadata: { name: "asking", namespace: "default", annotations } });
  await sandbox.apply({ ...coreObject("ResourceQuota", "pods", "rationed"), spec: { hard: { pods: "1" } } });
  await stack.write(programAt("2.0.0", { stableSeconds: 1, graceSeconds: 3, timeoutSeconds: 86400 }, own));
  const running = stack.fails.up("--continue-on-error");
  // The Secrets come only when the others have used up their grace.
  const hasFailed = async (name) => (await recordOn(sandbox, name)).phase === "RolledBack";
  await Promise.race([
    running,
    waitFor("two rollbacks", async () => (await hasFailed("unmounted")) && hasFailed("flaky"), 300),
  ]);
  for (const name of ["issued", "slow"]) await sandbox.apply(coreObject("Secret", name, "default"));
  const output = await running;

  const causes = {
    flaky: /didn't stay so for 10 s.*\n.*crashed.*\n(.*\n)*?.*simulated crash/,
    deaf: /The webhook of ValidatingWebhookConfiguration .* doesn't answer: .*connection refused/,
    mute: /The webhook of CustomResourceDefinition widgets.mute.test doesn't answer: .*connection refused/,
    unmounted: /ConfigMap default\/absent doesn't exist/,
    keyless: /Secret default\/login has no key password/,
    rationed: /its pods can't be created: .*exceeded quota/,
    misnamed: /new pods are ready.*\n.*can't pull .*misnamed:missing: not found/,
  };
  for (const [name, cause] of Object.entries(causes))
    await t.test(`${name} is rolled back, with its cause`, async () => {
      assert.match(output, new RegExp(`Updating ${name} to 2.0.0 failed: .*${cause.source}`));
      const { spec } = await sandbox.get(operatorOf(name, own[name]?.namespace));
      assert.equal(spec.template.spec.containers[0].image, `example.com/${name}:v1.0.0`);
      assert.ok(await hasFailed(name), output);
    });
  await t.test("a denial is life, and an issuer's Secret or a longer grace is awaited", async () => {
    for (const name of ["strict", "certified", "patient"])
      assert.equal((await recordOn(sandbox, name)).installed.version, "2.0.0", output);
    assertNames(output, "raise graceSeconds");
  });
  await t.test("the probes store nothing", async () => {
    for (const name of ["deaf", "mute", "strict"])
      assert.deepEqual(await sandbox.list({ apiVersion: `${name}.test/v1`, kind: "Widget" }), []);
  });
});
