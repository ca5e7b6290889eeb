import { emptyingPatch } from "../../chart/releases.js";
import { holdsVolumes, isWorkload, routesToPods, rulesFor } from "../../k8s/kinds.js";
import { describe, refOf, type KubeObject } from "../../k8s/objects.js";
import { adoptedBy, refuse, type Action } from "../../model/action.js";
import type { Hop } from "../../model/change.js";
import { warning } from "../../model/findings.js";
import { seen, valueOf, type Observed } from "../../model/live.js";
import { need } from "../../steps/needs.js";
import type { ChangeState, Step } from "../../steps/step.js";
import { findHelmRelease, namedRelease } from "./observe.js";
import { helmReleaseOf, type HelmRelease } from "./release.js";

/** Helm's record goes last: it is how a later run would find what a killed one left. */
function retirementOrder({ leftovers, revisions }: HelmRelease): KubeObject[] {
  return [...leftovers.filter(routesToPods), ...leftovers.filter(isWorkload), ...revisions];
}

/** What becomes of an object of the Helm release that an adoption retires. */
function decideRetirement(found: KubeObject, observed: Observed): Action {
  const [ref, live] = [refOf(found), valueOf(observed.live)];
  if (observed.live.is === "unknown") return refuse(ref, "object-unremovable", observed.live.why);
  if (!live || live.metadata.uid !== found.metadata.uid) return { do: "leave", ref };
  if (rulesFor(live).holds === "keys") {
    const patch = emptyingPatch(live);
    return patch ? { do: "patch", ref, live, patch } : { do: "leave", ref };
  }
  if (holdsVolumes(live))
    return {
      do: "leave",
      ref,
      because: "it may hold data",
      warning: warning("object-kept", `pulumi-olm keeps Helm's ${describe(live)}, because it may hold data.`),
    };
  return { do: "delete", ref, live };
}

/** Notes the releases before the first write, which takes Helm's marks off the objects. */
export function noteReleases({ change, record }: ChangeState, releases: readonly HelmRelease[]): Step {
  return {
    name: "adoption",
    // These reads find the releases, so they can't wait for one to be found.
    needs({ survey }) {
      const ids = [
        namedRelease(change),
        ...releases.map(({ id }) => id),
        ...adoptedBy(survey.actions).map(helmReleaseOf),
      ];
      const stores = [...new Set(ids)].flatMap((id) =>
        id ? ["secrets", "configmaps"].map((resource) => ({ group: "", resource, namespace: id.split("/")[0] })) : [],
      );
      const copies =
        change.adopt && !record?.installed ? need(["list"], { group: "apps", resource: "deployments" }) : [];
      return {
        caller: [...copies, ...stores.flatMap((store) => need(["get", "list"], store))],
        writer: stores.flatMap((store) => need(["patch"], store)),
      };
    },
    run: ({ run }) =>
      Promise.resolve(run.locked.note({ is: "helm-releases-found", releases: releases.map(({ id }) => id) })),
  };
}

/** Once the operator is ready: deletes what a release runs of it, and empties the release's record. */
export function retireRelease({ cluster, change }: ChangeState, release: HelmRelease): Step {
  return {
    name: "Helm release",
    preview(projection) {
      for (const found of retirementOrder(release)) projection.take(decideRetirement(found, { live: seen(found) }));
    },
    needs: ({ on }) => ({
      caller: release.leftovers.flatMap((each) => on(["get"], each)),
      writer: release.leftovers.flatMap((each) => on(["delete"], each)),
    }),
    async run({ run }) {
      for (const found of retirementOrder(await findHelmRelease(cluster, release.id, change.hops.at(-1) as Hop))) {
        run.reporter.progress(`retiring Helm's ${describe(found)}`);
        await run.takeOn(run.execution(), refOf(found), (observed) => decideRetirement(found, observed));
      }
    },
  };
}
