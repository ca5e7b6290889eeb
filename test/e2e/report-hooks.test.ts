import assert from "node:assert/strict";
import { test } from "node:test";
import { Secrets } from "../../provider/k8s/secrets.js";
import { extensionReport, objectsToCompare, removalReport } from "../../provider/review/extension.js";
import { permissionText } from "../../provider/review/permissions.js";
import { plannedRemoval } from "../../provider/rollout/preview.js";
import { Charted, hookJob } from "../support/charts.js";
import { useSandbox } from "../support/sandbox.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

/** A Job with its role, all deleted once they have run. */
function hook(name: string, events: string, version: string, { verbs = ["get"], pod = {} } = {}) {
  const job = hookJob(name, events, { "delete-policy": "hook-succeeded" }, `example.com/hook:hooked-${version}`);
  Object.assign(job.spec.template.spec, pod);
  const metadata = { ...job.metadata, labels: { release: `r${version.replaceAll(".", "")}` } };
  const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata };
  return {
    [`templates/${name}-job.yaml`]: { ...job, metadata },
    [`templates/${name}-role.yaml`]: { ...rbac, kind: "Role", rules: [{ apiGroups: [""], resources: [name], verbs }] },
    [`templates/${name}-binding.yaml`]: {
      ...rbac,
      kind: "RoleBinding",
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
      subjects: [{ kind: "Group", name: "hooks" }],
    },
  };
}

test("a report has a hook only where it runs with other access than it last had", async () => {
  const app = new Charted(sandbox, "hooked");
  app.watchHooks();
  const publish = (version: string, changed = {}) =>
    app.chart(version, {
      ...hook("pods", "pre-install,pre-upgrade", version, changed),
      ...hook("secrets", "pre-upgrade", version),
      ...hook("services", "pre-delete", version, changed),
    });
  const news = async (options = {}) => {
    const plan = await app.plan(options);
    const { record } = plan;
    const live = await Promise.all((record ? objectsToCompare(record) : []).map((ref) => sandbox.get(ref)));
    const previewed = { package: app.name, plan, record, findings: [], secrets: new Secrets(), tentative: false };
    const report = extensionReport(app.name, previewed, { objects: live.filter(Boolean), unreadable: [] });
    assert.notEqual(report.action, "none");
    const jobs = (objects: readonly string[]) => [...new Set(objects.filter((each) => each.startsWith("Job")))].sort();
    return {
      grants: report.permissions.gained.map((row) => /hooked: (.*) \(/.exec(permissionText(row))?.[1]),
      pods: jobs(report.privileges.gained.map(({ object }) => object)),
      added: jobs(report.objects.added),
    };
  };
  const none = { grants: [], pods: [], added: [] };

  publish("1.0.0");
  assert.deepEqual(await news(), {
    grants: ["pods: get", "services: get"],
    pods: ["Job hooked/pods", "Job hooked/services"],
    added: ["Job hooked/pods"],
  });
  await app.apply();
  await sandbox.kubectl("delete", "deployment", "hooked", "--namespace", "hooked");
  assert.deepEqual(await news(), none, "a repair runs no hook");

  publish("2.0.0");
  const job = ["Job hooked/secrets"];
  assert.deepEqual(await news(), { grants: ["secrets: get"], pods: job, added: job }, "this one has never run");
  await app.apply({ config: { replicas: 2 } });
  assert.deepEqual(await news({ config: { replicas: 1 } }), none, "another config");

  publish("3.0.0");
  assert.deepEqual(await news(), none, "another image and label");
  publish("3.0.0", { verbs: ["delete"] });
  assert.deepEqual(await news(), { ...none, grants: ["pods: delete", "services: delete"] });
  publish("3.0.0", { pod: { hostPID: true } });
  assert.deepEqual((await news()).pods, ["Job hooked/pods", "Job hooked/services"]);

  const { record } = await app.plan();
  assert.ok(record);
  const removal = await plannedRemoval(app.driver.cluster, record);
  assert.deepEqual(removalReport(record, { objects: [], unreadable: [] }, [], removal).hooks, ["Job hooked/services"]);
});
