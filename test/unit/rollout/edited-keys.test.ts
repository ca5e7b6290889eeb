import assert from "node:assert/strict";
import { test } from "node:test";
import { useMemoryCluster } from "../../support/memory-cluster.js";
import { configMap, Scenario } from "../../support/scenario.js";

const cluster = useMemoryCluster();

const secret = (stringData) => ({ apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, stringData });
const shipping = (token, stores, level) => ({ objects: [secret({ token }), configMap("settings", { stores, level })] });

async function filledIn(name: string, ...bundles) {
  const operator = new Scenario(cluster, name).publish(shipping("", "[]", "info"), ...bundles);
  await operator.up("1.0.0");
  const [login, settings] = [operator.ref("Secret", "login"), operator.ref("ConfigMap", "settings")];
  await cluster.patch(login, { data: { token: btoa("filled") } });
  await cluster.patch(settings, { data: { stores: "[a]" } });
  const contents = async () => [atob((await cluster.get(login)).data.token), (await cluster.get(settings)).data];
  return { operator, settings, contents };
}

test("an edit of a bundle's key blocks an upgrade that changes the same key at any hop, until it is deleted", async () => {
  const bundles = [shipping("", "[]", "warn"), shipping("", "{}", "warn")];
  const { operator, settings, contents } = await filledIn("clashing", ...bundles);
  assert.match(await operator.fails("3.0.0"), /settings was edited .* 3\.0\.0 changes the same keys: stores\./);
  assert.equal((await operator.driver.record())?.installed?.version, "1.0.0");
  await cluster.patch(settings, { data: { stores: null } });
  await operator.up("3.0.0");
  assert.deepEqual(await contents(), ["filled", { stores: "{}", level: "warn" }]);
});

test("an edit of a bundle's key is forced back where the program declares the key, even with the shipped value", async () => {
  const { operator, settings, contents } = await filledIn("declared");
  const patches = [{ target: { kind: "ConfigMap" }, patch: { data: { stores: "[]" } } }];
  await operator.up("1.0.0", { patches, prerequisites: [{ object: secret({ token: "ours" }) }] });
  assert.deepEqual(await contents(), ["ours", { stores: "[]", level: "info" }]);
  await cluster.patch(settings, { data: { stores: "[b]" } });
  assert.deepEqual(await operator.driver.drift(), { "ConfigMap declared/settings": "edited" });
});

test("a Secret's edited key stays, with a warning where the new version changes it", async () => {
  const { operator, contents } = await filledIn("rotated", shipping("", "[]", "warn"), shipping("new", "[]", "warn"));
  const said = /Secret rotated\/login was edited .* 3\.0\.0 changes the same keys: token\. The update keeps/;
  await operator.up("2.0.0");
  assert.doesNotMatch(operator.driver.warnings.join(), /Secret/);
  await operator.up("3.0.0");
  assert.match(operator.driver.warnings.join(), said);
  assert.equal((await contents())[0], "filled");
});
