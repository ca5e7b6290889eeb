import assert from "node:assert/strict";
import { test } from "node:test";
import { editsOf } from "../../../provider/observe/drift.js";

test("drift names the fields that others have written since our apply", () => {
  const env = { "f:env": { 'k:{"name":"TOKEN"}': { ".": {}, "f:value": {} } } };
  const managedFields = [
    { manager: "helm", time: "2024-01-01T00:00:00Z", fieldsV1: { "f:old": {} } },
    { manager: "pulumi-olm", operation: "Apply", time: "2024-01-02T00:00:00Z", fieldsV1: { "f:spec": {} } },
    { manager: "kubectl", subresource: "scale", fieldsV1: { "f:spec": { "f:replicas": {} } } },
    { manager: "kubectl-set", time: "2024-01-03T00:00:00Z", fieldsV1: env },
    { manager: "controller", subresource: "status", time: "2024-01-03T00:00:00Z", fieldsV1: { "f:status": {} } },
  ];
  const live = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "a", managedFields } };
  assert.deepEqual(editsOf(live), ["kubectl wrote spec.replicas", "kubectl-set wrote env[TOKEN].value"]);
  assert.equal(editsOf(live, { secret: true })[1], "kubectl-set wrote env[*].value");
  assert.equal(editsOf(live, { secret: true, plainNames: true })[1], "kubectl-set wrote env[TOKEN].value");
  const stopped = { ...live, metadata: { name: "a", managedFields: managedFields.slice(0, 2) }, spec: { replicas: 0 } };
  assert.deepEqual(editsOf(stopped), ["somebody wrote spec.replicas"]);
});
