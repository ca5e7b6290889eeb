import assert from "node:assert/strict";
import { test } from "node:test";
import { ensureCertificate } from "../../provider/apply/x509.js";
import { writeBundle } from "../support/bundles.js";
import { catalogSourceOf, installedByOlm, subscribe } from "../support/olm.js";
import { OlmOperator } from "../support/olm-operator.js";
import { proxyFor } from "../support/proxy.js";
import { RBAC, useSandbox, waitFor } from "../support/sandbox.js";
import { chainOf, Scenario } from "../support/scenario.js";

const sandbox = useSandbox({ olm: true, kubernetesPlugin: false });

const base64 = (text: string) => Buffer.from(text).toString("base64");
const adopt = { olm: true } as const;

test("a takeover that differs from what OLM runs is refused before any write, and one that agrees keeps its access", async () => {
  const env = [{ name: "LEVEL", value: "debug" }];
  const operator = new OlmOperator(sandbox, "kettles", undefined, { converts: false });
  await operator.installWithOlm({ targetNamespaces: ["kitchen"], spec: { config: { env } } });
  const copied = { apiVersion: `${RBAC}/v1`, kind: "RoleBinding", namespace: "kitchen" };
  await waitFor("OLM's roles in the watched namespace", async () => (await sandbox.list(copied)).length > 0);
  const [uids, remains] = [await operator.uids(), await operator.remainsOfOlm()];
  const config = { watchNamespace: "kitchen", deploymentConfig: { env } };
  const refusals: [string, object, RegExp][] = [
    ["2.0.0", { config }, /OLM runs kettles 1\.0\.0, and this would install 2\.0\.0/],
    ["1.0.0", { config, namespace: "elsewhere" }, /Set namespace: "kettles"/],
    ["1.0.0", { config: { deploymentConfig: { env } } }, /Set config: \{ watchNamespace: "kitchen" \}/],
    ["1.0.0", { config: { watchNamespace: "kitchen" } }, /Subscription kettles\/kettles sets: env LEVEL/],
    ["1.0.0", { config, certificates: "openshift" }, /certificates: "self-signed"/],
    [
      "1.0.0",
      { config, patches: [{ target: { kind: "Deployment" }, patch: { spec: { replicas: "x" } } }] },
      /replicas/,
    ],
  ];
  for (const [version, options, expected] of refusals) assert.match(await operator.fails(version, options), expected);
  assert.deepEqual(await operator.remainsOfOlm(), remains);

  await operator.up("1.0.0", { config });
  assert.deepEqual(await operator.uids(), uids);
  assert.deepEqual(await operator.remainsOfOlm(), []);
  const account = "--as=system:serviceaccount:kettles:kettles";
  await sandbox.kubectl("auth", "can-i", "list", "configmaps", "--namespace=kitchen", account);
});

test("a takeover that fails leaves the operator working, as does a destroy, and a later one finishes", async (t) => {
  const operator = await new OlmOperator(sandbox, "radios").installWithOlm();
  const uids = await operator.uids();
  const stopClient = operator.startClient();
  t.after(stopClient);
  const containers = [{ name: "manager", image: "example.com/operator:invalid" }];
  const patches = [{ target: { kind: "Deployment" }, patch: { spec: { template: { spec: { containers } } } } }];
  const failure = await operator.fails("1.0.0", { patches, graceSeconds: 1, force: ["clusterRequirements"] });
  assert.match(failure, /what it changed was restored\. The takeover of radios is unfinished/);
  await operator.driver.destroy();
  assert.match(operator.warnings, /The takeover of radios is unfinished/);
  await operator.up("1.0.0", { namespace: "radios" });
  assert.deepEqual((await stopClient()).problems, []);
  assert.deepEqual(await operator.uids(), uids);
  assert.deepEqual(await operator.remainsOfOlm(), []);
});

test("adopt: true takes what a deleted CSV has left, and OLM's webhooks work until ours replace them", async (t) => {
  const operator = await new OlmOperator(sandbox, "scales").installWithOlm();
  await sandbox.delete(operator.ref("Subscription", "scales", operator.csv.apiVersion));
  // One way to lose a CSV and keep its objects, with their labels.
  await sandbox.patch(operator.csv, { metadata: { annotations: { "olm.operatorNamespace": "none" } } });
  await sandbox.patch(operator.csv, { metadata: { labels: { "olm.copiedFrom": "none" }, finalizers: ["orphan"] } });
  await waitFor("the CSV to go", async () => !(await sandbox.get(operator.csv)));
  // Its certificate is due, so the new pods serve under a new CA.
  const secret = operator.ref("Secret", "scales-service-cert");
  const { data } = await sandbox.get(secret);
  const old = await ensureCertificate(undefined, ["scales-service.scales.svc"], new Date());
  await sandbox.patch(secret, { data: { "tls.key": base64(old.key), "tls.crt": base64(old.certificate) } });
  const stopClient = operator.startClient();
  t.after(stopClient);
  await operator.up("1.0.0", { adopt: true, namespace: "scales", stableSeconds: 2 });
  assert.deepEqual((await stopClient()).problems, []);
  assert.ok(atob((await sandbox.get(secret)).data["ca.crt"]).includes(atob(data.olmCAKey).trim()));
  assert.deepEqual(
    (await operator.remainsOfOlm()).filter((name) => /Webhook|Deployment/.test(name)),
    [],
  );
});

test("a conversion that OLM turns off as it lets go is restored, and said", async (t) => {
  const proxy = await proxyFor(t, sandbox);
  const operator = await new OlmOperator(sandbox, "drills", proxy.kubeconfig).installWithOlm();
  const resets = [/clusterserviceversions.*olm\.copiedFrom/, /deployments\/drills\?fieldManager[^ ]*Ignore /];
  const seen: string[] = [];
  proxy.intercept = async ({ method, url, body }, forward) => {
    const answer = await forward();
    if (method === "PATCH" && resets[0]?.test(`${url.href} ${body.toString()}`) && resets.shift())
      await sandbox.patch(operator.crdRef, { spec: { conversion: { strategy: "None", webhook: null } } });
    if (method === "PATCH" && url.pathname.endsWith("serviceaccounts/drills") && resets.length === 1)
      seen.push((await sandbox.get(operator.crdRef)).spec.conversion.strategy);
    return answer;
  };
  await operator.up("1.0.0");
  assert.deepEqual([resets, new Set(seen)], [[], new Set(["Webhook"])]);
  assert.match(operator.warnings, /OLM turned off the conversion of .*widgets\.drills/);
  assert.deepEqual((await sandbox.get(operator.widget("first", {}, "v2"))).spec, { count: 1, colour: "blue" });
  assert.deepEqual(await operator.driver.drift(), {});
});

test("a dependency leaves OLM only after the operator that needs it", async () => {
  const needs = { dependencies: [{ type: "olm.package", value: { packageName: "plugs", version: ">=1.0.0" } }] };
  const [plugs, fans] = [new Scenario(sandbox, "plugs").publish({}), new Scenario(sandbox, "fans").publish(needs)];
  const bundles = [...chainOf("plugs", [{}]), ...chainOf("fans", [needs])];
  const { name } = await catalogSourceOf(
    sandbox,
    bundles.map((each) => writeBundle(sandbox.tempFolder(), each)),
  );
  await installedByOlm(sandbox, await subscribe(sandbox, name, "fans"));
  const csvs = () =>
    sandbox.list({
      apiVersion: "operators.coreos.com/v1alpha1",
      kind: "ClusterServiceVersion",
      namespace: "fans",
      labelSelector: "!olm.copiedFrom",
    });
  await waitFor("both", async () => (await csvs()).filter(({ status }) => status?.phase === "Succeeded").length === 2);
  const options = { adopt, namespace: "fans" };
  assert.match(await plugs.fails("1.0.0", options), /OLM would install plugs again.*Take fans over first/);
  await fans.up("1.0.0", options);
  await plugs.up("1.0.0", options);
  assert.deepEqual(await csvs(), []);
});
