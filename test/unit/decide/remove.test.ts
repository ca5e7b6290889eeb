import assert from "node:assert/strict";
import { test } from "node:test";
import { decideRemoval } from "../../../provider/decide/remove.js";
import { mergePlain } from "../../../provider/k8s/merge.js";
import { keyOf } from "../../../provider/k8s/objects.js";
import {
  entryOf,
  filled,
  marked,
  object,
  ours,
  ownedBy,
  present,
  recordWith,
  unknown,
  widget,
  widgets,
} from "./objects.js";

function decide(live, { entry = {}, contents, claims, moved = false, recorded = {}, ...context }: any = {}): any {
  const listed = entryOf(live, { state: "Stale", fields: "f", ...entry });
  const twin = moved ? [{ ...listed, namespace: "other", state: "Ready" }] : [];
  const defaults = {
    record: { ...recordWith(listed, ...twin), ...recorded },
    reason: "uninstall",
    crds: "deleteIfUnused",
    deleted: new Set(),
  };
  return decideRemoval({ ...defaults, ...context }, listed, { live: present(live), contents, claims });
}

const [secret, claim] = [ours(object("Secret")), ours(object("PersistentVolumeClaim"))];
const namespace = ours(object("Namespace"));
const [empty, prune, prerequisite] = [present([]), { reason: "prune" }, { prerequisite: true }];
const operandOf = (stack, more = {}) => present([widget({ "pulumi-olm.dev/operand-stack": stack, ...more })]);
const fenced = mergePlain(widgets, decide(widgets, { contents: empty }).patch);

const [inUse, halfAdopted] = [{ leavesBehind: "custom resources" }, { leavesBehind: "an adopted operator" }];
const guarded = { ...prune, entry: prerequisite, recorded: { protected: true } };
const managedBy = (manager, operation) => marked(namespace, { managedFields: [{ manager, operation }] });
const priority = ours({ ...object("PriorityClass"), apiVersion: "scheduling.k8s.io/v1" });
const podOf = (priorityClassName, metadata = {}) =>
  present([marked({ ...object("Pod"), spec: { priorityClassName } }, metadata)]);
const ofJob = { ownerReferences: [{ apiVersion: "batch/v1", kind: "Job", controller: true }] };

const cases: [string, any, any, string][] = [
  ["an object of ours", secret, {}, "delete"],
  ["a generated password beside a claim", secret, { ...prune, claims: present([claim]) }, "release"],
  ["a generated password where claims can't be listed", secret, { claims: unknown }, "release"],
  [
    "a generated password beside a claim that goes too",
    secret,
    { claims: present([claim]), deleted: new Set([claim.metadata.uid]) },
    "delete",
  ],
  [
    "a generated certificate beside a claim",
    { ...secret, type: "kubernetes.io/tls" },
    { claims: present([claim]) },
    "delete",
  ],
  ["a namesake that isn't ours", object("Secret"), {}, "leave"],
  ["an object that lost its label, but not its UID", object("Secret"), { entry: { uid: "Secret-x" } }, "delete"],
  ["an object with another owner", ownedBy(secret, "pkg", "other"), {}, "release"],
  [
    "a whole prerequisite of a killed install, beside custom resources",
    secret,
    { entry: { ...prerequisite, declaredWhole: true }, recorded: inUse },
    "delete",
  ],
  ["an object whose adoption never succeeded", secret, { entry: { adopted: true } }, "release"],
  ["data found after the record was lost", claim, { entry: { recovered: true } }, "release"],
  [
    "an account found after the record was lost",
    ours(object("ServiceAccount")),
    { entry: { recovered: true } },
    "delete",
  ],
  ["in a rollback, what this run didn't create", claim, { reason: "rollback", created: new Set() }, "leave"],
  ["in a rollback, what this run created", claim, { reason: "rollback", created: new Set([keyOf(claim)]) }, "delete"],
  ["a dropped Secret that holds only our keys", secret, prune, "delete"],
  ["a dropped Secret that the operator wrote to", filled(secret), prune, "release"],
  ["a prerequisite that leaves the list", filled(secret), { ...prune, entry: prerequisite }, "delete"],
  ["a moved prerequisite that holds only our keys", secret, { ...prune, entry: prerequisite, moved: true }, "delete"],
  ["a moved prerequisite that was filled", filled(secret), { ...prune, entry: prerequisite, moved: true }, "release"],
  [
    "a moved createOnly Secret",
    secret,
    { ...prune, entry: { ...prerequisite, fields: undefined }, moved: true },
    "release",
  ],
  ["a moved volume claim", claim, { ...prune, entry: prerequisite, moved: true }, "release"],
  ["a moved custom resource", ours(widget()), { ...prune, entry: prerequisite, moved: true }, "release"],
  ["a claim beside custom resources that stay", claim, { entry: prerequisite, recorded: inUse }, "release"],
  ["a filled Secret beside custom resources that stay", filled(secret), { recorded: inUse }, "release"],
  ["a Secret of only our keys beside custom resources that stay", secret, { recorded: inUse }, "delete"],
  ["an account after an unfinished adoption", ours(object("ServiceAccount")), { recorded: halfAdopted }, "release"],
  ["a dropped prerequisite claim, under protect", claim, guarded, "refuse"],
  ["a dropped prerequisite Secret of only our keys, under protect", secret, guarded, "delete"],
  ["a class that a pod names", priority, { ...prune, contents: podOf("x") }, "release"],
  ["a class that only a workload's old pod names", priority, { ...prune, contents: podOf("x", ofJob) }, "delete"],
  ["a class that nothing names", priority, { ...prune, contents: podOf("y") }, "delete"],
  ["a class whose users can't be listed", priority, { ...prune, contents: unknown }, "release"],
  [
    "an empty namespace that another tool applied",
    managedBy("pulumi-kubernetes-1", "Apply"),
    { contents: empty },
    "release",
  ],
  ["an empty namespace that a controller annotated", managedBy("olm", "Update"), { contents: empty }, "delete"],
  ["an empty namespace", namespace, { contents: empty }, "delete"],
  ["a namespace in use", namespace, { contents: present([widget()]) }, "release"],
  ["a namespace that can't be listed", namespace, { contents: unknown }, "release"],
  ["an empty CRD", widgets, { contents: empty }, "unserve"],
  ["an empty CRD that is no longer served", fenced, { contents: empty }, "delete"],
  ["a CRD in use", widgets, { contents: present([widget()]) }, "release"],
  ["a CRD that can't be listed", widgets, { contents: unknown }, "release"],
  ['a CRD that can\'t be listed, under "delete"', widgets, { contents: unknown, crds: "delete" }, "release"],
  ['an empty CRD under "keep"', widgets, { contents: empty, crds: "keep" }, "release"],
  ['a CRD with our operand, under "delete"', widgets, { contents: operandOf("o/p/s"), crds: "delete" }, "delete"],
  [
    'a CRD with a retained operand, under "delete"',
    widgets,
    { contents: operandOf("o/p/s", { "pulumi-olm.dev/operand-retained": "true" }), crds: "delete" },
    "release",
  ],
  ['a CRD with another stack\'s, under "delete"', widgets, { contents: operandOf("o/p/t"), crds: "delete" }, "refuse"],
];

for (const [title, live, context, expected] of cases)
  test(`${title}: ${expected}`, () => assert.equal(decide(live, context).do, expected));

test("an object that can't be read stays in the record", () => {
  const context: any = { record: recordWith(), reason: "uninstall", deleted: new Set() };
  const action = decideRemoval(context, entryOf(secret), { live: unknown });
  assert.deepEqual([action.do, action.entry], ["refuse", undefined]);
});

test("a CRD that got an object after all serves again what it served", () => {
  const released: any = mergePlain(fenced, decide(fenced, { contents: present([widget()]) }).patch);
  assert.deepEqual(released.spec.versions, widgets.spec.versions);
  assert.deepEqual(released.metadata.annotations, { "pulumi-olm.dev/kept-for": "pkg" });
});

test("an operand that a killed run left goes before its CRD is judged, but not in an upgrade", () => {
  const contents = operandOf("o/p/s", { "pulumi-olm.dev/operand-pending": "pkg" });
  const { do: verb, ref, preparatory } = decide(widgets, { contents });
  assert.deepEqual([verb, ref.kind, preparatory], ["delete", "Widget", true]);
  assert.equal(decide(widgets, { contents, ...prune }).do, "release");
});

test("what follows an owner that we deleted keeps no namespace", () => {
  const contents = present([marked(widget(), { ownerReferences: [{ uid: "gone" }] })]);
  assert.equal(decide(namespace, { contents, deleted: new Set(["gone"]) }).do, "delete");
  assert.equal(decide(namespace, { contents }).do, "release");
});
