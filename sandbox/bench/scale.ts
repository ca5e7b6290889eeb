import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Sandbox } from "../index.js";
import { programFor } from "./ours.js";
import { TimedStack, type Timing } from "./timed-stack.js";

export function writeSmallBundle(root: string, name: string): void {
  const pod = {
    metadata: { labels: { app: name } },
    spec: { serviceAccountName: name, containers: [{ name, image: `example.com/${name}` }] },
  };
  const install = {
    permissions: [
      { serviceAccountName: name, rules: [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get"] }] },
    ],
    deployments: [{ name, spec: { selector: { matchLabels: { app: name } }, template: pod } }],
  };
  const files = {
    "metadata/annotations.yaml": {
      annotations: {
        "operators.operatorframework.io.bundle.package.v1": name,
        "operators.operatorframework.io.bundle.channels.v1": "stable",
      },
    },
    "manifests/csv.yaml": {
      apiVersion: "operators.coreos.com/v1alpha1",
      kind: "ClusterServiceVersion",
      metadata: { name: `${name}.v1.0.0` },
      spec: {
        version: "1.0.0",
        installModes: [{ type: "AllNamespaces", supported: true }],
        install: { strategy: "deployment", spec: install },
      },
    },
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(join(root, name, "1.0.0", path, ".."), { recursive: true });
    writeFileSync(join(root, name, "1.0.0", path), JSON.stringify(content));
  }
}

/** Installs this many small, alike extensions, and leaves them. */
export async function measureScale(sandbox: Sandbox, count: number): Promise<{ up: Timing; preview: Timing }> {
  const names = Array.from({ length: count }, (_, index) => `of-${count}-number-${index}`);
  const program = programFor({ packagesDirectory: "packages" }, Object.fromEntries(names.map((name) => [name, {}])));
  const stack = await TimedStack.create(sandbox, `scale-${count}`, program);
  for (const name of names) writeSmallBundle(join(stack.folder, "packages"), name);
  return { up: await stack.measure("up"), preview: await stack.measure("preview") };
}
