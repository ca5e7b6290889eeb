import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { useSandbox } from "../support/sandbox.js";
import { BROKEN, configMap, Scenario } from "../support/scenario.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const secret = (stringData) => ({ apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, stringData });
const shipping = (token, stores, level) => ({ objects: [secret({ token }), configMap("settings", { stores, level })] });

async function filledIn(name: string, ...bundles) {
  const operator = new Scenario(sandbox, name).publish(shipping("", "[]", "info"), ...bundles);
  await operator.up("1.0.0");
  const [login, settings] = [operator.ref("Secret", "login"), operator.ref("ConfigMap", "settings")];
  await sandbox.patch(login, { stringData: { token: "filled" } });
  await sandbox.patch(settings, { data: { stores: "[a]" } });
  const contents = async () => [atob((await sandbox.get(login)).data.token), (await sandbox.get(settings)).data];
  return { operator, settings, contents };
}

describe("what others wrote into a bundle's Secret or ConfigMap", { concurrency: 3 }, () => {
  test("is no drift, and outlives an upgrade and a rollback", async () => {
    const next = shipping("other", "[]", "warn");
    const { operator, contents } = await filledIn("filled", next, { ...shipping("", "[]", "error"), ...BROKEN });
    assert.deepEqual(await operator.driver.drift(), {});
    await operator.up("2.0.0");
    await operator.fails("3.0.0", { graceSeconds: 1 });
    assert.deepEqual(await contents(), ["filled", { stores: "[a]", level: "warn" }]);
    assert.deepEqual(await operator.driver.drift(), {});
  });

  test("blocks an upgrade that changes the same key at any hop, until it is deleted", async () => {
    const bundles = [shipping("", "[]", "warn"), shipping("", "{}", "warn")];
    const { operator, settings, contents } = await filledIn("clashing", ...bundles);
    assert.match(await operator.fails("3.0.0"), /settings was edited .* 3\.0\.0 changes the same keys: stores\./);
    assert.equal((await operator.driver.record())?.installed?.version, "1.0.0");
    await sandbox.patch(settings, { data: { stores: null } });
    await operator.up("3.0.0");
    assert.deepEqual(await contents(), ["filled", { stores: "{}", level: "warn" }]);
  });

  test("is forced back where the program declares the key, even with the shipped value", async () => {
    const { operator, settings, contents } = await filledIn("declared");
    const patches = [{ target: { kind: "ConfigMap" }, patch: { data: { stores: "[]" } } }];
    await operator.up("1.0.0", { patches, prerequisites: [{ object: secret({ token: "ours" }) }] });
    assert.deepEqual(await contents(), ["ours", { stores: "[]", level: "info" }]);
    await sandbox.patch(settings, { data: { stores: "[b]" } });
    assert.deepEqual(await operator.driver.drift(), { "ConfigMap declared/settings": "edited" });
  });
});
