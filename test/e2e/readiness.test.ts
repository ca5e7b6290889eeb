import assert from "node:assert/strict";
import { createServer } from "node:http";
import { describe, test } from "node:test";
import { serveAt } from "../../sandbox/node/serving.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { BROKEN, configMap, deploymentOf, Scenario } from "../support/scenario.js";

const sandbox = useSandbox();
const scenario = (name) => new Scenario(sandbox, name);

const BUSY = "example.com/busy";
const byAnnotation = { upgradeReadiness: { podAnnotation: BUSY, timeoutSeconds: 1 } };
const upgradeable = (status, message = "") => [{ type: "Upgradeable", status, reason: "Test", message }];
const conditionOf = (operator: Scenario, name: string) =>
  operator.ref("OperatorCondition", name, "operators.coreos.com/v2");

async function annotate(operator: Scenario, value: string | null) {
  for (const pod of await operator.pods()) await sandbox.patch(pod, { metadata: { annotations: { [BUSY]: value } } });
}

async function scaleToZero(operator: Scenario) {
  await sandbox.patch(operator.deployment, { spec: { replicas: 0 } });
  await waitFor("the operator to stop", async () => !(await sandbox.get(operator.deployment)).status.readyReplicas);
}

describe("upgrade readiness", { concurrency: 4 }, () => {
  test("every pod must answer the HTTP endpoint, and the update waits for that", async () => {
    const edit = (csv) => {
      deploymentOf(csv).replicas = 2;
      deploymentOf(csv).template.spec.containers[0].ports = [{ name: "admin", containerPort: 8081 }];
    };
    const operator = scenario("http").publish({ edit }, { edit });
    let refusals = Infinity;
    let busyPod: string | undefined;
    sandbox.node.attach({
      image: "example.com/http",
      start({ metadata }) {
        busyPod ??= metadata.name;
        const server = createServer((request, response) => {
          const busy = request.url !== "/upgradeable" || (metadata.name === busyPod && refusals-- > 0);
          response.writeHead(busy ? 503 : 204).end(busy ? "moving shard 7" : undefined);
        });
        return serveAt(server, 8081);
      },
    });
    const http = { port: "admin", path: "/upgradeable" };
    await operator.up("1.0.0");
    const before = await operator.fingerprints();

    const { errors, warnings } = await operator.preview("2.0.0", { upgradeReadiness: { http } });
    assert.equal(errors, "");
    assert.match(
      warnings,
      new RegExp(`isn't ready to be upgraded: Pod http/${busyPod} answers .* 503: moving shard 7`),
    );
    const failure = await operator.fails("2.0.0", { upgradeReadiness: { http, timeoutSeconds: 1 } });
    assert.match(failure, /moving shard 7[^]*force: \{ checks: \["readiness"\], forVersion: "2.0.0" \}/);
    const unreachable = { http: { ...http, port: 9999 }, timeoutSeconds: 1 };
    assert.match(await operator.fails("2.0.0", { upgradeReadiness: unreachable }), /connection refused/);
    assert.deepEqual(await operator.fingerprints(), before);
    assert.equal((await operator.driver.record())?.phase, "Installed");

    refusals = 3;
    assert.equal((await operator.up("2.0.0", { upgradeReadiness: { http } })).installed?.version, "2.0.0");
    assert.ok(refusals < 0);
  });

  test("the operator writes its OperatorCondition, and an override wins", async () => {
    // The object's name can't hold every character of the CSV's.
    const first = { edit: (csv) => (csv.metadata.name = "Conditional.v1+a") };
    const operator = scenario("conditional").publish(first, { replaces: "Conditional.v1+a" });
    let own;
    sandbox.node.attach({
      image: "example.com/conditional:v1.0.0",
      async start(_pod, { env, api }) {
        own = conditionOf(operator, env.OPERATOR_CONDITION_NAME ?? "");
        await api.patch(own, { spec: { conditions: upgradeable("False", "migrating tables") } });
      },
    });
    const answer = async () => (await operator.preview("2.0.0")).warnings;
    await operator.up("1.0.0");
    assert.deepEqual(await operator.driver.drift(), {});
    assert.match(await operator.fails("2.0.0", { upgradeReadiness: { timeoutSeconds: 1 } }), /migrating tables/);
    await sandbox.patch(own, { spec: { conditions: upgradeable("Unknown") } });
    assert.match(await answer(), /Upgradeable is Unknown/);
    await sandbox.patch(own, { spec: { conditions: upgradeable("True"), overrides: upgradeable("False", "frozen") } });
    assert.match(await answer(), /frozen/);

    await scaleToZero(operator);
    await sandbox.patch(own, { spec: { overrides: null } });
    assert.match(await answer(), /no ready pod/);
    await sandbox.patch(own, { spec: { conditions: upgradeable("False"), overrides: upgradeable("True") } });
    await operator.up("2.0.0");
    assert.equal(await sandbox.get(own), undefined);
  });

  test("a version on the way gets time to write its OperatorCondition", async () => {
    const operator = scenario("late").publish({}, {}, {});
    await operator.up("1.0.0");
    await sandbox.patch(conditionOf(operator, "late.v1.0.0"), { spec: { conditions: upgradeable("True") } });
    const update = operator.fails("3.0.0", { upgradeReadiness: { timeoutSeconds: 20 } });
    await waitFor("the first hop", async () => !(await sandbox.get(conditionOf(operator, "late.v1.0.0"))));
    const conditions = upgradeable("False", "migrating");
    await sandbox.patch(conditionOf(operator, "late.v2.0.0"), { spec: { conditions } });
    assert.match(await update, /late 2.0.0 still isn't ready.*migrating/);
  });

  test("a stopped operator can be repaired, and upgraded only where no signal is declared", async () => {
    const operator = scenario("stopped").publish({}, {});
    await operator.up("1.0.0");
    await scaleToZero(operator);
    assert.match(await operator.fails("2.0.0", byAnnotation), /no ready pod/);
    await operator.up("1.0.0", { ...byAnnotation, config: { deploymentConfig: { env: [{ name: "A", value: "1" }] } } });
    await sandbox.delete(operator.deployment);
    await operator.up("1.0.0", byAnnotation);
    await scaleToZero(operator);
    assert.match(
      (await operator.preview("2.0.0")).warnings,
      /^Deployment stopped\/stopped is scaled to zero.*\nSomebody has edited .*$/,
    );
    await operator.up("2.0.0");
  });

  test("any change that restarts the pods asks first, and no other does", async () => {
    const edit = (csv) =>
      (deploymentOf(csv).template.spec.containers[0].envFrom = [{ configMapRef: { name: "used" } }]);
    const operator = scenario("restarts").publish({ edit });
    const settings = (used, unused) => ({
      prerequisites: [{ object: configMap("used", { used }) }, { object: configMap("unused", { unused }) }],
    });
    operator.options = { ...operator.options, ...byAnnotation, ...settings("1", "1") };
    await operator.up("1.0.0");
    await annotate(operator, "backup");
    const config = { deploymentConfig: { env: [{ name: "A", value: "1" }] } };
    for (const change of [{ config }, settings("2", "1"), { namespace: "elsewhere" }]) {
      assert.match((await operator.preview("1.0.0", change)).warnings, /pods will restart[^]*isn't ready/);
      assert.match(await operator.fails("1.0.0", change), /backup/);
    }
    await operator.up("1.0.0", settings("1", "2"));

    const containers = "/spec/template/spec/containers/0/image";
    await sandbox.patch(operator.deployment, [{ op: "replace", path: containers, value: "example.com/hotfix:1" }]);
    await sandbox.kubectl("rollout", "status", "deployment/restarts", "--namespace=restarts");
    await annotate(operator, "still busy");
    assert.match(await operator.fails("1.0.0"), /still busy/);
  });

  test("a hop that failed before it touched the pods asks again, and one that replaced them doesn't", async () => {
    const operator = scenario("resumed").publish({}, BROKEN);
    operator.options = { ...operator.options, ...byAnnotation, rollback: false };
    await operator.up("1.0.0");
    const neverReady = { prerequisites: [{ object: configMap("slow"), waitFor: "Done" }], timeoutSeconds: 1 };
    assert.match(await operator.fails("2.0.0", neverReady), /left in place/);
    await annotate(operator, "backup");
    assert.match(await operator.fails("2.0.0"), /backup/);
    await annotate(operator, null);
    assert.match(await operator.fails("2.0.0"), /can't pull/);
    await annotate(operator, "backup");
    assert.match(await operator.fails("2.0.0"), /can't pull/);
    await operator.up("1.0.0");
    assert.equal(await operator.image(), "example.com/resumed:v1.0.0");
  });
});
