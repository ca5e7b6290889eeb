import assert from "node:assert/strict";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import ts from "typescript";
import { checkout } from "../../sandbox/checkout.js";
import { crd, writeBundle, type BundleOptions } from "../support/bundles.js";
import { packagesOn, recordOn } from "../support/installed.js";
import { catalogSourceOf, installedByOlm, OLM_V1, OLM_V1ALPHA1, subscribe } from "../support/olm.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";
import { typeErrors } from "../support/type-check.js";

const sandbox = useSandbox({ olm: true, kubernetesPlugin: false });

const BUNDLES: BundleOptions[] = [
  { package: "base", crds: [crd()] },
  { package: "top", dependencies: [{ type: "olm.package", value: { packageName: "base", version: ">=1.0.0" } }] },
  { package: "held" },
  { package: "held", version: "1.1.0" },
  {
    package: "meta",
    permissions: [{ apiGroups: ["operators.coreos.com"], resources: ["subscriptions"], verbs: ["*"] }],
  },
];
const env = [{ name: "LEVEL", value: "debug" }];
const cli = (...args: string[]) => sandbox.run("pulumi-olm", ["import", ...args]);
const listOf = (kind: string) => sandbox.list({ apiVersion: OLM_V1ALPHA1, kind, labelSelector: "!olm.copiedFrom" });

test("a cluster where OLM runs nothing has nothing to import", async () => {
  const { code, stdout, output } = await cli();
  assert.deepEqual([code, stdout], [1, ""]);
  assert.match(output, /OLM runs no operator/);
});

describe("on a cluster that OLM has filled", () => {
  let printed: any;

  before(async () => {
    const { name: source } = await catalogSourceOf(
      sandbox,
      BUNDLES.map((options) => writeBundle(sandbox.tempFolder(), options)),
    );
    await sandbox.createNamespace("held");
    await sandbox.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "apps", labels: { team: "a" } } });
    const metadata = { name: "by-label", namespace: "held" };
    await sandbox.apply({
      apiVersion: OLM_V1,
      kind: "OperatorGroup",
      metadata,
      spec: { selector: { matchLabels: { team: "a" } } },
    });
    const automatic = [
      await subscribe(sandbox, source, "top", { targetNamespaces: ["top"], spec: { config: { env } } }),
      await subscribe(sandbox, source, "meta"),
    ];
    // Its first InstallPlan is approved, and the upgrade's is left waiting.
    const manual = await subscribe(sandbox, source, "held", {
      spec: { installPlanApproval: "Manual", startingCSV: "held.v1.0.0" },
    });
    const { name } = await waitFor("an InstallPlan", async () => (await sandbox.get(manual)).status?.installPlanRef);
    await sandbox.patch(
      { apiVersion: OLM_V1ALPHA1, kind: "InstallPlan", namespace: "held", name },
      { spec: { approved: true } },
    );
    for (const subscription of automatic) await installedByOlm(sandbox, subscription);
    await waitFor(
      "the upgrade to be pending",
      async () => (await sandbox.get(manual)).status.currentCSV === "held.v1.1.0",
    );
    await waitFor("every CSV", async () =>
      (await listOf("ClusterServiceVersion")).every(({ status }) => status?.phase === "Succeeded"),
    );
    const { code, stdout, output } = await cli("--json");
    assert.equal(code, 0, output);
    printed = JSON.parse(stdout);
  });

  test("import gives what is installed, and names what needs OLM", () => {
    const common = { channel: "stable", version: "1.0.0" };
    const automatic = { ...common, namespace: "top", updatePolicy: "automatic" };
    assert.deepEqual(Object.fromEntries(printed.moving.map((each) => [each.package, each.options])), {
      base: { ...automatic, config: { watchNamespace: "top" } },
      held: { ...common, namespace: "held", config: { watchNamespace: "apps" } },
      top: { ...automatic, config: { watchNamespace: "top", deploymentConfig: { env } } },
    });
    assert.match(printed.program, /^\/\/ meta in meta stays with OLM\. It asks for OLM's subscriptions/m);
    assert.match(printed.program, /^\/\/ held: OperatorGroup held\/by-label selects namespaces by label/m);
  });

  test("a dependency doesn't leave OLM without its dependent, and a wrong name or narrow rights are explained", async () => {
    const alone = await cli("base");
    assert.deepEqual([alone.code, alone.stdout], [1, ""]);
    assert.match(alone.output, /top stays with OLM and needs it/);
    assert.match((await cli("bsae")).output, /OLM runs no bsae on this cluster.*Did you mean "base"/);
    const narrow = await cli("--kubeconfig", await sandbox.kubeconfigFor("nobody"));
    assert.match(narrow.output, /^error: .*Use credentials that may list Subscription/);
  });

  test("the program compiles", async () => {
    const withProvider = await cli("--kubeconfig", sandbox.kubeconfig);
    const files = { "imported.ts": printed.program, "with-provider.ts": withProvider.stdout };
    assert.match(withProvider.stdout, /new k8s\.Provider/);
    const paths = { "pulumi-olm": [join(checkout, "components/index.ts")] };
    assert.deepEqual(typeErrors(files, { module: ts.ModuleKind.Node16, target: ts.ScriptTarget.ES2022, paths }), []);
  });

  test("the program takes the operators over as they are", async () => {
    const deployments = async () =>
      (await sandbox.list({ apiVersion: "apps/v1", kind: "Deployment" })).map(({ metadata, spec: { template } }) => ({
        uid: metadata.uid,
        watches: template.metadata.annotations["olm.targetNamespaces"],
        image: template.spec.containers[0].image,
        env: Object.fromEntries(template.spec.containers[0].env.map(({ name, value }) => [name, value])),
      }));
    const running = await deployments();
    const stack = await Stack.create(sandbox, printed.program, { language: "esm" });
    await stack.ok.preview();
    await stack.ok.up();
    assert.deepEqual(await packagesOn(sandbox), ["base", "held", "top"]);
    assert.equal((await recordOn(sandbox, "held")).installed.version, "1.0.0");
    assert.deepEqual(await deployments(), running);
    for (const kind of ["Subscription", "ClusterServiceVersion"])
      assert.deepEqual(
        (await listOf(kind)).map(({ metadata }) => metadata.namespace),
        ["meta"],
        kind,
      );
    await stack.ok.preview("--refresh", "--expect-no-changes");
    assert.match((await cli("meta")).output, /already has base, held, top/);
  });
});
