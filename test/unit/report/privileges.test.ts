import assert from "node:assert/strict";
import { test } from "node:test";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { refOf } from "../../../provider/k8s/objects.js";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { historiesOf, privilegeChanges, privilegeText } from "../../../provider/review/privileges.js";

const workload = (pod = {}, container = {}, metadata = {}) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "d" },
  spec: { template: { metadata, spec: { containers: [{ name: "c", ...container }], ...pod } } },
});
const secured = (securityContext: object) => workload({}, { securityContext });
const hostMount = (readOnly?: boolean, path = "/var") =>
  workload({ volumes: [{ name: "v", hostPath: { path } }] }, { volumeMounts: [{ name: "v", readOnly }] });
const rule = (more = {}) => ({
  apiGroups: ["a.example"],
  apiVersions: ["*"],
  operations: ["CREATE"],
  resources: ["as"],
  ...more,
});
const webhook = (more = {}, type = "Validating") => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: `${type}WebhookConfiguration`,
  metadata: { name: "d" },
  webhooks: [{ name: "w", rules: [rule()], ...more }],
});

function told(histories, secrets = new Secrets()) {
  const { gained, lost } = privilegeChanges(histories, secrets);
  const line = (row) => privilegeText(row).replace(/ \w+ d\b/, "");
  return [
    ...gained.filter(({ risk }) => risk !== "low").map((row) => `+${line(row)}`),
    ...lost.map((row) => `-${line(row)}`),
  ];
}

test("what a pod or a webhook gains and loses", () => {
  const plain = workload();
  const pod = hostMount().spec.template;
  const cases: [object | undefined, object | undefined, ...string[]][] = [
    [plain, workload({ hostNetwork: false, serviceAccount: "default", securityContext: {} })],
    [plain, workload({ hostNetwork: true }, { ports: [{ hostPort: 80 }] }), "+[high] uses the host's network"],
    [
      plain,
      workload({ hostPID: true, hostIPC: true }),
      "+[high] sees the host's processes",
      "+[high] shares the host's IPC",
    ],
    [plain, workload({}, { ports: [{ hostPort: 80 }, { containerPort: 1 }] }), "+[high] (c) opens a host port: 80"],
    [hostMount(true), hostMount(), "+[high] mounts a host path, writable: /var"],
    [hostMount(), hostMount(true), "-[high] mounts a host path, writable"],
    [plain, secured({ privileged: true }), "+[high] (c) runs privileged"],
    [
      secured({ capabilities: { add: ["CHOWN"] } }),
      secured({ capabilities: { add: ["BPF", "CHOWN"] } }),
      "+[high] (c) adds a capability: BPF",
    ],
    [secured({ capabilities: { drop: ["ALL"] } }), plain, "+[medium] (c) keeps the default capabilities"],
    [secured({ allowPrivilegeEscalation: false }), plain, "+[medium] (c) may escalate its privileges"],
    [workload({ securityContext: { runAsNonRoot: true } }), plain, "+[medium] (c) may run as root"],
    [workload({ securityContext: { runAsNonRoot: true } }), secured({ runAsNonRoot: true })],
    [
      plain,
      workload({ securityContext: { runAsUser: 1 } }, { securityContext: { runAsUser: 0 } }),
      "+[high] (c) runs as root",
    ],
    [secured({ seccompProfile: { type: "RuntimeDefault" } }), plain, "+[medium] (c) has no seccomp profile"],
    [plain, secured({ seccompProfile: { type: "Unconfined" } }), "+[high] (c) turns seccomp off"],
    [plain, secured({ appArmorProfile: { type: "Unconfined" } }), "+[high] (c) turns AppArmor off"],
    [
      plain,
      workload({}, {}, { annotations: { "container.apparmor.security.beta.kubernetes.io/c": "unconfined" } }),
      "+[high] (c) turns AppArmor off",
    ],
    [plain, secured({ seLinuxOptions: { type: "spc_t" } }), "+[high] (c) sets an SELinux label: type spc_t"],
    [plain, workload({ securityContext: { sysctls: [{ name: "a.b", value: "1" }] } }), "+[high] sets a sysctl: a.b 1"],
    [
      plain,
      workload({ serviceAccountName: "admin" }),
      "+[medium] runs as the service account: admin",
      "-[medium] runs as the service account",
    ],
    [
      plain,
      workload(
        { volumes: [{ secret: { secretName: "a" } }, { projected: { sources: [{ secret: { name: "b" } }] } }] },
        { envFrom: [{ secretRef: { name: "c" } }] },
      ),
      "+[medium] reads a Secret: a, b, c",
    ],
    [
      plain,
      workload({ initContainers: [{ name: "i", securityContext: { privileged: true } }] }),
      "+[high] (i) runs privileged",
    ],
    [plain, workload({ volumes: UNKNOWN }), "+[high] has volumes or security settings that aren't known yet"],
    ...[
      { kind: "Pod", spec: pod.spec },
      { kind: "CronJob", spec: { jobTemplate: { spec: { template: pod } } } },
    ].map((other): [undefined, object, ...string[]] => [
      undefined,
      { ...plain, ...other },
      "+[high] mounts a host path, writable: /var",
    ]),
    [
      webhook({
        failurePolicy: "Fail",
        namespaceSelector: {},
        matchPolicy: "Equivalent",
        rules: [rule({ scope: "*" })],
      }),
      webhook(),
    ],
    [undefined, webhook(), "+[medium] (w) may refuse requests: CREATE a.example/as"],
    [
      webhook(),
      webhook({ rules: [rule({ operations: ["DELETE", "CREATE"] })] }),
      "+[medium] (w) may refuse requests: DELETE a.example/as",
    ],
    [
      undefined,
      webhook({ rules: [rule({ apiGroups: [""], resources: ["secrets"] })] }),
      "+[high] (w) may refuse requests: CREATE secrets",
    ],
    [
      undefined,
      webhook({ rules: [rule({ apiGroups: [""], resources: ["pods"] })] }, "Mutating"),
      "+[high] (w) may change or refuse requests: CREATE pods",
    ],
    [
      webhook({ failurePolicy: "Ignore" }),
      webhook(),
      "+[medium] (w) blocks requests when it fails",
      "-[medium] (w) lets requests through when it fails",
    ],
    [
      webhook({ objectSelector: { matchLabels: { a: "b" } } }),
      webhook(),
      "+[medium] (w) covers all objects",
      "-[medium] (w) covers the objects that match",
    ],
    [
      undefined,
      { ...plain, apiVersion: "apiregistration.k8s.io/v1", kind: "APIService", spec: { group: "g", version: "v1" } },
      "+[high] answers every request to the API: g v1",
    ],
  ];
  for (const [before, after, ...expected] of cases) assert.deepEqual(told([{ before, after }]), expected);
});

test("a secret shows neither as the new value nor as the old", () => {
  assert.deepEqual(told([{ before: hostMount(false, "/old"), after: hostMount(false, "/n") }], new Secrets(["/n"])), [
    "+[high] mounts a host path, writable: [secret]",
    "-[high] mounts a host path, writable",
  ]);
});

test("every hop counts, and an object that can't be read counts as new", () => {
  const [plain, onHost] = [workload(), workload({ hostPID: true })];
  const ref = refOf(plain);
  const write = (verb, live, object) => ({ do: verb, ref, live, object });
  const cases: [any[], any[][], ...string[]][] = [
    [
      [write("recreate", plain, onHost), write("update", onHost, plain)],
      [[onHost], [plain]],
      "+[high, only during the upgrade] sees the host's processes",
    ],
    [[write("adopt", onHost, plain)], [[plain]], "-[high] sees the host's processes"],
    // An apply leaves a field that somebody else set.
    [[write("update", onHost, plain)], [[plain]]],
    [[{ do: "leave", ref }], [[onHost]]],
    [[{ do: "refuse", ref }], [[onHost]], "+[high] sees the host's processes"],
  ];
  for (const [actions, hops, ...expected] of cases) assert.deepEqual(told(historiesOf(actions, hops)), expected);
});
