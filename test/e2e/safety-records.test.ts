import assert from "node:assert/strict";
import { test } from "node:test";
import type { Call, FaultProxy } from "../../sandbox/faults/proxy.js";
import { assertNoStackTrace, contentsOf, podsIn, recordOn } from "../support/installed.js";
import {
  assertGone,
  assertKept,
  assertNames,
  coreObject,
  crdOf,
  extension,
  operand,
  operatorOf,
  publish,
  readAll,
  reference,
  widgetOf,
  withWidgets,
} from "../support/programs.js";
import { isWrite, killAt, proxyFor } from "../support/proxy.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const recordObject = (name: string) => ({ apiVersion: "pulumi-olm.dev/v1", kind: "Extension", metadata: { name } });

const killUpAt = (stack: Stack, proxy: FaultProxy, isChosen: (call: Call) => boolean) =>
  killAt(stack, "up", proxy, isChosen);

test("destroy straight after a kill at the record's creation leaves nothing", async (t) => {
  const proxy = await proxyFor(t, sandbox);
  const programOf = publish(sandbox, { stillborn: [{}] });
  const stack = await Stack.create(sandbox, programOf(extension("stillborn")), {
    env: { KUBECONFIG: proxy.kubeconfig },
  });
  const before = await contentsOf(sandbox);
  await killUpAt(stack, proxy, ({ url }) => url.pathname.startsWith("/apis/pulumi-olm.dev/v1/extensions"));
  await readAll(sandbox, recordObject("stillborn"));
  await stack.ok.destroy();
  assert.deepEqual(
    (await contentsOf(sandbox)).filter((key) => !before.includes(key)),
    [],
  );
});

test("destroy straight after a kill at the last write of a new Operand", async (t) => {
  const proxy = await proxyFor(t, sandbox);
  const programOf = publish(sandbox, { killed: [withWidgets("killed")], retaining: [withWidgets("retaining")] });
  const settled = [
    extension("killed", { namespace: "killed" }),
    operand("whole", "killed"),
    extension("retaining"),
    operand("retained", "retaining", {}, { retainOnDelete: true }),
  ];
  const stack = await Stack.create(sandbox, programOf(...settled), { env: { KUBECONFIG: proxy.kubeconfig } });
  const writesWidget = ({ url }: Call) => url.pathname.startsWith("/apis/killed.test/");
  // An operand that is created whole shows which write is the last.
  let writes = 0;
  proxy.intercept = async (call, forward) => {
    const answer = await forward();
    if (isWrite(call) && writesWidget(call) && answer.status < 300) writes++;
    return answer;
  };
  await stack.ok.up();
  await stack.write(programOf(...settled, operand("cut-short", "killed")));
  await killUpAt(stack, proxy, (call) => writesWidget(call) && --writes === 0);
  const created = await readAll(
    sandbox,
    ...[widgetOf("killed", "cut-short", "killed"), crdOf("killed"), coreObject("Namespace", "killed")],
    recordObject("killed"),
  );
  const retained = await readAll(sandbox, widgetOf("retaining", "retained"), crdOf("retaining"));
  await stack.ok.destroy();

  await t.test("leaves nothing of it", () => assertGone(sandbox, created));

  await t.test("keeps an Operand with retainOnDelete", () => assertKept(sandbox, retained));
});

test("a hand-over names one stack, and leaves the objects untouched", async (t) => {
  const programOf = publish(sandbox, { payments: [{}], comments: [withWidgets("comments")] });
  const payments = (takeOverFrom?: string) => extension("payments", { namespace: "payments", takeOverFrom });
  const object = { ...widgetOf("comments", "board"), spec: { size: 1 } };
  const shop = await Stack.create(sandbox, programOf(payments()), { project: "shop", name: "prod" });
  const blog = await Stack.create(sandbox, programOf(extension("comments"), operand("board", "comments", { object })), {
    project: "blog",
    name: "prod",
  });
  await Promise.all([shop.ok.up(), blog.ok.up()]);
  const successor = await Stack.create(sandbox, "", { project: "successor" });
  const pods = await podsIn(sandbox, "payments");

  await t.test("a name that fits two projects' stacks is refused, with both listed", async () => {
    await successor.write(programOf(payments("prod")));
    assertNames(await successor.fails.up(), "organization/shop/prod", "organization/blog/prod");
    assert.equal((await recordOn(sandbox, "payments")).owner, "organization/shop/prod");
  });

  await t.test("the full name takes the extension over", async () => {
    await successor.write(programOf(payments("organization/shop/prod")));
    await successor.ok.up();
    assert.equal((await recordOn(sandbox, "payments")).owner, "organization/successor/test");
    assert.deepEqual(await podsIn(sandbox, "payments"), pods);
  });

  await t.test("an Operand moves to another stack, which alone can then delete it", async () => {
    const [before] = await readAll(sandbox, object);
    const taking = operand("board", "comments", { object, takeOverFrom: "organization/blog/prod" });
    const team = await Stack.create(sandbox, programOf(reference("comments"), taking));
    await team.ok.up();
    await blog.write(programOf(extension("comments")));
    await blog.ok.up();
    await assertKept(sandbox, [before]);
    assert.equal((await sandbox.get(object)).metadata.generation, before.metadata.generation);
    await team.ok.destroy();
    await assertGone(sandbox, [object]);
  });
});

test("a record that can't be read concerns its own package alone", async (t) => {
  const programOf = publish(sandbox, { healthy: [{}], hollow: [{}], futuristic: [{}] });
  const healthy = await Stack.create(sandbox, programOf());
  // The cluster serves records once any extension has been there.
  if (!(await sandbox.get({ ...crdOf("records"), metadata: { name: "extensions.pulumi-olm.dev" } }))) {
    await healthy.write(programOf(extension("healthy")));
    await healthy.ok.up();
    await healthy.ok.destroy();
  }
  const records = [
    await sandbox.apply(recordObject("hollow")),
    await sandbox.apply({ ...recordObject("futuristic"), spec: { format: 2, package: "futuristic" } }),
  ];
  t.after(() => Promise.all(records.map((record) => sandbox.delete(record))));

  await t.test("with no spec, or of a newer format, it is an error that names the package", async () => {
    // Pulumi prints the resources' names anyway, so they differ from the packages'.
    const stack = await Stack.create(
      sandbox,
      programOf(extension("first", { package: "hollow" }), extension("second", { package: "futuristic" })),
    );
    const output = await stack.fails.up();
    assertNames(output, "hollow", "futuristic");
    assertNoStackTrace(output);
    assert.doesNotMatch(output, /TypeError|Cannot read properties/);
    assert.deepEqual(await readAll(sandbox, ...records), records);
  });

  await t.test("another package is installed and destroyed", async () => {
    await healthy.write(programOf(extension("healthy")));
    await healthy.ok.up();
    const installed = await readAll(sandbox, operatorOf("healthy"), recordObject("healthy"));
    await healthy.ok.destroy();
    await assertGone(sandbox, installed);
    assert.deepEqual(await readAll(sandbox, ...records), records);
  });
});

test("a lost record is rebuilt", async (t) => {
  const versions = (name: string) => [1, 2, 3].map(() => withWidgets(name));
  const names = ["floating", "started", "headless"];
  const programOf = publish(sandbox, Object.fromEntries(names.map((name) => [name, versions(name)])));
  const pinned = (name: string) => extension(name, { version: "2.0.0" });
  const unpinned = [
    extension("floating", { version: undefined }),
    extension("started", { version: undefined, startingVersion: "1.0.0" }),
  ];
  const stack = await Stack.create(sandbox, programOf(...names.map(pinned)));
  await stack.ok.up();
  const lose = () => Promise.all(names.map((name) => sandbox.delete(recordObject(name))));
  const operators = await readAll(sandbox, operatorOf("floating"), operatorOf("started"));
  await lose();
  await stack.write(programOf(...unpinned, extension("headless", { version: undefined })));

  await t.test("with no object left to name the version, the state refuses a jump", async () => {
    await sandbox.delete(operatorOf("headless"));
    assert.match(await stack.ok.preview(), /rebuilds it from the objects of headless\.v2\.0\.0/);
    const metadata = { name: "headless.v2.0.0", namespace: "default" };
    await sandbox.delete({ apiVersion: "operators.coreos.com/v2", kind: "OperatorCondition", metadata });
    await stack.ok.refresh();
    assert.match(
      await stack.fails.preview(),
      /record of headless is lost.*from 2\.0\.0 to 3\.0\.0.*Set version: "2\.0\.0"/,
    );
  });

  await t.test("up stays at the running version, and neither goes to the head nor to startingVersion", async () => {
    await stack.write(programOf(...unpinned, pinned("headless")));
    assert.match(
      await stack.ok.up(),
      /record of floating is lost\. The update rebuilds it from the objects of floating\.v2\.0\.0/,
    );
    for (const name of names) assert.equal((await recordOn(sandbox, name)).installed.version, "2.0.0");
    const after = await readAll(sandbox, ...operators);
    assert.deepEqual(
      after.map(({ spec }) => spec),
      operators.map(({ spec }) => spec),
    );
  });

  await t.test("a record from an older backup is refused, as the update would downgrade", async () => {
    const { spec } = await sandbox.get(recordObject("floating"));
    const older = (value: unknown) => JSON.parse(JSON.stringify(value).replaceAll("2.0.0", "1.0.0"));
    await sandbox.patch(recordObject("floating"), {
      spec: { installed: older(spec.installed), inventory: older(spec.inventory) },
    });
    assert.match(
      await stack.fails.preview(),
      /record of floating says floating\.v1\.0\.0, but the cluster runs floating\.v2\.0\.0/,
    );
  });

  await t.test(
    "destroy removes the operators, and keeps a CRD that is in use or that the state says nothing of",
    async () => {
      // As the release before stored it.
      const exported = JSON.parse(await stack.pulumi("stack", "export"));
      const { outputs } = exported.deployment.resources.find(({ urn }) => urn.endsWith("Installation::headless"));
      Object.assign(outputs, { owner: undefined, removal: undefined });
      await stack.writeFile("state.json", JSON.stringify(exported));
      await stack.pulumi("stack", "import", "--file", "state.json");
      const kept = await readAll(
        sandbox,
        await sandbox.apply(widgetOf("started", "mine")),
        crdOf("started"),
        crdOf("headless"),
      );
      await lose();
      await stack.ok.destroy();
      await assertGone(sandbox, [
        crdOf("floating"),
        ...names.flatMap((name) => [operatorOf(name), recordObject(name)]),
      ]);
      await assertKept(sandbox, kept);
    },
  );
});
