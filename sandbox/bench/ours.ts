import { rmSync } from "node:fs";
import { pushCatalogOf } from "../images.js";
import type { Sandbox } from "../index.js";
import { cacheOf } from "./distant-cluster.js";
import type { Contender } from "./lifecycle.js";
import type { Operator } from "./operators.js";
import { TimedStack } from "./timed-stack.js";

export function programFor(catalog: object, extensions: Readonly<Record<string, object>>): string {
  return `const olm = require("pulumi-olm");
const catalogs = [new olm.Catalog("catalog", ${JSON.stringify(catalog)})];
const extensions = Object.entries(${JSON.stringify(extensions)}).map(([name, options]) => new olm.Extension(name, { catalogs, stableSeconds: 0, ...options }));`;
}

/** The first preview and the first `up` each start with an empty cache, so they pull and parse every bundle. */
export async function ours(sandbox: Sandbox, operators: readonly Operator[]): Promise<Contender> {
  const push = (folders: string[], tag: string): Promise<string> =>
    pushCatalogOf(sandbox.registry, folders, `catalog:${tag}`);
  const folders = operators.map(({ directory }) => directory);
  const first = await push(folders, "first");
  const second = await push([...folders, ...operators.map(({ next }) => next.directory)], "second");
  const extensions = Object.fromEntries(
    operators.map(({ package: name, config }) => [name, { config, updatePolicy: "automatic" }]),
  );
  const stack = await TimedStack.create(sandbox, "ours", programFor({ image: first }, extensions));
  return {
    steps: stack.steps,
    prepare(step) {
      if (step === "firstPreview" || step === "up") rmSync(cacheOf(sandbox), { recursive: true, force: true });
      if (step === "upgrade") stack.write("index.js", programFor({ image: second }, extensions));
    },
  };
}
