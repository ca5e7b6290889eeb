import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pushCatalogOf } from "../images.js";
import type { Sandbox } from "../index.js";
import type { Operator } from "./operators.js";
import { TimedStack, type Timing } from "./timed-stack.js";

/** In seconds, but for the state. */
export interface Lifecycle {
  readonly up: number;
  readonly preview: number;
  readonly destroy: number;
  readonly stateBytes: number;
}

export async function measureFloor(sandbox: Sandbox): Promise<number> {
  const stack = await TimedStack.create(sandbox, "floor", 'require("@pulumi/pulumi");');
  await stack.run("up");
  return stack.typicalPreview();
}

function programFor(catalog: object, extensions: Readonly<Record<string, object>>): string {
  return `const olm = require("pulumi-olm");
const catalogs = [new olm.Catalog("catalog", ${JSON.stringify(catalog)})];
for (const [name, options] of Object.entries(${JSON.stringify(extensions)})) new olm.Extension(name, { catalogs, stableSeconds: 0, ...options });`;
}

/** The first `up` starts with an empty cache, so it pulls and parses the catalog and every bundle. */
export async function measureOurs(sandbox: Sandbox, operators: readonly Operator[]): Promise<Lifecycle> {
  const image = await pushCatalogOf(
    sandbox.registry,
    operators.map(({ directory }) => directory),
  );
  const program = programFor(
    { image },
    Object.fromEntries(operators.map((operator) => [operator.package, { config: operator.config }])),
  );
  const stack = await TimedStack.create(sandbox, "ours", program);
  const up = (await stack.run("up")).seconds;
  const { stateBytes } = stack;
  return { up, stateBytes, preview: await stack.typicalPreview(), destroy: (await stack.run("destroy")).seconds };
}

function writeSmallBundle(root: string, name: string): void {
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
  return { up: await stack.run("up", { memory: true }), preview: await stack.run("preview", { memory: true }) };
}
