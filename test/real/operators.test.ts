import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import { dump, load } from "js-yaml";
import { inc } from "semver";
import { crd } from "../support/bundles.js";
import { corpusSkip } from "../support/corpus.js";
import { contentsOf, podsIn, program } from "../support/installed.js";
import { bundleFolderOf, jaeger, kubeGreen, runForReal } from "../support/real-operators.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const YEAR = 365 * 86_400_000;

const deployment = (namespace: string, name: string, replicas = 1) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name, namespace },
  spec: {
    replicas,
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers: [{ name, image: "example.com/shop" }] } },
  },
});

/** What each operator admits and denies, and how a Deployment of the operand's name shows that it was reconciled. */
const OPERATORS = [
  {
    ...kubeGreen,
    type: { apiVersion: "kube-green.com/v1alpha1", kind: "SleepInfo" },
    good: { weekdays: "*", sleepAt: "*:*" },
    bad: { weekdays: "*", sleepAt: "25:00" },
    denial: /vsleepinfo\.kb\.io" denied the request: .*above maximum/,
    ready: { jsonPath: "{.status.operation}", equals: "SLEEP" },
    workload: deployment,
    isReconciled: ({ spec }) => spec.replicas === 0,
  },
  {
    ...jaeger,
    type: { apiVersion: "jaegertracing.io/v1", kind: "Jaeger" },
    good: { strategy: "allinone" },
    bad: { storage: { type: "elasticsearch", elasticsearch: { doNotProvision: true } } },
    denial: /vjaeger\.kb\.io" denied the request: Elasticsearch.* not found/,
    ready: { jsonPath: "{.status.phase}", equals: "Running" },
    workload: undefined,
    isReconciled: ({ metadata }) => metadata.ownerReferences[0].kind === "Jaeger",
  },
];
type Operator = (typeof OPERATORS)[number];

const nextVersion = ({ version }: Operator) => inc(version, "patch")!;

/** Go's modules offer one version of each program, so the upgrade is to a copy of its bundle with a new image tag. */
function writeBothVersions(root: string, operator: Operator) {
  const next = nextVersion(operator);
  for (const version of [operator.version, next]) {
    cpSync(bundleFolderOf(operator), join(root, operator.package, version), { recursive: true });
  }
  const manifests = join(root, operator.package, next, "manifests");
  const file = join(
    manifests,
    readdirSync(manifests).find((name) => name.includes("clusterserviceversion"))!,
  );
  const csv = load(readFileSync(file, "utf8")) as any;
  Object.assign(csv.spec, { version: next, replaces: csv.metadata.name });
  csv.metadata.name = csv.metadata.name.replace(operator.version, next);
  csv.spec.install.spec.deployments[0].spec.template.spec.containers[0].image = `${operator.image}:${next}`;
  writeFileSync(file, dump(csv));
}

/** For `node --require`: the process believes that it runs this long ago. */
const clockBehindBy = (milliseconds: number) => `
  const { now } = Date;
  Date.now = () => now() - ${milliseconds};
  globalThis.Date = new Proxy(Date, {
    construct: (real, args, target) => Reflect.construct(real, args.length > 0 ? args : [Date.now()], target),
  });`;

describe("real operators", { skip: corpusSkip }, () => {
  const sandbox = useSandbox({ kubernetesPlugin: false });
  const logs = new Map<Operator, string[]>();
  let stack: Stack;
  let packagesDirectory: string;
  let untouched: string[];

  function programAt(versionOf: (operator: Operator) => string) {
    const declarations = OPERATORS.map((operator) => {
      const { package: name, type, good: spec, ready } = operator;
      const object = { ...type, metadata: { name: "main", namespace: `${name}-user` }, spec };
      return `new olm.Operand("${name}-main", {
        extension: new olm.Extension("${name}", { catalogs, namespace: "${name}", version: "${versionOf(operator)}" }),
        ...${JSON.stringify({ object, waitFor: ready, timeoutSeconds: 90 })},
      });`;
    });
    const catalogs = `const catalogs = [new olm.Catalog("catalog", ${JSON.stringify({ packagesDirectory })})];`;
    return program([catalogs, ...declarations].join("\n"));
  }

  /** Jaeger's leader doesn't give its Lease up as it stops, so an update waits out its 137 s. */
  async function assertNoOldPodLeads({ package: namespace }: Operator) {
    const [pod] = (await sandbox.list({ apiVersion: "v1", kind: "Pod", namespace })).filter(
      ({ metadata }) => !metadata.deletionTimestamp,
    );
    for (const { spec } of await sandbox.list({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", namespace })) {
      const hasRunOut = Date.parse(spec.renewTime) + spec.leaseDurationSeconds * 1000 < Date.now();
      assert.ok(hasRunOut || spec.holderIdentity.startsWith(`${pod.metadata.name}_`), JSON.stringify(spec));
    }
  }

  /** The operator denies a bad operand, reconciles a good one, has never crashed and was never refused anything. */
  async function assertWorks(operator: Operator, name: string) {
    const namespace = `${operator.package}-checks`;
    const operand = (spec) => ({ ...operator.type, metadata: { name, namespace }, spec });
    await assert.rejects(sandbox.apply(operand(operator.bad)), operator.denial);
    await assertNoOldPodLeads(operator);
    const workload = deployment(namespace, name);
    if (operator.workload) await sandbox.apply(workload);
    await sandbox.apply(operand(operator.good));
    await waitFor(`${operator.package} to reconcile`, async () => {
      const live = await sandbox.get(workload);
      return live && operator.isReconciled(live);
    });
    await sandbox.delete(operand(operator.good));
    await sandbox.delete(workload);
    const pods = await sandbox.list({ apiVersion: "v1", kind: "Pod", namespace: operator.package });
    const log = logs.get(operator)!;
    assert.ok(
      pods.every(({ status }) => status.containerStatuses.every(({ restartCount }) => restartCount === 0)),
      log.slice(-20).join("\n"),
    );
    assert.ok(log.some((line) => /successfully acquired lease/i.test(line)));
    assert.deepEqual(
      log.filter((line) => /forbidden/i.test(line)),
      [],
    );
  }

  const eachOperator = <T>(action: (operator: Operator) => Promise<T>) => Promise.all(OPERATORS.map(action));

  const pods = async () => (await eachOperator((operator) => podsIn(sandbox, operator.package))).flat();

  async function yearsLeft({ package: namespace }: Operator) {
    const secrets = await sandbox.list({ apiVersion: "v1", kind: "Secret", namespace });
    const { data } = secrets.find(({ metadata }) => metadata.name.endsWith("-service-cert"));
    return (Date.parse(new X509Certificate(Buffer.from(data["tls.crt"], "base64")).validTo) - Date.now()) / YEAR;
  }

  before(async () => {
    for (const operator of OPERATORS) logs.set(operator, await runForReal(sandbox, operator));
    packagesDirectory = sandbox.tempFolder("packages");
    for (const operator of OPERATORS) {
      writeBothVersions(packagesDirectory, operator);
      for (const use of ["user", "checks"]) await sandbox.createNamespace(`${operator.package}-${use}`);
    }
    // Jaeger denies an operand for a missing Elasticsearch only where that API is served.
    await sandbox.apply(crd({ group: "logging.openshift.io", kind: "Elasticsearch", plural: "elasticsearches" }));
    // kube-green reports an operation only where there is a workload.
    const idle = await sandbox.apply(deployment("kube-green-user", "idle", 0));
    await waitFor("its ReplicaSet", async () => (await sandbox.get(idle)).status?.observedGeneration);
    untouched = await contentsOf(sandbox);
    stack = await Stack.create(
      sandbox,
      programAt(({ version }) => version),
    );
  });

  test("start with the permissions that they were granted, admit and deny operands, and reconcile them", async () => {
    // Installed this long ago, their certificates are in their last year by the next test.
    await stack.writeFile("clock.js", clockBehindBy(9.5 * YEAR));
    stack.env.NODE_OPTIONS = `--require ${join(stack.folder, "clock.js")}`;
    await stack.ok.up().finally(() => delete stack.env.NODE_OPTIONS);
    await eachOperator((operator) => assertWorks(operator, "installed"));
  });

  test("survive the renewal of their certificates", async () => {
    for (const years of await eachOperator(yearsLeft)) assert.ok(years < 1);
    const withOldKey = await pods();
    await stack.ok.up();
    assert.deepEqual(
      (await pods()).filter((uid) => withOldKey.includes(uid)),
      [],
    );
    for (const years of await eachOperator(yearsLeft)) assert.ok(years > 9);
    await eachOperator((operator) => assertWorks(operator, "renewed"));
  });

  test("survive an upgrade", async () => {
    await stack.write(programAt(nextVersion));
    // The old leader is gone and the new one isn't elected yet, so only the new one can make this Running again.
    const operand = { ...OPERATORS[1]!.type, metadata: { name: "main", namespace: "jaeger-user" } };
    const [old] = await podsIn(sandbox, "jaeger");
    const upset = waitFor("Jaeger's old pod to go", async () => {
      const all = await sandbox.list({ apiVersion: "v1", kind: "Pod", namespace: "jaeger" });
      return all.every(({ metadata }) => metadata.uid !== old);
    }).then(() => sandbox.patch(operand, { status: { phase: "Failed" } }, "status"));
    const [output] = await Promise.all([stack.ok.up(), upset]);
    assert.match(output, /waiting for a new pod of Deployment jaeger\/\S+ to win Lease/);
    assert.equal((await sandbox.get(operand)).status.phase, "Running");
    await eachOperator(async (operator) => {
      const pods = await sandbox.list({ apiVersion: "v1", kind: "Pod", namespace: operator.package });
      const images = pods.flatMap(({ metadata, spec }) => (metadata.deletionTimestamp ? [] : spec.containers[0].image));
      assert.deepEqual(images, [`${operator.image}:${nextVersion(operator)}`]);
      await assertWorks(operator, "upgraded");
    });
  });

  test("cause no drift", async () => {
    const running = await pods();
    await stack.ok.refresh("--expect-no-changes", "--diff");
    await stack.ok.up("--expect-no-changes", "--diff");
    assert.deepEqual(await pods(), running);
  });

  test("leave nothing behind", async () => {
    const output = await stack.ok.destroy();
    const left = async () => (await contentsOf(sandbox)).filter((key) => !untouched.includes(key));
    // Kubernetes collects what the operands owned at its own pace.
    await waitFor("the garbage collector", async () => (await left()).length === 0, 60).catch(() => undefined);
    assert.deepEqual(await left(), [], output);
    assert.deepEqual(await contentsOf(sandbox), untouched);
  });
});
