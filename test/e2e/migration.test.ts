import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { FaultProxy, passThrough, refusal } from "../../sandbox/faults/proxy.js";
import { program } from "../support/installed.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { BROKEN, Scenario } from "../support/scenario.js";
import { serveAsOperator } from "../support/serving.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

function version(name: string, fields: string[], storage?: boolean) {
  const properties = Object.fromEntries(fields.map((field) => [field, { type: "integer" }]));
  return { name, storage, schema: { type: "object", properties: { spec: { type: "object", properties } } } };
}

const serving = (operator: Scenario, ...versions) => ({ crds: [operator.crd({ versions })] });
const storedVersions = async (operator: Scenario) => (await sandbox.get(operator.crd())).status.storedVersions;
const create = (object) => waitFor("the API to take it", () => sandbox.apply(object).catch(() => undefined));

async function proxyFor(t) {
  const proxy = await FaultProxy.start(sandbox.api.credentials, join(sandbox.tempFolder(), "kubeconfig"));
  t.after(() => proxy.stop());
  return proxy;
}

test("a previewed migration outlives a kill, an expired token and conflicts, with no force", async (t) => {
  const proxy = await proxyFor(t);
  const operator = new Scenario(sandbox, "paged");
  operator.publish(serving(operator, version("v1", ["size"])), serving(operator, version("v2", ["size"])));
  const at = (wanted: string) =>
    program(`new olm.Extension("paged", { version: "${wanted}", namespace: "paged",
      catalogs: [new olm.Catalog("hub", ${JSON.stringify(operator.options.catalog)})] });`);
  const stack = await Stack.create(sandbox, at("1.0.0"), { env: { KUBECONFIG: proxy.kubeconfig } });
  await stack.ok.up();
  const created = await Promise.all([..."abcde"].map((name) => create(operator.widget(name, { spec: { size: 1 } }))));
  await stack.write(at("2.0.0"));
  assert.match(await stack.ok.preview(), /drops the stored version v1: its 5 objects will first be rewritten as v2/);

  const killed = stack.spawn("up", "--yes", "--skip-preview");
  proxy.intercept = async ({ method, url }, forward) => {
    if (method !== "PATCH" || !url.pathname.endsWith("/widgets/c")) return forward();
    void killed.kill();
    return "hold";
  };
  await killed.result;
  assert.deepEqual(await storedVersions(operator), ["v1", "v2"]);
  await stack.pulumi("cancel", "--yes");

  const fired: string[] = [];
  const once = (fault: string) => !fired.includes(fault) && fired.push(fault) > 0;
  const statuses: string[] = [];
  proxy.intercept = async ({ method, url }, forward) => {
    const last = url.pathname.split("/").at(-1) ?? "";
    if (last === "widgets") url.searchParams.set("limit", "2");
    if (url.searchParams.has("continue") && statuses.length > 0 && once("expiry")) return refusal(410, "too old");
    if (method !== "PATCH" || !/widgets.*\/(status|[a-e])$/.test(url.pathname)) return forward();
    const rival = { c: operator.widget("c", {}, "v2"), status: operator.crd() }[last];
    if (rival && once(last)) await sandbox.patch(rival, { metadata: { labels: { edited: "meanwhile" } } });
    const answer = await forward();
    statuses.push(`${last} ${answer.status}`);
    return answer;
  };
  assert.match(await stack.ok.up(), /migrating the objects of widgets.paged.example.com to v2: \d rewritten/);
  assert.deepEqual(fired.sort(), ["c", "expiry", "status"]);
  assert.deepEqual(statuses.slice(0, -2).sort(), ["a 200", "b 200", "c 200", "c 409", "d 200", "e 200"]);
  assert.deepEqual(statuses.slice(-2), ["status 409", "status 200"]);
  assert.deepEqual(await storedVersions(operator), ["v2"]);
  for (const { metadata } of created) {
    const widget = await sandbox.get(operator.widget(metadata.name, {}, "v2"));
    assert.deepEqual([widget.metadata.uid, widget.spec], [metadata.uid, { size: 1 }]);
    assert.notEqual(widget.metadata.resourceVersion, metadata.resourceVersion);
  }
});

test("what a migration would lose", { concurrency: true }, async (t) => {
  sandbox.node.attach({ image: /renamed|returned/, start: (_pod, { files }) => serveAsOperator(files) });
  const webhooks = [{ type: "conversion" }];
  const cases = {
    async "a webhook may rename a field, and not drop one"() {
      const operator = new Scenario(sandbox, "renamed");
      const [v1, v2] = [version("v1", ["size", "spare"], true), version("v2", ["count"])];
      await operator.publish({ ...serving(operator, v1, v2), webhooks }, serving(operator, v2)).up("1.0.0");
      const widget = await create(operator.widget("one", { spec: { size: 3, spare: 4 } }));
      const before = await sandbox.get(operator.crd());
      assert.match(await operator.fails("2.0.0"), /doesn't carry over:\n +Widget default\/one: spec\.spare\n *Move/);
      assert.deepEqual([await sandbox.get(operator.crd()), await sandbox.get(widget)], [before, widget]);

      await sandbox.patch(widget, { spec: { spare: null } });
      await operator.up("2.0.0");
      assert.deepEqual((await sandbox.get(operator.widget("one", {}, "v2"))).spec, { count: 3 });
      assert.deepEqual(await storedVersions(operator), ["v2"]);
    },

    async "a webhook that doesn't answer is refused"() {
      const operator = new Scenario(sandbox, "deaf");
      const [v1, v2] = [version("v1", ["size"], true), version("v2", ["size"])];
      await operator.publish({ ...serving(operator, v1, v2), webhooks }, serving(operator, v2)).up("1.0.0");
      await sandbox.api.request(
        "POST",
        `/apis/${operator.group}/v1/namespaces/default/widgets`,
        operator.widget("one"),
      );
      assert.match(await operator.fails("2.0.0"), /running conversion webhook doesn't convert its objects to v2/);
      assert.deepEqual(await storedVersions(operator), ["v1"]);
    },

    async "going back is refused while an object has what the old version lacks"() {
      const operator = new Scenario(sandbox, "returned");
      const [v1, v2] = [version("v1", ["size"]), version("v2", ["count", "extra"])];
      await operator.publish(serving(operator, v1), { ...serving(operator, v1, v2), webhooks }).up("2.0.0");
      const widget = await create(operator.widget("one", { spec: { count: 3, extra: 4 } }, "v2"));
      const back = { force: ["upgradeEdges" as const] };
      assert.match(
        await operator.fails("1.0.0", back),
        /as v1 would lose.*\n +Widget default\/one: spec\.extra\n *Move/,
      );
      await sandbox.patch(widget, { spec: { extra: null } });
      await operator.up("1.0.0", back);
      assert.deepEqual((await sandbox.get(operator.widget("one"))).spec, { size: 3 });
    },

    async "a field that only an older stored version shows is found"() {
      const operator = new Scenario(sandbox, "hidden");
      const [v1, v2] = [version("v1", ["size", "spare"]), version("v2", ["size"])];
      await operator.publish(serving(operator, v1), serving(operator, v1, v2), serving(operator, v2)).up("1.0.0");
      await create(operator.widget("one", { spec: { size: 3, spare: 4 } }));
      await operator.up("2.0.0", { force: ["crdSafety"] });
      assert.match(await operator.fails("3.0.0"), /v2 doesn't have:\n +Widget default\/one: spec\.spare/);
    },

    async "a rollback serves and stores the old version again"() {
      const operator = new Scenario(sandbox, "undone");
      const [v1, v2] = [version("v1", ["size", "spare"]), version("v2", ["size"])];
      await operator.publish(serving(operator, v1), { ...serving(operator, v2), ...BROKEN }).up("1.0.0");
      await create(operator.widget("one", { spec: { size: 3 } }));
      assert.match(await operator.fails("2.0.0"), /rolled back to 1.0.0/);
      const { spec } = await create(operator.widget("two", { spec: { spare: 4 } }));
      assert.deepEqual([spec, (await sandbox.get(operator.widget("one"))).spec], [{ spare: 4 }, { size: 3 }]);
    },

    async "a timeout leaves the old version stored"() {
      const operator = new Scenario(sandbox, "slow");
      await operator.publish(serving(operator, "v1"), serving(operator, "v2")).up("1.0.0");
      await create(operator.widget("one"));
      assert.match(await operator.fails("2.0.0", { timeoutSeconds: 2 }), /Timed out after rewriting 0 objects/);
      assert.deepEqual(await storedVersions(operator), ["v1", "v2"]);
    },

    async "a field that is set after preflight is kept"() {
      const proxy = await proxyFor(t);
      const operator = new Scenario(sandbox, "late", proxy.kubeconfig);
      const [v1, v2] = [version("v1", ["size", "spare"], true), version("v2", ["size"])];
      await operator.publish(serving(operator, v1, v2), serving(operator, v2)).up("1.0.0");
      const widget = await create(operator.widget("one", { spec: { size: 3 } }));
      proxy.intercept = async ({ method, url }, forward) => {
        if (method !== "PATCH" || !url.pathname.endsWith(operator.group) || url.search) return forward();
        proxy.intercept = passThrough;
        return sandbox.patch(widget, { spec: { spare: 4 } }).then(forward);
      };
      assert.match(await operator.fails("2.0.0"), /Widget default\/one: spec\.spare[^]*rolled back/);
      assert.deepEqual((await sandbox.get(widget)).spec, { size: 3, spare: 4 });
      assert.deepEqual(await storedVersions(operator), ["v1", "v2"]);
    },
  };
  await Promise.all(Object.entries(cases).map(([name, run]) => t.test(name, run)));
});
