import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../sandbox/checkout.js";
import { start } from "../../sandbox/processes.js";
import { crd, writePackages } from "../support/bundles.js";
import { useScratch } from "../support/catalog-servers-suite.js";
import { BROKEN, deploymentOf } from "../support/scenario.js";

const { folder } = useScratch();
const conformance = (...args: string[]) =>
  start(process.execPath, [join(checkout, "dist/sandbox/conformance/main.js"), ...args]).result;

test("the conformance run tells good bundles from defective ones, and from failures", async () => {
  const root = folder();
  const envFrom = [{ configMapRef: { name: "settings" } }];
  const role = (name, rest, labels = {}) => ({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name, labels },
    ...rest,
  });
  const roles = [
    role("gatherer", { aggregationRule: { clusterRoleSelectors: [{ matchLabels: { feeds: "gatherer" } }] } }),
    ...["pods", "services", "nodes", "events"].map((kind) =>
      role(`reads-${kind}`, { rules: [{ apiGroups: [""], resources: [kind], verbs: ["get"] }] }, { feeds: "gatherer" }),
    ),
  ];
  writePackages(root, [
    { package: "aggregated", objects: roles },
    { package: "good", version: "1.9.0", ...BROKEN },
    { package: "good", version: "1.10.0", installModes: ["SingleNamespace"], crds: [crd()], webhooks: [{}] },
    { package: "needy", edit: (csv) => (deploymentOf(csv).template.spec.containers[0].envFrom = envFrom) },
    { package: "ancient", crds: [{ ...crd({ kind: "Relic" }), apiVersion: "apiextensions.k8s.io/v1beta1" }] },
    { package: "misnamed", ...BROKEN },
    { package: "stuck", image: "example.com/operator:crash" },
  ]);
  const { code, output, stdout } = await conformance(root);
  assert.match(stdout, /^\| good +\| 1\.10\.0 +\| \d+ +\| ok +\|/m, output);
  assert.match(stdout, /^\| aggregated .*\| ok +\|/m);
  assert.match(stdout, /^\| needy .*\| ok with input .*ConfigMap needy\/settings/m);
  assert.match(stdout, /^\| ancient .*\| defect .*v1beta1/m);
  assert.match(stdout, /^\| misnamed .*\| defect .*InvalidImageName/m);
  assert.match(stdout, /^\| stuck .*\| FAILED .*crash/im);
  assert.match(stdout, /^The cluster is as it was/m);
  assert.equal(code, 1);
});
