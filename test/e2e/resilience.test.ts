import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import * as checks from "../../sandbox/faults/checks.js";
import { connectCluster } from "../../provider/kube/cluster.js";
import { withRecord } from "../../provider/record/lock.js";
import { claim } from "../../provider/transaction/claim.js";
import { everythingIn } from "../../sandbox/cluster/snapshot.js";
import { Driver } from "../../sandbox/driver.js";
import { Injector } from "../../sandbox/faults/injector.js";
import { BYSTANDER, packageName, PREREQUISITES, usersWidget, writeCopies } from "../../sandbox/faults/operator.js";
import { FaultProxy, passThrough, refusal, type Interceptor } from "../../sandbox/faults/proxy.js";
import { writeOf } from "../../sandbox/faults/writes.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();
const proxies: FaultProxy[] = [];
let serial = 0;
let upgraded: checks.Shape;

const shapeOf = async (name: string) => checks.shapeOf(name, await everythingIn(sandbox.api));
const recordRef = (name: string) => ({ apiVersion: "pulumi-olm.dev/v1", kind: "Extension", name });
const actionOf = (call) => writeOf(call, new Map())?.action;

/** A run with a proxy of its own, by default for a new package. */
async function newRun(name = packageName(++serial)) {
  const folder = sandbox.tempFolder();
  const packagesDirectory = join(folder, "packages");
  await writeCopies(packagesDirectory, [name]);
  const proxy = await FaultProxy.start(sandbox.api.credentials, join(folder, "kubeconfig"));
  proxies.push(proxy);
  const driver = new Driver(proxy.kubeconfig, name);
  const up = (version: string) => driver.up({ catalog: { packagesDirectory }, version, prerequisites: PREREQUISITES });
  return { name, packagesDirectory, proxy, driver, up };
}

before(async () => {
  await (await sandbox.start()).apply(BYSTANDER);
  const { name, up } = await newRun();
  await up("1.0.0");
  await up("3.0.0");
  upgraded = await shapeOf(name);
});
after(() => proxies.forEach((proxy) => proxy.stop()));

describe("an unreliable connection", { concurrency: true }, () => {
  const disturbances: Record<string, Interceptor> = {
    "429": () => Promise.resolve(refusal(429, "too many requests")),
    "5xx": ({ method }) => Promise.resolve(refusal(method === "GET" ? 503 : 500, "etcdserver: leader changed")),
    "a connection dropped before the server": () => Promise.resolve("drop"),
    "a lost answer": (_call, forward) => forward().then(() => "drop"),
  };
  for (const [title, disturb] of Object.entries(disturbances)) {
    test(`rides out ${title} at the first attempt of every request`, async () => {
      const { name, proxy, driver, up } = await newRun();
      const seen = new Set<string>();
      proxy.intercept = (call, forward) => {
        const key = call.method + call.url.href + (writeOf(call, new Map())?.content ?? "");
        return seen.has(key) ? forward() : (seen.add(key), disturb(call, forward));
      };
      await up("1.0.0");
      await up("3.0.0");
      assert.deepEqual(checks.divergences(await shapeOf(name), upgraded), []);
      await driver.destroy();
      assert.deepEqual([...(await shapeOf(name)).keys()], []);
      for (const method of ["GET", "POST", "PUT", "PATCH", "DELETE"])
        assert.ok([...seen].some((key) => key.startsWith(method)));
    });
  }

  test("a rollback corrects a record whose update arrived and was reported as failed", async () => {
    const { name, proxy, driver, up } = await newRun();
    await up("1.0.0");
    proxy.intercept = async (call, forward) => {
      const answer = await forward();
      if (writeOf(call, new Map())?.record?.phase !== "Pruning") return answer;
      proxy.intercept = passThrough;
      return refusal(408, "a gateway gave up");
    };
    await assert.rejects(up("2.0.0"), /a gateway gave up\nIt was rolled back to 1\.0\.0/);
    assert.equal((await driver.record())?.installed?.version, "1.0.0");
    assert.deepEqual(checks.untrueRecord(name, await everythingIn(sandbox.api)), []);
  });
});

describe("the record's lock", { concurrency: true }, () => {
  /** Leaves a lock on a new record, and tries to take it. */
  async function contend(lock: object) {
    const name = packageName(++serial);
    const cluster = connectCluster({ kubeconfig: sandbox.kubeconfig });
    const quiet = () => undefined;
    await claim(cluster, { package: name, owner: "o/p/s" }, "token", { progress: quiet, warn: quiet, conceal: quiet });
    const own = await withRecord(
      cluster,
      name,
      { progress: quiet },
      async () => (await sandbox.get(recordRef(name))).spec.lock,
    );
    await sandbox.patch(recordRef(name), { spec: { lock: { ...own, ...lock } } });
    const seen = { waits: 0, entered: false };
    const enter = () => Promise.resolve((seen.entered = true));
    return { name, seen, done: withRecord(cluster, name, { progress: () => seen.waits++ }, enter) };
  }

  test("is taken at once from a dead process on this machine", async () => {
    const dead = sandbox.spawn("true", []);
    await dead.result;
    const { seen, done } = await contend({ pid: dead.pid });
    await done;
    assert.deepEqual(seen, { waits: 0, entered: true });
  });

  test("expires where another machine no longer renews it, even if its clock is ahead", async () => {
    const { seen, done } = await contend({ machine: "another", renewedAt: "2999-01-01T00:00:00.000Z" });
    await done;
    assert.ok(seen.waits > 0 && seen.entered);
  });

  test("isn't taken at once from a machine whose clock is behind", async () => {
    const { name, seen, done } = await contend({ machine: "another", renewedAt: "2001-01-01T00:00:00.000Z" });
    await waitFor("the contender", () => seen.waits > 0 || seen.entered);
    assert.ok(seen.waits > 0);
    await sandbox.patch(recordRef(name), { spec: { lock: null } });
    assert.equal(await done, true);
  });

  test("keeps a second run from writing until the first has finished", async () => {
    const first = await newRun();
    const second = await newRun(first.name);
    await first.up("1.0.0");
    const watcher = new Injector([first.name]);
    let polls = 0;
    second.proxy.intercept = (call, forward) => {
      if (call.url.pathname.endsWith(`/extensions/${first.name}`)) polls++;
      return watcher.intercept(call, forward);
    };
    let secondUp: Promise<unknown> | undefined;
    let meanwhile;
    first.proxy.intercept = async (call, forward) => {
      if (!secondUp && actionOf(call) === "apply deployments pkg/manager") {
        secondUp = second.up("3.0.0");
        await waitFor("the second run to wait", () => polls > 3);
        meanwhile = watcher.steps.get(first.name) ?? [];
      }
      return forward();
    };
    await first.up("2.0.0");
    await secondUp;
    assert.deepEqual(meanwhile, []);
    assert.deepEqual(checks.divergences(await shapeOf(first.name), upgraded), []);
  });

  for (const action of ["apply deployments pkg/manager", "unlock Installed"]) {
    test(`a run that loses it at "${action}" fails and writes no more`, async () => {
      const { name, proxy, up } = await newRun();
      const later = new Injector([name]);
      proxy.intercept = async (call, forward) => {
        if (actionOf(call) !== action) return forward();
        await sandbox.patch(recordRef(name), { spec: { lock: { holder: "another run" } } });
        let conflicts = 0;
        proxy.intercept = async (next, pass) => {
          const outcome = await later.intercept(next, pass);
          if (typeof outcome === "object" && outcome.status === 409) conflicts++;
          return outcome;
        };
        // Renewals run one after another, so the first has ended when the second conflicts.
        if (action.startsWith("apply")) await waitFor("a renewal to fail", () => conflicts > 1);
        return forward();
      };
      await assert.rejects(up("1.0.0"), /Another run took over the record/);
      assert.deepEqual([...later.steps.values()], []);
      assert.equal((await sandbox.get(recordRef(name))).spec.lock.holder, "another run");
    });
  }
});

test("a network failure between preview and update is an error, and the state stays", async () => {
  const { name, packagesDirectory, proxy } = await newRun();
  const program = `const olm = require("pulumi-olm");
    const catalogs = [new olm.Catalog("local", ${JSON.stringify({ packagesDirectory })})];
    new olm.Extension("${name}", { catalogs, stableSeconds: 0, version: process.env.VERSION, prerequisites: ${JSON.stringify(PREREQUISITES)} });`;
  const stack = await Stack.create(sandbox, program, { env: { KUBECONFIG: proxy.kubeconfig, VERSION: "1.0.0" } });
  const resources = async () =>
    Object.fromEntries(
      (await stack.state()).resources.map(({ urn, id, outputs }) => [urn, [id, outputs?.version, outputs?.token]]),
    );
  await stack.ok.up();
  const installed = await resources();
  stack.env.VERSION = "3.0.0";
  assert.match(await stack.ok.preview(), /1\.0\.0 -> 2\.0\.0 -> 3\.0\.0/);

  proxy.intercept = () => Promise.resolve("drop");
  assert.match(await stack.fails.up(), /can't be reached/);
  assert.match(await stack.fails.refresh(), /can't be reached/);
  const retained = await resources();
  assert.deepEqual(Object.keys(retained).sort(), Object.keys(installed).sort());
  for (const urn of Object.keys(installed).filter((each) => each.includes("dynamic/olm")))
    assert.deepEqual(retained[urn], installed[urn]);

  proxy.intercept = passThrough;
  await stack.ok.up();
  assert.deepEqual(checks.divergences(await shapeOf(name), upgraded), []);
});

test("the checks of `npm run faults` see each kind of harm", async () => {
  const { name, up } = await newRun();
  await up("1.0.0");
  await up("3.0.0");
  await sandbox.apply(usersWidget(name));
  const unharmed = await everythingIn(sandbox.api);
  const clean = checks.shapeOf(name, unharmed);
  const labels = { [`owner.pulumi-olm.dev/${name}`]: "true" };
  await sandbox.patch(BYSTANDER, { data: { owner: "nobody" } });
  await sandbox.delete(usersWidget(name));
  await sandbox.apply(usersWidget(name));
  await sandbox.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "stray", namespace: name, labels } });
  await sandbox.delete({ apiVersion: "v1", kind: "ConfigMap", name: "licence", namespace: name });
  await sandbox.patch(recordRef(name), { spec: { installed: { version: "2.0.0" } } });
  const secret = unharmed.find(({ type, metadata }) => type === "kubernetes.io/tls" && metadata.namespace === name);
  await sandbox.patch(secret!, { stringData: { "ca.crt": "another authority" } });
  const harmed = await everythingIn(sandbox.api);

  assert.deepEqual(checks.foreignObjectsTouched(unharmed, harmed), [
    "foreign object touched: ConfigMap default/shared-settings was changed",
  ]);
  assert.deepEqual(checks.customResourcesLost(name, unharmed, harmed, true), [
    "custom resource lost: Widget default/precious was deleted",
  ]);
  assert.deepEqual(checks.unrecordedObjects(name, harmed), [`orphan: ConfigMap ${name}/stray isn't in the record`]);
  assert.match(checks.untrueRecord(name, harmed).join(), /says Installed at 2\.0\.0, and the pods run .*:3\.0\.0/);
  const divergences = checks.divergences(checks.shapeOf(name, harmed), clean);
  assert.deepEqual(divergences.map((text) => text.split(" ").slice(0, 3).join(" ")).sort(), [
    "not converged: ConfigMap",
    "not converged: Extension",
    "not converged: ValidatingWebhookConfiguration",
    "orphan: ConfigMap pkg/stray",
  ]);
});

// Last, as no namespace can be told to be empty from here on.
test("a dead unrelated APIService stops no install, upgrade or removal", async () => {
  const dead = await sandbox.apply({
    apiVersion: "apiregistration.k8s.io/v1",
    kind: "APIService",
    metadata: { name: "v1.dead.example.com" },
    spec: {
      group: "dead.example.com",
      version: "v1",
      service: { namespace: "default", name: "nobody" },
      groupPriorityMinimum: 100,
      versionPriority: 100,
    },
  });
  const cluster = connectCluster({ kubeconfig: sandbox.kubeconfig });
  await waitFor("it to fail discovery", async () =>
    (await cluster.discovery({ fresh: true })).silentGroups.includes(dead.spec.group),
  );
  const { name, driver, up } = await newRun();
  await up("1.0.0");
  await up("3.0.0");
  assert.deepEqual(checks.divergences(await shapeOf(name), upgraded), []);
  await driver.destroy();
  assert.match(
    driver.warnings.join(),
    /keeps Namespace \S+, because we can't tell whether it is empty.*dead\.example\.com/,
  );
  assert.equal(await driver.record(), undefined);
});
