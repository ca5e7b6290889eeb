import assert from "node:assert/strict";
import { test } from "node:test";
import { withDefaults } from "../../../components/member-options.js";
import { policyFindings } from "../../../components/policy.js";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { violationsOf } from "../../../provider/review/policy/pod-security.js";
import {
  allowedRegistries,
  noNewPermissions,
  noRiskyRbac,
  podSecurity,
} from "../../../provider/review/policy/ready.js";
import { crd, type BundleOptions } from "../../support/bundles.js";
import { planOf } from "./planning.js";

async function judged(policy: any, bundle: BundleOptions = {}, options: any = {}, unknown: string[] = []) {
  const plan = await planOf(options, bundle);
  const choice = { package: "widgets", target: { connection: UNKNOWN }, dependencies: [], acknowledged: [] };
  const outcome = {
    ...choice,
    policy,
    plan,
    unknown,
    secrets: new Secrets(),
    findings: plan.findings,
    tentative: true,
  };
  const findings = await policyFindings("widgets", outcome, true);
  return { plan, codes: findings.map(({ code }) => code), text: findings.map(({ message }) => message).join("\n") };
}

const withEnv = (name: string, value: string) => ({ config: { deploymentConfig: { env: [{ name, value }] } } });
const job = (container: object) => ({
  prerequisites: [
    {
      object: {
        apiVersion: "batch/v1",
        kind: "Job",
        metadata: { name: "setup" },
        spec: { template: { spec: { containers: [{ name: "main", image: "example.com/setup:v1", ...container }] } } },
      },
    },
  ],
});
const reference = { $valueFrom: { configMapKeyRef: { name: "a", key: "b" } } };

test("a policy sees postRender's result and the report, and changes neither the plan nor the next policy's review", async () => {
  const postRender = (objects) => objects.filter(({ kind }) => ["Namespace", "Deployment"].includes(kind));
  const vandal = (review) => {
    review.objects[0].metadata.name = "vandalised";
    return [];
  };
  const tell = ({ action, objects, images }) => [
    `${action} ${objects.map((each) => each.metadata.name)} ${images.added}`,
  ];
  const { text, plan } = await judged([vandal, (review) => Promise.resolve(tell(review))], {}, { postRender });
  assert.equal(text, "Policy refuses widgets: install widgets,widgets example.com/widgets:v1.0.0");
  assert.doesNotMatch(JSON.stringify(plan.change), /vandalised/);
});

test("a policy that throws, or gives no list of reasons, refuses", async () => {
  for (const policy of [() => assert.fail("broken"), () => undefined, () => true, () => "no", () => [false]])
    assert.deepEqual((await judged(policy)).codes, ["policy-failed"]);
});

test("a set's default policy applies beside the member's own", async () => {
  const { policy } = withDefaults({ policy: () => ["default"] }, { policy: [() => ["own"]] });
  assert.match((await judged(policy)).text, /default\n.*own/);
});

test("only a reason that rests on what a preview doesn't know is left for the update", async () => {
  const registries = allowedRegistries(["mirror.test"]);
  const cases: [Promise<{ codes: string[] }>, string[]][] = [
    [judged(registries, {}, {}, ["imageMirrors"]), ["policy-deferred"]],
    [judged(registries, {}, {}, ["timeoutSeconds"]), ["policy-refused"]],
    [judged(registries, {}, withEnv("A", UNKNOWN)), ["policy-refused"]],
    [judged(registries, {}, job({ image: UNKNOWN })), ["policy-refused", "policy-deferred"]],
    [judged(UNKNOWN), ["policy-deferred"]],
  ];
  for (const [result, codes] of cases) assert.deepEqual((await result).codes, codes);
});

test("allowedRegistries matches whole hosts and path parts", async () => {
  const cases: [string, string, boolean][] = [
    ["quay.io", "quay.io/team/operator:v1", true],
    ["Quay.io/team/", "quay.io/team/operator:v1", true],
    ["quay.io/team/operator", `quay.io/team/operator@sha256:${"a".repeat(64)}`, true],
    ["docker.io/library", "nginx", true],
    ["index.docker.io", "team/operator", true],
    ["localhost:5000", "localhost:5000/operator", true],
    ["quay.io", "quay.io.example.com/operator", false],
    ["quay.io", "quay.io:5000/operator", false],
    ["quay.io", "quay.io:5000", false],
    ["quay.io/team", "quay.io/teammate/operator", false],
    ["quay.io", "example.com/quay.io/operator", false],
  ];
  for (const [prefix, image, allowed] of cases)
    assert.equal(
      (await judged(allowedRegistries([prefix]), { image })).codes.length === 0,
      allowed,
      `${prefix} ${image}`,
    );
});

test("allowedRegistries covers mirrors, prerequisites and the images that the operator starts", async () => {
  const [policy, related] = [allowedRegistries(["example.com"]), withEnv("RELATED_IMAGE_DB", "other.test/db:v1")];
  assert.match((await judged(policy, {}, { imageMirrors: { "example.com": "other.test" } })).text, /other\.test/);
  assert.match((await judged(policy, {}, job({ image: "busybox" }))).text, /Job widgets\/setup: .*"busybox"/);
  assert.match((await judged(policy, {}, job({ image: reference }))).text, /Job widgets\/setup: .*valueFrom/);
  assert.match((await judged(policy, {}, related)).text, /told to start other\.test\/db:v1/);
  assert.equal((await judged(allowedRegistries(["example.com"], { relatedImages: false }), {}, related)).text, "");
});

test("allowedRegistries finds an image however the operator is told of it", async () => {
  const cases: [string, string, boolean][] = [
    ["RELATED_IMAGE_DB", "123456789012.dkr.ecr.test/db:v1", true],
    ["RELATED_IMAGE_DB", "other.test/db", true],
    ["OPERAND_IMG", "127.0.0.1:5000/db:v1", true],
    ["IMAGE_PULL_TIME", "12:30", false],
    ["IMAGE_PULL_POLICY", "always", false],
  ];
  for (const [name, value, isImage] of cases)
    for (const options of [withEnv(name, value), job({ env: [{ name, value }] })])
      assert.equal(
        (await judged(allowedRegistries(["example.com"]), {}, options)).text.includes(value),
        isImage,
        value,
      );
});

test("noRiskyRbac refuses wildcards and escalation, and not the roles for users of its CRDs", async () => {
  const rule = (group: string, resource: string, verb: string) => ({
    clusterPermissions: [{ apiGroups: [group], resources: [resource], verbs: [verb] }],
  });
  const admin = {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRoleBinding",
    metadata: { name: "admin" },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", name: "widgets" }],
  };
  const cases: [BundleOptions, any, RegExp][] = [
    [{ crds: [crd()] }, {}, /^$/],
    [rule("apps", "deployments", "*"), {}, /\[wildcard\] cluster: apps\/deployments: \*/],
    [rule("apps", "deployments", "*"), { allow: ["apps/deployments"] }, /^$/],
    [rule("apps", "deployments", "*"), { risks: ["escalation"] }, /^$/],
    [rule("rbac.authorization.k8s.io", "clusterroles", "escalate"), {}, /\[escalation\]/],
    [{ objects: [admin] }, {}, /\[escalation\] cluster: ClusterRole \(cluster-admin\)/],
    [rule("", "secrets", "get"), {}, /^$/],
    [rule("", "secrets", "get"), { risks: ["secrets"] }, /\[secrets\]/],
  ];
  for (const [bundle, options, expected] of cases)
    assert.match((await judged(noRiskyRbac(options), bundle)).text, expected);
});

test("noNewPermissions judges a change of bundle, and no install or repair", async () => {
  const permissions = { gained: [{ scope: "cluster", target: "secrets", verbs: ["get"], risks: [] }] };
  const reasons = (digest?: string, options = {}) =>
    noNewPermissions(options)({ installed: digest && { digest }, hops: [{ digest: "new" }], permissions } as any);
  assert.equal((await reasons("old")).length, 1);
  assert.deepEqual([reasons(), reasons("new"), reasons("old", { allow: ["secrets"] })], [[], [], []]);
});

test("a ready policy with a faulty argument is an error", () => {
  const cases: [() => unknown, RegExp][] = [
    [() => allowedRegistries([]), /at least one registry/],
    [() => allowedRegistries("quay.io" as any), /must be a list/],
    ...["", "team", "*.example.com", "https://quay.io", "quay.io/a:v1"].map((prefix): [() => unknown, RegExp] => [
      () => allowedRegistries([prefix]),
      /registries\[0\] must be a registry/,
    ]),
    [() => podSecurity("restrictd" as any), /Did you mean "restricted"/],
    [() => noRiskyRbac({ risks: ["wildcards" as any] }), /Did you mean "wildcard"/],
    [() => noNewPermissions({ allowed: [] } as any), /Unknown option/],
  ];
  for (const [make, expected] of cases) assert.throws(make, expected);
});

test("podSecurity names the pod and the field", async () => {
  assert.equal((await judged(podSecurity("baseline"))).text, "");
  assert.match(
    (await judged(podSecurity("restricted"))).text,
    /Deployment widgets\/widgets isn't "restricted": containers\[manager\]\.securityContext\.runAsNonRoot is unset, and must be true/,
  );
});

test("each Pod Security control holds from its level on", () => {
  const own = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };
  const shared = { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } };
  const pod = ({ spec = {}, ofPod = {}, container = {}, context = {}, annotations = {} }: any) => ({
    owner: "Pod",
    metadata: { annotations },
    spec: {
      securityContext: { ...shared, ...ofPod },
      containers: [{ name: "a", securityContext: own }],
      initContainers: [{ name: "b", securityContext: { ...own, ...context }, ...container }],
      ...spec,
    },
  });
  const appArmor = "container.apparmor.security.beta.kubernetes.io/a";
  const refusedFrom = {
    baseline: [
      ...["hostNetwork", "hostPID", "hostIPC"].map((field) => ({ spec: { [field]: true } })),
      { spec: { volumes: [{ name: "v", hostPath: { path: "/" } }] } },
      { container: { ports: [{ hostPort: 80 }] } },
      { container: { readinessProbe: { httpGet: { host: "other.test" } } } },
      { container: { lifecycle: { preStop: { tcpSocket: { host: "other.test" } } } } },
      { container: { securityContext: reference } },
      { context: { privileged: true } },
      { context: { procMount: "Unmasked" } },
      { context: { capabilities: { drop: ["ALL"], add: ["NET_RAW"] } } },
      { context: { seccompProfile: { type: "Unconfined" } } },
      { context: { seLinuxOptions: { type: "spc_t" } } },
      { ofPod: { seLinuxOptions: { user: "root" } } },
      { ofPod: { seLinuxOptions: { role: "sysadm_r" } } },
      { ofPod: { appArmorProfile: { type: "Unconfined" } } },
      { ofPod: { windowsOptions: { hostProcess: true } } },
      { ofPod: { sysctls: [{ name: "kernel.msgmax" }] } },
      { annotations: { [appArmor]: "unconfined" } },
    ],
    restricted: [
      { spec: { hostUsers: false }, context: { procMount: "Unmasked" } },
      { spec: { hostUsers: true }, context: { runAsUser: 0 } },
      { spec: { volumes: [{ name: "v", nfs: {} }] } },
      { context: { allowPrivilegeEscalation: null } },
      { context: { capabilities: { drop: ["all"] } } },
      { context: { capabilities: { drop: ["ALL"], add: ["CHOWN"] } } },
      { context: { runAsNonRoot: false } },
      { context: { runAsUser: 0 } },
      { ofPod: { runAsNonRoot: undefined }, context: { runAsNonRoot: true } },
      { ofPod: { seccompProfile: undefined } },
    ],
    never: [
      {},
      { spec: { hostUsers: false }, context: { runAsUser: 0, runAsNonRoot: false } },
      { spec: { hostNetwork: false, volumes: [{ name: "v", projected: {} }, { name: "empty" }] } },
      { context: { runAsUser: 1000, capabilities: { drop: ["ALL"], add: ["NET_BIND_SERVICE"] } } },
      { ofPod: { sysctls: [{ name: "net.ipv4.tcp_rmem" }], seLinuxOptions: { type: "container_t", level: "s0" } } },
      { annotations: { [appArmor]: "localhost/own" } },
      { spec: { os: { name: "windows" } }, ofPod: { seccompProfile: undefined }, container: { securityContext: {} } },
    ],
  };
  for (const [expected, pods] of Object.entries(refusedFrom))
    for (const each of pods) {
      const levels = (["privileged", "baseline", "restricted"] as const).filter(
        (level) => violationsOf(pod(each), level).length > 0,
      );
      const wanted = { baseline: ["baseline", "restricted"], restricted: ["restricted"], never: [] }[expected];
      assert.deepEqual(levels, wanted, JSON.stringify(each));
    }
});
