import { Grace } from "../apply/grace.js";
import { Journal } from "../apply/journal.js";
import { ensureSharedCrd } from "../apply/shared-crds.js";
import { workOf } from "../decide/work.js";
import { isNamespace } from "../k8s/kinds.js";
import { refOf } from "../k8s/objects.js";
import { objectsIn, objectsOfChange, type Hop } from "../model/change.js";
import { isOperatorCondition, operatorConditionCrd } from "../model/operator-condition.js";
import { observeAhead } from "../observe/objects.js";
import { recordCrd } from "../record/crd.js";
import { need, resourceOfCrd } from "./needs.js";
import { attemptOf, type ChangeState, type Step } from "./step.js";

/** Before the first hop: takes back objects that the record has lost, and creates the CRD of OperatorConditions. */
export function prepare({ cluster, change, recovered, live }: ChangeState): Step {
  const event = { is: "recovered", objects: recovered } as const;
  return {
    name: "preparation",
    preview: (projection) => projection.note(event),
    needs: ({ discovery, on }) => ({
      caller: [
        ...need(["get", "list", "create", "update", "delete"], resourceOfCrd(recordCrd)),
        ...[operatorConditionCrd, recordCrd]
          .filter((crd) => !discovery.resources.some(({ group, plural }) => `${plural}.${group}` === crd.metadata.name))
          .flatMap((crd) => on(["get", "create"], crd)),
      ],
    }),
    async run({ run }) {
      if (objectsOfChange(change).some(isOperatorCondition)) await ensureSharedCrd(cluster, operatorConditionCrd);
      run.locked.note(event);
      run.lastSeen.noteAll(live);
    },
  };
}

/** Lists the hop's objects in the record. From here until `commit`, a failure rolls the hop back. */
export function begin({ cluster, change }: ChangeState, hop: Hop): Step {
  const objects = objectsIn(hop);
  return {
    name: "start",
    preview(projection) {
      projection.hop = { resumes: projection.record.underway !== undefined, certificates: [] };
      projection.note({ is: "hop-started", change, hop });
    },
    async run(rollout) {
      const { run, previewed } = rollout;
      const before = run.record;
      const work = workOf(before, change);
      const idle = previewed.every((action) => action.do === "leave") && (!work || work.isBookkeeping);
      const namespaces = objects.map(refOf).filter((ref) => isNamespace(ref) && run.lastSeen.of(ref)?.is !== "absent");
      const [justRead] = await Promise.all([
        observeAhead(cluster, namespaces),
        run.locked.save({ is: "hop-started", change, hop, idle }),
      ]);
      rollout.attempt = {
        change,
        hop,
        before,
        journal: new Journal(),
        grace: new Grace(change.graceSeconds, objects),
        applied: [],
        justRead: new Map(justRead),
        execution: { ...run.execution(), rollsBack: change.rollback },
        certificates: [],
        resumes: before.underway !== undefined,
      };
    },
  };
}

/** Makes the hop the last healthy version. */
export function commit({ change }: ChangeState, hop: Hop): Step {
  return {
    name: "end",
    preview: (projection) => projection.note({ is: "hop-succeeded", change, hop, retired: projection.hop.retired }),
    async run(rollout) {
      const { renewAt, retired } = attemptOf(rollout);
      await rollout.run.locked.save({ is: "hop-succeeded", change, hop, renewAt, retired });
      rollout.attempt = undefined;
    },
  };
}
