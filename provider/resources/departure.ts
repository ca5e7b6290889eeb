import type { Departure } from "../apply/uninstall.js";
import { olmInstallations } from "../checks/live-olm.js";
import { OlmError } from "../common/errors.js";
import { ignoring } from "../kube/errors.js";
import { readRecords } from "../record/store.js";
import { fromState, reach, type State } from "./calls.js";

export interface ExtensionState extends State {
  readonly package: string;
  readonly token: string;
}

/** The connection of each package that this run's program has, by cluster and name. */
const declared = new Map<string, string>();

/** Notes that this run's program has the package. Pulumi deletes only after it has checked every resource. */
export function declare(identity: string | undefined, name: string, connection: string): void {
  declared.set(`${identity} ${name}`, connection);
}

type Leave = (departure: Departure) => Promise<void>;

/** Runs a delete: `leave`, or `giveWay` where a declared resource still stands for the package. */
export async function depart(state: ExtensionState, leave: Leave, giveWay?: Leave): Promise<void> {
  const isDeclared = (name: string): boolean => declared.has(`${state.clusterIdentity} ${name}`);
  const action = isDeclared(state.package) ? giveWay : leave;
  if (!action) return;
  // The successor's credentials may be the only ones that still work.
  const connection = declared.get(`${state.clusterIdentity} ${state.package}`) ?? state.connection;
  await fromState(state, async (reporter) => {
    const cluster = await reach({ ...state, connection }, reporter);
    if (!cluster) return null;
    const guard: Departure["guard"] = async (leaving) => {
      const { removalObjections } = await import("../plan/dependents.js");
      const [records, olm = []] = await Promise.all([
        readRecords(cluster),
        olmInstallations(cluster).catch(ignoring(403)),
      ]);
      const objections = removalObjections(
        leaving,
        { records, olm },
        (other) => other.owner !== leaving.owner || isDeclared(other.package),
      );
      if (objections.length > 0) throw new OlmError(objections);
    };
    await action({ cluster, package: state.package, token: state.token, reporter, guard });
    return null;
  });
}
