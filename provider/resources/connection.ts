import type { Reporter } from "../apply/reporter.js";
import { messageOf, OlmError, UnavailableError } from "../common/errors.js";
import { canonicalJson } from "../common/json.js";
import type { Cluster } from "../kube/cluster.js";
import { UnauthorizedError } from "../kube/errors.js";
import type { Connection } from "../kube/kubeconfig.js";
import { warning } from "../model/findings.js";
import { isSameCluster, type ClusterId } from "../model/live.js";
import { fromState } from "./calls.js";
import type { EngineReporter } from "./engine.js";
import type { Handoff } from "./protocol.js";
import type { Session } from "./session.js";
import { clusterIdOf, isOnClusterOf, type Inputs, type State } from "./state.js";

/** The cluster of a resource's state gave no answer. */
class UnreachableError extends OlmError {}

/** Another cluster answers in place of the state's. */
class OtherClusterError extends OlmError {}

/** The part of a connection that chooses a cluster. A kubeconfig's current context is whatever kubectl last used. */
function choiceOf(connection: string): string {
  const { kubeconfig, context, cluster } = JSON.parse(connection) as Connection;
  return canonicalJson([kubeconfig?.replace(/"?current-context"?: *("[^"]*"|\S+)/, ""), context, cluster]);
}

/**
 * Whether the program has moved the resource to another cluster. Throws where only the kubeconfig has. `isFound`: the
 * cluster that was reached holds the resource's token.
 */
export function hasMovedCluster(
  session: Session,
  state: State,
  { connection }: Inputs,
  handoff: Handoff,
  isFound: boolean,
): boolean {
  const { cluster } = handoff;
  if (!cluster || isOnClusterOf(state, handoff)) return false;
  // Only two identities prove it: one cluster may have several addresses, and to replace a resource deletes the old.
  const isProven = state.clusterIdentity !== undefined && cluster.identity !== undefined;
  if (choiceOf(connection) !== choiceOf(state.connection) || (isFound && !isProven)) return isProven;
  const refusal = `This is installed on the cluster at ${state.clusterServer ?? "another address"}, and the kubeconfig now reaches another, at ${cluster.server}. Nothing is written there. Switch the context back. To move it, give it a k8s.Provider with the new cluster's context or kubeconfig, while the old one still reaches the old cluster. If that is gone for good, first run \`pulumi refresh\` with PULUMI_K8S_DELETE_UNREACHABLE=true.`;
  session.switched.set(connection, refusal);
  throw new OlmError(refusal);
}

/** Whatever comes next needs discovery, which is therefore read meanwhile. Its failure shows there. */
async function identify(cluster: Cluster): Promise<ClusterId> {
  const [id] = await Promise.all([cluster.id(), cluster.discovery().catch(() => undefined)]);
  return id;
}

/** The cluster to write to. An inline Automation API program and its providers may have different environments. */
export async function plannedCluster(
  session: Session,
  inputs: Inputs,
  { cluster: planned }: Handoff,
): Promise<Cluster> {
  const cluster = session.connect(inputs);
  const reached = await identify(cluster);
  // A new resource has no state to compare with, so it goes by what the others have found.
  const switched = session.switched.get(inputs.connection);
  if (switched) throw new OlmError(switched);
  if (!planned || isSameCluster(planned, reached)) return cluster;
  throw new OlmError(
    `The program planned this on the cluster at ${planned.server}, but the provider reaches another, at ${reached.server}. Nothing was written. Give both the same KUBECONFIG, or pass a k8s.Provider with a kubeconfig: the Automation API's envVars don't reach an inline program.`,
  );
}

async function storedCluster(session: Session, state: State): Promise<Cluster> {
  const cluster = session.connect(state);
  const [stored, reached] = [clusterIdOf(state), await identify(cluster)];
  if (isSameCluster(stored, reached)) return cluster;
  throw new OtherClusterError(
    stored.identity && reached.identity
      ? "The kubeconfig now reaches another cluster than the one that this was installed on. Point it at that one."
      : `This was installed on the cluster at ${stored.server}, and the kubeconfig now reaches ${reached.server}. Without the right to get the namespace kube-system, we can't tell that they are one. Point it at the old address, or run \`pulumi up\` to store the new.`,
  );
}

/** `refresh` and `destroy` get the credentials of the last update. Others do only where they provably reach that cluster. */
async function ambientCluster(session: Session, state: State): Promise<Cluster | undefined> {
  const { context, cluster: name } = JSON.parse(state.connection) as Connection;
  for (const connection of [{ context, cluster: name }, {}]) {
    const cluster = session.host.clusterFor(connection);
    const identity = await cluster.identity().catch(() => undefined);
    if (identity !== undefined && identity === state.clusterIdentity) return cluster;
  }
  return undefined;
}

/** The cluster that the state is about. `undefined` where it is gone and `deleteUnreachable` lets us forget it. */
export async function reach(session: Session, state: State, reporter: Reporter): Promise<Cluster | undefined> {
  try {
    return await storedCluster(session, state);
  } catch (error) {
    const { deleteUnreachable, kubeconfig } = JSON.parse(state.connection) as Connection;
    const stale = kubeconfig
      ? "\nThis is the provider's kubeconfig as of the last update. To store a newer one, run `pulumi up`."
      : "";
    // A cluster that refuses us is there.
    if (error instanceof UnauthorizedError) {
      const ambient = await ambientCluster(session, state);
      if (ambient) return ambient;
      throw new OlmError(error.message + stale);
    }
    // The provider's option stands for every run, and a switched context doesn't mean that the cluster is gone.
    const isGone = error instanceof OtherClusterError ? undefined : deleteUnreachable;
    if (isGone ?? process.env.PULUMI_K8S_DELETE_UNREACHABLE === "true") {
      reporter.warn(
        warning(
          "cluster-unreachable",
          `Pulumi drops it from the state, as deleteUnreachable is set. ${messageOf(error)}`,
        ),
      );
      return undefined;
    }
    throw new (error instanceof UnavailableError ? UnreachableError : OlmError)(
      `${messageOf(error)}${stale}\nIf the cluster is gone for good, run again with PULUMI_K8S_DELETE_UNREACHABLE=true.`,
    );
  }
}

/** A resource's `read`. `look` gets the cluster, and gives the new state, or `undefined` where the resource is gone. */
export function refresh<T extends State>(
  session: Session,
  id: string,
  state: T,
  look: (cluster: Cluster, reporter: EngineReporter) => Promise<T | undefined>,
): Promise<{ id: string; props: T }> {
  return fromState(session, state, async (reporter) => {
    try {
      const cluster = await reach(session, state, reporter);
      const props = cluster && (await look(cluster, reporter));
      return props ? { id, props } : { id: "", props: state };
    } catch (error) {
      if (!(error instanceof UnreachableError)) throw error;
      // A refresh runs no program, and so can't read the provider's option.
      if (process.env.PULUMI_K8S_SKIP_UPDATE_UNREACHABLE !== "true")
        throw new OlmError(
          `${error.message} To leave its resources as they are, set PULUMI_K8S_SKIP_UPDATE_UNREACHABLE=true.`,
        );
      reporter.warn(
        warning(
          "cluster-unreachable",
          `The refresh skips this resource, as skipUpdateUnreachable is set. ${error.message}`,
        ),
      );
      return { id, props: state };
    }
  });
}
