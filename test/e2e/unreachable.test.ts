import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { FaultProxy, passThrough } from "../../sandbox/faults/proxy.js";
import { crd, writePackages } from "../support/bundles.js";
import { assertNoStackTrace, program, recordOn } from "../support/installed.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

test("skipUpdateUnreachable leaves a silent cluster's resources as they are, until it answers again", async (t) => {
  const proxy = await FaultProxy.start(sandbox.api.credentials, join(sandbox.tempFolder(), "kubeconfig"));
  t.after(() => proxy.stop());
  const packagesDirectory = writePackages(sandbox.tempFolder(), [
    { crds: [crd()] },
    { crds: [crd()], version: "1.1.0", replaces: "1.0.0" },
    { package: "base" },
    { package: "top", dependencies: [{ type: "olm.package", value: { packageName: "base", version: ">=1.0.0" } }] },
  ]);
  const programAt = (version: string, more = "") =>
    program(`
      const catalogs = [new olm.Catalog("catalog", ${JSON.stringify({ packagesDirectory })})];
      const extension = new olm.Extension("widgets", { catalogs, version: "${version}" });
      new olm.ExtensionSet("set", { catalogs, extensions: { top: {} }, defaults: { stableSeconds: 0 } });
      const object = { kind: "Widget", metadata: { name: "first", namespace: extension.namespace } };
      exports.keys = new olm.Operand("first", { extension, object }).readSecret("login", { namespace: "default" });
      ${more}`);
  const login = { name: "login", namespace: "default" };
  await sandbox.apply({ apiVersion: "v1", kind: "Secret", metadata: login, stringData: { user: "me" } });
  const stack = await Stack.create(sandbox, programAt("1.0.0"), { env: { KUBECONFIG: proxy.kubeconfig } });
  await stack.ok.up();
  // Drift that is on record would otherwise ask for a repair.
  await sandbox.delete({ apiVersion: "apps/v1", kind: "Deployment", namespace: "top", name: "top" });
  await stack.ok.refresh();
  const stored = async () =>
    (await stack.state()).resources
      // A skipped resource also gets a Declaration, which is only read.
      .filter(({ type }) => type.includes("dynamic/olm:") && !type.endsWith(":Declaration"))
      .map(({ urn, id, modified }) => `${urn} ${id} ${modified}`)
      .sort();
  const before = await stored();

  proxy.intercept = () => Promise.resolve("drop");
  await stack.write(programAt("1.1.0"));
  await stack.setConfig("kubernetes:skipUpdateUnreachable", "true");
  assert.match(
    await stack.ok.preview("--expect-no-changes"),
    /leaves the extension as it is.*skipUpdateUnreachable.*can't be reached/,
  );
  await stack.ok.up("--expect-no-changes");
  assert.deepEqual(await stored(), before);
  assert.deepEqual((await stack.outputsWithSecrets()).keys, { user: "me" });

  assert.match(await stack.fails.refresh(), /set PULUMI_K8S_SKIP_UPDATE_UNREACHABLE=true/);
  stack.env.PULUMI_K8S_SKIP_UPDATE_UNREACHABLE = "true";
  assert.match(await stack.ok.refresh(), /refresh skips this resource/);
  await stack.write(programAt("1.1.0", `new olm.Operand("second", { extension, object: { kind: "Widget" } });`));
  const refusal = await stack.fails.up();
  assert.match(refusal, /it is new, and skipUpdateUnreachable/);
  assertNoStackTrace(refusal);
  assert.deepEqual(await stored(), before);
  assert.doesNotMatch(JSON.stringify(await stack.state()), /can't be reached|"connection":"/);

  proxy.intercept = passThrough;
  await stack.write(programAt("1.1.0"));
  await stack.ok.up();
  assert.equal((await recordOn(sandbox, "widgets")).installed.version, "1.1.0");
});
