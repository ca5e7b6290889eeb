import assert from "node:assert/strict";
import { test } from "node:test";
import { useMemoryCluster } from "../../support/memory-cluster.js";
import { Scenario } from "../../support/scenario.js";

const cluster = useMemoryCluster();
const scenario = (name: string) => new Scenario(cluster, name);

const BUSY = "example.com/busy";
const byAnnotation = { upgradeReadiness: { podAnnotation: BUSY, timeoutSeconds: 1 } };
const declaring = (signals) => ({ annotations: { "pulumi-olm.dev/upgrade-readiness": JSON.stringify(signals) } });

async function annotate(operator: ReturnType<typeof scenario>, value: string | null) {
  for (const pod of await operator.pods()) await cluster.patch(pod, { metadata: { annotations: { [BUSY]: value } } });
}

test("a pod annotation holds an upgrade until it is forced for that version", async () => {
  const operator = scenario("annotated").publish({}, {});
  await operator.up("1.0.0");
  assert.match((await operator.preview("2.0.0", byAnnotation)).warnings, /says that it is ready/);
  await annotate(operator, "");
  const force = (forVersion) => ({ ...byAnnotation, force: { checks: ["readiness" as const], forVersion } });
  assert.match(await operator.fails("2.0.0", force("1.0.0")), /has the annotation example.com\/busy/);
  assert.deepEqual((await operator.up("2.0.0", force("2.0.0"))).forced, ["readiness"]);
});

test("custom resources must all meet a condition, with a fresh status", async () => {
  const operator = scenario("condition");
  const crds = [operator.crd()];
  operator.publish({ crds }, { crds });
  const resource = { apiVersion: `${operator.group}/v1`, kind: "Widget", condition: "Settled" };
  const answer = async (more = {}) =>
    (await operator.preview("2.0.0", { upgradeReadiness: { resource: { ...resource, ...more } } })).warnings;
  const report = (widget, status, observedGeneration) =>
    cluster.patch(
      widget,
      { status: { conditions: [{ type: "Settled", status, message: "reindexing", observedGeneration }] } },
      "status",
    );
  await operator.up("1.0.0");
  assert.match(await answer(), /says that it is ready/);
  assert.match(await answer({ name: "a" }), /Widget a doesn't exist/);
  assert.match(await answer({ kind: "Gadget" }), /doesn't serve Gadget/);

  const [a, b] = await Promise.all(["a", "b"].map((name) => cluster.apply(operator.widget(name, { spec: {} }))));
  await report(a, "True", 1);
  assert.match(await answer(), /Widget default\/b: it has no Settled condition/);
  await report(b, "False", 1);
  assert.match(await answer(), /Widget default\/b: Settled is False \(reindexing\)/);
  assert.match(await answer({ name: "a" }), /says that it is ready/);
  await report(b, "True", 1);
  await cluster.patch(b, { spec: { size: 2 } });
  assert.match(await answer(), /Widget default\/b: its status is stale/);
  await report(b, "True", 2);
  await operator.up("2.0.0", { upgradeReadiness: { resource } });
});

test("each hop asks again, with $installedVersion at the version then running", async () => {
  const operator = scenario("hops");
  const resource = { apiVersion: `${operator.group}/v1`, kind: "Widget" };
  const signal = { ...resource, jsonPath: "{.status.version}", equals: "$installedVersion" };
  const bundle = { crds: [operator.crd()], ...declaring({ resource: signal, timeoutSeconds: 1 }) };
  await operator.publish(bundle, bundle, bundle).up("1.0.0");
  const widget = await cluster.apply(operator.widget("main"));
  await cluster.patch(widget, { status: { version: "1.0.0" } }, "status");

  assert.match(await operator.fails("3.0.0"), /hops 2.0.0 still isn't ready.* is "1.0.0", not "2.0.0"/);
  const { installed, phase, target } = (await operator.driver.record()) ?? {};
  assert.deepEqual([installed?.version, phase, target?.version], ["2.0.0", "Installed", "3.0.0"]);
  await cluster.patch(widget, { status: { version: "2.0.0" } }, "status");
  assert.equal((await operator.up("3.0.0")).target, undefined);
});

test("the installer's signals replace the author's, and a faulty annotation is refused", async () => {
  const escaping = declaring({ http: { port: 80, path: "/../../../secrets" } });
  const operator = scenario("authored").publish(declaring({ podAnnotation: BUSY }), escaping);
  await operator.up("1.0.0");
  await annotate(operator, "backup");
  const { errors, warnings } = await operator.preview("2.0.0");
  assert.match(warnings, /busy: "backup"/);
  assert.match(errors, /faulty annotation: .*http.path must be a path without ".."/);
  await operator.up("2.0.0", { upgradeReadiness: { podAnnotation: "example.com/other", timeoutSeconds: 1 } });
});

test("an upgrade isn't begun while a rollout is paused", async () => {
  const operator = scenario("paused").publish({}, {});
  await operator.up("1.0.0");
  await cluster.patch(operator.deployment, { spec: { paused: true } });
  assert.match((await operator.preview("2.0.0")).errors, /is paused, .* kubectl rollout resume deployment\/paused/);
});
