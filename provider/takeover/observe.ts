import type { KubeObject } from "../k8s/objects.js";
import type { Deployment } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { operatorDeploymentsOf, type Change } from "../model/change.js";
import type { Seen } from "../model/live.js";
import type { OlmHoldings } from "../model/olm.js";
import type { ExtensionRecord } from "../model/record.js";
import type { Survey } from "../steps/step.js";
import { findHelmRelease, namedRelease, operatorCopies } from "./helm/observe.js";
import { helmReleaseOf, type HelmRelease } from "./helm/release.js";

/** Whose the `adopted` objects have been. The record names the releases that a killed adoption had found. */
export async function observeAdoption(
  cluster: Cluster,
  change: Change,
  record: ExtensionRecord | undefined,
  adopted: readonly KubeObject[],
): Promise<Adopted | undefined> {
  const hop = change.hops.at(-1);
  if (!hop) return undefined;
  const copies: Deployment[] =
    change.adopt && !record?.installed ? await operatorCopies(cluster, operatorDeploymentsOf(hop)) : [];
  const running = copies.filter(({ spec }) => spec?.replicas !== 0);
  const ids = [namedRelease(change), ...(record?.helmReleases ?? []), ...[...adopted, ...running].map(helmReleaseOf)];
  const releases = [...new Set(ids)].flatMap((id) => (id ? findHelmRelease(cluster, id, hop) : []));
  return { copies: running, releases: await Promise.all(releases) };
}

/** What an adoption finds besides the objects that it takes. */
export interface Adopted {
  /** The Deployments that run the operator's image. */
  readonly copies: readonly KubeObject[];
  readonly releases: readonly HelmRelease[];
}

/** What is known of whoever had the extension's objects before. */
export interface FormerOwners {
  /** What OLM has for a package that is about to be adopted. */
  readonly olm?: OlmHoldings;
  readonly adoption?: Seen<Adopted>;
}

export type TakeoverSurvey = Survey & FormerOwners;
