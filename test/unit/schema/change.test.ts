import assert from "node:assert/strict";
import { test } from "node:test";
import { checkCrdChange, crdFieldChanges } from "../../../provider/crd/index.js";
import { migrationOf } from "../../../provider/crd/migration.js";
import { restoredCrd } from "../../../provider/crd/served-versions.js";
import { crdOf, integer, objectOf, text, version, widget } from "./fixtures.js";

const plain = objectOf({ size: integer, colour: text });
const demanding = objectOf({ size: integer, colour: text, owner: text }, { required: ["owner"] });
const webhook = { conversion: { strategy: "Webhook" } };
const notStored = { storage: false };
const single = (schema) => crdOf([version("v1", schema)]);
const red = [widget({ size: 1, colour: "red" })];
const severities = (findings) => findings.map(({ severity }) => severity);

function onlyBlocker(findings) {
  const blockers = findings.filter(({ severity }) => severity === "error");
  assert.deepEqual(
    blockers.map(({ waivedBy }) => waivedBy),
    ["crdSafety"],
  );
  return blockers[0].message;
}

test("descriptions, new optional fields, added enum values and looser bounds are nothing to report", () => {
  const before = objectOf(
    { size: { ...integer, maximum: 3 }, colour: { ...text, enum: ["red"] } },
    { required: ["size"] },
  );
  const after = objectOf({
    size: { ...integer, maximum: 9, description: "Size." },
    colour: { ...text, enum: ["red", "blue"] },
    owner: text,
  });
  assert.deepEqual(checkCrdChange(single(before), [single(after)], red), []);
});

test("problems that predate the change don't block it", () => {
  const broken = [widget({ size: "big", stray: 1 })];
  assert.deepEqual(checkCrdChange(single(plain), [single({ ...plain, description: "New." })], broken), []);
  const mismatched = crdOf([version("v1", plain), version("v2", demanding, notStored)]);
  assert.deepEqual(checkCrdChange(mismatched, [mismatched], red), []);
});

test("a changed scope blocks, and offers no force", () => {
  const findings = checkCrdChange(single(plain), [crdOf([version("v1", plain)], { scope: "Cluster" })], red);
  assert.deepEqual(
    findings.map(({ severity, waivedBy }) => [severity, waivedBy]),
    [["error", undefined]],
  );
  assert.match(findings[0].message, /scope from Namespaced to Cluster.*Widget shop\/one/);
});

test("objects that would be rejected or lose a field block, by name and path", () => {
  const after = objectOf({ size: { ...integer, minimum: 2 } });
  const objects = [widget({ size: 5 }, "fine"), ...red, widget({ size: 0 }, "two")];
  assert.equal(
    onlyBlocker(checkCrdChange(single(plain), [single(after)], objects)),
    [
      "CRD widgets.example.com: the schema of stored version v1 would reject existing objects or drop fields from them:",
      "  Widget shop/one, Widget shop/two: spec.size must be at least 2.",
      "  Widget shop/one: spec.colour is not in the schema, so the API server would drop it.",
      "Correct or remove these fields first, where the objects are declared or with:",
      "  kubectl edit widgets.example.com one --namespace shop",
    ].join("\n"),
  );
});

test("tightening that harms no object is one short warning", () => {
  const fields = (schema) => objectOf(Object.fromEntries([..."abcdefgh"].map((name) => [name, schema])));
  const findings = checkCrdChange(
    single(fields(text)),
    [single(fields({ ...text, maxLength: 5 }))],
    [widget({ a: "ok" })],
  );
  assert.deepEqual(severities(findings), ["warning"]);
  assert.match(findings[0]?.message ?? "", /stricter: spec\.a \(maxLength none → 5\), .* and 3 more\.$/);
});

test("a new required field with a default harms nothing", () => {
  const after = objectOf({ ...plain.properties, owner: { ...text, default: "us" } }, { required: ["owner"] });
  assert.deepEqual(checkCrdChange(single(plain), [single(after)], red), []);
});

test("losing a default or a status field warns, and losing a chosen value blocks", () => {
  const root = objectOf({ spec: objectOf({ colour: { ...text, default: "red" } }), status: objectOf({ phase: text }) });
  const live = crdOf([version("v1", {}, { schema: { openAPIV3Schema: root } })]);
  const after = [single(objectOf({}))];
  const findings = checkCrdChange(live, after, [widget({ colour: "red" }, "one", { status: { phase: "Up" } })]);
  assert.deepEqual(severities(findings), ["warning", "warning"]);
  assert.match(findings[0]?.message ?? "", /spec\.colour, status/);
  assert.match(onlyBlocker(checkCrdChange(live, after, [widget({ colour: "blue" })])), /spec\.colour/);
});

test("a field that only an earlier hop lacks is still lost", () => {
  const findings = checkCrdChange(single(plain), [single(objectOf({ size: integer })), single(plain)], red);
  assert.match(onlyBlocker(findings), /hop 1 of 2[^]*spec\.colour/);
});

test("a new version that objects don't fit blocks as storage, and warns when only served or converted", () => {
  const served = crdOf([version("v1", plain), version("v2", demanding, notStored)]);
  const stored = [version("v1", plain, notStored), version("v2", demanding)];
  const asServed = checkCrdChange(single(plain), [served], red);
  assert.deepEqual(severities(asServed), ["warning"]);
  assert.match(asServed[0]?.message ?? "", /v2, which is served but not stored[^]*spec\.owner is required/);
  assert.match(
    onlyBlocker(checkCrdChange(single(plain), [crdOf(stored)], red)),
    /new storage version v2[^]*spec\.owner/,
  );
  const converted = checkCrdChange(single(plain), [crdOf(stored, webhook)], red);
  assert.deepEqual(severities(converted), ["warning"]);
  assert.match(converted[0]?.message ?? "", /conversion webhook.*kubectl get widgets\.v2\.example\.com/);
});

test("moving storage to a version that only hid a field blocks", () => {
  const narrow = objectOf({ size: integer });
  const live = crdOf([version("v1", plain), version("v2", narrow, notStored)]);
  const target = crdOf([version("v1", plain, notStored), version("v2", narrow)]);
  assert.match(onlyBlocker(checkCrdChange(live, [target], red)), /spec\.colour/);
});

test("a dropped stored version blocks only where the running webhook serves no version that stays", () => {
  const target = [crdOf([version("v2", plain)])];
  const live = crdOf([version("v1", plain)], webhook, ["v1"]);
  assert.match(onlyBlocker(checkCrdChange(live, target, red)), /serves no version that stays[^]*kubectl delete crd/);
  assert.deepEqual(checkCrdChange(live, target, []), []);
  assert.deepEqual(checkCrdChange(single(plain), target, red), [
    {
      code: "crd-version-unserved",
      severity: "warning",
      message: "CRD widgets.example.com no longer serves v1. Manifests and clients must use v2.",
    },
  ]);
});

test("objects that an earlier hop's webhook will convert are judged at their own hop", () => {
  const renamed = objectOf({ count: integer });
  const converting = crdOf([version("v1", plain), version("v2", renamed, notStored)], webhook);
  const findings = checkCrdChange(single(plain), [converting, crdOf([version("v2", renamed)])], red);
  assert.deepEqual([...new Set(severities(findings))], ["warning"]);
  assert.match(findings[0]?.message ?? "", /drops the stored version v1 at hop 2 of 2.*judged only then/);
});

test("losing the conversion webhook migrates unlike stored versions first, and blocks while one stays served", () => {
  const older = (more) => version("v0", objectOf({ count: integer }), { ...notStored, ...more });
  const live = crdOf([older({}), version("v1", plain)], webhook, ["v0", "v1"]);
  const [serving, unserving] = [{}, { served: false }].map((more) => crdOf([older(more), version("v1", plain)]));
  assert.deepEqual([migrationOf(live, unserving)?.dropped, migrationOf(live, unserving)?.to], [["v0"], "v1"]);
  assert.deepEqual(severities(checkCrdChange(live, [unserving], red)), ["warning"]);
  assert.match(onlyBlocker(checkCrdChange(live, [serving], red)), /would serve v0 with no conversion[^]*spec\.colour/);
});

test("a new served version that would erase an object's field blocks", () => {
  const target = crdOf([version("v1", plain), version("v2", objectOf({ size: integer }), notStored)]);
  assert.match(
    onlyBlocker(checkCrdChange(single(plain), [target], red)),
    /serve v2 with no conversion[^]*spec\.colour/,
  );
  assert.deepEqual(checkCrdChange(single(plain), [target], [widget({ size: 1 })]), []);
});

test("an old CRD comes back with a newer stored version served only where its schema is the same", () => {
  const back = (schema, old = single(plain)) =>
    (restoredCrd(old, crdOf([version("v2", schema)], {}, ["v1", "v2"])) as any).spec.versions.map(
      ({ name, served, storage }) => [name, served, storage].join(),
    );
  assert.deepEqual(back(plain), ["v1,true,true", "v2,true,false"]);
  assert.deepEqual(back(demanding), ["v1,true,true", "v2,false,false"]);
  assert.deepEqual(back(plain, crdOf([version("v1", plain)], webhook)), ["v1,true,true"]);
});

test("field changes are listed once for each path", () => {
  const list = (item) => ({ type: "array", items: objectOf({ port: item }) });
  const before = objectOf({ size: integer, old: objectOf({ a: text }), ports: list(integer) });
  const after = objectOf({ size: { ...integer, minimum: 1 }, owner: text, ports: list(text) }, { required: ["size"] });
  assert.deepEqual(crdFieldChanges(single(before), crdOf([version("v1", after, notStored), version("v2", after)])), [
    { version: "v1", path: "spec.size", change: "changed", detail: "now required; minimum none → 1" },
    { version: "v1", path: "spec.old", change: "removed" },
    { version: "v1", path: "spec.ports[*].port", change: "changed", detail: "type integer → string" },
    { version: "v1", path: "spec.owner", change: "added", detail: "string" },
    { version: "v2", path: "", change: "added", detail: "the storage version" },
  ]);
});

test("a removed field has its own code, and a CRD without objects gets no warning", () => {
  const after = [single(objectOf({ size: { ...integer, maximum: 9 } }))];
  assert.deepEqual(
    checkCrdChange(single(plain), after, [widget({ size: 1 })]).map(({ code, message }) => `${code}: ${message}`),
    [
      "crd-field-removed: CRD widgets.example.com loses fields: spec.colour.",
      "crd-schema-stricter: CRD widgets.example.com gets stricter: spec.size (maximum none → 9).",
    ],
  );
  assert.deepEqual(checkCrdChange(single(plain), after, []), []);
});
