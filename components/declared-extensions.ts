import type * as pulumi from "@pulumi/pulumi";
import { UNKNOWN } from "../provider/common/unknown.js";
import type { ClusterId } from "../provider/model/live.js";
import type { ExtensionRecord } from "../provider/model/record.js";
import { operandObjections, removalObjections } from "../provider/plan/dependents.js";
import type { ClusterFacts } from "../provider/plan/facts.js";
import { givenLocks } from "../provider/plan/lock.js";
import type { Outcome } from "./outcome.js";

/** An extension that the stack has on a cluster, and that the program doesn't declare. */
export interface Removal {
  readonly facts: ClusterFacts;
  readonly record: ExtensionRecord;
  /** Why the extensions that stay would have the update refuse it. */
  readonly ofDependents: readonly string[];
  /** The stack is left with no extension on that cluster. */
  readonly isLast: boolean;
}

/** Why the update would refuse it. */
export async function objectionsTo({ facts, record, ofDependents }: Removal): Promise<string[]> {
  return [...ofDependents, ...(await operandObjections(facts.cluster, record, { preview: true }))];
}

export function clusterKey({ identity, server }: ClusterId): string {
  return identity ?? server ?? "";
}

/** An extension whose cluster, package or set's dependencies aren't known may be the record's, so that is no removal. */
function mayStandFor(outcome: Outcome, cluster: string, record: ExtensionRecord): boolean {
  if (outcome.facts && clusterKey(outcome.facts) !== cluster) return false;
  const isOpenSet = outcome.set !== undefined && (!outcome.selection || !outcome.facts);
  return [record.package, UNKNOWN].includes(outcome.package) || (isOpenSet && outcome.set === record.set);
}

/** A cluster's records as the deletes will find them, which come after every install and upgrade. */
function recordsAfter(facts: ClusterFacts, outcomes: readonly Outcome[]): ExtensionRecord[] {
  const planned = outcomes.flatMap(
    (each) => (each.facts && clusterKey(each.facts) === clusterKey(facts) && each.plan?.after) || [],
  );
  return [...facts.records.filter((record) => !planned.some((each) => each.package === record.package)), ...planned];
}

/** The extensions of a preview. Pulumi previews no delete with its provider, so removals are told by who is missing. */
export class DeclaredExtensions {
  private readonly outcomes = new Map<pulumi.Resource, Outcome | undefined>();
  private readonly clusters = new Map<string, ClusterFacts>();

  constructor(private readonly stack: string) {}

  expect(resource: pulumi.Resource): void {
    this.outcomes.set(resource, undefined);
  }

  add(resource: pulumi.Resource, outcome: Outcome): void {
    this.outcomes.set(resource, outcome);
    if (outcome.facts) this.addCluster(outcome.facts);
  }

  addCluster(facts: ClusterFacts): void {
    if (!this.clusters.has(clusterKey(facts))) this.clusters.set(clusterKey(facts), facts);
  }

  /** The locked packages that neither the program nor another stack on its clusters has. None while any is unsure. */
  unusedLocked(): string[] {
    const outcomes = [...this.outcomes.values()];
    if (outcomes.some((outcome) => !outcome?.selection || outcome.tentative || outcome.blocked)) return [];
    const used = [
      ...outcomes.map((outcome) => outcome?.package),
      ...[...this.clusters.values()]
        .flatMap(({ records, olm }) => [...records.filter(({ owner }) => owner !== this.stack), ...olm])
        .map((each) => each.package),
    ];
    const locked = givenLocks(outcomes.map((outcome) => outcome?.selection?.request));
    return Object.keys(locked).filter((name) => !used.includes(name));
  }

  /** None while an extension is still being planned, as it may stand for any record. */
  removals(): Removal[] {
    const outcomes = [...this.outcomes.values()].filter((outcome) => outcome !== undefined);
    if (outcomes.length < this.outcomes.size) return [];
    return [...this.clusters].flatMap(([cluster, facts]) => {
      const leaving = facts.records.filter(
        (record) =>
          record.owner === this.stack &&
          !record.abandoned &&
          !outcomes.some((outcome) => mayStandFor(outcome, cluster, record)),
      );
      if (leaving.length === 0) return [];
      const after = { records: recordsAfter(facts, outcomes), olm: facts.olm };
      const stays = (other: ExtensionRecord): boolean => !leaving.includes(other);
      const isLast = outcomes.every((outcome) => outcome.facts && clusterKey(outcome.facts) !== cluster);
      return leaving.map((record) => ({
        facts,
        record,
        isLast,
        ofDependents: removalObjections(record, after, stays),
      }));
    });
  }
}
