import assert from "node:assert/strict";
import { test } from "node:test";
import { ownedPart, withManagersRetired, writtenByOthers } from "../../../provider/k8s/managed-fields.js";
import { ApiError } from "../../../provider/kube/errors.js";
import { droppingUnknownFields } from "../../../provider/kube/unknown-fields.js";

const type = { apiVersion: "v1", kind: "Pod" };
const entry = (manager: string, operation: string, fieldsV1: any) => ({
  manager,
  operation,
  apiVersion: "v1",
  fieldsV1,
});
const ours = entry("pulumi-olm", "Apply", {
  "f:metadata": { "f:finalizers": { 'v:"ours"': {} }, "f:labels": { "f:app": {} } },
  "f:spec": { "f:containers": { 'k:{"name":"manager"}': { ".": {}, "f:args": {}, "f:name": {} } } },
});
const helm = entry("helm", "Update", { "f:metadata": { "f:labels": { "f:chart": {} } } });
const injector = entry("injector", "Update", { "f:spec": { "f:containers": { 'k:{"name":"sidecar"}': {} } } });
const live: any = {
  ...type,
  metadata: {
    name: "p",
    namespace: "n",
    uid: "u",
    finalizers: ["theirs", "ours"],
    labels: { app: "a", chart: "c" },
    managedFields: [ours, helm, injector],
  },
  spec: { containers: [{ name: "sidecar" }, { name: "manager", args: ["-v"], imagePullPolicy: "Always" }] },
  status: { phase: "Running" },
};

test("what we applied is rebuilt without defaults and without others' fields", () => {
  assert.deepEqual(ownedPart(live), {
    ...type,
    metadata: { name: "p", namespace: "n", finalizers: ["ours"], labels: { app: "a" } },
    spec: { containers: [{ name: "manager", args: ["-v"] }] },
  });
  assert.deepEqual([writtenByOthers(live, "spec"), writtenByOthers(live, "data")], [true, false]);
});

test("an installer's fields become ours only on request, and a controller's never", () => {
  assert.equal(withManagersRetired(live, { installers: false }), undefined);
  const [merged, ...others] = withManagersRetired(live, { installers: true }) as any[];
  assert.deepEqual([merged.manager, merged.operation], ["pulumi-olm", "Apply"]);
  assert.deepEqual(merged.fieldsV1["f:metadata"]["f:labels"], { "f:app": {}, "f:chart": {} });
  assert.deepEqual(others, [injector]);
});

const faulty: any = {
  ...type,
  metadata: { name: "p" },
  spec: { odd: 1, containers: [{ name: "a" }, { name: "b", ports: [{ containerPort: 80, stray: true }] }] },
};

/** Like the API server, it names one unknown field at a time. */
function apply(object: any) {
  const path =
    ("odd" in object.spec && ".spec.odd") ||
    ("stray" in object.spec.containers[1].ports[0] &&
      '.spec.containers[name="b"].ports[containerPort=80,protocol="TCP"].stray');
  const message = `failed to create typed patch object (/p; /v1, Kind=Pod): ${path}: field not declared in schema`;
  return path ? Promise.reject(new ApiError(500, { message })) : Promise.resolve(object);
}

test("fields that the API doesn't have are left out of a copy, each one announced", async () => {
  const dropped: string[] = [];
  const applied = await droppingUnknownFields(faulty, apply, (field) => dropped.push(field) > 0);
  assert.deepEqual(applied.spec, { containers: [{ name: "a" }, { name: "b", ports: [{ containerPort: 80 }] }] });
  assert.deepEqual(dropped, ["odd", "stray"]);
  assert.equal(faulty.spec.odd, 1);
});

test("a field that may not be dropped keeps the server's error", async () => {
  await assert.rejects(
    droppingUnknownFields(faulty, apply, (field) => field === "odd"),
    /stray: field not declared/,
  );
});
