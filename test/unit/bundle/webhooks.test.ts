import assert from "node:assert/strict";
import { test } from "node:test";
import { crd, type BundleOptions } from "../../support/bundles.js";
import { object, plainKubernetes, rendered, withPod } from "./rendered.js";

const CERTS = "/tmp/k8s-webhook-server/serving-certs";
const CALLERS = [
  "CustomResourceDefinition",
  "APIService",
  "ValidatingWebhookConfiguration",
  "MutatingWebhookConfiguration",
];
const serving: BundleOptions = {
  installModes: ["AllNamespaces"],
  crds: [
    { ...crd(), metadata: { ...crd().metadata, annotations: { "cert-manager.io/inject-ca-from": "system/cert" } } },
  ],
  webhooks: [{ type: "validating" }, { type: "mutating" }, { type: "conversion" }],
  apiServices: [{ group: "metrics.example.com", version: "v1", kind: "Metric", name: "metrics", containerPort: 6443 }],
};
const annotationsOfCallers = ({ all }) => CALLERS.map((kind) => all(kind)[0].metadata.annotations);
const files = ({ pod }) => pod.volumes.map(({ secret }) => secret.items.map(({ path }) => path).join(" "));

test("self-signed: one request, trusted by every caller", () => {
  const result = rendered(serving);
  assert.deepEqual(result.findings, []);
  assert.deepEqual(
    result.certificates.map((request) => ({ ...request, trustedBy: request.trustedBy.map(({ kind }) => kind) })),
    [
      {
        secretName: "widgets-service-cert",
        namespace: "ops",
        dnsNames: ["widgets-service.ops", "widgets-service.ops.svc", "widgets-service.ops.svc.cluster.local"],
        trustedBy: CALLERS,
      },
    ],
  );
  assert.deepEqual(annotationsOfCallers(result), Array(4).fill(undefined));
  assert.deepEqual(files(result), ["tls.crt tls.key ca.crt", "apiserver.crt apiserver.key ca.crt"]);
});

test("cert-manager: an Issuer, a Certificate and injection", () => {
  const result = rendered(serving, { certificates: "cert-manager" });
  const { spec } = result.all("Certificate")[0];
  assert.deepEqual(
    [result.certificates, spec.secretName, spec.issuerRef.name],
    [[], "widgets-service-cert", result.all("Issuer")[0].metadata.name],
  );
  assert.deepEqual(
    annotationsOfCallers(result),
    Array(4).fill({ "cert-manager.io/inject-ca-from": "ops/widgets-service-cert" }),
  );
  const lacking = { certificates: "cert-manager", serves: plainKubernetes } as const;
  assert.deepEqual(
    rendered(serving, lacking).findings.map(({ severity, curable }) => [severity, curable]),
    [["error", true]],
  );
  assert.deepEqual(rendered({}, lacking).findings, []);
});

test("openshift: annotations, and no ca.crt", () => {
  const result = rendered(serving, { certificates: "openshift", serves: plainKubernetes });
  assert.deepEqual(
    annotationsOfCallers(result),
    Array(4).fill({ "service.beta.openshift.io/inject-cabundle": "true" }),
  );
  assert.deepEqual(Object.values(result.all("Service")[0].metadata.annotations), ["widgets-service-cert"]);
  assert.deepEqual([result.certificates, files(result)], [[], ["tls.crt tls.key", "apiserver.crt apiserver.key"]]);
  assert.match(result.warnings, /doesn't look like OpenShift/);
});

test("off OpenShift we stand in for its service CA", () => {
  const annotated = (kind, name, key, value) =>
    object("v1", kind, name, { metadata: { name, annotations: { [key]: value } } });
  const objects = [
    annotated("Service", "metrics", "service.alpha.openshift.io/serving-cert-secret-name", "tls"),
    annotated("ConfigMap", "ca", "service.beta.openshift.io/inject-cabundle", "true"),
    object("v1", "Secret", "tls"),
  ];
  const { certificates, all } = rendered({ objects }, { serves: plainKubernetes, certificates: "cert-manager" });
  assert.deepEqual(
    certificates.map((one) => [one.secretName, one.dnsNames[1], one.trustedBy[0]?.name]),
    [["tls", "metrics.ops.svc", "ca"]],
  );
  assert.deepEqual(all("Secret"), []);
  assert.deepEqual(rendered({ objects }, { serves: () => true }).certificates, []);
  assert.deepEqual(rendered({ objects }, { certificates: "openshift" }).certificates, []);
});

test("an APIService's server may delegate authentication", () => {
  const { all } = rendered(serving);
  assert.deepEqual(all("APIService")[0].spec.service, { name: "widgets-service", namespace: "ops", port: 6443 });
  assert.ok(all("ClusterRoleBinding").some(({ roleRef }) => roleRef.name === "system:auth-delegator"));
  assert.equal(
    all("RoleBinding").find(({ roleRef }) => /authentication-reader/.test(roleRef.name)).metadata.namespace,
    "kube-system",
  );
});

test("a webhook's server gets the same grants, and a patch leaves out the one in kube-system", () => {
  const bundle = {
    edit: (csv) =>
      (csv.spec.webhookdefinitions = [
        { type: "ValidatingAdmissionWebhook", generateName: "v.example.com", deploymentName: "widgets" },
      ]),
  };
  const { all, objects } = rendered(bundle);
  const bound = (kind, role) => all(kind).find(({ roleRef }) => roleRef.name === role);
  const account = [{ kind: "ServiceAccount", name: "widgets", namespace: "ops" }];
  const reader = bound("RoleBinding", "extension-apiserver-authentication-reader");
  assert.deepEqual([reader.metadata.namespace, reader.subjects], ["kube-system", account]);
  assert.deepEqual(bound("ClusterRoleBinding", "system:auth-delegator").subjects, account);
  assert.deepEqual(bound("RoleBinding", "widgets-service-cert").subjects, account);
  assert.deepEqual(all("Role").find(({ metadata }) => metadata.name === "widgets-service-cert").rules, [
    { verbs: ["get"], apiGroups: [""], resources: ["secrets"], resourceNames: ["widgets-service-cert"] },
  ]);

  const without = (target) => rendered(bundle, { patches: [{ target, patch: { $patch: "delete" } }] });
  const { objects: left, errors } = without({ kind: "RoleBinding", name: "*-auth-reader" });
  assert.deepEqual([left, errors], [objects.filter((one) => one !== reader), ""]);
  assert.match(without({ kind: "Namespace" }).errors, /would leave out Namespace ops\. Only roles and bindings/);
});

test("configurations are named by package and see the watched namespace", () => {
  const [{ metadata, webhooks }] = rendered(
    { webhooks: [{ generateName: "vpolicy-" }] },
    { config: { watchNamespace: "apps" } },
  ).all("ValidatingWebhookConfiguration");
  assert.deepEqual([metadata.name, webhooks[0].name], ["widgets.vpolicy", "vpolicy.widgets.olm"]);
  assert.deepEqual(webhooks[0].namespaceSelector.matchExpressions[0].values, ["apps"]);
});

test("conversion with other install modes is installed", () => {
  const { errors, warnings } = rendered(
    { ...serving, installModes: ["OwnNamespace"] },
    { config: { watchNamespace: "ops" } },
  );
  assert.deepEqual([errors, warnings], ["", ""]);
});

test("each target gets a port of its own, beside those of a shipped Service", () => {
  const { all } = rendered({
    webhooks: [
      { containerPort: undefined, targetPort: undefined },
      { type: "mutating", targetPort: "https" },
    ],
    objects: [
      object("v1", "Service", "widgets-service", { spec: { ports: [{ port: 443, targetPort: 1 }, { port: 80 }] } }),
    ],
  });
  assert.deepEqual(
    all("Service").map(({ spec }) => spec.ports),
    [
      [
        { name: "443", port: 443, targetPort: 443 },
        { name: "444", port: 444, targetPort: "https" },
        { name: "80", port: 80 },
      ],
    ],
  );
  assert.equal(all("MutatingWebhookConfiguration")[0].webhooks[0].clientConfig.service.port, 444);
});

test("the certificate displaces whatever was mounted at its path", () => {
  const volumes = [{ name: "cert", secret: { secretName: "absent" } }];
  const podWith = (...paths) =>
    rendered({
      webhooks: [{}],
      ...withPod({ volumes }, { volumeMounts: paths.map((mountPath) => ({ name: "cert", mountPath })) }),
    }).pod;
  const pod = podWith(`${CERTS}/`);
  for (const list of [pod.volumes, pod.containers[0].volumeMounts])
    assert.deepEqual(
      list.map(({ name }) => name),
      ["webhook-cert", "apiservice-cert"],
    );
  assert.deepEqual(podWith(CERTS, "/also").volumes[0], {
    name: "cert",
    secret: { secretName: "widgets-service-cert" },
  });
});

test("long deployment names still give distinct Services, and a Secret that the pod finds", () => {
  const [first, second] = ["a", "b"].map((end) => `${"x".repeat(60)}${end}`);
  const { certificates, pod } = rendered({
    webhooks: [{ deploymentName: first }, { type: "mutating", deploymentName: second }],
    edit(csv) {
      const [deployment] = csv.spec.install.spec.deployments;
      deployment.spec.template.spec.volumes = [{ name: "tls", secret: { secretName: `${first}-service-cert` } }];
      csv.spec.install.spec.deployments = [first, second].map((name) => ({ ...deployment, name }));
    },
  });
  assert.equal(new Set(certificates.map(({ dnsNames }) => dnsNames[0])).size, 2);
  assert.equal(pod.volumes[0].secret.secretName, certificates[0]?.secretName);
});
