import assert from "node:assert/strict";
import { test } from "node:test";
import { checkout } from "../../sandbox/checkout.js";
import { crd, writeBundle } from "../support/bundles.js";
import { installWithOlm } from "../support/olm.js";
import { useSandbox } from "../support/sandbox.js";
import { serveAsOperator } from "../support/serving.js";

// The command below needs the Kubernetes plugin, which can only be fetched before the private network is entered.
const sandbox = useSandbox({ olm: true });

test("the real OLM installs a bundle whose webhook then answers", async () => {
  sandbox.node.attach({ image: "example.com/widgets", start: (_pod, { files }) => serveAsOperator(files) });
  const folder = writeBundle(sandbox.tempFolder(), { crds: [crd()], webhooks: [{ type: "validating" }] });
  const { csv } = await installWithOlm(sandbox, folder);
  assert.equal(csv.metadata.name, "widgets.v1.0.0");
  const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "tiny" }, spec: { size: 0 } };
  await assert.rejects(sandbox.apply(widget), /too small/);
});

test("SANDBOX_OLM=on runs a command beside OLM, with opm, in a network of its own that has only loopback", async () => {
  const script = `
    readlink /proc/self/ns/net
    node -p 'Object.keys(os.networkInterfaces()).join()'
    kubectl get operatorgroups -n operators -o name
    opm version >/dev/null && exit 7`;
  const args = [`${checkout}/dist/sandbox/main.js`, "sh", "-c", script];
  const { code, stdout, output } = await sandbox.run("node", args, { env: { SANDBOX_OLM: "on" } });
  assert.equal(code, 7, output);
  const [network, ...rest] = stdout.trim().split("\n");
  assert.notEqual(network, (await sandbox.run("readlink", ["/proc/self/ns/net"])).stdout.trim());
  assert.deepEqual(rest, ["lo", "operatorgroup.operators.coreos.com/global-operators"]);
});
