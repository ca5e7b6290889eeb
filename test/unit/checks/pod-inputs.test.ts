import assert from "node:assert/strict";
import { test } from "node:test";
import { undeclaredInputs } from "../../../provider/checks/pod-inputs.js";

const object = (apiVersion, kind, name, rest = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: "ops" },
  ...rest,
});
const deployment = (spec) => object("apps/v1", "Deployment", "operator", { spec: { template: { spec } } });
const needed = (...objects) =>
  undeclaredInputs(objects).map(({ ref, keys }) => [ref.kind, ref.name, ...keys].join(" "));

test("what a pod can't start without is listed once, with its keys", () => {
  const env = ["user", "password"].map((key) => ({ name: key, valueFrom: { secretKeyRef: { name: "login", key } } }));
  const pod = {
    serviceAccountName: "runner",
    initContainers: [{ envFrom: [{ configMapRef: { name: "settings" } }] }],
    containers: [{ env }],
    volumes: [{ projected: { sources: [{ secret: { name: "licence", items: [{ key: "text" }] } }] } }],
  };
  assert.deepEqual(needed(deployment(pod)), [
    "ServiceAccount runner",
    "Secret licence text",
    "Secret login user password",
    "ConfigMap settings",
  ]);
});

test("what is optional, declared, issued or in every namespace is not", () => {
  const volumes = [
    { secret: { secretName: "extra", optional: true } },
    { secret: { secretName: "issued" } },
    { configMap: { name: "shipped" } },
    { configMap: { name: "kube-root-ca.crt" } },
  ];
  const certificate = object("cert-manager.io/v1", "Certificate", "serving", { spec: { secretName: "issued" } });
  const operator = deployment({ volumes, imagePullSecrets: [{ name: "pull" }] });
  assert.deepEqual(needed(operator, certificate, object("v1", "ConfigMap", "shipped")), []);
  assert.deepEqual(needed(operator), ["Secret issued", "ConfigMap shipped"]);
});
