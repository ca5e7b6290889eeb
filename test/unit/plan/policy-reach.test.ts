import assert from "node:assert/strict";
import { test } from "node:test";
import { operandPolicyFindings, policyFindings } from "../../../components/policy.js";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { grantsOf } from "../../../provider/plan/permissions.js";
import { permissionChanges } from "../../../provider/review/permissions.js";
import {
  allowedRegistries,
  noNewPermissions,
  noRiskyRbac,
  podSecurity,
} from "../../../provider/review/policy/ready.js";
import { RBAC } from "../../support/sandbox.js";
import { planOf } from "./planning.js";

const object = (apiVersion: string, kind: string, body: object = {}, name = "main"): any => ({
  apiVersion,
  kind,
  metadata: { name, namespace: kind.startsWith("Cluster") ? undefined : "shop" },
  ...body,
});
const binding = (role: string, ...subjects: object[]) =>
  object(`${RBAC}/v1`, "ClusterRoleBinding", { roleRef: { kind: "ClusterRole", name: role }, subjects });
const everyone = { kind: "Group", name: "system:authenticated" };

test("an extension's policies judge each of its operands", async () => {
  const needsOperator = ({ objects }) => (objects.some(({ kind }) => kind === "Deployment") ? [] : ["no operator."]);
  const policy = [podSecurity("baseline"), allowedRegistries(["example.com"]), noRiskyRbac(), needsOperator];
  const plan = await planOf({}, {});
  const choice = { package: "widgets", target: { connection: UNKNOWN }, dependencies: [], acknowledged: [] };
  const outcome = { ...choice, policy, plan, unknown: [], secrets: new Secrets(), findings: [], tentative: true };
  assert.deepEqual(await policyFindings("widgets", outcome, true), []);

  const pod = (more: object) => ({ containers: [{ name: "main", image: "example.com/a:v1" }], ...more });
  const widget = (spec: object) => object("example.com/v1", "Widget", { spec });
  const cases: [object, RegExp][] = [
    [object("v1", "Pod", { spec: pod({}) }), /^$/],
    [
      object("v1", "Pod", { spec: pod({ hostPID: true }) }),
      /^policy-refused .*Pod shop\/main isn't "baseline": hostPID/,
    ],
    [object("v1", "Pod", { spec: pod({ hostPID: UNKNOWN }) }), /^policy-deferred /],
    [object("apps/v1", "Deployment", { spec: { $valueFrom: {} } }), /^policy-refused /],
    [widget({ size: 1 }), /^$/],
    [widget({ server: { template: { spec: pod({ hostPID: true }) } } }), /Widget shop\/main isn't "baseline"/],
    [widget({ hostNetwork: true }), /hostNetwork is true/],
    [widget({ image: "other.test/db:v1" }), /told to start other\.test\/db:v1/],
    [widget({ image: { repository: "other.test/db", tag: "v1" } }), /told to start other\.test\/db/],
    [binding("cluster-admin", everyone), /\[escalation\].*cluster-admin.*to Group system:authenticated/],
  ];
  for (const [operand, expected] of cases) {
    const findings = await operandPolicyFindings(outcome, operand as any);
    assert.match(findings.map(({ code, message }) => `${code} ${message}`).join("\n"), expected);
  }
});

test("an operand is judged though its extension's bundle can't be read", async () => {
  const whole = await planOf({}, {});
  const plan = { ...whole, change: { ...whole.change, hops: [] } };
  const outcome: any = { policy: () => ["no."], plan, unknown: [], secrets: new Secrets(), findings: [] };
  assert.deepEqual(await policyFindings("widgets", outcome, true), []);
  assert.equal((await operandPolicyFindings(outcome, object("v1", "Pod")))[0]?.code, "policy-refused");
});

test("a binding's new subject gains what it grants, unless it is the extension's own account", async () => {
  const role = object(`${RBAC}/v1`, "ClusterRole", {
    rules: [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"] }],
  });
  const account = (name: string, namespace = "shop") => ({ kind: "ServiceAccount", name, namespace });
  const grants = (own: string, ...others: object[]) =>
    grantsOf([role, object("v1", "ServiceAccount", {}, own), binding("main", account(own), ...others)]);
  const reasons = (after, allow: string[] = []) =>
    noNewPermissions({ allow })({
      installed: { version: "1.0.0", digest: "a" },
      hops: [{ digest: "b" }],
      permissions: permissionChanges(grants("old"), after),
    } as any);
  const refusal = (subject: string) => [
    `beyond what 1.0.0 has, it would grant [secrets] cluster: secrets: get (to ${subject}).`,
  ];
  assert.deepEqual(await reasons(grants("renamed")), []);
  assert.deepEqual(await reasons(grants("old", everyone)), refusal("Group system:authenticated"));
  assert.deepEqual(await reasons(grants("old", account("old", "other"))), refusal("ServiceAccount other/old"));
  assert.deepEqual(await reasons(grants("old", everyone), ["secrets"]), refusal("Group system:authenticated"));
  assert.deepEqual(await reasons(grants("old", everyone), ["Group system:authenticated"]), []);
});
