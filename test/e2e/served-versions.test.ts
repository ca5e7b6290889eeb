// A version that is served with no conversion must not erase fields, however an operator leaves or goes back.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { BROKEN, deploymentOf, Scenario } from "../support/scenario.js";
import { serveAsOperator } from "../support/serving.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

function version(name: string, field: string, storage?: boolean) {
  const spec = { type: "object", properties: { [field]: { type: "integer" } } };
  return { name, storage, schema: { type: "object", properties: { spec } } };
}

const [v1, v2] = [version("v1", "size"), version("v2", "count")];
const webhooks = [{ type: "conversion" }];
const create = (object) => waitFor("the API to take it", () => sandbox.apply(object).catch(() => undefined));

/** The first version serves, and the second Deployment never starts: so its webhook converts, and its hop fails. */
function withBrokenSidecar(csv) {
  const spec = structuredClone(deploymentOf(csv));
  spec.selector.matchLabels = spec.template.metadata.labels = { app: "sidecar" };
  spec.template.spec.containers[0].image = BROKEN.image;
  csv.spec.install.spec.deployments.push({ name: "sidecar", spec });
}

/** Labels the Widgets as kubectl does, at the version that it prefers, and reads them at `stored`. */
async function afterLabelling(operator: Scenario, stored: string, ...names: string[]) {
  const { spec } = await sandbox.get(operator.crd());
  const served = spec.versions.filter(({ served }) => served).map(({ name }) => name);
  assert.deepEqual([served, spec.conversion], [[stored], { strategy: "None" }]);
  const cache = `--cache-dir=${sandbox.tempFolder()}`;
  await waitFor("kubectl label", () =>
    sandbox.kubectl("label", `widgets.${operator.group}`, "--all", "--overwrite", "a=b", cache).catch(() => undefined),
  );
  return Promise.all(names.map(async (name) => (await sandbox.get(operator.widget(name, {}, stored))).spec));
}

describe("no served version erases fields", { concurrency: 3 }, () => {
  const scenario = (name: string) => {
    sandbox.node.attach({ image: new RegExp(`/${name}:`), start: (_pod, { files }) => serveAsOperator(files) });
    return new Scenario(sandbox, name);
  };

  test("of a CRD that a removal keeps, in whichever version its objects were stored", async () => {
    const operator = scenario("left");
    const storing = (name) => ({
      crds: [operator.crd({ versions: [v1, v2].map((each) => ({ ...each, storage: each.name === name })) })],
      webhooks,
    });
    await operator.publish(storing("v2"), storing("v1")).up("1.0.0");
    await create(operator.widget("early", { spec: { count: 1 } }, "v2"));
    await operator.up("2.0.0");
    await create(operator.widget("late", { spec: { size: 2 } }));
    await operator.driver.destroy();
    assert.match(operator.warnings, /no longer serves v2/);
    assert.deepEqual(await afterLabelling(operator, "v1", "early", "late"), [{ size: 1 }, { size: 2 }]);
  });

  test("after a rollback, though the new webhook never ran", async () => {
    const operator = scenario("unborn");
    const next = { crds: [operator.crd({ versions: [v1, v2] })], webhooks, ...BROKEN };
    await operator.publish({ crds: [operator.crd({ versions: [v1] })] }, next).up("1.0.0");
    await create(operator.widget("one", { spec: { size: 3 } }));
    assert.match(await operator.fails("2.0.0", { graceSeconds: 1 }), /rolled back to 1.0.0/);
    assert.deepEqual(await afterLabelling(operator, "v1", "one"), [{ size: 3 }]);
  });

  test("after going back from a version that was left in place, and had rewritten an object", async () => {
    const operator = scenario("undone");
    const next = { crds: [operator.crd({ versions: [v1, v2] })], webhooks, edit: withBrokenSidecar };
    await operator.publish({ crds: [operator.crd({ versions: [v1] })] }, next).up("1.0.0");
    await create(operator.widget("one", { spec: { size: 3 } }));
    await operator.fails("2.0.0", { rollback: false, graceSeconds: 1 });
    await waitFor("the webhook", () => sandbox.get(operator.widget("one", {}, "v2")).catch(() => undefined));
    await create(operator.widget("two", { spec: { count: 4 } }, "v2"));
    await operator.up("1.0.0");
    assert.deepEqual(await afterLabelling(operator, "v1", "one", "two"), [{ size: 3 }, { size: 4 }]);
    assert.deepEqual(await operator.driver.drift(), {});
  });

  test("after going back from a version that was left in place, and had dropped the old API", async () => {
    const operator = scenario("dropped");
    const wider = { name: "v2", schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    const crds = (...versions) => [operator.crd({ versions })];
    await operator.publish({ crds: crds(v1) }, { crds: crds(wider), ...BROKEN }).up("1.0.0");
    await create(operator.widget("one", { spec: { size: 3 } }));
    await operator.fails("2.0.0", { rollback: false, graceSeconds: 1 });
    await operator.up("1.0.0");
    assert.deepEqual(await afterLabelling(operator, "v1", "one"), [{ size: 3 }]);
  });
});
