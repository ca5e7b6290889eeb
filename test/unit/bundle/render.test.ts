import assert from "node:assert/strict";
import { test } from "node:test";
import { suffixed } from "../../../provider/bundle/names.js";
import { renderBundle } from "../../../provider/bundle/render/render.js";
import { bundleOf, crd, type BundleOptions } from "../../support/bundles.js";
import { object, plainKubernetes, rendered, withPod } from "./rendered.js";

const RBAC = "rbac.authorization.k8s.io/v1";
const names = (objects) => objects.map(({ metadata }) => metadata.name);
const deploymentsOf = (csv) => csv.spec.install.spec.deployments;

test("roles have OLM v1's names, within 63 characters", () => {
  const rules = [{ resources: ["pods"], resourceNames: [], apiGroups: [""], verbs: ["get"] }];
  const { all } = rendered({
    permissions: [],
    edit: (csv) => (csv.spec.install.spec.clusterPermissions = [{ rules, serviceAccountName: "sa" }]),
  });
  assert.deepEqual(names(all("ClusterRole")), ["widgets.v1.0.0-sa-3wviurxqrxqx9tcfeq9i80qbm0stl686z1sd97orsyx"]);
  assert.equal(suffixed("a".repeat(59), "cert").length, 63);
});

test("permissions follow what is watched, and include the install namespace", () => {
  const places = ({ all }) =>
    all("Role")
      .filter(({ metadata }) => metadata.name !== "widgets.v1.0.0-operator-condition")
      .map(({ metadata }) => metadata.namespace);
  const everywhere = rendered();
  assert.deepEqual(places(everywhere), []);
  assert.deepEqual(
    everywhere.all("ClusterRole")[0].rules.map(({ resources }) => resources),
    [["configmaps"], ["namespaces"]],
  );
  const some = rendered({ installModes: ["MultiNamespace"] }, { config: { watchNamespaces: ["b", "a"] } });
  assert.deepEqual(
    [places(some), some.all("ClusterRole"), some.watchedNamespaces],
    [["ops", "a", "b"], [], ["a", "b"]],
  );
  assert.deepEqual(names(some.objects.slice(0, 3)), ["ops", "a", "b"]);
  assert.deepEqual(some.template.metadata.annotations, {
    "olm.targetNamespaces": "a,b",
    "olm.operatorNamespace": "ops",
  });
});

test("the default account is bound but not created", () => {
  const { all } = rendered({ edit: (csv) => (csv.spec.install.spec.permissions[0].serviceAccountName = "") });
  assert.deepEqual([all("ServiceAccount"), all("ClusterRoleBinding")[0].subjects[0].name], [[], "default"]);
});

test("the install namespace takes the suggested template's labels", () => {
  const labels = { "pod-security.kubernetes.io/enforce": "privileged" };
  const template = JSON.stringify({
    metadata: { name: "x", labels: { ...labels, "kubernetes.io/metadata.name": "x" } },
  });
  const { objects } = rendered({ annotations: { "operatorframework.io/suggested-namespace-template": template } });
  assert.deepEqual(objects[0], { apiVersion: "v1", kind: "Namespace", metadata: { name: "ops", labels } });
});

test("the operator may write its own OperatorCondition", () => {
  const { all, pod } = rendered({}, { serves: plainKubernetes });
  assert.deepEqual(all("OperatorCondition")[0].spec, { serviceAccounts: ["widgets"] });
  assert.deepEqual(pod.containers[0].env, [{ name: "OPERATOR_CONDITION_NAME", value: "widgets.v1.0.0" }]);
  assert.deepEqual(all("Role")[0].rules[0].resourceNames, names(all("OperatorCondition")));
  // A live OLM overwrites a Role and a RoleBinding that have the OperatorCondition's name.
  const own = "widgets.v1.0.0-operator-condition";
  assert.deepEqual(
    [names(all("Role")), names(all("RoleBinding")), all("RoleBinding")[0].roleRef.name],
    [[own], [own], own],
  );
});

test("a value of the wrong type anywhere in a pod is an error or is passed on, from a bundle or a patch", () => {
  const pod = {
    containers: [
      {
        name: "c",
        image: "i",
        args: ["a"],
        env: [{ name: "A", value: "1" }],
        ports: [{ containerPort: 1 }],
        volumeMounts: [{ name: "v", mountPath: "/v" }],
      },
    ],
    volumes: [{ name: "v", secret: { secretName: "s" } }],
    hostAliases: [{ ip: "::1", hostnames: ["a"] }],
    imagePullSecrets: [{ name: "p" }],
  };
  const spoilt = (value) => [
    ...[null, 1, "text", [], [1], {}, { a: {} }],
    ...Object.entries(typeof value === "object" ? value : {}).flatMap(([key, item]) =>
      spoilt(item).map((bad) => Object.assign(structuredClone(value), { [key]: bad })),
    ),
  ];
  const options = { imageMirrors: { "example.com": "mirror.example.com" }, imagePullSecrets: ["q"] };
  for (const spec of spoilt({ template: { metadata: { labels: { a: "b" } }, spec: pod } })) {
    const edit = (csv) => {
      deploymentsOf(csv)[0].spec = spec;
      csv.spec.apiservicedefinitions = { owned: [{ group: "g", version: "v1", deploymentName: "widgets" }] };
    };
    const patches = [{ target: { kind: "Deployment" }, patch: { spec } }];
    for (const { errors, all } of [rendered({ edit }, options), rendered({}, { ...options, patches })])
      assert.ok(errors !== "" || all("Deployment").length === 1, JSON.stringify(spec));
  }
  assert.match(
    rendered(withPod({}, { env: { A: "1" } })).errors,
    /"widgets" has an object at spec\.template\.spec\.containers\[0\]\.env, where a list belongs/,
  );
  const patch = { spec: { template: { spec: { volumes: "v" } } } };
  assert.equal(
    rendered({}, { patches: [{ target: { kind: "Deployment" }, patch }] }).errors,
    "patches[0] leaves Deployment ops/widgets with a string at spec.template.spec.volumes, where a list belongs.",
  );
});

test("two packages render a shared CRD and its roles alike", () => {
  const shared = (name) =>
    rendered({ package: name, crds: [crd()] }, { namespace: name }).objects.filter(({ metadata }) =>
      metadata.name.startsWith("widgets.example.com"),
    );
  assert.deepEqual(
    names(shared("a")),
    ["", "-v1-admin", "-v1-edit", "-v1-view", "-v1-crdview"].map((end) => `widgets.example.com${end}`),
  );
  assert.deepEqual(shared("a"), shared("b"));
});

test("a CRD loses its nulls, keeps its defaults, and is otherwise not copied", () => {
  const properties = { default: { type: "object", description: null, default: { a: null } }, big: { type: "string" } };
  const bundle: any = bundleOf({ objects: [{ ...crd({ schema: { properties } }), status: {} }] });
  const [, definition] = renderBundle(bundle, { namespace: "ops" }).objects as any;
  const fields = ({ spec }) => spec.versions[0].schema.openAPIV3Schema.properties;
  assert.deepEqual(
    [definition.status, fields(definition).default],
    [undefined, { type: "object", default: { a: null } }],
  );
  assert.equal(fields(definition).big, fields(bundle.objects[0]).big);
});

test("pods are made fit for server-side apply", () => {
  const env = [
    { name: "A", value: 1 },
    { name: "B", value: "$(A) $$(A)" },
    { name: "A", value: "$(A)2" },
    { name: "C", value: null },
  ];
  const ports = [
    { containerPort: 80, protocol: "" },
    { containerPort: 80, protocol: "TCP", name: "web" },
    { containerPort: 80, protocol: "UDP" },
  ];
  const bundle = withPod({ nodeSelector: { a: true }, affinity: null }, { env, ports, args: ["--v", 2] });
  const { pod, template } = rendered({ ...bundle, annotations: { certified: false, empty: null } });
  const [container] = pod.containers;
  assert.deepEqual(container.env.slice(0, -1), [
    { name: "B", value: "1 $$(A)" },
    { name: "A", value: "12" },
    { name: "C" },
  ]);
  assert.deepEqual(
    [container.ports, container.args, pod.nodeSelector, "affinity" in pod],
    [ports.slice(1), ["--v", "2"], { a: "true" }, false],
  );
  assert.deepEqual([template.metadata.annotations.certified, template.metadata.annotations.empty], ["false", ""]);
});

test("a pod that reads the bundle's properties gets them", () => {
  const key = "operatorframework.io/properties";
  const env = [{ name: "P", valueFrom: { fieldRef: { fieldPath: `metadata.annotations['${key}']` } } }];
  assert.equal(
    JSON.parse(rendered(withPod({}, { env })).template.metadata.annotations[key]).properties[0].type,
    "olm.package",
  );
});

test("shipped objects are placed and tidied, once each", () => {
  const metadata = { name: "x", namespace: "elsewhere", creationTimestamp: null, uid: "1" };
  const { all, warnings } = rendered({
    permissions: [],
    objects: [
      object("v1", "ConfigMap", "x", { data: { a: "old" } }),
      object("v1", "ConfigMap", "x", { metadata, data: { a: 1 } }),
      object("v1", "Secret", "x", { stringData: { a: "b" } }),
      object(RBAC, "ClusterRole", "x", { metadata, aggregationRule: {}, rules: [] }),
      object("iam.example.com/v1", "Secret", "sample"),
    ],
  });
  assert.deepEqual(all("ConfigMap"), [
    object("v1", "ConfigMap", "x", { metadata: { name: "x", namespace: "ops" }, data: { a: "1" } }),
  ]);
  assert.deepEqual(
    all("Secret").map(({ data }) => data),
    [{ a: "Yg==" }],
  );
  assert.deepEqual(all("ClusterRole"), [object(RBAC, "ClusterRole", "x", { aggregationRule: {} })]);
  assert.match(warnings, /Secret sample .*leaves it out.*\n.*ConfigMap ops\/x twice/);
});

test("a number stays a number where Kubernetes wants one", () => {
  const objects = [object("scheduling.k8s.io/v1", "PriorityClass", "high", { value: 1000 })];
  assert.deepEqual(rendered({ objects }).all("PriorityClass"), objects);
});

test("optional objects wait for their API", () => {
  const objects = [
    object("monitoring.coreos.com/v1", "ServiceMonitor", "m"),
    object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "v"),
  ];
  const patches = [{ target: { kind: "ServiceMonitor" }, patch: {} }];
  const lacking = rendered({ objects }, { serves: plainKubernetes, patches });
  assert.deepEqual([lacking.all("ServiceMonitor"), lacking.errors], [[], ""]);
  assert.match(lacking.warnings, /Skipped ServiceMonitor ops\/m.*\nSkipped VerticalPodAutoscaler ops\/v/);
  assert.equal(rendered({ objects }).all("ServiceMonitor").length, 1);
  const crds = [crd({ group: "monitoring.coreos.com", kind: "ServiceMonitor" })];
  assert.equal(rendered({ objects, crds }, { serves: plainKubernetes }).all("ServiceMonitor").length, 1);
});

test("the patch that a warning offers ends it", () => {
  const subjects = [{ kind: "ServiceAccount", name: "widgets", namespace: "system" }];
  const converting = crd();
  converting.spec.conversion = { strategy: "Webhook", webhook: { clientConfig: { caBundle: "Cg==" } } };
  for (const bundle of [{ objects: [object(RBAC, "ClusterRoleBinding", "b", { subjects })] }, { crds: [converting] }]) {
    const { warnings, objects } = rendered(bundle);
    assert.doesNotMatch(JSON.stringify(objects), /Cg==/);
    assert.deepEqual(
      rendered(bundle, { patches: [JSON.parse(warnings.split("add to patches: ")[1] ?? "")] }).findings,
      [],
    );
  }
});

test("warns of what may not work", () => {
  const using = (resource) =>
    rendered({ permissions: [{ apiGroups: ["operators.coreos.com"], resources: [resource], verbs: ["get"] }] });
  assert.match(using("subscriptions").warnings, /OLM's own APIs \(subscriptions/);
  assert.equal(using("operatorconditions/status").warnings, "");
  assert.match(rendered({ edit: (csv) => deploymentsOf(csv).pop() }).warnings, /no deployments/);
});

const conversion = { type: "conversion" };
const defects: [RegExp, BundleOptions][] = [
  [/more than one deployment named/, { edit: (csv) => deploymentsOf(csv).push(deploymentsOf(csv)[0]) }],
  [/"Bad_" is not a DNS subdomain/, { edit: (csv) => (deploymentsOf(csv)[0].name = "Bad_") }],
  [/has no containers/, { edit: (csv) => delete deploymentsOf(csv)[0].spec }],
  [/strategy is "helm"/, { edit: (csv) => (csv.spec.install.strategy = "helm") }],
  [/different CRDs named/, { crds: [crd()], objects: [crd({ scope: "Cluster" })] }],
  [
    /owns the CRD a.b.c, which is not/,
    { edit: (csv) => csv.spec.customresourcedefinitions.owned.push({ name: "a.b.c" }) },
  ],
  [/the deployment "x", which the CSV lacks/, { webhooks: [{ deploymentName: "x" }] }],
  [/needs a group and a version/, { apiServices: [{ kind: "M" }] }],
  [/unknown type "Other"/, { webhooks: [{ type: "Other" }] }],
  [/more than one validating webhook/, { webhooks: [{}, {}] }],
  [/webhook name "A" is not/, { webhooks: [{ generateName: "A" }] }],
  [
    /more than one conversion webhook claims/,
    { crds: [crd()], webhooks: [conversion, { ...conversion, generateName: "b" }] },
  ],
  [/which the CSV doesn't own/, { webhooks: [{ ...conversion, conversionCRDs: ["a.b.c"] }] }],
  [
    /preserveUnknownFields/,
    { crds: [{ ...crd(), spec: { ...crd().spec, preserveUnknownFields: true } }], webhooks: [conversion] },
  ],
  [/the API group "\*"/, { webhooks: [{ rules: [{ apiGroups: ["*"] }] }] }],
  [
    /intercepts "MutatingWebhookConfiguration"/,
    {
      webhooks: [
        { rules: [{ apiGroups: ["admissionregistration.k8s.io"], resources: ["MutatingWebhookConfiguration"] }] },
      ],
    },
  ],
  [/Job j .*may not hold/, { objects: [object("batch/v1", "Job", "j")] }],
  [/removed in 1.22/, { crds: [{ ...crd(), apiVersion: "apiextensions.k8s.io/v1beta1" }] }],
  [/removed in 1.25/, { objects: [object("policy/v1beta1", "PodDisruptionBudget", "p")] }],
];
for (const [message, bundle] of defects)
  test(`refuses: ${message.source}`, () => assert.match(rendered(bundle).errors, message));
