import assert from "node:assert/strict";
import { test } from "node:test";
import { UNKNOWN } from "../../provider/common/unknown.js";
import { mergePlain } from "../../provider/k8s/merge.js";
import { certificateIn } from "../../provider/model/certificates.js";
import { foreignOwner } from "../../provider/model/marks.js";
import { componentLabelOf, FROM_OLM, isMarked } from "../../provider/model/olm.js";
import { dependentsFirst } from "../../provider/plan/from-olm.js";
import { olmAtWork } from "../../provider/takeover/olm/checks.js";
import { actionsOf, decideOlmTrust, nextStep, retiredBy } from "../../provider/takeover/olm/decide.js";
import { settingsLost } from "../../provider/takeover/olm/subscription-config.js";

const RBAC = "rbac.authorization.k8s.io/v1";
const OLM = "operators.coreos.com/v1alpha1";
const COMPONENT = "operators.coreos.com/lamps.home";
const byCsv = (name = "lamps.v1") => ({ kind: "ClusterServiceVersion", name, uid: name, apiVersion: OLM });
const owned = { "olm.owner": "lamps.v1", "olm.owner.namespace": "home", "olm.managed": "true" };
const object = (apiVersion: string, kind: string, metadata: object = {}, rest: object = {}): any => ({
  apiVersion,
  kind,
  metadata: { name: "x", namespace: "home", ...metadata },
  ...rest,
});
const csv = (phase = "Succeeded", metadata: object = {}) =>
  object(
    OLM,
    "ClusterServiceVersion",
    {
      name: "lamps.v1",
      annotations: { "olm.operatorNamespace": "home" },
      finalizers: ["operators.coreos.com/csv-cleanup", "example.com/backup"],
      ...metadata,
    },
    { status: { phase } },
  );
const holding = (given: object = {}): any => ({
  package: "lamps",
  csvNames: ["lamps.v1"],
  namespace: "home",
  watchedNamespaces: ["apps"],
  services: ["lamps-service"],
  subscriptions: [],
  csvs: [],
  copies: [],
  installPlans: [],
  objects: [],
  unread: [],
  ...given,
});

/** Takes the steps as a cluster without OLM would answer them. */
function played(start) {
  const steps: string[] = [];
  let [holdings, lastCsv] = [start, undefined as any];
  for (let step; (step = nextStep(holdings)) && steps.length < 20;) {
    steps.push(step.name);
    const actions: any[] = actionsOf(step, holdings);
    const after = (each) => {
      const action = actions.find(({ live }) => live === each);
      if (action?.orphan) lastCsv = each;
      return action?.do === "delete" ? [] : [action ? mergePlain(each, action.patch) : each];
    };
    const lists = ["subscriptions", "csvs", "copies", "objects"].map((key) => [key, holdings[key].flatMap(after)]);
    holdings = { ...holdings, ...Object.fromEntries(lists) };
  }
  return { steps, holdings, lastCsv };
}

test("the handover takes its steps in order, and the CSV goes without OLM's clean-up", () => {
  const condition = object("operators.coreos.com/v2", "OperatorCondition", { ownerReferences: [byCsv()] });
  const { steps, holdings, lastCsv } = played(
    holding({
      subscriptions: [object(OLM, "Subscription")],
      csvs: [csv()],
      copies: [csv("Succeeded", { namespace: "apps" })],
      objects: [condition, object("apps/v1", "Deployment", { labels: owned, ownerReferences: [byCsv()] })],
    }),
  );
  assert.deepEqual(steps, ["unsubscribe", "pause", "strip", "hide", "delete", "strip", "delete copies"]);
  assert.deepEqual(lastCsv.metadata.finalizers, ["example.com/backup", "orphan"]);
  assert.deepEqual(holdings.objects.map(foreignOwner), [undefined, undefined]);
});

const role = (metadata: object) => object(RBAC, "Role", metadata);
const reader = (namespace: string) =>
  object(
    RBAC,
    "RoleBinding",
    { name: "lamps-service-auth-reader", namespace: "kube-system", labels: { "olm.managed": "true" } },
    { subjects: [{ namespace }] },
  );
const FATES: [string, any, "ignored" | "kept" | "deleted"][] = [
  ["a role with its owner label", role({ labels: owned }), "deleted"],
  ["a role that its CSV owns", role({ ownerReferences: [byCsv()] }), "deleted"],
  ["a role of its copy", role({ labels: { ...owned, "olm.owner.namespace": "apps" } }), "deleted"],
  ["a role that a killed run marked", role({ labels: { [FROM_OLM]: "lamps" } }), "deleted"],
  ["its binding in kube-system", reader("home"), "deleted"],
  ["its Operator object", object("operators.coreos.com/v1", "Operator", { name: "lamps.home" }), "deleted"],
  ["a role that another CSV owns too", role({ ownerReferences: [byCsv(), byCsv("fans.v1")] }), "kept"],
  ["a role of another Operator too", role({ labels: { ...owned, "operators.coreos.com/fans.home": "" } }), "kept"],
  ["a role that a user labelled as a component", role({ labels: { [COMPONENT]: "" } }), "kept"],
  ["an operand with its labels", role({ labels: owned, ownerReferences: [{ kind: "Lamp", name: "a" }] }), "kept"],
  ["a Secret", object("v1", "Secret", { ownerReferences: [byCsv()] }), "kept"],
  ["a CRD", object("apiextensions.k8s.io/v1", "CustomResourceDefinition", { labels: owned }), "kept"],
  [
    "a role of the same CSV in another namespace",
    role({ labels: { ...owned, "olm.owner.namespace": "b" } }),
    "ignored",
  ],
  ["a role of another package's takeover", role({ labels: { [FROM_OLM]: "fans" } }), "ignored"],
  ["a namesake's binding in kube-system", reader("elsewhere"), "ignored"],
  ["another Operator object", object("operators.coreos.com/v1", "Operator", { name: "fans.home" }), "ignored"],
];

for (const [title, subject, expected] of FATES) {
  test(`${title} is ${expected}, before and after it loses OLM's marks`, () => {
    const before = holding({ objects: [subject].filter((each) => isMarked(each, holding())) });
    const retired = [before, played(before).holdings].map((each) => retiredBy({ objects: [] } as any, each).length);
    const fate = before.objects.length === 0 ? "ignored" : { "0,0": "kept", "1,1": "deleted" }[retired.join()];
    assert.equal(fate, expected);
  });
}

test("a shared object keeps what the other CSV needs of it", () => {
  const labels = { "olm.managed": "true", [COMPONENT]: "" };
  const shared = object("v1", "ServiceAccount", { labels, ownerReferences: [byCsv(), byCsv("fans.v1")] });
  const [after] = played(holding({ objects: [shared] })).holdings.objects;
  assert.deepEqual(after.metadata.labels, { "olm.managed": "true" });
  assert.equal(foreignOwner(after), "OLM's fans.v1");
});

test("a long component label is cut as OLM cuts it", () => {
  const label = componentLabelOf(holding({ package: "a".repeat(62) }));
  assert.equal(label, `operators.coreos.com/${"a".repeat(62)}`);
});

const plan = (phase: string, name = "lamps.v1") =>
  object(OLM, "InstallPlan", {}, { spec: { clusterServiceVersionNames: [name] }, status: { phase } });
const paused = { labels: { [FROM_OLM]: "lamps" }, annotations: { "olm.operatorNamespace": "none" } };
const BUSY: [string, object, RegExp | undefined][] = [
  ["a CSV at rest", { csvs: [csv()], installPlans: [plan("Complete"), plan("Installing", "fans.v1")] }, undefined],
  ["a paused CSV that never succeeded", { csvs: [csv("Failed", paused)] }, undefined],
  ["a running InstallPlan", { csvs: [csv()], installPlans: [plan("Installing")] }, /InstallPlan home\/x is running/],
  ["an upgrade", { csvs: [csv("Replacing"), csv("Pending", { name: "lamps.v2" })] }, /only one may be left/],
  ["a Subscription alone", { subscriptions: [object(OLM, "Subscription")] }, /has installed nothing yet/],
  ["a CSV on its way out", { csvs: [csv("Succeeded", { deletionTimestamp: "now" })] }, /is being deleted/],
  ["a failed CSV", { csvs: [csv("Failed")] }, /is Failed/],
];

for (const [title, given, expected] of BUSY) {
  test(`${title} ${expected ? "holds a takeover up" : "can be taken over"}`, () => {
    assert.match(olmAtWork(holding(given))[0]?.message ?? "at rest", expected ?? /^at rest$/);
  });
}

const level = { name: "LEVEL", value: "debug" };
const CONFIGS: [string, object, object, object, string[]][] = [
  ["a variable that is there", { env: [level] }, { env: [{ name: "OTHER" }, level] }, {}, []],
  ["a variable of another value", { env: [level] }, { env: [{ ...level, value: "info" }] }, {}, ["env LEVEL"]],
  ["a value that is unknown yet", { env: [level] }, { env: [{ ...level, value: UNKNOWN }] }, {}, []],
  ["what Go leaves empty", { resources: {}, env: [{ name: "HTTP_PROXY" }], tolerations: [] }, {}, {}, []],
  ["a quantity as text", { resources: { limits: { cpu: "1" } } }, { resources: { limits: { cpu: 1 } } }, {}, []],
  ["a missing limit", { resources: { limits: { cpu: "1" } } }, { resources: {} }, {}, ["resources"]],
  [
    "scheduling and annotations",
    { nodeSelector: { pool: "a" }, tolerations: [{ key: "b" }], annotations: { c: "d" } },
    {},
    { nodeSelector: { pool: "a", os: "linux" } },
    ["tolerations", "annotation c"],
  ],
];

for (const [title, config, container, pod, lost] of CONFIGS) {
  test(`a Subscription's config with ${title}`, () => {
    const template = { spec: { ...pod, containers: [container] } };
    const deployment = object("apps/v1", "Deployment", {}, { spec: { template } });
    assert.deepEqual(settingsLost(object(OLM, "Subscription", {}, { spec: { config } }), [deployment]), lost);
  });
}

test("OLM's CA is read, and its webhooks learn a new one beside it, once", () => {
  const data = { "tls.crt": btoa("leaf"), "tls.key": btoa("key"), olmCAKey: btoa("old\n") };
  assert.equal(certificateIn(object("v1", "Secret", {}, { data }))?.ca, "old\n");
  const calling = (name: string) => {
    const webhooks = [{ clientConfig: { service: { name, namespace: "home" }, caBundle: btoa("old\n") } }];
    return object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", {}, { webhooks });
  };
  const request = { namespace: "home", secretName: "s", dnsNames: ["lamps-service.home.svc"], trustedBy: [] };
  const { patch } = decideOlmTrust(calling("lamps-service"), request, "new\n") as any;
  assert.equal(atob(patch.webhooks[0].clientConfig.caBundle), "new\nold\n");
  assert.equal(decideOlmTrust({ ...calling("lamps-service"), webhooks: patch.webhooks }, request, "new\n").do, "leave");
  assert.equal(decideOlmTrust(calling("fans-service"), request, "new\n").do, "leave");
});

test("in a set, only members that leave OLM together swap their order", () => {
  const needs = { plugs: [], fans: ["plugs"], lamps: ["fans"] };
  const all = Object.entries(needs).map(([name, after]) => ({
    request: { package: name, options: { adopt: { olm: true } } },
    after,
  }));
  const facts = { records: [], olm: ["plugs", "fans"].map((name) => ({ package: name, origin: {} })) };
  const order = dependentsFirst(all as any, facts as any).map(({ after }) => after);
  assert.deepEqual(order, [["fans"], [], ["fans"]]);
});
