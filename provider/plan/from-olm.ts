import { blocker, warning, type Finding } from "../model/findings.js";
import type { OlmOrigin } from "../model/record.js";
import { unmetWithout } from "../resolve/index.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import type { ExtensionRequest } from "./request.js";
import type { Selection } from "./selection.js";

type Request = Pick<ExtensionRequest, "package" | "options">;

/** How OLM runs the operator that a request is to take over, or ran it before an unfinished takeover. */
export function olmOriginOf({ package: name, options }: Request, facts?: ClusterFacts): OlmOrigin | undefined {
  const record = recordIn(facts, name);
  if (!options.adopt || record?.installed) return undefined;
  const asks = options.adopt !== true && options.adopt.olm === true;
  return (asks ? facts?.olm.find((each) => each.package === name)?.origin : undefined) ?? record?.fromOlm;
}

/**
 * OLM subscribes to a missing dependency by itself, so an operator can leave it only after those that need it there.
 * `before` are the packages that this run takes over first.
 */
export function olmDependents(request: Request, facts: ClusterFacts | undefined, before: readonly string[]): Finding[] {
  const origin = olmOriginOf(request, facts);
  const neighbours = (facts?.olm ?? []).filter((each) => origin && each.origin?.namespace === origin.namespace);
  const leaving = neighbours.find((each) => each.package === request.package);
  if (!leaving || leaving.paused) return [];
  const staying = neighbours.filter((each) => each !== leaving && !each.paused && !before.includes(each.package));
  return staying.flatMap((dependent) =>
    unmetWithout(leaving, dependent, staying).map((need) => ({
      ...blocker(
        "olm-would-reinstall",
        `OLM would install ${request.package} again, as its ${dependent.object} needs ${need}. Take ${dependent.package} over first: put both in one ExtensionSet, or name it in dependsOn for this run.`,
      ),
      curable: true,
    })),
  );
}

/** Something has subscribed to an installed package, as a GitOps tool that still lists its Subscription would. */
export function olmReturned({ package: name }: Request, facts: ClusterFacts | undefined): Finding[] {
  const rival = recordIn(facts, name)?.installed && facts?.olm.find((each) => each.package === name);
  if (!rival) return [];
  const text = `OLM manages ${name} too, through ${rival.object}, so what runs may not be what this stack says. No update can go ahead. Remove the extension, which keeps what OLM has marked as its own, and take the operator over again.`;
  return [warning("olm-has-it-again", text)];
}

/** Among a set's members that leave OLM together, all of which already run, a dependency comes after what needs it. */
export function dependentsFirst(all: readonly Selection[], facts: ClusterFacts | undefined): Selection[] {
  const leaving = all.filter(({ request }) => olmOriginOf(request, facts));
  return all.map((selection) => {
    if (!leaving.includes(selection)) return selection;
    const dependents = leaving.filter(({ after }) => after.includes(selection.request.package));
    return { ...selection, after: dependents.map(({ request }) => request.package) };
  });
}
