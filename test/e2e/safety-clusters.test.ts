import assert from "node:assert/strict";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { refusal } from "../../sandbox/faults/proxy.js";
import { contentsOf } from "../support/installed.js";
import {
  assertGone,
  assertKept,
  code,
  crdOf,
  extension,
  operand,
  operatorOf,
  publish,
  reference,
  readAll,
  widgetOf,
  withWidgets,
} from "../support/programs.js";
import { proxyFor } from "../support/proxy.js";
import { useSandbox, writeKubeconfig, type TestSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const one = useSandbox();
const two = useSandbox({ kubernetesPlugin: false });

/** The path of a kubeconfig with which all can be read but `kube-system`, whose UID tells clusters apart. */
async function anonymousKubeconfig(t: TestContext, sandbox: TestSandbox) {
  const proxy = await proxyFor(t, sandbox);
  proxy.intercept = async ({ url }, forward) =>
    url.pathname === "/api/v1/namespaces/kube-system" ? refusal(403, "the proxy hides kube-system") : forward();
  return proxy.kubeconfig;
}

test("two clusters whose kube-system can't be read stay two", async (t) => {
  const kubeconfigs = { one: await anonymousKubeconfig(t, one), two: await anonymousKubeconfig(t, two) };
  const programOf = publish(one, { dropped: [{}], staying: [withWidgets("staying")] });
  const providers = Object.entries(kubeconfigs).map(
    ([name, kubeconfig]) =>
      `const ${name} = new (require("@pulumi/kubernetes").Provider)("${name}", ${JSON.stringify({ kubeconfig })});`,
  );
  const widget = widgetOf("staying", "main");
  const on = (cluster: string, name: string) =>
    extension(`${name}-${cluster}`, { package: name }, { provider: code(cluster) });
  const allOn = (cluster: string) => [
    on(cluster, "dropped"),
    on(cluster, "staying"),
    operand(`main-${cluster}`, `staying-${cluster}`, { object: widget }),
  ];
  const stack = await Stack.create(one, programOf(...providers, ...allOn("one"), ...allOn("two")));
  await stack.ok.up();
  const onOne = await readAll(one, operatorOf("dropped"), operatorOf("staying"), widget);
  const onTwo = await readAll(two, operatorOf("staying"), crdOf("staying"));
  await stack.write(programOf(...providers, ...allOn("one"), on("two", "staying")));
  await stack.ok.up();

  await t.test("what is dropped from one of them stays on the other", () => assertKept(one, onOne));

  await t.test("a package leaves one of them while the other still declares it", () =>
    assertGone(two, [operatorOf("dropped")]),
  );

  await t.test("an operand leaves one of them while the other still declares it", () => assertGone(two, [widget]));

  await t.test("a kubeconfig that is pointed at the other deletes nothing there", async () => {
    const theirs = await two.apply(widget);
    await copyFile(kubeconfigs.two, kubeconfigs.one);
    await stack.write(programOf(...providers, on("one", "dropped")));
    assert.match(await stack.fails.up(), /the kubeconfig now reaches another/);
    await assertGone(two, [operatorOf("dropped")]);
    const targets = ["dropped", "staying"].flatMap((name) => ["--target", `**:Extension::${name}-one`]);
    await stack.destroy(...targets, "--target-dependents", "--continue-on-error");
    await assertKept(two, [...onTwo, theirs]);
  });
});

test("a switched context is refused before any write, for an extension and for an Operand", async () => {
  const programOf = publish(one, { switched: [withWidgets("switched")] });
  const KUBECONFIG = join(one.tempFolder(), "config");
  const stackOf = (...statements: string[]) => Stack.create(one, programOf(...statements), { env: { KUBECONFIG } });
  const [platform, tenant, neighbour] = [
    await stackOf(extension("switched")),
    await stackOf(reference("switched"), operand("main", "switched")),
    await stackOf(extension("switched")),
  ];
  writeKubeconfig(KUBECONFIG, { one, two });
  await platform.setConfig("kubernetes:deleteUnreachable", "true");
  await platform.ok.up();
  await tenant.ok.up();
  writeKubeconfig(KUBECONFIG, { two, one });
  const before = await contentsOf(two);
  assert.match(await platform.fails.up(), /the kubeconfig now reaches another.*Switch the context back/);
  assert.match(await platform.fails.up("--refresh"), /reaches another cluster than the one/);
  assert.deepEqual(await contentsOf(two), before);
  await neighbour.ok.up();
  assert.match(await tenant.fails.up(), /the kubeconfig now reaches another/);
  await assertGone(two, [widgetOf("switched", "main")]);
});
