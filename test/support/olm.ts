import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { loadAll } from "js-yaml";
import { freePort } from "../../sandbox/cluster/servers.js";
import { OLM_NAMESPACE } from "../../sandbox/olm.js";
import { assertPrivateNetwork } from "../../sandbox/private-network.js";
import { waitFor, type TestSandbox } from "./sandbox.js";

export const OLM_V1 = "operators.coreos.com/v1";
export const OLM_V1ALPHA1 = "operators.coreos.com/v1alpha1";

/** Serves a file-based catalog's folder with the real `opm serve` until the sandbox stops, and gives its `host:port`. */
export async function opmServe(sandbox: TestSandbox, folder: string) {
  assertPrivateNetwork();
  const [port, scratch] = [await freePort(), sandbox.tempFolder("opm")];
  const flags = [`--port=${port}`, "--pprof-addr=127.0.0.1:0", `--termination-log=${scratch}/termination-log`];
  const server = sandbox.spawn("opm", ["serve", folder, ...flags], { env: { TMPDIR: scratch }, keep: 100_000 });
  let exited = false;
  void server.result.then(() => (exited = true));
  await waitFor("opm to serve", () => exited || server.output().includes("serving registry"), 300);
  assert.ok(!exited, `opm serve failed:\n${server.output()}`);
  return `127.0.0.1:${port}`;
}

/**
 * Has `opm` read bundle folders into a catalog's folder. Each package has the one channel `stable`, in which a bundle
 * replaces the one given before it. The bundles carry their objects, as OLM would unpack an image with a Job.
 */
export async function opmCatalogOf(sandbox: TestSandbox, folders: readonly string[]) {
  const { code, stdout, output } = await sandbox.run("opm", ["render", "--output=yaml", ...folders]);
  assert.equal(code, 0, `opm render failed:\n${output}`);
  const bundles = loadAll(stdout) as any[];
  const blobs = [...Map.groupBy(bundles, (bundle) => bundle.package)].flatMap(([name, own]) => {
    const entries = own.map((bundle, index) => ({ name: bundle.name, replaces: own[index - 1]?.name }));
    return [
      { schema: "olm.package", name, defaultChannel: "stable" },
      { schema: "olm.channel", package: name, name: "stable", entries },
      ...own,
    ];
  });
  const folder = sandbox.tempFolder("catalog");
  writeFileSync(join(folder, "catalog.json"), blobs.map((blob) => JSON.stringify(blob)).join("\n"));
  return { folder, bundles };
}

/** A CatalogSource of these bundle folders that every namespace can subscribe to, once OLM has connected to it. */
export async function catalogSourceOf(sandbox: TestSandbox, folders: readonly string[]) {
  const { folder, bundles } = await opmCatalogOf(sandbox, folders);
  const address = await opmServe(sandbox, folder);
  const source = await sandbox.apply({
    apiVersion: OLM_V1ALPHA1,
    kind: "CatalogSource",
    metadata: { name: basename(folder).toLowerCase(), namespace: OLM_NAMESPACE },
    spec: { sourceType: "grpc", address },
  });
  const state = async () => (await sandbox.get(source)).status?.connectionState?.lastObservedState;
  await waitFor("OLM to connect to the catalog", async () => (await state()) === "READY");
  return { name: source.metadata.name as string, address, folder, bundles };
}

export interface SubscribeOptions {
  /** Made if it is missing. By default the package's name. */
  namespace?: string;
  /** Of the OperatorGroup, which is made if the namespace has none. By default all namespaces. */
  targetNamespaces?: string[];
  /** Added to the Subscription's `spec`: `config`, `startingCSV` and so on. */
  spec?: object;
}

/** Creates a Subscription that is named after its package, and doesn't wait for OLM. */
export async function subscribe(sandbox: TestSandbox, source: string, name: string, options: SubscribeOptions = {}) {
  const { namespace = name, targetNamespaces, spec } = options;
  for (const each of new Set([namespace, ...(targetNamespaces ?? [])])) await sandbox.createNamespace(each);
  const group = { apiVersion: OLM_V1, kind: "OperatorGroup" };
  if ((await sandbox.list({ ...group, namespace })).length === 0) {
    await sandbox.apply({ ...group, metadata: { name: namespace, namespace }, spec: { targetNamespaces } });
  }
  return sandbox.apply({
    apiVersion: OLM_V1ALPHA1,
    kind: "Subscription",
    metadata: { name, namespace },
    spec: { name, channel: "stable", source, sourceNamespace: OLM_NAMESPACE, ...spec },
  });
}

/** Waits until a Subscription's InstallPlan is `Complete` and its CSV has `Succeeded`. A failure quotes OLM's status. */
export async function installedByOlm(sandbox: TestSandbox, created, seconds = 300) {
  const { namespace } = created.metadata;
  const read = (kind: string, name?: string) =>
    name && sandbox.get({ apiVersion: OLM_V1ALPHA1, kind, namespace, name });
  let [subscription, installPlan, csv]: any[] = [];
  try {
    await waitFor(
      `OLM to install ${created.spec.name}`,
      async () => {
        subscription = await sandbox.get(created);
        installPlan = await read("InstallPlan", subscription.status?.installPlanRef?.name);
        csv = await read("ClusterServiceVersion", subscription.status?.installedCSV);
        assert.notEqual(installPlan?.status?.phase, "Failed", `OLM gave up on ${created.spec.name}.`);
        const isCurrent = subscription.status?.state === "AtLatestKnown";
        if (!isCurrent || installPlan?.status?.phase !== "Complete" || csv?.status?.phase !== "Succeeded") return false;
        // Until its own cache shows the plan as complete, OLM carries it out again, which would undo a test's edits.
        const seenComplete = `ip=${installPlan.metadata.name} namespace=${namespace} phase=Complete`;
        return sandbox.log("catalog-operator").includes(seenComplete);
      },
      seconds,
    );
  } catch (error) {
    const said = [subscription?.status?.conditions, installPlan?.status?.conditions, csv?.status?.message];
    assert.fail(`${(error as Error).message}\n${JSON.stringify(said, undefined, 2)}`);
  }
  return { subscription, installPlan, csv };
}

/** Has the real OLM install one bundle folder. The sandbox must come from `useSandbox({ olm: true })`. */
export async function installWithOlm(sandbox: TestSandbox, bundleFolder: string, options: SubscribeOptions = {}) {
  const catalog = await catalogSourceOf(sandbox, [bundleFolder]);
  const subscription = await subscribe(sandbox, catalog.name, catalog.bundles[0].package, options);
  return { catalog, ...(await installedByOlm(sandbox, subscription)) };
}
