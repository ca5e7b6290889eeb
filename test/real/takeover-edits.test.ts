import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { checkout } from "../../sandbox/checkout.js";
import { writeBundle, type BundleOptions } from "../support/bundles.js";
import { catalogSourceOf, installedByOlm, OLM_V1ALPHA1, subscribe } from "../support/olm.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { chainOf, configMap, Scenario } from "../support/scenario.js";

const sandbox = useSandbox({ olm: true, kubernetesPlugin: false });

const adopt = { olm: true } as const;
const sourceOf = async (bundles: BundleOptions[]) =>
  (
    await catalogSourceOf(
      sandbox,
      bundles.map((each) => writeBundle(sandbox.tempFolder(), each)),
    )
  ).name;
const listed = (kind: string, namespace: string) =>
  sandbox.list({ apiVersion: OLM_V1ALPHA1, kind, namespace, labelSelector: "!olm.copiedFrom" });

test("edits under OLM are named, even to a reader, and added keys outlive the extension", async () => {
  const bundle = { objects: [configMap("settings", { level: "info" })] };
  const operator = new Scenario(sandbox, "irons").publish(bundle);
  const { csv } = await installedByOlm(
    sandbox,
    await subscribe(sandbox, await sourceOf(chainOf("irons", [bundle])), "irons"),
  );
  const spec = "/spec/install/spec";
  await sandbox.patch(csv, [
    { op: "replace", path: `${spec}/deployments/0/spec/replicas`, value: 2 },
    {
      op: "replace",
      path: `${spec}/deployments/0/spec/template/spec/containers/0/image`,
      value: "example.com/irons:fix",
    },
    { op: "add", path: `${spec}/permissions/0/rules/0/verbs/-`, value: "delete" },
  ]);
  const [role] = await sandbox.list({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "Role",
    namespace: "irons",
    labelSelector: "olm.permissions.hash",
  });
  await sandbox.patch(role, [{ op: "add", path: "/rules/0/verbs/-", value: "delete" }]);
  await waitFor(
    "the hotfix",
    async () => (await operator.image()).endsWith(":fix") && (await sandbox.get(csv)).status.phase === "Succeeded",
  );
  await sandbox.apply(configMap("settings", { level: "debug", password: "mine" }, "irons"), "kubectl");

  const { errors } = await operator.preview("1.0.0", { adopt });
  assert.match(errors, /Deployment irons\/irons runs with other settings .*: replicas, image of manager\./);
  assert.match(errors, /loses permissions that its CSV has: delete configmaps\./);

  const kubeconfig = await sandbox.kubeconfigFor("reader");
  await sandbox.kubectl("apply", "--filename", `${checkout}/examples/ci/preview-role.yaml`);
  await sandbox.kubectl(
    "create",
    "clusterrolebinding",
    "reader",
    "--clusterrole=pulumi-olm-preview",
    "--serviceaccount=default:reader",
  );
  const reader = new Scenario(sandbox, "irons", kubeconfig).publish(bundle, bundle);
  const read = await reader.preview("2.0.0", { adopt });
  assert.match(read.errors, /OLM runs irons 1\.0\.0, and this would install 2\.0\.0/);
  assert.match(read.warnings, /Left for the update: the full list[^]*1\. Delete Subscription/);
  assert.doesNotMatch(read.warnings, /recreated/);

  await operator.up("1.0.0", { adopt, force: ["clusterRequirements"] });
  assert.equal((await sandbox.get(configMap("settings", {}, "irons"))).data.level, "debug");
  await operator.driver.destroy();
  assert.match(operator.warnings, /keeps ConfigMap irons\/settings, because it came from OLM/);
  assert.deepEqual((await sandbox.get(operator.ref("ConfigMap", "settings"))).data, {
    level: "debug",
    password: "mine",
  });
});

test("an upgrade that awaits approval for two operators is planned anew for the one that stays", async () => {
  const source = await sourceOf([...chainOf("pots", [{}, {}]), ...chainOf("pans", [{}, {}])]);
  const waiting = async () => (await listed("InstallPlan", "stove")).filter(({ spec }) => !spec.approved);
  const wanted = async () =>
    (await waiting())
      .flatMap(({ spec }) => spec.clusterServiceVersionNames)
      .sort()
      .join();
  const pots = new Scenario(sandbox, "pots").publish({}, {});
  await sandbox.createNamespace("stove");
  for (const name of ["pots", "pans"])
    await subscribe(sandbox, source, name, {
      namespace: "stove",
      spec: { installPlanApproval: "Manual", startingCSV: `${name}.v1.0.0` },
    });
  await waitFor("both upgrades to be pending", async () => {
    for (const plan of await waiting()) {
      const isFirst = plan.status && plan.spec.clusterServiceVersionNames.every((name) => name.endsWith("v1.0.0"));
      if (isFirst) await sandbox.patch(plan, { spec: { approved: true } });
    }
    const running = (await listed("ClusterServiceVersion", "stove")).filter(
      ({ status }) => status?.phase === "Succeeded",
    );
    return running.length === 2 && /pans\.v2.*pots\.v2/.test(await wanted());
  });
  await sleep(3000);
  await pots.up("1.0.0", { adopt, namespace: "stove" });
  await waitFor("a plan for the other alone", async () => /^(pans\.v2\.0\.0,?)+$/.test(await wanted()));
});

test("an operator that OLM has taken back is warned of, and its removal leaves it running", async () => {
  const operator = new Scenario(sandbox, "mops").publish({});
  const source = await sourceOf(chainOf("mops", [{}]));
  await installedByOlm(sandbox, await subscribe(sandbox, source, "mops"));
  await operator.up("1.0.0", { adopt });
  await installedByOlm(sandbox, await subscribe(sandbox, source, "mops"));
  assert.match((await operator.preview("1.0.0", { adopt })).warnings, /OLM manages mops too/);
  const kept = [operator.deployment, operator.ref("ServiceAccount")];
  const uids = () => Promise.all(kept.map(async (ref) => (await sandbox.get(ref))?.metadata.uid));
  const before = await uids();
  await operator.driver.destroy();
  assert.match(operator.warnings, /keeps Deployment mops\/mops, because OLM's mops\.v1\.0\.0 owns it too/);
  assert.deepEqual(await uids(), before);
  await waitFor("OLM to rest", async () => !(await operator.preview("1.0.0", { adopt })).errors);
  await operator.up("1.0.0", { adopt });
  assert.deepEqual([await uids(), await listed("ClusterServiceVersion", "mops")], [before, []]);
});
