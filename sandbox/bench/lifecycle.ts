import { OlmError } from "../../provider/common/errors.js";
import { textAt } from "../../provider/common/json.js";
import { isNamespace } from "../../provider/k8s/kinds.js";
import { describe, isCrd, keyOf, type KubeObject } from "../../provider/k8s/objects.js";
import { METADATA_ONLY } from "../cluster/api.js";
import type { Sandbox } from "../index.js";
import { waitFor } from "../wait.js";
import { costOf, type Cost } from "./distant-cluster.js";
import { NEXT_VERSION_MARK } from "./next-version.js";
import type { Operator } from "./operators.js";

export type Step = "firstPreview" | "up" | "preview" | "refresh" | "upgrade" | "destroy";

/** One way to install the operators. */
export interface Contender {
  /** Without the steps that it has no command for. */
  readonly steps: Partial<Record<Step, () => Promise<unknown>>>;
  /** Runs before each step, and isn't timed. */
  prepare?(step: Step): unknown;
}

export type Samples = Record<Step, Cost[]>;

const STEPS: readonly Step[] = ["firstPreview", "up", "preview", "refresh", "upgrade", "destroy"];
const REPEATABLE: readonly Step[] = ["firstPreview", "preview", "refresh"];
const LONGEST_REMOVAL_SECONDS = 600;

/** A contender that skipped some of the work would look quick. */
async function assertInstalled({ api }: Sandbox, objects: readonly KubeObject[], upgraded: boolean): Promise<void> {
  for (const object of objects) {
    const live = await api.request("GET", await api.pathOf(object), undefined, {
      accept: object.kind === "Deployment" ? "application/json" : METADATA_ONLY,
    });
    const mark = textAt(live, "spec", "template", "metadata", "annotations", NEXT_VERSION_MARK);
    if (object.kind === "Deployment" && (mark !== undefined) !== upgraded)
      throw new OlmError(`${describe(object)} is at the wrong version.`);
  }
}

/** Helm returns before the namespaces have gone, so each contender's clock runs until then. */
async function untilRemoved({ api }: Sandbox, objects: readonly KubeObject[]): Promise<void> {
  for (const object of objects.filter((each) => isNamespace(each) || isCrd(each)))
    await waitFor(`${keyOf(object)} to go`, async () => !(await api.get(object)), LONGEST_REMOVAL_SECONDS);
}

/** Takes a contender through its steps, and repeats those that change nothing. */
export async function measureLifecycle(
  sandbox: Sandbox,
  name: string,
  contender: Contender,
  operators: readonly Operator[],
  repeats: number,
): Promise<Samples> {
  const samples: Samples = { firstPreview: [], up: [], preview: [], refresh: [], upgrade: [], destroy: [] };
  const objects = operators.flatMap((operator) => operator.objects);
  const next = operators.flatMap((operator) => operator.next.objects);
  for (const step of STEPS) {
    const run = contender.steps[step];
    if (!run) continue;
    while (samples[step].length < (REPEATABLE.includes(step) ? repeats : 1)) {
      await contender.prepare?.(step);
      const cost = await costOf(sandbox, async () => {
        await run();
        if (step === "destroy") await untilRemoved(sandbox, objects);
      });
      console.error(`${name}: ${step} took ${cost.seconds.toFixed(1)} s`);
      samples[step].push(cost);
    }
    if (step === "up") await assertInstalled(sandbox, objects, false);
    if (step === "upgrade") await assertInstalled(sandbox, next, true);
  }
  return samples;
}
