// The simulation's histories for a chart, which need helm. CHART_SEEDS sets how many run.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { dirname } from "node:path";
import { before, test } from "node:test";
import fc from "fast-check";
import { clusterOver } from "../../provider/kube/cluster.js";
import { Driver } from "../../sandbox/driver.js";
import { MemoryApiServer, memoryTransport } from "../../sandbox/simulation/api-server/index.js";
import { VirtualTime } from "../../sandbox/simulation/clock.js";
import { FaultyLink, WRITE_FAULTS } from "../../sandbox/simulation/faults.js";
import { provideTools } from "../../sandbox/tools/index.js";
import { useScratch } from "../support/catalog-servers-suite.js";
import { decoded, DEPLOYMENT, generatedValues, hookJob, writeChart } from "../support/charts.js";

const { folder } = useScratch();
before(async () => {
  const tools = await provideTools({ kubernetesPlugin: false, quiet: true });
  process.env.PATH = `${dirname(tools.get("helm")!)}:${process.env.PATH}`;
});

const fault = fc.record({
  fault: fc.constantFrom(...WRITE_FAULTS),
  at: fc.constantFrom("write", "write", "write to a Secret", "write to a record", "delete"),
  nth: fc.integer({ min: 1, max: 12 }),
});
const run = fc.record({
  do: fc.constantFrom("up", "upgrade", "upgrade", "renew", "break", "destroy"),
  faults: fc.array(fault, { minLength: 1, maxLength: 2 }),
});

const chartAt = (major: number, host: number) =>
  writeChart(folder(), "app", `${major}.0.0`, {
    "templates/main.yaml": DEPLOYMENT,
    "templates/generated.yaml": generatedValues(`host-${host}`, 3650),
    "templates/before.yaml": hookJob("before", "pre-install,pre-upgrade", { "delete-policy": "hook-succeeded" }),
    "templates/after.yaml": hookJob("after", "post-install,post-upgrade"),
    "templates/last.yaml": hookJob("last", "pre-delete"),
  });

for (let seed = 1; seed <= Number(process.env.CHART_SEEDS ?? 10); seed++)
  test(`a chart's hooks and generated values hold in history ${seed}`, async (t) => {
    const [runs] = await fc.sample(fc.array(run, { minLength: 2, maxLength: 4 }), { seed, numRuns: 1 });
    const time = new VirtualTime();
    t.after(() => time.end());
    const server = new MemoryApiServer();
    const { store } = server;
    const original = store.filter(() => true).map(({ metadata }) => metadata.uid);
    const tokens = { claim: "claim", installation: "installation" };
    const play = (faults, work: (driver: Driver) => Promise<unknown>) => {
      const link = new FaultyLink(server, faults);
      const driver = new Driver(
        clusterOver(memoryTransport((request) => link.send(request))),
        "app",
        undefined,
        tokens,
      );
      const ended = work(driver).then(
        () => "succeeded",
        (error) => error.message,
      );
      return time.run(Promise.race([ended, link.killed.then(() => "killed")]));
    };
    const secret = () => store.get("Secret", "app", "app")?.data as any;
    const created = (name: string) =>
      store.log.findLastIndex(
        ({ object, before }) => !before && object.kind === "Job" && object.metadata.name === name,
      );
    let [major, host, password] = [1, 1, undefined as string | undefined];
    const options = (config = {}) => ({ bundle: { chart: chartAt(major, host) }, config, graceSeconds: 1 });

    for (const each of [{ do: "up", faults: runs[0].faults }, ...runs]) {
      if (["upgrade", "renew"].includes(each.do)) major++;
      if (each.do === "renew") host++;
      const config = each.do === "break" ? { image: "example.com/app:missing" } : {};
      const outcome = await play(each.faults, (own) =>
        each.do === "destroy" ? own.destroy() : own.up(options(config)),
      );
      if (each.do === "break") assert.notEqual(outcome, "succeeded");
      if (each.do === "destroy") password = undefined;
      if (password) assert.equal(secret().password, password, JSON.stringify(runs));
      if (each.do !== "destroy" && outcome === "succeeded") password = secret().password;
    }

    const story = JSON.stringify(runs);
    assert.equal(await play([], (own) => own.up(options())), "succeeded", story);
    assert.equal(secret().password, password ?? secret().password, story);
    const [{ webhooks }] = store.filter(({ kind }) => kind === "ValidatingWebhookConfiguration") as any[];
    const [cert, ca] = [secret()["tls.crt"], webhooks[0].clientConfig.caBundle].map(
      (pem) => new X509Certificate(decoded(pem)),
    );
    assert.ok(cert.verify(ca.publicKey) && cert.subjectAltName === `DNS:host-${host}`, story);
    const rolledOut = store.log.findIndex(
      ({ object }) => object.kind === "Deployment" && JSON.stringify(object.spec).includes(`app:v${major}.0.0`),
    );
    assert.ok(created("before") >= 0 && rolledOut >= 0 && created("after") > rolledOut, story);
    assert.equal(
      await play([], async (own) => assert.equal((await own.preview(options())).work, undefined)),
      "succeeded",
      story,
    );

    assert.equal(await play([], (own) => own.destroy()), "succeeded", story);
    assert.ok(created("last") > created("after"), story);
    const left = store.filter(
      ({ kind, metadata }) => !original.includes(metadata.uid) && kind !== "CustomResourceDefinition",
    );
    assert.deepEqual(
      left.map(({ kind, metadata }) => `${kind} ${metadata.name}`),
      [],
      story,
    );
  });
