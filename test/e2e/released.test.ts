// What each release stored, opened with today's code. docs/sandbox.md says how a release is frozen.
import assert from "node:assert/strict";
import { cpSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import ts from "typescript";
import { keyOf, type KubeObject } from "../../provider/k8s/objects.js";
import { checkout } from "../../sandbox/checkout.js";
import { FROZEN, frozenVersions, PASSPHRASE, STACK, stateFileOf } from "../../sandbox/freeze/layout.js";
import { ledgerOperator } from "../../sandbox/freeze/operator.js";
import { contentsOf, recordOn } from "../support/installed.js";
import { RBAC, useSandbox, waitFor, type TestSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";
import { typeErrors } from "../support/type-check.js";

const read = (...path: string[]) => readFileSync(join(...path), "utf8");

test("the released examples compile against today's public types", () => {
  const examples = globSync("test/fixtures/released/*/examples/*/*.ts", { cwd: checkout });
  assert.ok(examples.length > 0);
  const { options } = ts.parseJsonConfigFileContent(JSON.parse(read(checkout, "tsconfig.json")), ts.sys, checkout);
  assert.deepEqual(typeErrors(Object.fromEntries(examples.map((path) => [path, read(checkout, path)])), options), []);
});

/**
 * A sandbox that holds a release's cluster. Nothing is rewritten: the objects go into etcd as they were, kube-system
 * among them, so every UID and every fingerprint that the cluster's identity salts is still right.
 */
function useFrozenCluster(folder: string) {
  const objects: Record<string, KubeObject> = JSON.parse(read(folder, "cluster.json"));
  const sandbox = useSandbox({ kubernetesPlugin: false, objects, attachments: (api) => [ledgerOperator(api)] });
  const stored = Object.values(objects).filter(({ metadata }) => metadata.name !== "kube-system");
  let clustersOwn: string[];

  before(async () => {
    await sandbox.start();
    const pods = stored.filter(({ kind }) => kind === "Pod");
    await waitFor("the pods to run again", async () => {
      const live = await Promise.all(pods.map((pod) => sandbox.get(pod)));
      // The pod that the killed upgrade was replacing leaves as soon as its successor is ready.
      return live.every((pod) => !pod || pod.status.containerStatuses?.every(({ ready }) => ready));
    });
    const names = (kind: string) => stored.flatMap((object) => (object.kind === kind ? object.metadata.name : []));
    clustersOwn = (await contentsOf(sandbox)).filter(
      (key) =>
        !stored.some((object) => keyOf(object) === key) &&
        !names("Namespace").some((name) => key.includes(`/${name}/`)),
    );
  });

  return {
    sandbox,
    /** The stored objects in these packages' records, and the pods and other objects in their namespaces. */
    objectsOf(...packages: string[]) {
      const records = stored.flatMap((object: any) => (packages.includes(object.spec?.package) ? object : []));
      const listed = [...records, ...records.flatMap(({ spec }) => spec.inventory)].map(keyOf);
      const namespaces = records.flatMap(({ spec }) => spec.namespace ?? spec.package);
      return stored.filter(
        (object) => listed.includes(keyOf(object)) || namespaces.includes(object.metadata.namespace),
      );
    },
    async assertNothingIsLeft() {
      assert.deepEqual(await contentsOf(sandbox), clustersOwn);
    },
  };
}

/** The state goes in as a file, since `pulumi stack import` would drop a killed run's pending operations. */
async function openStack(sandbox: TestSandbox, folder: string, project: string) {
  const env = { PULUMI_CONFIG_PASSPHRASE: PASSPHRASE };
  const stack = await Stack.create(sandbox, read(folder, "project", `${project}.js`), { project, name: STACK, env });
  cpSync(join(folder, "project/packages"), join(stack.folder, "packages"), { recursive: true });
  cpSync(join(folder, "state", `${project}.json`), stateFileOf(sandbox, project));
  const { salt } = (await stack.state()).secrets_providers.state;
  await stack.writeFile(`Pulumi.${STACK}.yaml`, `encryptionsalt: ${salt}\n`);
  return stack;
}

/** A resource that Pulumi replaces gets a new `created`. Providers stand for nothing in the cluster. */
async function resourcesOf(stack: Stack) {
  const { resources } = await stack.state();
  return resources.flatMap(({ urn, type, id, created }) =>
    type.startsWith("pulumi:providers:") ? [] : `${urn} ${id} ${created}`,
  );
}

async function assertNoneReplaced(stack: Stack, earlier: string[]) {
  const now = await resourcesOf(stack);
  assert.deepEqual(
    earlier.filter((resource) => !now.includes(resource)),
    [],
  );
}

/** Each is still the same object, with the same data. A later release may rename RBAC objects, so those may go. */
async function assertKept(sandbox: TestSandbox, objects: any[]) {
  assert.ok(objects.length > 0);
  const essence = (object) =>
    object && {
      uid: object.metadata.uid,
      leaving: object.metadata.deletionTimestamp,
      data: object.data,
      // A new pod template restarts the pods, even if that has yet to begin.
      spec: object.kind === "Ledger" ? object.spec : object.spec?.template,
    };
  for (const object of objects) {
    const live = await sandbox.get(object);
    if (!live && object.apiVersion.startsWith(RBAC)) continue;
    assert.deepEqual({ [keyOf(object)]: essence(live) }, { [keyOf(object)]: essence(object) });
  }
}

async function assertInstalled(sandbox: TestSandbox, versions: Record<string, string>) {
  for (const [name, version] of Object.entries(versions)) {
    const { phase, installed, namespace } = await recordOn(sandbox, name);
    const { spec } = await sandbox.get({ apiVersion: "apps/v1", kind: "Deployment", name, namespace });
    assert.deepEqual(
      [phase, installed.version, spec.template.spec.containers[0].image],
      ["Installed", version, `example.com/${name}:v${version}`],
    );
  }
}

for (const version of frozenVersions()) {
  const folder = join(FROZEN, version);

  describe(`the stacks of ${version}`, () => {
    const cluster = useFrozenCluster(folder);
    const { sandbox } = cluster;
    let settled: Stack, interrupted: Stack, storedOutputs: Record<string, string>;

    before(async () => {
      [settled, interrupted] = await Promise.all([
        openStack(sandbox, folder, "settled"),
        openStack(sandbox, folder, "interrupted"),
      ]);
      storedOutputs = await settled.outputs();
    });

    // Side by side, as the second spends most of its time waiting for the killed run's locks to expire.
    describe("open", { concurrency: true }, () => {
      test("refresh and up replace nothing and restart no pod", async () => {
        const resources = await resourcesOf(settled);
        assert.doesNotMatch(await settled.ok.refresh(), /drift/);
        await assertNoneReplaced(settled, resources);
        await settled.ok.up();
        await assertNoneReplaced(settled, resources);
        await assertKept(sandbox, cluster.objectsOf("ledger", "shop", "queue"));
        await assertInstalled(sandbox, { ledger: "2.0.0", shop: "2.0.0", queue: "1.0.0" });

        const outputs = await settled.outputsWithSecrets();
        assert.equal(outputs.token, "fixture-token");
        assert.doesNotMatch(JSON.stringify(await settled.state()), /fixture-(token|licence|password)/);
        const digestsIn = (lock: string) => lock.match(/sha256:\w+/g) ?? assert.fail(`No bundles in ${lock}`);
        for (const name of ["ledgerLock", "ledgerPreviousLock", "platformLock", "platformPreviousLock"])
          assert.deepEqual(digestsIn(outputs[name]), digestsIn(storedOutputs[name]!), name);
      });

      test("up finishes the killed upgrade and the killed install", async () => {
        const resources = await resourcesOf(interrupted);
        assert.equal((await recordOn(sandbox, "mailer")).phase, "Upgrading");
        assert.equal((await recordOn(sandbox, "archive")).phase, "Installing");
        await interrupted.ok.up();
        await assertNoneReplaced(interrupted, resources);
        await assertInstalled(sandbox, { mailer: "2.0.0", archive: "1.0.0" });

        const objects = cluster.objectsOf("mailer", "archive");
        const superseded = objects.filter((object: any) =>
          object.kind === "Pod"
            ? object.spec.containers[0].image === "example.com/mailer:v1.0.0"
            : /^mailer[-.]v1/.test(object.metadata.name),
        );
        assert.ok(superseded.length > 0);
        for (const object of superseded) assert.equal(await sandbox.get(object), undefined, keyOf(object));
        await assertKept(
          sandbox,
          objects.filter((object) => !superseded.includes(object)),
        );
      });
    });

    test("the stored previousLock goes back, and the stored lock forward again, with the data kept", async () => {
      const data = cluster.objectsOf("ledger").filter(({ kind }) => kind === "Ledger" || kind === "Secret");
      for (const [output, wanted] of Object.entries({ PreviousLock: "1.0.0", Lock: "2.0.0" })) {
        settled.env.LEDGER_LOCK = storedOutputs[`ledger${output}`];
        settled.env.PLATFORM_LOCK = storedOutputs[`platform${output}`];
        await settled.ok.up();
        await assertInstalled(sandbox, { ledger: wanted, shop: wanted, queue: "1.0.0" });
        await assertKept(sandbox, data);
      }
    });

    test("destroy leaves nothing", async () => {
      await Promise.all([settled.ok.destroy(), interrupted.ok.destroy()]);
      await cluster.assertNothingIsLeft();
    });
  });

  describe(`the stacks of ${version}, with no up first`, () => {
    const cluster = useFrozenCluster(folder);

    test("destroy leaves nothing", async () => {
      const destroy = async (project: string) => (await openStack(cluster.sandbox, folder, project)).ok.destroy();
      await Promise.all([destroy("settled"), destroy("interrupted")]);
      await cluster.assertNothingIsLeft();
    });
  });
}
