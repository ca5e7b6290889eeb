import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readBundleDirectory } from "../../provider/bundle/load.js";
import { renderBundle } from "../../provider/bundle/render/render.js";
import { parseYamlDocuments } from "../../provider/common/yaml.js";
import { keyOf } from "../../provider/k8s/objects.js";
import { useScratch } from "../support/catalog-servers-suite.js";
import { corpusFolder, corpusSkip } from "../support/corpus.js";

useScratch();

const everyOption = {
  nodeSelector: { "kubernetes.io/os": "linux" },
  tolerations: [
    { key: "some/key", operator: "Equal", effect: "NoSchedule" },
    { key: "someother/key", operator: "Exists", effect: "NoExecute", tolerationSeconds: 120 },
  ],
  resources: { requests: { cpu: "100m", memory: "128Mi" }, limits: { cpu: "500m", memory: "512Mi" } },
  env: [
    { name: "CUSTOM_ENV_VAR", value: "custom-value" },
    { name: "LOG_LEVEL", value: "debug" },
  ],
  envFrom: [
    { prefix: "test" },
    { configMapRef: { name: "configmapForTest" } },
    { secretRef: { name: "secretForTest" } },
  ],
  volumes: [
    { name: "test-configmap-volume", configMap: { name: "testVolumeConfigMap" } },
    { name: "test-emptydir-volume", emptyDir: {} },
  ],
  volumeMounts: [{ name: "test-configmap-volume", mountPath: "/test-volume-mount", readOnly: true }],
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [
          {
            matchExpressions: [{ key: "kubernetes.io/os", operator: "In", values: ["linux"] }],
            matchFields: [{ key: "key", operator: "In", values: ["val1", "val2"] }],
          },
        ],
      },
    },
    podAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        {
          labelSelector: { matchLabels: { "app.kubernetes.io/name": "test-app" } },
          topologyKey: "topKey",
          namespaces: ["test", "test2"],
        },
      ],
    },
    podAntiAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [
        {
          weight: 100,
          podAffinityTerm: {
            labelSelector: { matchLabels: { "app.kubernetes.io/name": "test-app-2" } },
            topologyKey: "topKey2",
          },
        },
      ],
    },
  },
  annotations: { foo: "bar", testkey: "testval" },
};

const argocd = { folder: "argocd-operator.v0.6.0", namespace: "argocd-system" };
const cases = [
  { ...argocd, name: "all-namespaces", config: {} },
  { ...argocd, name: "single-namespace", config: { watchNamespace: "argocd-watch" } },
  { ...argocd, name: "own-namespace", config: { watchNamespace: "argocd-system" } },
  { ...argocd, name: "with-deploymentconfig-options", config: { deploymentConfig: everyOption } },
  { ...argocd, name: "with-empty-affinity", config: { deploymentConfig: { affinity: {} } } },
  { ...argocd, name: "with-empty-affinity-subtype", config: { deploymentConfig: { affinity: { nodeAffinity: {} } } } },
  { folder: "webhook-operator.v0.0.5", namespace: "webhook-system", name: "all-webhook-types", config: {} },
];

// Each step below is a row of "Differences from OLM v1" in docs/rendering.md. Any other difference fails.

function withoutGoArtefacts(object) {
  delete object.status;
  delete object.metadata.creationTimestamp;
  if (object.kind.endsWith("WebhookConfiguration")) delete object.metadata.namespace;
  if (object.kind !== "Deployment") return object;
  const dropIfEmpty = (owner, key) => Object.keys(owner[key] ?? {}).length === 0 && delete owner[key];
  dropIfEmpty(object.spec, "strategy");
  delete object.spec.template.metadata.creationTimestamp;
  for (const container of object.spec.template.spec.containers) dropIfEmpty(container, "resources");
  return object;
}

function addedKeys(bundle, namespace, watched, expected) {
  const rbac = (kind, where, name) => `${kind}.rbac.authorization.k8s.io/${where}/${name}`;
  const inWatched = expected.filter(({ kind, metadata }) => /^Role/.test(kind) && metadata.namespace !== namespace);
  return [
    ...new Set([namespace, watched ?? namespace].map((name) => `Namespace//${name}`)),
    `OperatorCondition.operators.coreos.com/${namespace}/${bundle.name}`,
    ...["Role", "RoleBinding"].map((kind) => rbac(kind, namespace, `${bundle.name}-operator-condition`)),
    ...expected
      .filter(({ kind }) => bundle.csv.spec.webhookdefinitions && kind === "Deployment")
      .flatMap(({ metadata: { name } }) => [
        ...["Role", "RoleBinding"].map((kind) => rbac(kind, namespace, `${name}-service-cert`)),
        rbac("ClusterRoleBinding", "", `${bundle.package}.${name}-service-system:auth-delegator`),
        rbac("RoleBinding", "kube-system", `${bundle.package}.${name}-service-auth-reader`),
      ]),
    ...inWatched.map(({ kind, metadata }) => rbac(kind, namespace, metadata.name)),
    ...bundle.csv.spec.customresourcedefinitions.owned.flatMap(({ name, version }) =>
      ["admin", "edit", "view", "crdview"].map((role) => rbac("ClusterRole", "", `${name}-${version}-${role}`)),
    ),
  ];
}

function withOurChanges(object, bundle) {
  if (object.spec?.conversion?.webhook) delete object.metadata.annotations["cert-manager.io/inject-ca-from"];
  if (object.kind.endsWith("WebhookConfiguration")) object.metadata.name = `${bundle.package}.${object.metadata.name}`;
  if (object.kind !== "Deployment") return object;
  const pod = object.spec.template.spec;
  for (const container of pod.containers) {
    const configured = (container.env ??= []).findIndex(({ name }) => name === everyOption.env[0]?.name);
    const variable = { name: "OPERATOR_CONDITION_NAME", value: bundle.name };
    container.env.splice(configured < 0 ? container.env.length : configured, 0, variable);
  }
  if (!bundle.csv.spec.webhookdefinitions) return object;
  const volume = (name, stem) => ({
    name,
    secret: {
      secretName: `${object.metadata.name}-service-cert`,
      items: [
        { key: "tls.crt", path: `${stem}.crt` },
        { key: "tls.key", path: `${stem}.key` },
        { key: "ca.crt", path: "ca.crt" },
      ],
    },
  });
  pod.volumes = [volume("webhook-cert", "tls"), volume("apiservice-cert", "apiserver")];
  pod.containers[0].volumeMounts = [
    { name: "webhook-cert", mountPath: "/tmp/k8s-webhook-server/serving-certs" },
    { name: "apiservice-cert", mountPath: "/apiserver.local.config/certificates" },
  ];
  return object;
}

for (const { folder, name, namespace, config } of cases) {
  test(`renders OLM v1's case ${name}`, { skip: corpusSkip }, async () => {
    const bundle = await readBundleDirectory(join(corpusFolder("golden"), "bundles", folder));
    const manifests = join(corpusFolder("golden"), "expected-manifests", folder, name);
    const expected = readdirSync(manifests)
      .flatMap((file) => parseYamlDocuments(readFileSync(join(manifests, file), "utf8"), file))
      .map((object) => withOurChanges(withoutGoArtefacts(object), bundle));
    const { objects, findings } = renderBundle(bundle, { namespace, config });
    assert.deepEqual(findings, []);
    const added = addedKeys(
      bundle,
      namespace,
      "watchNamespace" in config ? config.watchNamespace : undefined,
      expected,
    );
    assert.deepEqual(objects.map(keyOf).sort(), [...expected.map(keyOf), ...added].sort());
    for (const object of expected) {
      const ours = structuredClone(objects.find((one) => keyOf(one) === keyOf(object)));
      assert.deepEqual(ours?.kind === "Deployment" ? withoutGoArtefacts(ours) : ours, object);
    }
  });
}
