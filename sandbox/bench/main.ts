import { cpus, totalmem } from "node:os";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { OlmError } from "../../provider/common/errors.js";
import { connectCluster } from "../../provider/kube/cluster.js";
import { corpusFolder, corpusSkip } from "../corpus.js";
import { startSandbox, type Sandbox } from "../index.js";
import { table } from "../table.js";
import { runTask } from "../task.js";
import { measureCatalog } from "./catalog.js";
import { measureFloor, measureOurs, measureScale } from "./lifecycle.js";
import { measureMirror } from "./mirror.js";
import { chooseOperators } from "./operators.js";
import { measurePeer } from "./peer.js";
import { catalogRows, lifecycleRows, mirrorRows, scaleRows, type Row } from "./rows.js";

const OPERATORS = 25;
const EXTENSIONS = 10;
const CATALOG_BYTES = 30e6;

async function inSandbox(kubernetesPlugin: boolean, work: (sandbox: Sandbox) => Promise<Row[]>): Promise<Row[]> {
  const sandbox = await startSandbox({ kubernetesPlugin });
  return work(sandbox).finally(() => sandbox.stop());
}

async function lifecycle(sandbox: Sandbox, packages: string, withPeer: boolean): Promise<Row[]> {
  // Not the cache of the measured runs, which must start empty.
  process.env.PULUMI_OLM_CACHE = resolve(sandbox.folder, "set-up-cache");
  const discovery = await connectCluster({ kubeconfig: sandbox.kubeconfig }).discovery();
  const operators = await chooseOperators(packages, OPERATORS, (api) => discovery.find(api) !== undefined);
  const objects = operators.flatMap((operator) => operator.objects);
  console.log(
    `${operators.length} operators, ${objects.length} objects, ${(JSON.stringify(objects).length / 1e6).toFixed(1)} MB: ${operators.map((operator) => operator.package).join(", ")}`,
  );
  const floor = await measureFloor(sandbox);
  const ours = await measureOurs(sandbox, operators);
  return lifecycleRows(ours, floor, withPeer ? await measurePeer(sandbox, operators) : undefined);
}

runTask(async (args) => {
  const options = {
    quick: { type: "boolean", default: false },
    only: { type: "string" },
    registry: { type: "string" },
  } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const packages = (): string => {
    if (positionals[0] !== undefined) return resolve(process.env.INIT_CWD ?? ".", positionals[0]);
    if (corpusSkip)
      throw new OlmError(
        "Usage: npm run bench -- <folder of packages> [--quick] [--only catalog|mirror|scale|lifecycle]",
      );
    return corpusFolder("bundles");
  };
  const parts: Record<string, () => Promise<Row[]>> = {
    catalog: async () => catalogRows(await measureCatalog(CATALOG_BYTES), await measureCatalog(10 * CATALOG_BYTES)),
    mirror: async () =>
      mirrorRows(await measureMirror(values.registry && resolve(process.env.INIT_CWD ?? ".", values.registry))),
    scale: () =>
      inSandbox(false, async (sandbox) =>
        scaleRows(await measureScale(sandbox, EXTENSIONS), await measureScale(sandbox, 10 * EXTENSIONS)),
      ),
    lifecycle: () => inSandbox(!values.quick, (sandbox) => lifecycle(sandbox, packages(), !values.quick)),
  };
  if (values.only !== undefined && !(values.only in parts))
    throw new OlmError(`--only takes one of ${Object.keys(parts).join(", ")}.`);
  console.log(
    `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`,
  );
  for (const [name, measure] of Object.entries(parts)) {
    if ((values.only ?? name) === name)
      console.log(`\n${table(["Work", "Result", "Target", "Verdict"], await measure())}\n`);
  }
  return 0;
});
