import assert from "node:assert/strict";
import { test } from "node:test";
import { FIELD_MANAGER } from "../../../provider/k8s/managed-fields.js";
import { refOf } from "../../../provider/k8s/objects.js";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { blocker, warning } from "../../../provider/model/findings.js";
import { placeholderFor } from "../../../provider/model/generated.js";
import { lineageOf, withoutVersions } from "../../../provider/model/lineage.js";
import { withWaivers } from "../../../provider/model/waivers.js";
import { editedInputs, inputDigests } from "../../../provider/resources/edited-inputs.js";
import { inStoredLayout } from "../../../provider/resources/stored-view.js";
import { extensionReport, objectsToCompare } from "../../../provider/review/extension.js";
import { markdownOf } from "../../../provider/review/markdown.js";
import { objectChanges } from "../../../provider/review/objects.js";
import { privilegeChanges, withPredecessors } from "../../../provider/review/privileges.js";
import { workloadChanges, workloadFieldLines } from "../../../provider/review/workloads.js";
import { deploymentOf } from "../../support/scenario.js";
import { planOf } from "../plan/planning.js";

const NOTHING_LIVE = { objects: [], unreadable: [] };
const unversioned = withoutVersions(["1.0.0", "1.1.0"]);

function deployment(container: object = {}, pod: object = {}, spec: object = {}, name = "op"): any {
  const template = { spec: { serviceAccountName: "op", containers: [{ name: "main", ...container }], ...pod } };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, namespace: "ns" },
    spec: { ...spec, template },
  };
}

function applied(object: any, fieldsV1: object = { "f:spec": {} }) {
  const managedFields = [{ manager: FIELD_MANAGER, operation: "Apply", fieldsV1 }];
  return { ...object, metadata: { ...object.metadata, managedFields } };
}

const env = (values: Record<string, string>) => ({
  env: Object.entries(values).map(([name, value]) => ({ name, value })),
});
const limit = (memory: string) => ({ resources: { limits: { memory } } });
const kafka = (version: string, digit: string) => `example.com/kafka:${version}@sha256:${digit.repeat(64)}`;

function changes(before: any, after: any, context = {}) {
  const all = { unversioned, images: [], secrets: new Secrets(), mayQuote: () => true, ...context };
  const histories = [{ before: before.metadata.managedFields ? before : applied(before), after }];
  return workloadChanges(histories, all).flatMap(({ fields }) => fields.flatMap(workloadFieldLines));
}

test("the report shows replicas, resources, variables, arguments and scheduling, the gravest first", () => {
  const before = deployment(
    { ...limit("512Mi"), ...env({ A: "1", B: "2" }), args: ["--a", "--b"] },
    {},
    { replicas: 1 },
  );
  const after = deployment(
    { ...env({ NEW: "", B: "3" }), args: ["--b"], ...limit("16Mi") },
    { nodeSelector: { disk: "ssd" }, tolerations: [{ key: "gpu", operator: "Exists" }] },
    { replicas: 0 },
  );
  assert.deepEqual(changes(before, after), [
    "! spec.replicas: 1 → 0",
    "! containers[main].resources.limits.memory: 512Mi → 16Mi",
    "! containers[main].env[B]: 2 → 3",
    "- containers[main].args: --a",
    "- containers[main].env[A]: 1",
    "+ containers[main].env[NEW]: ",
    "+ nodeSelector.disk: ssd",
    "+ tolerations[gpu].operator: Exists",
  ]);
});

test("a line that leaves a variable shows, and new digests in its other lines don't", () => {
  const [gone, old, next] = [kafka("a", "1"), kafka("b", "2"), kafka("c", "3")];
  const before = deployment(env({ IMAGES: `4.0.0=${gone}\n4.1.0=${old}\n` }));
  assert.deepEqual(changes(before, deployment(env({ IMAGES: `4.1.0=${next}\n` })), { images: [gone, old, next] }), [
    "- containers[main].env[IMAGES]: 4.0.0=example.com/kafka",
  ]);
});

test("the API server's defaults and spellings are no change", () => {
  const field = (more = {}) => ({ env: [{ name: "NS", valueFrom: { fieldRef: { fieldPath: "x", ...more } } }] });
  const strategy = { type: "RollingUpdate", rollingUpdate: { maxSurge: "25%", maxUnavailable: "25%" } };
  const live = deployment({ ...limit("1Gi"), ...field({ apiVersion: "v1" }) }, { securityContext: {} }, { strategy });
  const declared = deployment({ ...limit("1024Mi"), ...field() }, { hostNetwork: false }, { strategy: {} });
  assert.deepEqual(changes(live, declared), []);

  const claiming = (claim: object) =>
    deployment({}, {}, { volumeClaimTemplates: [{ metadata: { name: "data" }, ...claim }] });
  const filled = (volumeMode: string) =>
    claiming({ apiVersion: "v1", kind: "PersistentVolumeClaim", spec: { volumeMode }, status: { phase: "Pending" } });
  assert.deepEqual(changes(filled("Filesystem"), claiming({})), []);
  assert.deepEqual(changes(filled("Block"), claiming({})), ["- spec.volumeClaimTemplates[0].spec.volumeMode: Block"]);
});

test("a value that is or may be a secret isn't quoted", () => {
  const [before, after] = [deployment(env({ KEY: "hunter22" })), deployment(env({ KEY: "new\nvalue" }))];
  const path = "containers[main].env[KEY]";
  const unquoted = [`- ${path}: (not shown)`, `+ ${path}: new`, `+ ${path}: value`];
  assert.deepEqual(changes(before, after, { mayQuote: () => false }), unquoted);
  assert.deepEqual(changes(applied(before, { "f:status": {} }), after), unquoted, "somebody else set it");
  assert.deepEqual(changes(before, after, { secrets: new Secrets(["new\nvalue"]) }), [
    `! ${path}: (not shown) → [secret]`,
  ]);
});

test("a value that a chart has generated is no change", () => {
  assert.deepEqual(changes(deployment(env({ KEY: "x7Fq2" })), deployment(env({ KEY: placeholderFor(0) }))), []);
});

test("a name follows the version only where it has that very version", () => {
  const lineage = (kind: string, name: string) =>
    lineageOf({ apiVersion: kind === "Role" ? "rbac.authorization.k8s.io/v1" : "v1", kind, name }, unversioned);
  for (const [kind, name, expected] of [
    ["ConfigMap", "op-v1.0.0", "op-v<version>"],
    ["ConfigMap", "op-1-1-0-settings", "op-<version>-settings"],
    ["ConfigMap", "op-11.0.0", "op-11.0.0"],
    ["ConfigMap", "op-1.0.01", "op-1.0.01"],
    ["Role", `op.v1.0-${"a1".repeat(22)}`, "<generated>"],
  ] as const)
    assert.equal(lineage(kind, name), `${kind} ${expected}`);
});

test("a renamed object is compared with its predecessor, and one with data is still pruned", () => {
  const [before, after] = [deployment({}, {}, {}, "op-v1.0.0"), deployment({}, { hostPID: true }, {}, "op-v1.1.0")];
  const { gained, lost } = privilegeChanges(withPredecessors([{ after }, { before }], unversioned), new Secrets());
  assert.deepEqual([gained.map(({ ability }) => ability), lost], [["sees the host's processes"], []]);

  const claim = (name: string) => ({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name } });
  const actions: any = [
    ...[after, claim("data-1.1.0")].map((object) => ({ do: "create", ref: refOf(object), object })),
    ...[before, claim("data-1.0.0")].map((live) => ({ do: "delete", ref: refOf(live), live })),
  ];
  const { added, pruned, renamed } = objectChanges(actions, undefined, unversioned);
  assert.deepEqual(renamed, [{ from: "Deployment ns/op-v1.0.0", to: "Deployment ns/op-v1.1.0" }]);
  assert.deepEqual([added, pruned], [["PersistentVolumeClaim data-1.1.0"], ["PersistentVolumeClaim data-1.0.0"]]);
});

test("an upgrade that changes one image changes only that image among the objects of the diff", async () => {
  const inputsAt = async (version: string): Promise<any> => {
    const edit = (csv) => (csv.metadata.annotations = { createdAt: version, "alm-examples": `["${version}"]` });
    return (await planOf({}, { version, edit })).view?.inputs;
  };
  const [old, next] = await Promise.all([inputsAt("1.0.0"), inputsAt("1.1.0")]);
  const differing = (a, b) => editedInputs(inputDigests(a), inputDigests(b));
  assert.deepEqual(differing(old, next), ["version", "bundle", "images", "workloads"]);
  const [was, is] = [old, next].map(({ workloads }) => workloads["Deployment widgets/widgets"]);
  assert.match(differing(was, is).join(), /^containers\[\w+\]\.image$/);
});

test("the diff has the fields of a large webhook configuration, without its CA bundle", async () => {
  const shownWith = async (version: string): Promise<any> => {
    const webhooks = [..."abcdefghi"].map((name) => ({
      name: `${name}.example.com`,
      admissionReviewVersions: [version],
      clientConfig: { service: { name: "hooks", namespace: "widgets", path: `/${name}` }, caBundle: btoa(version) },
      rules: [{ apiGroups: ["example.com"], apiVersions: ["v1"], operations: ["CREATE"], resources: [name] }],
    }));
    const kind = "ValidatingWebhookConfiguration";
    const object = { apiVersion: "admissionregistration.k8s.io/v1", kind, metadata: { name: "w" }, webhooks };
    const postRender = [(objects) => [...objects, object]];
    return (await planOf({ postRender })).view?.inputs.objects?.[`${kind} w`];
  };
  const [old, next] = await Promise.all([shownWith("v1beta1"), shownWith("v1")]);
  assert.deepEqual(
    editedInputs(inputDigests(old), inputDigests(next)),
    [..."abcdefghi"].map((name) => `webhooks[${name}.example.com].admissionReviewVersions`),
  );
  assert.deepEqual(next["webhooks[a.example.com].admissionReviewVersions"], ["v1"]);
});

test("a settled extension keeps the layout that an earlier release stored", () => {
  const olds: any = {
    bundle: "a",
    channel: "x",
    workloads: { "Deployment a": '{"spec":{}}' },
    crds: { a: "digest 1" },
  };
  const inputs: any = {
    bundle: "a",
    channel: "y",
    workloads: { "Deployment a": {} },
    objects: {},
    crds: { a: "digest 2" },
  };
  assert.deepEqual(inStoredLayout(olds, inputs), { ...olds, channel: "y" });
  assert.equal(inStoredLayout({ ...olds, bundle: "b" }, inputs), inputs);
  assert.equal(inStoredLayout({ ...olds, workloads: { "Deployment a": { x: 1 } } }, inputs), inputs);
});

function markdown(extensions: any[]) {
  const empty = { unplanned: [], resources: [], operands: [], unlisted: { kinds: [], customKinds: [] } };
  return markdownOf({ format: 1, stack: "o/p/s", failed: false, clusters: 1, ...empty, extensions });
}

test("the summary names every upgrade, waiver and rewrite, and warnings of one kind are one entry", () => {
  const findings = [
    ...withWaivers([blocker("crd-breaks-objects", "It breaks.")], ["crdSafety"], "2.0.0"),
    { ...warning("crd-storage-migrated", "Rewritten."), rewrite: { crd: "widgets.example.com", count: 41 } },
    ...["A.", "B."].map((text) => warning("crd-schema-stricter", text)),
  ];
  const upgrades = [..."abcdef"].map((name, at) => {
    const previewed = { package: name, findings: at === 5 ? findings : [], secrets: new Secrets(), tentative: false };
    const report = extensionReport(name, { ...previewed, acknowledged: ["crd-breaks-objects"] }, NOTHING_LIVE);
    return { ...report, action: "upgrade", versions: ["1.0.0", "2.0.0"] };
  });
  const text = markdown(upgrades);
  assert.deepEqual(text.split("\n").slice(4, 7), [
    "- **Waived by force:** `f: crdSafety (crd-breaks-objects)`",
    "- **Rewrites stored objects:** `41 of widgets.example.com`",
    `- **Upgrades:** ${[..."abcdef"].map((name) => `\`${name} 1.0.0 → 2.0.0\``).join(", ")}`,
  ]);
  assert.match(text, /\[crd-schema-stricter\] 2 times:\n- A\.\n- B\.\n/);
});

test("the summary names a move to another namespace, and an operator that doesn't run as declared", () => {
  const findings = [warning("operator-scaled-to-zero", "It does nothing.")];
  const report = extensionReport(
    "db",
    { package: "db", findings, secrets: new Secrets(), tentative: false },
    NOTHING_LIVE,
  );
  assert.deepEqual(
    markdown([{ ...report, namespace: "new", movedFrom: "old" }])
      .split("\n")
      .slice(4, 6),
    [
      "- **Moves to another namespace:** `db old → new`",
      "- **Unhealthy or edited on the cluster:** `db (operator-scaled-to-zero)`",
    ],
  );
});

test("a workload that has held a secret still shows what can't be one, and no line that stays", () => {
  const labelled = (labels: object) => ({ ...deployment(), metadata: { name: "op", labels } });
  const args = (...all: string[]) => deployment({ args: all });
  const main = "containers[main]";
  const cases: [object, object, ...string[]][] = [
    [deployment({}, {}, { replicas: 2 }), deployment({}, {}, { replicas: 0 }), "! spec.replicas: 2 → 0"],
    [deployment(limit("256Mi")), deployment(limit("16Mi")), `! ${main}.resources.limits.memory: 256Mi → 16Mi`],
    [
      deployment(limit("256Mi")),
      deployment(limit("77Mi")),
      `! ${main}.resources.limits.memory: (not shown) → [secret]`,
    ],
    [labelled({ version: "1.18.0" }), labelled({ version: "1.18.1" }), "! metadata.labels.version: 1.18.0 → 1.18.1"],
    [labelled({ version: "hunter22" }), labelled({ version: "2.0" }), "! metadata.labels.version: (not shown) → 2.0"],
    [labelled({ key: "12.34" }), labelled({ key: "2.0" }), "! metadata.labels.key: (not shown) → 2.0"],
    [deployment(env({ PIN: "1234" })), deployment(env({ PIN: "1" })), `! ${main}.env[PIN]: (not shown) → 1`],
    [
      args("--key=old", "--level=debug"),
      args("--key=canary", "--level=debug"),
      `! ${main}.args: (not shown) → [secret]`,
    ],
    [args("--key=canary", "--a"), args("--key=canary", "--b"), `! ${main}.args: (not shown) → --b`],
    [args("--key=canary"), args("--key=canary", "--b"), `+ ${main}.args: --b`],
    [
      args("--key=canary", "--b"),
      args("--b", "--key=canary"),
      `- ${main}.args: (not shown)`,
      `+ ${main}.args: --b`,
      `+ ${main}.args: [secret]`,
    ],
    [deployment(env({ A: "x\ny" })), deployment(env({ A: "x\nz" })), `! ${main}.env[A]: (not shown) → z`],
    [
      deployment(env({ A: "two\nold" })),
      deployment(env({ A: "two\nlines" })),
      `! ${main}.env[A]: (not shown) → [secret]`,
    ],
  ];
  const secrets = new Secrets(["canary", "77Mi", "two\nlines"]);
  for (const [before, after, ...expected] of cases)
    assert.deepEqual(changes(before, after, { mayQuote: () => false, secrets }), expected);
});

test("what we grant to a webhook's server is listed, and no headline", async () => {
  const asDefault = (csv) => delete deploymentOf(csv).template.spec.serviceAccountName;
  for (const edit of [undefined, asDefault]) {
    const plan = await planOf({}, { webhooks: [{}], edit });
    const previewed = { package: "widgets", plan, findings: [], secrets: new Secrets(), tentative: false };
    const text = markdown([extensionReport("widgets", previewed, NOTHING_LIVE)]);
    assert.doesNotMatch(text, /New risky permissions/);
    const [line] = /^\+ cluster: ClusterRole \(system:auth-delegator\).*/m.exec(text) ?? [""];
    assert.ok(line.endsWith(edit ? "(to ServiceAccount widgets/default)" : "everything in it"), text);
  }
});

test("a chart's checksums and version labels are listed, and no headline", () => {
  const previewed = { package: "db", findings: [], secrets: new Secrets(), tentative: false };
  const report = { ...extensionReport("db", previewed, NOTHING_LIVE), action: "upgrade", versions: ["1.0.0", "2.0.0"] };
  const changing = (...paths: string[]) => {
    const fields = paths.map((path) => ({ path, removed: ["1"], added: ["2"] }));
    return markdown([{ ...report, workloads: [{ object: "Deployment db/db", fields }] }]);
  };
  const routine = ["metadata.labels.app.kubernetes.io/version", "spec.template.metadata.annotations.checksum/config"];
  assert.doesNotMatch(changing(...routine), /\*\*Changes/);
  assert.match(changing(...routine), /^! .*checksum\/config: 1 → 2$/m);
  assert.match(changing(...routine, "spec.replicas"), /\*\*Changes\*\* `Deployment db\/db`: `spec.replicas: 1 → 2`$/m);
});

test("the summary names the hooks that run, and only access that is news", async () => {
  const base = await planOf({});
  const summary = (declared: any, action: object, live?: any) => {
    const ref = refOf(declared.object);
    const hops = base.change.hops.map((hop) => ({
      ...hop,
      objects: [declared],
      release: { ...hop.release, hookAccess },
    }));
    const installed = { ...hops[0]?.release, version: "0.9.0", hookAccess: {} };
    const record: any = {
      installed,
      namespace: base.namespace,
      inventory: [{ ...ref, state: "Ready", hook: !!declared.hook }],
    };
    const actions: any = [{ ref, declared, object: declared.object, entry: { hook: !!declared.hook }, ...action }];
    const plan = { ...base, actions, change: { ...base.change, hops } };
    const previewed = { package: "db", plan, record, findings: [], secrets: new Secrets(), tentative: false };
    const objects = live ? objectsToCompare(record, actions).map(() => applied(live)) : [];
    return markdown([extensionReport("db", previewed, { objects, unreadable: [] })])
      .split("\n")
      .filter((line) => /^- \*\*(New|Runs|Deletes)/.test(line));
  };
  const job = (pod = {}) => ({
    object: { ...deployment({}, { serviceAccountName: undefined, ...pod }), apiVersion: "batch/v1", kind: "Job" },
    hook: { events: ["pre-upgrade"] },
  });
  const hookAccess = { [lineageOf(job().object, unversioned)]: "new" };
  const runs = "- **Runs hooks:** `Job ns/op`";
  assert.deepEqual(summary(job(), { do: "create" }), [runs]);
  assert.deepEqual(summary(job(), { do: "recreate", live: job().object }), [runs]);
  assert.deepEqual(summary(job({ serviceAccountName: "admin" }), { do: "create" }), [
    "- **New access:** `Job ns/op` runs as the service account: `admin`",
    runs,
  ]);

  const db = (pod = {}) => ({
    ...deployment({ envFrom: [{ secretRef: { name: "auth" } }] }, pod),
    kind: "StatefulSet",
  });
  const refused = { do: "refuse", findings: [] };
  assert.deepEqual(summary({ object: db() }, refused, db()), []);
  assert.deepEqual(summary({ object: db({ serviceAccountName: "admin" }) }, refused, db()), [
    "- **New access:** `StatefulSet ns/op` runs as the service account: `admin`",
  ]);
  assert.deepEqual(summary({ object: db() }, { do: "create" }), [], "it went missing");
  assert.deepEqual(summary({ object: db({ hostPID: true }) }, { do: "create" }), [
    "- **New high-risk access:** `StatefulSet ns/op` sees the host's processes",
  ]);
});
