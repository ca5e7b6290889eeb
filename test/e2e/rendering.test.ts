import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import type { Plan } from "../../provider/plan/plan.js";
import { checkout } from "../../sandbox/checkout.js";
import { Driver } from "../../sandbox/driver.js";
import { pushCatalogOf } from "../../sandbox/images.js";
import { crd, writeBundle, type BundleOptions } from "../support/bundles.js";
import { corpusFolder, corpusSkip } from "../support/corpus.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

const driver = (name: string) => new Driver(sandbox.kubeconfig, name);
const bundle = (options: BundleOptions) => ({ bundle: { directory: writeBundle(sandbox.tempFolder(), options) } });
const said = ({ findings }: Plan) => findings.map(({ severity, message }) => `${severity}: ${message}`).join("\n");
const crdNamed = (name: string) =>
  sandbox.get({ apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name });
const deployment = (name: string, namespace = name) =>
  sandbox.get({ apiVersion: "apps/v1", kind: "Deployment", name, namespace });

// It installs the OperatorCondition CRD as a resource of its own, so it goes before any extension does.
test("the example feeds render() to a ConfigGroup", async () => {
  const folder = writeBundle(sandbox.tempFolder(), { package: "grafana-operator", crds: [crd({ kind: "Dashboard" })] });
  const source = readFileSync(join(checkout, "examples/render/index.ts"), "utf8");
  const stack = await Stack.create(sandbox, source, { language: "typescript" });
  await stack.setConfig("catalog", await pushCatalogOf(sandbox.registry, [folder]));
  await stack.ok.preview();
  await stack.ok.up();
  assert.equal((await deployment("grafana-operator", "monitoring")).status.availableReplicas, 1);
  const types = (await stack.state()).resources.map(({ type }) => type);
  for (const type of ["apps/v1:Deployment", "operators.coreos.com/v2:OperatorCondition"])
    assert.ok(types.includes(`kubernetes:${type}`), types.join());
  await stack.ok.destroy();
  assert.equal(await crdNamed("dashboards.example.com"), undefined);
});

describe("on a cluster", { concurrency: true }, () => {
  test("fields that an API doesn't have are dropped with a warning at the first preview", async () => {
    const definition = crd({ group: "sloppy.test" });
    definition.spec.version = "v1";
    const edit = (csv) => (csv.spec.install.spec.deployments[0].spec.template.spec.containers[0].colour = "red");
    const options = bundle({ package: "sloppy", crds: [definition], edit });
    const sloppy = driver("sloppy");
    const warnings = said(await sloppy.preview(options));
    assert.match(warnings, /warning: CustomResourceDefinition.*field \.spec\.version, which its API doesn't have/);
    assert.match(warnings, /warning: Deployment.*\.colour, which its API doesn't have/);
    assert.equal((await sloppy.up(options)).phase, "Installed");
    assert.deepEqual([(await sloppy.preview(options)).work, await sloppy.drift()], [undefined, {}]);
  });

  test("the permissions follow watchNamespace", async () => {
    const places = ["east", "west", "default"];
    await Promise.all(places.slice(0, 2).map((name) => sandbox.createNamespace(name)));
    const options = bundle({ package: "roamer" });
    const roamer = driver("roamer");
    const mayRead = async (namespace: string) => {
      const resourceAttributes = { namespace, verb: "list", resource: "configmaps" };
      const spec = { user: "system:serviceaccount:roamer:roamer", resourceAttributes };
      const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
      return (await sandbox.api.request<any>("POST", path, { spec })).status.allowed;
    };
    for (const watchNamespace of ["east", "west", undefined, "east"]) {
      await roamer.up({ ...options, config: watchNamespace ? { watchNamespace } : {} });
      const expected = places.map((place) => (watchNamespace ?? place) === place);
      assert.deepEqual(await Promise.all(places.map(mayRead)), expected);
      const { annotations } = (await deployment("roamer")).spec.template.metadata;
      assert.equal(annotations["olm.targetNamespaces"], watchNamespace ?? "");
    }
    assert.deepEqual(
      await sandbox.list({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", namespace: "west" }),
      [],
    );
  });
});

describe("real pairs", { skip: corpusSkip }, () => {
  /** The corpus's one version of a package, or for the topology operator its last. */
  const real = (name: string) => {
    const folder = join(corpusFolder("bundles"), "operators", name);
    const version = readdirSync(folder).findLast((entry) => /^\d/.test(entry))!;
    return { bundle: { directory: join(folder, version) }, force: ["dependencies" as const], namespace: "default" };
  };
  const up = async (name: string) => {
    const extension = driver(name);
    await extension.up(real(name));
    return extension;
  };

  test("a CRD that two ship alike is shared, and leaves with the last", async () => {
    const [first, second] = [await up("k8gb"), await up("global-load-balancer-operator")];
    assert.deepEqual([await first.drift(), await second.drift()], [{}, {}]);
    await first.destroy();
    assert.ok(await crdNamed("dnsendpoints.externaldns.k8s.io"));
    await second.destroy();
    assert.equal(await crdNamed("dnsendpoints.externaldns.k8s.io"), undefined);
  });

  test("a different CRD of the same name is refused, naming both", async () => {
    await up("pulsar-operator");
    const refusal =
      /error: CustomResourceDefinition .* belongs to pulsar-operator, and sn-operator declares it differently/;
    assert.match(said(await driver("sn-operator").preview(real("sn-operator"))), refusal);
  });
});
