import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { describe, test } from "node:test";
import { ensureCertificate } from "../../provider/apply/x509.js";
import { Driver, type DriverOptions } from "../../sandbox/driver.js";
import { WEBHOOK_FILES } from "../../sandbox/node/serving.js";
import { crd, writeBundle, type BundleOptions } from "../support/bundles.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { APISERVER_FILES, playIssuers, serveAsOperator } from "../support/serving.js";

const sandbox = useSandbox();
const YEAR = 365 * 24 * 3_600_000;

const decode = (text = "") => Buffer.from(text, "base64").toString();
const encode = (text: string) => Buffer.from(text).toString("base64");
const hookOf = (name: string) => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "ValidatingWebhookConfiguration",
  name: `${name}.validate.example.com`,
});
const trustedBy = async (name: string) => decode((await sandbox.get(hookOf(name)))?.webhooks[0].clientConfig.caBundle);
const secretOf = (namespace: string, name = `${namespace}-service-cert`) => ({
  apiVersion: "v1",
  kind: "Secret",
  namespace,
  name,
});

/** An operator whose pods serve, and note what they found as they started. Its API group is `<name>.test`. */
function operator(name: string, bundle: BundleOptions = {}, stem = WEBHOOK_FILES) {
  const starts: { files: Readonly<Record<string, string>>; trusted: string }[] = [];
  sandbox.node.attach({
    image: `example.com/${name}`,
    async start(_pod, { files }) {
      starts.push({ files, trusted: await trustedBy(name) });
      return serveAsOperator(files, stem);
    },
  });
  const driver = new Driver(sandbox.kubeconfig, name);
  const options = (version: string, more: DriverOptions) => {
    const defaults = { crds: [crd({ group: `${name}.test` })], webhooks: [{}] };
    const directory = writeBundle(sandbox.tempFolder(), { package: name, version, ...defaults, ...bundle });
    return { bundle: { directory }, ...more };
  };
  return {
    starts,
    driver,
    up: (more: DriverOptions = {}, version = "1.0.0") => driver.up(options(version, more)),
    preview: (more: DriverOptions = {}) => driver.preview(options("1.0.0", more)),
  };
}

const widget = (name: string, size: number) => ({
  apiVersion: `${name}.test/v1`,
  kind: "Widget",
  metadata: { name: "one", namespace: "default" },
  spec: { size },
});

/** The refusal can only come from the operator, over a connection that the API server trusts. */
function refuses(name: string) {
  return waitFor(`the webhook of ${name} to refuse`, () =>
    sandbox.apply(widget(name, 0)).then(
      () => false,
      (error) => /denied the request: too small/.test(error.message),
    ),
  );
}

describe("certificates", { concurrency: true }, () => {
  test("admission and conversion calls reach the operator, and an upgrade keeps its certificate", async () => {
    const crds = [crd({ group: "hooks.test", versions: ["v1", "v2"] })];
    const hooks = operator("hooks", {
      crds,
      installModes: ["AllNamespaces"],
      webhooks: [{}, { type: "mutating" }, { type: "conversion" }],
    });
    await hooks.up();
    await refuses("hooks");
    await waitFor("the mutation", async () => (await sandbox.apply(widget("hooks", 3))).spec.colour);
    const converted = await sandbox.get({ ...widget("hooks", 3), apiVersion: "hooks.test/v2" });
    assert.deepEqual(converted.spec, { colour: "blue", count: 3 });

    const { files } = hooks.starts[0]!;
    const leaf = new X509Certificate(files[`${WEBHOOK_FILES}.crt`]!);
    assert.ok(Date.parse(leaf.validTo) > Date.now() + 9.9 * YEAR);
    for (const stem of [WEBHOOK_FILES, APISERVER_FILES]) {
      assert.equal(files[`${stem}.key`], files[`${WEBHOOK_FILES}.key`]);
      const authority = new X509Certificate(files[stem.replace(/\w+$/, "ca.crt")]!);
      assert.ok(new X509Certificate(files[`${stem}.crt`]!).verify(authority.publicKey));
    }

    const { data } = await sandbox.get(secretOf("hooks"));
    assert.equal((await hooks.preview()).work, undefined);
    await hooks.up();
    assert.equal(hooks.starts.length, 1);
    const record = await hooks.up({}, "1.1.0");
    assert.deepEqual((await sandbox.get(secretOf("hooks"))).data, data);
    assert.doesNotMatch(JSON.stringify(record), /BEGIN |LS0tLS1CRUdJTi/);
    assert.deepEqual([hooks.driver.warnings, await hooks.driver.drift()], [[], {}]);
  });

  test("an APIService is served from the other layout", async () => {
    const apiServices = [{ group: "greeter.test", version: "v1", kind: "Greeting", name: "greetings" }];
    await operator("greeter", { crds: [], webhooks: [], apiServices }, APISERVER_FILES).up();
    assert.deepEqual(await sandbox.api.request("GET", "/apis/greeter.test/v1/greeting"), { greeting: "hello" });
  });

  test("a certificate in its last year is renewed, and both CAs are trusted before a pod serves the new one", async () => {
    const aging = operator("aging");
    await aging.up();
    const names = ["", ".svc", ".svc.cluster.local"].map((suffix) => `aging-service.aging${suffix}`);
    const old = await ensureCertificate(undefined, names, new Date(Date.now() - 9.5 * YEAR));
    await sandbox.patch(secretOf("aging"), {
      stringData: { "tls.crt": old.certificate, "tls.key": old.key, "ca.crt": old.ca },
    });
    await sandbox.patch(hookOf("aging"), [
      { op: "replace", path: "/webhooks/0/clientConfig/caBundle", value: encode(old.ca) },
    ]);
    const record = { apiVersion: "pulumi-olm.dev/v1", kind: "Extension", name: "aging" };
    await sandbox.patch(record, { spec: { renewAt: old.renewAt } });

    assert.match((await aging.preview()).work ?? "", /due for renewal/);
    await aging.up();
    assert.equal(aging.starts.length, 2);
    const { files, trusted } = aging.starts[1]!;
    const served = new X509Certificate(files[`${WEBHOOK_FILES}.crt`]!);
    assert.ok(Date.parse(served.validTo) > Date.now() + 9.9 * YEAR);
    assert.ok(served.verify(new X509Certificate(trusted).publicKey) && trusted.includes(old.ca.trim()));
    await refuses("aging");
    assert.equal((await aging.preview()).work, undefined);
  });

  test("a deleted certificate is made again", async () => {
    const lost = operator("lost");
    await lost.up();
    await sandbox.delete(secretOf("lost"));
    assert.deepEqual(Object.values(await lost.driver.drift()), ["deleted"]);
    await lost.up();
    assert.equal(lost.starts.length, 2);
    await refuses("lost");
  });

  test("cert-manager issues and injects, and its CA outlasts an upgrade", async (t) => {
    const managed = operator("managed");
    const options = { certificates: "cert-manager" } as const;
    await assert.rejects(managed.up(options), /doesn't serve cert-manager\.io\/v1/);
    for (const kind of ["Certificate", "Issuer"]) await sandbox.apply(crd({ group: "cert-manager.io", kind }));
    const stop = playIssuers(sandbox, "managed");
    t.after(stop);
    await managed.up(options);
    await refuses("managed");
    await stop();
    const trusted = await trustedBy("managed");
    await managed.up(options, "1.1.0");
    assert.deepEqual([await trustedBy("managed"), await managed.driver.drift()], [trusted, {}]);

    await sandbox.delete(widget("managed", 0));
    await managed.driver.destroy();
    assert.deepEqual([await sandbox.get(secretOf("managed")), managed.driver.warnings], [undefined, []]);
  });

  test("OpenShift's service CA issues and injects", async (t) => {
    const shifted = operator("shifted");
    t.after(playIssuers(sandbox, "shifted"));
    const { inventory } = await shifted.up({ certificates: "openshift" });
    assert.ok(!inventory.some(({ kind }) => kind === "Secret"));
    assert.match(shifted.driver.warnings.join(), /doesn't look like OpenShift/);
    await refuses("shifted");
  });

  test("off OpenShift, a Service that asks for a service-CA Secret gets one", async () => {
    const asking = (kind: string, annotation: string, value: string) => ({
      apiVersion: "v1",
      kind,
      metadata: { name: "metrics", annotations: { [`service.beta.openshift.io/${annotation}`]: value } },
    });
    const service = {
      ...asking("Service", "serving-cert-secret-name", "metrics-tls"),
      spec: { ports: [{ port: 8443 }] },
    };
    const edit = (csv) => {
      const pod = csv.spec.install.spec.deployments[0].spec.template.spec;
      pod.volumes = [{ name: "tls", secret: { secretName: "metrics-tls" } }];
      pod.containers[0].volumeMounts = [{ name: "tls", mountPath: "/metrics" }];
    };
    const objects = [service, asking("ConfigMap", "inject-cabundle", "true")];
    const asker = operator("asker", { crds: [], webhooks: [], objects, edit }, "/metrics/tls");
    await asker.up();
    const leaf = new X509Certificate(asker.starts[0]!.files["/metrics/tls.crt"]!);
    const { data } = await sandbox.get({ ...secretOf("asker", "metrics"), kind: "ConfigMap" });
    assert.ok(
      leaf.checkHost("metrics.asker.svc") && leaf.verify(new X509Certificate(data["service-ca.crt"]).publicKey),
    );
  });
});
