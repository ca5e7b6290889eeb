import assert from "node:assert/strict";
import { test } from "node:test";
import { decideApply } from "../../../provider/decide/apply.js";
import { displacedBy } from "../../../provider/decide/rival-fields.js";
import { decideRestore } from "../../../provider/decide/rollback.js";
import { fieldsDigest } from "../../../provider/model/recorded-fields.js";
import { next } from "../../../provider/record/next.js";
import {
  absent,
  editedBy,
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
} from "./objects.js";

function decide(wanted, observed, { adopt, entry, fromOdlm, ...declared }: any = {}) {
  const context: any = {
    change: { package: "pkg", waived: [], adopt },
    record: recordWith(...(entry ? [entryOf(wanted, entry)] : [])),
    hop: { release: {}, objects: [], fromOdlm },
    siblings: [],
    certificates: [],
  };
  return decideApply(context, { declared: { object: wanted, ...declared }, object: wanted, digest: "d" }, observed);
}

const map = object("ConfigMap");
const keyed = object("ConfigMap", "x", { data: { a: "1" } });
const applied = marked(ours(map), { annotations: { "pulumi-olm.dev/digest": "d" } });
const current = { digest: "d", fields: fieldsDigest(applied) };
const at = (live, immutable?) => ({ live: present(live), immutable });
const frozen = (live): [any, any] => [live, at(ours(live), "field is immutable")];
const stateful = (volumeClaimTemplates) => object("StatefulSet", "x", { spec: { volumeClaimTemplates } }, "apps/v1");
const job = object("Job", "x", {}, "batch/v1");

const cases: [string, any, any, any, string][] = [
  ["a missing object", map, absent, {}, "create"],
  ["an unreadable object", map, { live: unknown }, {}, "refuse"],
  ["an object that is as we left it", map, at(applied), { entry: current }, "leave"],
  ["an edited object", map, at(applied), { entry: { ...current, fields: "other" } }, "update"],
  ["our object, after the record was lost", map, at(applied), {}, "update"],
  ["somebody's object", map, at(map), {}, "refuse"],
  ["somebody's object, with adopt", map, at(map), { adopt: {} }, "adopt"],
  [
    "somebody's equal object as a prerequisite, even with adopt",
    map,
    at(map),
    { adopt: {}, prerequisite: {} },
    "leave",
  ],
  ["somebody's different object as a prerequisite", keyed, at(map), { prerequisite: {} }, "refuse"],
  ["the same with adopt", keyed, at(map), { adopt: {}, prerequisite: {} }, "adopt"],
  ["the same with createOnly", keyed, at(map), { adopt: {}, prerequisite: { createOnly: true } }, "leave"],
  ["the same from ODLM", keyed, at(map), { prerequisite: {}, fromOdlm: ["ConfigMap/ns/x"] }, "leave"],
  ["another extension's different object", map, at(ownedBy(map, "other")), { adopt: {} }, "refuse"],
  [
    "another extension's createOnly object",
    map,
    at(ownedBy(map, "other")),
    { prerequisite: { createOnly: true } },
    "join",
  ],
  ["a Job that has run and is gone", job, absent, { entry: current }, "leave"],
  ["a Job that has changed", job, at(ours(job)), { entry: { digest: "old" } }, "recreate"],
  ["an immutable ConfigMap", ...frozen(map), {}, "recreate"],
  ["an immutable ConfigMap with others' keys", ...frozen(filled(map)), {}, "refuse"],
  ["an immutable field of a Service", ...frozen(object("Service")), {}, "recreate"],
  ["an immutable field of a StatefulSet without volumes", ...frozen(stateful([])), {}, "recreate"],
  ["an immutable field of a StatefulSet with volumes", ...frozen(stateful([{}])), {}, "refuse"],
  ["an immutable field of a volume claim", ...frozen(object("PersistentVolumeClaim")), {}, "refuse"],
  ["an immutable field of a custom resource", ...frozen(widget()), {}, "refuse"],
];

for (const [title, wanted, observed, options, expected] of cases)
  test(`${title}: ${expected}`, () => assert.equal(decide(wanted, observed, options).do, expected));

const undone: [string, any, any, string][] = [
  ["our object is applied as it was", applied, at(applied), "update"],
  ["our object that a recreation lost is created", applied, absent, "create"],
  ["an adopted object is given back", map, at(applied), "restore"],
  ["an object that we only joined is left to its owner", ownedBy(map, "other"), at(applied), "leave"],
  ["a custom resource isn't recreated", ours(widget()), at(ours(widget()), "immutable"), "refuse"],
  ["an adopted custom resource isn't recreated", widget(), at(ours(widget()), "immutable"), "refuse"],
];

for (const [title, before, observed, expected] of undone)
  test(`in a rollback, ${title}`, () => assert.equal(decideRestore("pkg", { before }, observed).do, expected));

const item = (list, name, fields) => ({ [`f:${list}`]: { [`k:{"name":"${name}"}`]: fields } });
const rivals: [object, object, string?][] = [
  [{ env: [{ name: "A", valueFrom: {} }] }, item("env", "A", { "f:value": {} }), "env[A].value"],
  [{ env: [{ name: "A", value: "a" }] }, item("env", "A", { "f:valueFrom": {} }), "env[A].valueFrom"],
  [{ env: [{ name: "A", value: "a" }] }, item("env", "A", { "f:value": {} })],
  [{ env: [{ name: "A", valueFrom: {} }] }, item("env", "B", { "f:value": {} })],
  [
    { volumes: [{ name: "v", secret: {} }] },
    item("volumes", "v", { "f:emptyDir": {}, "f:name": {} }),
    "volumes[v].emptyDir",
  ],
  [{ startupProbe: { grpc: {} } }, { "f:startupProbe": { "f:exec": {}, "f:periodSeconds": {} } }, "startupProbe.exec"],
  [{ preStop: { sleep: {} } }, { "f:preStop": { "f:httpGet": {} } }, "preStop.httpGet"],
  [{ spec: { minAvailable: 1 } }, { "f:spec": { "f:maxUnavailable": {} } }, "spec.maxUnavailable"],
  [{ p: { type: "RuntimeDefault" } }, { "f:p": { "f:localhostProfile": {} } }, "p.localhostProfile"],
  [{ p: { type: "Localhost" } }, { "f:p": { "f:localhostProfile": {} } }],
];

for (const [body, fields, path] of rivals) {
  test(`${JSON.stringify(body)} over ${JSON.stringify(fields)} displaces ${path ?? "nothing"}`, () => {
    const displaced = displacedBy(object("Pod", "x", body), editedBy(object("Pod"), fields));
    assert.deepEqual(displaced?.edits, path && [`${path} (set by kubectl)`]);
  });
}

test("settings take effect when their update succeeds", () => {
  const hop: any = { release: { name: "v2", version: "2.0.0", digest: "2" }, objects: [] };
  const change: any = { hops: [hop], waived: [], removal: { crdsOnRemove: "delete", ignoreDependents: true } };
  const installed = { ...recordWith(), installed: { name: "v1", version: "1.0.0" }, removal: { crdsOnRemove: "keep" } };
  const started = next(installed, { is: "hop-started", change, hop });
  assert.deepEqual(next(started, { is: "hop-succeeded", change, hop }).removal, installed.removal);
  assert.deepEqual(next(started, { is: "update-succeeded", change, token: "t" }).removal, change.removal);
  assert.deepEqual(next(recordWith(), { is: "hop-started", change, hop }).removal, { crdsOnRemove: "deleteIfUnused" });
});

test("a Job that a killed run started doesn't count as run", () => {
  const started = marked(ours(job), { annotations: { "pulumi-olm.dev/digest": "d" } });
  const action = decide(job, at(started), { entry: { digest: "old" } });
  assert.deepEqual([action.do, action.entry?.digest], ["leave", "old"]);
});
