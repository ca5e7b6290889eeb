import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { bundleFiles, crd } from "../support/bundles.js";
import { packageBlobs } from "../support/catalog-servers-suite.js";
import { jsonLines } from "../support/catalog-servers.js";
import { program, recordOn } from "../support/installed.js";
import { startRegistry } from "../support/registry.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

test("an install goes through the cluster's mirror sets, with a login plugin in KUBECONFIG's content", async (t) => {
  const [source, mirror] = [await startRegistry(), await startRegistry()];
  t.after(() => Promise.all([source.stop(), mirror.stop()]));
  const { digest } = await mirror.push("site/widgets:v1", { layers: [[...bundleFiles()]] });
  const image = `${source.host}/widgets@${digest}`;
  const blobs = packageBlobs("widgets").map((blob) => (blob.image ? { ...blob, image } : blob));
  const labels = { "operators.operatorframework.io.index.configs.v1": "/configs" };
  await mirror.push("site/hub:v1", { labels, layers: [{ "configs/all.json": jsonLines(blobs) }] });
  const entry = { source: source.host, mirrors: [`${mirror.host}/site`], mirrorSourcePolicy: "NeverContactSource" };
  for (const pull of ["Digest", "Tag"]) {
    const [kind, spec] = [`Image${pull}MirrorSet`, { [`image${pull}Mirrors`]: [entry] }];
    await sandbox.apply(crd({ group: "config.openshift.io", kind, scope: "Cluster" }));
    await sandbox.apply({ apiVersion: "config.openshift.io/v1", kind, metadata: { name: "site" }, spec });
  }

  const kubeconfig = JSON.parse(
    readFileSync(
      await sandbox.kubeconfigFor("deployer", [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }]),
      "utf8",
    ),
  );
  const apiVersion = "client.authentication.k8s.io/v1beta1";
  const credential = JSON.stringify({ apiVersion, kind: "ExecCredential", status: kubeconfig.users[0].user });
  // The Kubernetes provider runs the plugin too, so the prompt says whether Node is the caller.
  const script = `printf 'Log in, %s on %s' "\${CALLER:-provider}" "$(ps -o args= -p $PPID | grep -qE '^[^ ]*node ' && echo node)" >&2; echo "$0"`;
  kubeconfig.users[0].user = { exec: { apiVersion, command: "sh", args: ["-c", script, credential] } };
  const stack = await Stack.create(
    sandbox,
    program(`
      process.env.CALLER = "program";
      const provider = new (require("@pulumi/kubernetes").Provider)("site", {});
      const catalogs = [new olm.Catalog("hub", { image: "${source.host}/hub:v1" }, { provider })];
      new olm.Extension("widgets", { catalogs }, { provider });`),
    { env: { KUBECONFIG: JSON.stringify(kubeconfig) } },
  );
  const output = await stack.ok.up();
  assert.match(output, /Log in, program on node/);
  assert.match(output, /Log in, provider on node/);
  assert.deepEqual((await recordOn(sandbox, "widgets")).installed.source, { image });
  assert.deepEqual(source.requests, []);
});
