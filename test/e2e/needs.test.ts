import assert from "node:assert/strict";
import { test } from "node:test";
import { Driver } from "../../sandbox/driver.js";
import {
  assertGone,
  assertKept,
  coreObject,
  extension,
  needs,
  operatorOf,
  publish,
  readAll,
} from "../support/programs.js";
import { isWrite, proxyFor } from "../support/proxy.js";
import { useSandbox } from "../support/sandbox.js";
import { Scenario } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

const claimOf = (name: string, namespace?: string) => ({
  ...coreObject("PersistentVolumeClaim", name, namespace),
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
});

test("custom resources that outlast a removal keep the claim and the Secret that was filled", async () => {
  const operator = new Scenario(sandbox, "keeper");
  const [filled, declared] = ["filled", "declared"].map((name) => coreObject("Secret", name, "keeper"));
  operator.publish({ crds: [operator.crd()], objects: [coreObject("Secret", "filled")] });
  await operator.up("1.0.0", { prerequisites: [{ object: claimOf("data") }, { object: declared }] });
  await sandbox.patch(filled, { data: { key: btoa("made by the operator") } });
  const kept = await readAll(sandbox, await sandbox.apply(operator.widget("mine")), filled, claimOf("data", "keeper"));
  await operator.driver.destroy();
  await assertKept(sandbox, kept);
  await assertGone(sandbox, [declared, operator.deployment]);
});

test("an upgrade prunes a PriorityClass unless somebody else's workload names it", async () => {
  const operator = new Scenario(sandbox, "ranked");
  const [used, own] = ["used", "own"].map((name) => ({
    apiVersion: "scheduling.k8s.io/v1",
    kind: "PriorityClass",
    metadata: { name },
    value: 1,
  }));
  const edit = ({ spec }) => (spec.install.spec.deployments[0].spec.template.spec.priorityClassName = "own");
  await operator.publish({ objects: [used, own], edit }, {}).up("1.0.0");
  const labels = { app: "theirs" };
  const template = {
    metadata: { labels },
    spec: { priorityClassName: "used", containers: [{ name: "a", image: "a" }] },
  };
  await sandbox.apply({ ...operatorOf("theirs"), spec: { replicas: 0, selector: { matchLabels: labels }, template } });
  const kept = await readAll(sandbox, used);
  const { warnings } = await operator.preview("2.0.0");
  assert.match(warnings, /PriorityClass used, .* used by Deployment default\/theirs/);
  assert.doesNotMatch(warnings, /PriorityClass own/);
  await operator.up("2.0.0");
  await assertKept(sandbox, kept);
  await assertGone(sandbox, [own]);
});

test("an extension stays while another stack's first install relies on it, and that install sees its removal", async (t) => {
  const base = new Scenario(sandbox, "base").publish({});
  await base.up("1.0.0", { namespace: "default" });
  const proxy = await proxyFor(t, sandbox);
  const { options } = new Scenario(sandbox, "upper").publish(needs("base"));
  const upper = new Driver(proxy.kubeconfig, "upper", "organization/tenant/test");
  const removeBaseAt = (path: string): Promise<unknown> =>
    new Promise((done) => {
      let isDue = true;
      proxy.intercept = async (call, forward) => {
        if (isDue && isWrite(call) && call.url.pathname.endsWith(path)) {
          isDue = false;
          done(await base.driver.destroy().catch((error) => error.message));
        }
        return forward();
      };
    });
  const refusal = removeBaseAt("/deployments/upper");
  await upper.up({ ...options, namespace: "default" });
  assert.match(
    String(await refusal),
    /base can't be removed while stack organization\/tenant\/test is installing upper/,
  );
  await upper.destroy();
  void removeBaseAt("/v1/extensions");
  await assert.rejects(
    upper.up({ ...options, namespace: "default" }),
    /upper needs base, which another run has begun to remove/,
  );
  await assertGone(sandbox, [operatorOf("upper")]);
});

test("protect refuses to prune a claim, and a namespace that another stack declares is kept", async () => {
  const programOf = publish(sandbox, { guarded: [{}], housed: [{}] });
  const guarded = (name: string) =>
    extension("guarded", { prerequisites: [{ object: claimOf(name) }] }, { protect: true });
  const stack = await Stack.create(sandbox, programOf(guarded("old"), extension("housed", { namespace: "common" })));
  await stack.ok.up();
  const other = await Stack.create(
    sandbox,
    programOf(
      `new (require("@pulumi/kubernetes").core.v1.Namespace)("common", { metadata: { name: "common", labels: { team: "a" } } });`,
    ),
  );
  await other.ok.up();
  const kept = await readAll(sandbox, claimOf("old", "default"), coreObject("Namespace", "common"));
  await stack.write(programOf(guarded("new")));
  assert.match(await stack.fails.up(), /PersistentVolumeClaim default\/old is no longer declared, and protect forbids/);
  await assertGone(sandbox, [claimOf("new", "default")]);
  await stack.write(programOf(guarded("old")));
  await stack.ok.up();
  await assertKept(sandbox, kept);
});
