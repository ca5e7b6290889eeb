import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../sandbox/checkout.js";
import { start } from "../../sandbox/processes.js";
import { assertKept, coreObject, extension, operatorOf, publish, readAll } from "../support/programs.js";
import { killAt, proxyFor } from "../support/proxy.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const faults = (...args: string[]) =>
  start(process.execPath, [join(checkout, "dist/sandbox/faults/main.js"), ...args]).result;

test("a sample of failed and killed writes does no harm, and the next run converges", async () => {
  const { code, output, stdout } = await faults("--sample", "14", "--seed", "1");
  assert.equal(code, 0, output);
  assert.match(stdout, /^14 of 14 cases passed\.$/m);
  for (const fault of ["fail", "kill"]) {
    for (const operation of ["install", "upgrade", "removal"])
      assert.match(stdout, new RegExp(`^ok +${fault} ${operation} at`, "m"));
  }
  assert.match(stdout, /^ok +kill install at .*, then destroy$/m);
});

test("kill an adoption at its Deployment, then destroy: the user's operator keeps what it now names", async (t) => {
  const proxy = await proxyFor(t, sandbox);
  const programOf = publish(sandbox, { adopted: [{}] });
  const labels = { app: "adopted" };
  const template = {
    metadata: { labels },
    spec: { containers: [{ name: "manager", image: "example.com/adopted:v1.0.0" }] },
  };
  const theirs = await sandbox.apply({
    ...operatorOf("adopted"),
    spec: { selector: { matchLabels: labels }, template },
  });
  const env = { KUBECONFIG: proxy.kubeconfig };
  const stack = await Stack.create(sandbox, programOf(extension("adopted", { adopt: true })), { env });
  await killAt(
    stack,
    "up",
    proxy,
    ({ url, body }) => url.pathname.endsWith("/deployments/adopted") && body.includes("OPERATOR_CONDITION_NAME"),
  );
  const account = (await sandbox.get(theirs)).spec.template.spec.serviceAccountName;
  const bindings = await sandbox.list({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "RoleBinding",
    namespace: "default",
  });
  assert.notEqual(bindings.length, 0);
  const needed = await readAll(sandbox, theirs, coreObject("ServiceAccount", account, "default"), ...bindings);
  await stack.ok.destroy();
  await assertKept(sandbox, needed);
});

test("kill a removal at a Job's createOnly Secret, then up: the Job fills it again", async (t) => {
  const proxy = await proxyFor(t, sandbox);
  const secret = coreObject("Secret", "generated", "default");
  const data = { key: btoa("made by the Job") };
  sandbox.node.attach({ image: "filler", start: async () => void (await sandbox.patch(secret, { data })) });
  const template = { spec: { restartPolicy: "Never", containers: [{ name: "fill", image: "filler:1" }] } };
  const job = { apiVersion: "batch/v1", kind: "Job", metadata: { name: "fill" }, spec: { template } };
  const prerequisites = [{ object: secret, createOnly: true }, { object: job }];
  const program = publish(sandbox, { filled: [{}] })(extension("filled", { prerequisites }));
  const stack = await Stack.create(sandbox, program, { env: { KUBECONFIG: proxy.kubeconfig } });
  await stack.ok.up();
  await killAt(
    stack,
    "destroy",
    proxy,
    ({ method, url }) => method === "DELETE" && url.pathname.endsWith("/secrets/generated"),
  );
  await stack.ok.up();
  assert.deepEqual((await sandbox.get(secret)).data, data);
});
