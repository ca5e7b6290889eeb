import assert from "node:assert/strict";
import { test } from "node:test";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { keyOf, refOf } from "../../../provider/k8s/objects.js";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { Annotation } from "../../../provider/model/marks.js";
import { objectChanges } from "../../../provider/review/objects.js";
import { leavingOperands, operandReport } from "../../../provider/review/operands.js";

const widget = (annotations = {}) => ({
  apiVersion: "a.example/v1",
  kind: "Widget",
  metadata: { name: "w", namespace: "n", annotations },
});
const operand = (more = {}, declared = {}): any => ({
  name: "mine",
  declared: { urn: "urn::mine", kind: "Widget", name: "w", ...declared },
  cluster: "here",
  secrets: new Secrets(),
  ...more,
});

test("what becomes of an operand on the cluster", () => {
  const key = keyOf(widget());
  const cases: [string, any[], RegExp][] = [
    ["nothing stands for it", [], /^delete $/],
    ["it stays", [operand({ step: "same", key })], /^$/],
    ["it is renamed", [operand({ step: "create", key })], /^$/],
    ["it moves to another cluster", [operand({ step: "create", key, cluster: "there" })], /^delete $/],
    ["its cluster isn't known", [operand({ step: "update", key, cluster: undefined })], /^$/],
    ["it gets another namespace", [operand({ step: "create", key: "other" }, { namespace: "m" })], /^delete $/],
    ["it may be renamed, with other defaults", [operand({ step: "create", key: "other" })], /^delete .*refuses/],
    ["an Operand's name isn't known", [operand({ step: "create" }, { name: UNKNOWN })], /^unknown .*"mine"/],
    ["only another kind's name isn't known", [operand({}, { kind: "Rock", name: UNKNOWN })], /^delete $/],
  ];
  const fate = (live, operands) =>
    leavingOperands("here", [live], operands)
      .map(({ action, note = "" }) => `${action} ${note}`)
      .join();
  for (const [title, operands, expected] of cases) assert.match(fate(widget(), operands), expected, title);
  assert.match(fate(widget({ [Annotation.operandRetained]: "true" }), []), /^keep/);
});

test("what an Operand of the program does", () => {
  const over = (live) => ({ do: "update", ref: refOf(live), live, object: live });
  const ofStack = (stack: string) => over(widget({ [Annotation.operandStack]: stack }));
  const cases: [object, RegExp][] = [
    [{ step: "same" }, /^$/],
    [{}, /^unknown/],
    [{ step: "create" }, /^create $/],
    [{ step: "update", action: ofStack("o/p/s") }, /^update $/],
    [{ step: "update", action: { ...over(widget()), do: "create" } }, /^create $/],
    [{ step: "create", action: over(widget()) }, /^takeover .*adopts it/],
    [{ step: "create", action: ofStack("o/p/s") }, /^takeover .*another resource name/],
    [{ step: "create", action: ofStack("o/p/other") }, /^takeover Stack o\/p\/other has/],
  ];
  for (const [more, expected] of cases)
    assert.match(
      operandReport(operand(more), "o/p/s")
        .map(({ action, note = "" }) => `${action} ${note}`)
        .join(),
      expected,
    );
});

test("what becomes of an extension's object", () => {
  const crd = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: { name: "c" } };
  const claim = { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "c" } };
  const db = (persistentVolumeClaimRetentionPolicy?: object) => ({
    ...{ apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name: "db" } },
    spec: { volumeClaimTemplates: [{}], persistentVolumeClaimRetentionPolicy },
  });
  const listsOf = (live, steps: (string | object)[], crds?) => {
    const actions = steps.map((step): any => ({
      ref: refOf(live),
      live,
      ...(typeof step === "string" ? { do: step } : step),
    }));
    return Object.entries(objectChanges(actions, crds)).flatMap(([list, items]) => (items.length > 0 ? list : []));
  };
  const cases: [object, (string | object)[], ...string[]][] = [
    [widget(), ["create", "update"], "added"],
    [widget(), ["create", "delete"]],
    [widget(), ["update", "recreate"], "recreated"],
    [widget(), ["delete", "create"], "recreated"],
    [widget(), [{ do: "adopt", findings: [{ code: "object-adopted" }] }], "added", "adopted"],
    [widget(), [{ do: "refuse", findings: [{ code: "object-unremovable" }] }], "maybePruned"],
    [widget(), ["release"], "kept"],
    [crd, ["unserve"], "pruned"],
    [crd, [{ do: "release", because: "it holds one" }], "kept"],
    [crd, [{ do: "release", because: "it can't be read", unsure: true }], "maybePruned"],
    [claim, ["delete"], "pruned", "prunedWithData"],
    [db(), ["delete"], "pruned"],
    [db({ whenDeleted: "Retain", whenScaled: "Delete" }), ["delete"], "pruned"],
    [db({ whenDeleted: "Delete" }), ["delete"], "pruned", "prunedWithData"],
  ];
  for (const [live, steps, ...expected] of cases)
    assert.deepEqual(listsOf(live, steps), expected, JSON.stringify(steps));
  assert.deepEqual(listsOf(crd, ["delete"], "delete"), ["pruned", "prunedWithData"]);
});

test("an operand's changed paths leave out what others have set", () => {
  const managedFields = [{ manager: "pulumi-olm", operation: "Apply", fieldsV1: { "f:spec": { "f:dropped": {} } } }];
  const metadata = { ...widget().metadata, managedFields };
  const live = { ...widget(), metadata, spec: { dropped: 1, theirs: 1, list: [{ size: 1, theirs: 1 }, { size: 1 }] } };
  const object = { ...widget(), spec: { added: 1, list: [{ size: 1 }, { size: 2 }] } };
  const action = { do: "update", ref: refOf(live), live, object };
  assert.deepEqual(operandReport(operand({ step: "update", action }), "o/p/s")[0]?.fields, [
    "spec.added",
    "spec.list[1].size",
    "spec.dropped",
  ]);
});
