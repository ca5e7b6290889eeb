import assert from "node:assert/strict";
import { test } from "node:test";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { ownershipOf } from "../../../provider/decide/ownership.js";
import { differingFields } from "../../../provider/k8s/differing-fields.js";
import { formerOwnerFindings } from "../../../provider/takeover/former-owners.js";
import { crd } from "../../support/bundles.js";
import { editedBy, marked, object } from "./objects.js";

test("a prerequisite differs only in what it declares", () => {
  const storage = (amount) => ({ spec: { resources: { requests: { storage: amount } } } });
  const cases: [object, object, string[]][] = [
    [{ stringData: { a: "x", b: "y" } }, { data: { a: btoa("x"), b: btoa("z"), c: "" } }, ["data.b"]],
    [{ data: { a: "" } }, {}, ["data.a"]],
    [{ data: { a: "1.0" } }, { data: { a: "1" } }, ["data.a"]],
    [{ data: { a: UNKNOWN, b: { $valueFrom: {} } } }, { data: { a: "1" } }, []],
    [storage("1024Mi"), storage("1Gi"), []],
    [storage("2Gi"), storage("1Gi"), ["spec.resources.requests.storage"]],
    [{ spec: { ports: [{ port: 1 }], off: false } }, { spec: { ports: [{ port: 1, protocol: "TCP" }] } }, []],
    [{ rules: [{ verbs: ["get"] }] }, { rules: [{ verbs: ["get", "list"] }] }, ["rules[0].verbs"]],
    [{ env: [{ name: "A" }, { name: "B", value: "1" }] }, { env: [{ name: "B" }] }, ["env[A]", "env[B].value"]],
    [{ env: [{ name: "A" }, { name: "B" }] }, { env: [{ name: "B" }, { name: "A" }] }, ["env"]],
    [{ rules: [{ verbs: ["get"] }, { verbs: ["list"] }] }, { rules: [{ verbs: ["get"] }] }, ["rules"]],
    [{ metadata: { labels: { a: "b" } } }, {}, ["metadata.labels.a"]],
  ];
  for (const [declared, live, paths] of cases)
    assert.deepEqual(differingFields(object("Secret", "x", declared), object("Secret", "x", live)), paths);
});

test("a tool that can't be disarmed blocks an adoption until it is confirmed", () => {
  const map = object("ConfigMap");
  const cases: [object, any][] = [
    [editedBy(map, {}, "pulumi-kubernetes-0a1b2c3d"), "pulumi"],
    [marked(map, { labels: { "app.kubernetes.io/managed-by": "pulumi" } }), "pulumi"],
    [marked(map, { labels: { "helm.toolkit.fluxcd.io/name": "a" } }), "flux"],
    [editedBy(map, {}, "kustomize-controller"), "flux"],
    [marked(map, { annotations: { "argocd.argoproj.io/tracking-id": "a" } }), "argocd"],
  ];
  for (const [live, tool] of cases as any) {
    assert.match(formerOwnerFindings([live])[0]?.message ?? "", new RegExp(`releasedBy: \\["${tool}"\\]`));
    assert.deepEqual(formerOwnerFindings([live], { releasedBy: [tool] }), []);
  }
  assert.deepEqual(formerOwnerFindings([editedBy(map, {}, "helm")]), []);
});

test("nobody is told to delete a foreign CRD", () => {
  const context: any = { change: { package: "pkg" }, siblings: [], hop: {} };
  const { reason } = ownershipOf(context, { declared: { object: crd() }, object: crd(), digest: "d" }, crd()) as any;
  assert.match(reason, /isn't ours\. Take it over with adopt: true\.$/);
});
