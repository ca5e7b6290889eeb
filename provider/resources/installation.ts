import { randomUUID } from "node:crypto";
import type { dynamic } from "@pulumi/pulumi";
import type { Reporter } from "../apply/reporter.js";
import { OlmError } from "../common/errors.js";
import { UNKNOWN } from "../common/unknown.js";
import type { SecretValue } from "../k8s/secrets.js";
import { blocker, note, warning } from "../model/findings.js";
import { objectStatusesOf, type ExtensionRecord } from "../model/record.js";
import { driftLines, driftOf, editsIn } from "../observe/drift.js";
import { readRecord } from "../record/store.js";
import { satisfiesRequest } from "../resolve/user-range.js";
import { claimToInstall } from "../transaction/claim.js";
import { install } from "../transaction/install.js";
import { PartialFailure, refusal, reporting, splitHandoff, stateFor } from "./calls.js";
import { replacement } from "./claim.js";
import { plannedCluster, refresh } from "./connection.js";
import { refuseJump, survivorsOf } from "./lost-record.js";
import type { InstallationHandoff } from "./protocol.js";
import { deleteExtension } from "./removal.js";
import { repairDiff, withRepair } from "./repair.js";
import type { Session } from "./session.js";
import { isOnClusterOf, type Inputs, type InstallationState } from "./state.js";
import { inStoredLayout } from "./stored-view.js";

/** A failure's state travels in an HTTP/2 header, which has a size limit. */
const MOST_OBJECTS_IN_A_FAILURE = 100;

function factsOf(record: ExtensionRecord | undefined): Pick<InstallationState, "version" | "inventory" | "conditions"> {
  return {
    version: record?.installed?.version,
    inventory: record ? objectStatusesOf(record) : [],
    conditions: record?.conditions ?? [],
  };
}

function checkedInputs(olds: Inputs, inputs: Inputs, { held, wouldKeep }: InstallationHandoff): Inputs {
  if (olds.package === undefined || (inputs.package !== olds.package && inputs.package !== UNKNOWN)) return inputs;
  const { connection } = inputs;
  if (held) return { ...olds, connection, version: inputs.version };
  const wouldStay = (range: string): boolean =>
    range === "" || satisfiesRequest({ version: String(olds.version) }, range);
  if (wouldKeep !== undefined && olds.version !== inputs.version && wouldStay(wouldKeep))
    return { ...olds, connection };
  // The way that led to this version stays, or its going would be a change.
  const way = ["upgrade", "downgrade"].find((key) => olds[key] !== undefined);
  const stays = olds.version === inputs.version && (inputs.upgrade ?? inputs.downgrade) === undefined;
  return way && stays ? { ...inputs, [way]: olds[way] } : inputs;
}

function update(session: Session, id: string, inputs: Inputs, earlier?: InstallationState): Promise<InstallationState> {
  const { handoff } = session.installations.recall(inputs);
  const call = async (reporter: Reporter): Promise<InstallationState> => {
    const { change } = handoff;
    if (!change) throw new OlmError("The program made no plan for this update. Run `pulumi up` again.");
    const cluster = await plannedCluster(session, inputs, handoff);
    const { handoff: claimed, token } = session.claims.peek(inputs) ?? {};
    const isUnclaimed = claimed && token && claimed.record?.claim !== token;
    const created = isUnclaimed ? await claimToInstall(cluster, claimed.request, token, reporter) : undefined;
    const base = {
      ...stateFor(inputs, handoff),
      package: change.package,
      owner: change.owner,
      token: earlier?.token ?? randomUUID(),
    };
    try {
      const record = await install(cluster, change, base.token, reporter, created);
      return {
        ...base,
        ...factsOf(record),
        removal: record.removal,
        drift: change.hops.length === 0 ? earlier?.drift : undefined,
      };
    } catch (error) {
      const facts = factsOf(earlier && (await readRecord(cluster, change.package).catch(() => undefined)));
      if (facts.version === undefined || facts.version === earlier?.version) throw error;
      throw new PartialFailure(error, id, {
        ...base,
        ...facts,
        removal: earlier?.removal,
        inventory: facts.inventory.slice(0, MOST_OBJECTS_IN_A_FAILURE),
      });
    }
  };
  return reporting(session, handoff, call, inputs.__provider);
}

/** One extension's objects, changed as one transaction. */
export function installationProvider(session: Session): dynamic.ResourceProvider<Inputs, InstallationState> {
  return {
    async check(olds, news) {
      const { inputs: given, handoff } = splitHandoff<InstallationHandoff>(news);
      if (handoff.blocked) return refusal(given, [blocker("resource-blocked", handoff.blocked)], handoff);
      const isSettled = handoff.cluster !== undefined && handoff.work === undefined;
      const checked = checkedInputs(olds, isSettled ? inStoredLayout(olds, given) : given, handoff);
      const { inputs, ...changes } = withRepair(olds, checked, handoff.held ? undefined : handoff.repair);
      // A rollback brings the last update's secrets back, and its pods may print them.
      const earlier = typeof olds.secrets === "string" ? (JSON.parse(olds.secrets) as Record<string, SecretValue>) : {};
      const secrets = [...handoff.secrets, ...Object.values(earlier)];
      session.installations.keep(olds, inputs, {
        package: String(inputs.package),
        connection: inputs.connection,
        handoff: { ...handoff, secrets },
        ...changes,
      });
      return { inputs };
    },

    diff(_id, state, inputs) {
      const checked = session.installations.peek(inputs);
      if (!checked) return Promise.resolve(state.drift ? { changes: true } : {});
      const { handoff, inputsChanged } = checked;
      return reporting(session, handoff, async (reporter): Promise<dynamic.DiffResult> => {
        const replaced = replacement(session, state, inputs, handoff, handoff.token);
        if (replaced) return replaced;
        if (handoff.isFirstInstall) await refuseJump(session.connect(inputs), state, inputs.version);
        const drift = state.drift && !handoff.held ? driftLines(state.drift).join(", ") : undefined;
        const work =
          drift ??
          handoff.work ??
          (handoff.cluster && handoff.token !== state.token ? "another resource had taken it over" : undefined) ??
          (handoff.cluster && !isOnClusterOf(state, handoff) ? "its cluster has a new address" : undefined);
        if (work && (drift ?? !inputsChanged))
          reporter.show(note("repair-planned", `${state.package} will be repaired: ${work}.`));
        return repairDiff(checked, Boolean(work));
      });
    },

    async create(inputs) {
      const id = String(inputs.package);
      return { id, outs: await update(session, id, inputs) };
    },

    async update(id, state, inputs) {
      return { outs: await update(session, id, inputs, state) };
    },

    read(id, props) {
      const state = props as InstallationState;
      return refresh(session, id, state, async (cluster, reporter) => {
        const record = await readRecord(cluster, state.package);
        // Where the record is lost, the state is what a removal goes by.
        const isLost = !record?.installed && !record?.inventory.length;
        if (isLost && (await survivorsOf(cluster, state)).length > 0) return state;
        if (!record?.installed) return undefined;
        const found = await driftOf(cluster, record, session.metadataOf(cluster));
        const drift = Object.keys(found).length > 0 ? found : undefined;
        if (drift)
          reporter.warn(
            warning(
              "drift-found",
              `${state.package} has drifted, and the next \`pulumi up\` will repair it: ${driftLines(drift, await editsIn(cluster, record, drift)).join(", ")}.`,
            ),
          );
        return { ...state, ...factsOf(record), drift };
      });
    },

    delete: (_id, state) => deleteExtension(session, "Installation", state),
  };
}
