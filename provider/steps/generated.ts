import { holdersOfGenerated, settleGenerated } from "../decide/generated.js";
import { refOf } from "../k8s/objects.js";
import type { Hop } from "../model/change.js";
import { seen } from "../model/live.js";
import { observeAll } from "../observe/objects.js";
import { attemptOf, type ChangeState, type Step } from "./step.js";

/** Decides which of a hop's generated values the cluster already has. */
export function settleValues({ cluster }: ChangeState, hop: Hop): Step {
  return {
    name: "generated values",
    preview(projection) {
      if (hop.generated) projection.hop.generated = { marks: settleGenerated(hop, projection).marks };
    },
    async run(rollout) {
      if (!hop.generated) return;
      const attempt = attemptOf(rollout);
      // A value that can't be read must not be replaced, so a failure ends the hop.
      const live = await observeAll(holdersOfGenerated(hop), async (each) => ({
        live: seen(await cluster.get(refOf(each))),
      }));
      attempt.generated = settleGenerated(hop, { live });
      attempt.renewAt = attempt.generated.renewAt;
      for (const value of attempt.generated.values ?? [])
        if (typeof value === "string") rollout.run.reporter.conceal(value);
    },
  };
}
