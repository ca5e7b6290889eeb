// A new version may start well and then break what it manages. So what was ready before a hop must be ready after it.
import { setTimeout as sleep } from "node:timers/promises";
import { Run } from "../apply/run.js";
import { deadlineIn } from "../common/async.js";
import { messageOf, OlmError } from "../common/errors.js";
import { digestOf } from "../common/fingerprint.js";
import { someOf } from "../common/plural.js";
import { restartsOf } from "../decide/restarts.js";
import { crdRef, isCrd, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { hasCode, isWebhookDown } from "../kube/errors.js";
import type { Action } from "../model/action.js";
import { objectsIn, type Change, type Hop } from "../model/change.js";
import { note } from "../model/findings.js";
import { liveIn, valueOf } from "../model/live.js";
import type { ExtensionRecord } from "../model/record.js";
import { compareVersions } from "../model/versions.js";
import { reportingResources, unreadyText, type Reporting } from "../observe/custom-resources.js";
import { need, resourceOfCrd } from "./needs.js";
import type { ChangeState, Step } from "./step.js";

/** Thousands of objects take a while to list, and an operator longer to roll them. */
const LONGEST_PAUSE = 10_000;
const MOST_NAMED = 10;

/** Short, as the record holds one for each. */
function idOf({ metadata }: KubeObject): string {
  return digestOf(metadata.uid).slice(-8);
}

function crdsOf(hop: Hop): ObjectRef[] {
  return objectsIn(hop).map(refOf).filter(isCrd);
}

/** Whether the hop replaces an operator that already has objects to look after. */
function replacesOperator(
  change: Change,
  hop: Hop,
  record: ExtensionRecord | undefined,
  actions: readonly Action[],
): boolean {
  if (change.operandHealth === false || !(record?.installed ?? change.adopt)) return false;
  return record?.installed?.digest !== hop.release.digest || restartsOf(actions, hop, record).size > 0;
}

async function resourcesOf(run: Run, name: string): Promise<Reporting[]> {
  const ref = crdRef(name);
  const known = run.lastSeen.of(ref);
  const crd = known ? valueOf(known) : await run.cluster.get(ref);
  return crd ? reportingResources(run.cluster, crd) : [];
}

/** Notes which custom resources are ready, in the record, so that the next run knows them too. */
export function noteReadyResources({ change }: ChangeState, hop: Hop): Step {
  return {
    name: "custom resources",
    async run({ run, previewed }) {
      if (!replacesOperator(change, hop, run.record, previewed)) return;
      const lists = crdsOf(hop).map(async ({ name }) => {
        // The upgrade may be what mends a dead conversion webhook, behind which nothing is ready.
        const all = await resourcesOf(run, name).catch((error: unknown) => {
          if (isWebhookDown(error)) return [];
          throw error;
        });
        const ready = all.filter(({ health }) => health.state === "current").map(({ object }) => idOf(object));
        return [name, [...new Set([...(run.record.awaited?.[name]?.split(" ") ?? []), ...ready])].join(" ")] as const;
      });
      const awaited = (await Promise.all(lists)).filter(([, ids]) => ids !== "");
      run.locked.note({
        is: "resources-awaited",
        awaited: awaited.length > 0 ? Object.fromEntries(awaited) : undefined,
      });
    },
  };
}

/** A line for each awaited object that isn't ready, and whether their operator has given up on all of them. */
async function unready(
  run: Run,
  awaited: Readonly<Record<string, string>>,
): Promise<{ lines: string[]; isFinal: boolean }> {
  const lists = Object.entries(awaited).map(async ([name, ids]) => {
    const wanted = new Set(ids.split(" "));
    try {
      const left = (await resourcesOf(run, name)).filter(
        ({ object, health }) => health.state !== "current" && wanted.has(idOf(object)),
      );
      return left.map((each) => ({ line: unreadyText(each, run.record), isFinal: each.health.state === "failed" }));
    } catch (error) {
      return [{ line: `The objects of ${name} can't be listed: ${messageOf(error)}`, isFinal: hasCode(error, 403) }];
    }
  });
  const left = (await Promise.all(lists)).flat();
  return { lines: left.map(({ line }) => line), isFinal: left.every(({ isFinal }) => isFinal) };
}

async function waitForResources(run: Run, { operandHealth, removal }: Change): Promise<void> {
  const { awaited, installed, previous } = run.record;
  if (!awaited || operandHealth === false) return;
  const deadline = deadlineIn(removal.timeoutSeconds);
  let left = await unready(run, awaited);
  for (let pause = 500; !left.isFinal && Date.now() < deadline; pause = Math.min(pause * 1.5, LONGEST_PAUSE)) {
    run.reporter.progress(`waiting for its custom resources to be ready again: ${left.lines.length} left`);
    await sleep(Math.min(pause, deadline - Date.now()));
    left = await unready(run, awaited);
  }
  if (left.lines.length === 0) return run.locked.note({ is: "resources-awaited", awaited: undefined });
  const back = previous
    ? ` To go back, set version: "${previous.version}", or use the lock from \`pulumi-olm history ${run.package} --lock ${previous.version}\`.`
    : "";
  throw new OlmError(
    `${run.package} ${installed?.version} runs, but custom resources that were ready before it aren't now:\n  ${someOf(left.lines, MOST_NAMED, "\n  ")}\n` +
      `It isn't rolled back, as it may have migrated their data.${back} The next \`pulumi up\` waits again, unless you set operandHealth: false.`,
  );
}

/** After a hop: waits until what was ready before it is ready again. */
export function awaitResources({ change }: ChangeState, hop: Hop): Step {
  return {
    name: "custom resources",
    findings(survey, isPreview) {
      const crds = crdsOf(hop).filter((ref) => liveIn(survey, ref));
      const waits = survey.record?.awaited ?? replacesOperator(change, hop, survey.record, survey.actions);
      if (!isPreview || !waits || change.operandHealth === false || crds.length === 0 || hop !== change.hops.at(-1))
        return [];
      const names = someOf(
        crds.map(({ name }) => name),
        3,
      );
      const text = `After each hop, the update waits until the objects of ${names} that were ready before it are ready again.`;
      return [note("resources-awaited", text)];
    },
    needs: () => ({ caller: crdsOf(hop).flatMap((crd) => need(["list"], resourceOfCrd(crd))) }),
    run: ({ run }) => waitForResources(run, change),
  };
}

/** Before an upgrade: finishes the wait that the last run left. Going back, or another config, may be the cure. */
export function awaitLastRun({ change }: ChangeState): Step {
  return {
    name: "custom resources",
    async run({ run }) {
      const [{ installed, underway }, [first]] = [run.record, change.hops];
      if (installed && first && underway === undefined && compareVersions(first.release, installed) > 0)
        await waitForResources(run, change);
    },
  };
}
