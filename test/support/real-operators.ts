import { join } from "node:path";
import { realProgram } from "../../sandbox/node/real-program.js";
import type { RealOperator } from "../../sandbox/tools/operators.js";
import { provide, settingsFrom } from "../../sandbox/tools/provisioner.js";
import { corpusFolder } from "./corpus.js";
import type { TestSandbox } from "./sandbox.js";

export { jaeger, kubeGreen } from "../../sandbox/tools/operators.js";

export function bundleFolderOf({ package: name, version }: RealOperator) {
  return join(corpusFolder("bundles"), "operators", name, version);
}

/** Has the node run an operator's own program, built on first use. Gives a list that grows with all its pods' logs. */
export async function runForReal(sandbox: TestSandbox, operator: RealOperator) {
  const { path } = await provide(operator.tool, settingsFrom(process.env));
  const log: string[] = [];
  const { node, folder } = await sandbox.start();
  node.attach(realProgram({ image: operator.image, path, folder, onLog: (line) => log.push(line) }));
  return log;
}
