import { join } from "node:path";
import { parseArgs } from "node:util";
import { messageOf, OlmError } from "../../provider/common/errors.js";
import { startSandbox } from "../index.js";
import { runTask } from "../task.js";
import { Campaign, type Verdict } from "./campaign.js";
import { batchesOf, casesOf, OPERATIONS, sampleOf, titleOf } from "./matrix.js";
import { FaultProxy } from "./proxy.js";

const USAGE = `Usage: npm run -s faults -- [--sample N] [--seed TEXT] [--only TEXT]...
Fails and kills Pulumi at each write of an install, an upgrade and a removal, and checks what becomes of the cluster.
  --sample N   run only N of the cases
  --seed TEXT  which N (default: 1)
  --only TEXT  run only the cases whose title holds this text, such as "kill upgrade"`;

interface Options {
  readonly sample?: string;
  readonly seed: string;
  readonly only: readonly string[];
  readonly help?: boolean;
}

function optionsFrom(args: string[]): Options {
  try {
    const { values } = parseArgs({
      args,
      options: {
        sample: { type: "string" },
        seed: { type: "string", default: "1" },
        only: { type: "string", multiple: true, default: [""] },
        help: { type: "boolean", short: "h" },
      },
    });
    if (values.sample !== undefined && !/^[1-9]\d*$/.test(values.sample))
      throw new OlmError(`--sample takes a whole number above 0, not "${values.sample}".`);
    return values;
  } catch (error) {
    throw new OlmError(`${messageOf(error)}\n${USAGE}`);
  }
}

async function judge(campaign: Campaign, { sample, seed, only }: Options): Promise<number> {
  const reference = await campaign.reference();
  const all = casesOf(reference.writes);
  const counts = OPERATIONS.map((operation) => `${operation} ${reference.writes[operation].length}`);
  console.log(`Writes without faults: ${counts.join(", ")}. They give ${all.length} cases.`);
  const wanted = all.filter((each) => only.some((text) => titleOf(each).includes(text)));
  if (wanted.length === 0) throw new OlmError(["--only matches none of the cases:", ...all.map(titleOf)]);
  const cases = sample === undefined ? wanted : sampleOf(wanted, Number(sample), seed);
  const verdicts: Verdict[] = [];
  for (const batch of batchesOf(cases)) {
    for await (const verdict of campaign.run(batch, reference)) {
      verdicts.push(verdict);
      console.log(`${verdict.problems.length === 0 ? "ok  " : "FAIL"} ${verdict.title}`);
      for (const problem of verdict.problems) console.log(problem.replace(/^/gm, "       "));
    }
  }
  const passed = verdicts.filter(({ problems }) => problems.length === 0).length;
  const others = verdicts.filter(({ of }) => !of).length;
  console.log(
    `${passed} of ${cases.length} cases passed${others > 0 ? `, but ${others} of the stacks' runs failed` : ""}.`,
  );
  return passed === cases.length && others === 0 ? 0 : 1;
}

runTask(async (args) => {
  const options = optionsFrom(args);
  if (options.help) {
    console.log(USAGE);
    return 0;
  }
  const sandbox = await startSandbox();
  let proxy: FaultProxy | undefined;
  try {
    proxy = await FaultProxy.start(sandbox.api.credentials, join(sandbox.folder, "proxy-kubeconfig"));
    return await judge(new Campaign(sandbox, proxy), options);
  } finally {
    proxy?.stop();
    await sandbox.stop();
  }
});
