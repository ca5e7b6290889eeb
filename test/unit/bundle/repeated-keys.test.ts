import assert from "node:assert/strict";
import { test } from "node:test";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { withoutRepeatedKeys } from "../../../provider/model/repeated-keys.js";
import { object, rendered, withPod } from "./rendered.js";

const literal = (name, value) => ({ name, value });
const fromSecret = (name, more = {}) => ({ name, valueFrom: { secretKeyRef: { name: "s", key: "k", ...more } } });
const envOf = (env) => {
  const { pod, warnings } = rendered(withPod({}, { env }));
  return { env: pod.containers[0].env.slice(0, -1), warnings };
};

/** What a container sees: each value is expanded once, from the entries before it. */
function environment(env) {
  const seen = new Map();
  for (const { name, value, valueFrom } of env) {
    const expand = (whole, used) => (whole === "$$" ? "$" : (seen.get(used) ?? whole));
    seen.set(name, valueFrom ? `<${valueFrom.secretKeyRef.key}>` : value.replace(/\$\$|\$\(([^)]*)\)/g, expand));
  }
  return ["A", "B"].map((name) => seen.get(name));
}

test("every list of up to four variables means what it meant, with each name once", () => {
  const entries = ["A", "B"].flatMap((name) => [
    fromSecret(name, { key: name }),
    ...["1", "$(A)", "$(B)x", "$$(A)", "$", "$(A)(B)"].map((value) => literal(name, value)),
  ]);
  const longer = (lists) => lists.flatMap((list) => entries.map((entry) => [...list, entry]));
  for (const env of longer(longer(longer(longer([[]]))))) {
    const { objects, findings } = withoutRepeatedKeys([object("v1", "Pod", "p", { spec: { containers: [{ env }] } })]);
    const merged = (objects[0] as any).spec.containers[0].env;
    assert.equal(new Set(merged.map(({ name }) => name)).size, merged.length);
    assert.deepEqual([environment(merged), findings], [environment(env), []], JSON.stringify(env));
  }
});

test("a variable that extends its earlier value from a Secret still gets it", () => {
  assert.deepEqual(envOf([fromSecret("A"), literal("A", "$(A):x")]), {
    env: [fromSecret("OVERRIDDEN_0_A"), literal("A", "$(OVERRIDDEN_0_A):x")],
    warnings: "",
  });
});

test("a default before an optional reference can't be kept, and is named without its value", () => {
  const { env, warnings } = envOf([literal("A", "hunter22"), fromSecret("A", { optional: true })]);
  assert.deepEqual(env, [fromSecret("A", { optional: true })]);
  assert.match(warnings, /^Deployment ops\/widgets repeats the variable A in container \w+.*optional/);
  assert.doesNotMatch(warnings, /hunter22/);
});

test("what called a port by its second name calls its number, and a warning names it", () => {
  const ports = [
    { containerPort: 80, name: "web" },
    { containerPort: 80, name: "health" },
  ];
  const labels = rendered().template.metadata.labels;
  const service = (name, selector) =>
    object("v1", "Service", name, { spec: { selector, ports: [{ port: 1, targetPort: "health" }] } });
  const { pod, all, warnings } = rendered({
    ...withPod(
      {},
      {
        ports,
        livenessProbe: { httpGet: { port: "health" } },
        lifecycle: { preStop: { tcpSocket: { port: "health" } } },
      },
    ),
    objects: [service("ours", labels), service("theirs", { app: "another" })],
  });
  const [{ ports: kept, livenessProbe, lifecycle }] = pod.containers;
  assert.deepEqual([kept, livenessProbe.httpGet.port, lifecycle.preStop.tcpSocket.port], [[ports[0]], 80, 80]);
  assert.deepEqual(
    all("Service").map(({ spec }) => spec.ports[0].targetPort),
    [80, "health"],
  );
  assert.match(warnings, /repeats port 80\/TCP in container \w+.*"health" loses its name/);
});

const spread = (maxSkew) => ({ topologyKey: "zone", whenUnsatisfiable: "DoNotSchedule", maxSkew });
const alias = (ip, ...hostnames) => ({ ip, hostnames });
const POD_LISTS: [string, object[], object[], RegExp][] = [
  ["imagePullSecrets", [{ name: "a" }, { name: "a" }], [{ name: "a" }], /^$/],
  [
    "volumes",
    [
      { name: "v", emptyDir: {} },
      { name: "v", secret: {} },
    ],
    [{ name: "v", secret: {} }],
    /"v" in volumes/,
  ],
  ["topologySpreadConstraints", [spread(1), spread(2)], [spread(2)], /"zone DoNotSchedule" in topologySpread/],
  ["hostAliases", [alias("::1", "a"), alias("::1", "b")], [alias("::1", "a", "b")], /^$/],
  [
    "hostAliases",
    [alias("::1", "a"), alias("::2", "a"), alias("::1", "b")],
    [alias("::2", "a"), alias("::1", "a", "b")],
    /hostAliases.* a resolves/,
  ],
];

test("a pod's other lists keep their meaning or warn", () => {
  for (const [list, given, kept, warned] of POD_LISTS) {
    const { pod, warnings } = rendered(withPod({ [list]: given }));
    assert.deepEqual(pod[list], kept);
    assert.match(warnings, warned);
  }
  const volumes = ["a", "b"].map((name) => ({ name, emptyDir: {} }));
  const volumeMounts = [
    { name: "a", mountPath: "/data/" },
    { name: "b", mountPath: "/data" },
  ];
  assert.match(rendered(withPod({ volumes }, { volumeMounts })).warnings, /"\/data" in volumeMounts/);
});

test("shipped Services and ServiceAccounts, and what config adds, are covered", () => {
  const ports = [
    { port: 80, targetPort: 1 },
    { port: "80", targetPort: 2 },
  ];
  const objects = [
    object("v1", "Service", "s", { spec: { ports } }),
    object("v1", "ServiceAccount", "widgets", { secrets: [{ name: "t" }, { name: "t" }] }),
  ];
  const config = { deploymentConfig: { env: [literal("A", "1"), literal("A", "$(A)2")] } };
  const { all, pod, findings } = rendered({ objects }, { config });
  assert.deepEqual(
    [all("Service")[0].spec.ports, all("ServiceAccount")[0].secrets, pod.containers[0].env.slice(1)],
    [[ports[0]], [{ name: "t" }], [literal("A", "12")]],
  );
  assert.deepEqual(
    findings.map(({ code }) => code),
    ["list-entry-dropped"],
  );
  assert.match(findings[0]?.message ?? "", /^Service ops\/s repeats port 80\/TCP.*loses its targetPort/);
});

test("every kind with a pod is covered, the input is untouched, and what isn't understood is left to the server", () => {
  const kinds = (env, finalizers) => {
    const pod = { metadata: { name: "x", finalizers }, spec: { initContainers: [{ name: "c", env }] } };
    return structuredClone([
      object("v1", "Pod", "x", pod),
      object("v1", "PodTemplate", "x", { template: pod }),
      object("v1", "ReplicationController", "x", { spec: { template: pod } }),
      ...["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"].map((kind) =>
        object("apps/v1", kind, "x", { spec: { template: pod } }),
      ),
      object("batch/v1", "Job", "x", { spec: { template: pod } }),
      object("batch/v1", "CronJob", "x", { spec: { jobTemplate: { spec: { template: pod } } } }),
      object("example.com/v1", "Pod", "x", { ...pod, spec: { containers: [{ env: [{ name: "A" }, { name: "A" }] }] } }),
    ]);
  };
  const repeated = () => kinds([literal("A", "1"), literal("A", "2")], ["f", "f"]);
  const given = repeated();
  assert.deepEqual(withoutRepeatedKeys(given), { objects: kinds([literal("A", "2")], ["f"]), findings: [] });
  assert.deepEqual(given, repeated());
  for (const env of [UNKNOWN, { a: 1 }, [null, 1, 1], [literal(UNKNOWN, "1"), literal(UNKNOWN, "2")], [{}, {}]])
    assert.deepEqual(withoutRepeatedKeys(kinds(env, [UNKNOWN, UNKNOWN])).objects, kinds(env, [UNKNOWN, UNKNOWN]));
});
