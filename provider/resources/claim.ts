import { randomUUID } from "node:crypto";
import type { dynamic } from "@pulumi/pulumi";
import { plain } from "../common/plain.js";
import { UNKNOWN } from "../common/unknown.js";
import { claimRefusal } from "../decide/stacks.js";
import { blocker, note, Refusal } from "../model/findings.js";
import { claim } from "../transaction/claim.js";
import { refusal, reporting, splitHandoff, stateFor } from "./calls.js";
import { hasMovedCluster, plannedCluster, refresh } from "./connection.js";
import type { ClaimHandoff, Handoff } from "./protocol.js";
import { deleteExtension } from "./removal.js";
import type { Session } from "./session.js";
import { isOnClusterOf, type ExtensionState, type Inputs } from "./state.js";

/** The diff where a resource with this state would have to stand for another package, or on another cluster. */
export function replacement(
  session: Session,
  state: ExtensionState,
  inputs: Inputs,
  handoff: Handoff,
  recordedToken?: string,
): dynamic.DiffResult | undefined {
  const hasMoved = hasMovedCluster(session, state, inputs, handoff, recordedToken === state.token);
  if (inputs.package !== UNKNOWN && inputs.package !== state.package) return { changes: true, replaces: ["package"] };
  return hasMoved ? { changes: true, replaces: ["connection"] } : undefined;
}

/**
 * Owns the cluster record. Its create writes nothing, and leaves that to the Installation's: so it is in Pulumi's state
 * before anything is on the cluster, and `destroy` can always clean up.
 */
export function claimProvider(session: Session): dynamic.ResourceProvider<Inputs, ExtensionState> {
  return {
    check(olds, news) {
      const { inputs, handoff } = splitHandoff<ClaimHandoff>(news);
      const { record, request } = handoff;
      // Only `diff` sees the token with which an existing Claim may prove ownership.
      const reason = handoff.blocked ?? (olds.package === inputs.package ? undefined : claimRefusal(record, request));
      const code = handoff.blocked ? "resource-blocked" : "package-of-other-stack";
      if (reason) return refusal(inputs, [blocker(code, reason)], handoff);
      session.claims.keep(olds, inputs, { handoff, connection: inputs.connection });
      return reporting(session, handoff, (reporter) => {
        if (olds.package === undefined && record?.owner === request.owner)
          reporter.show(
            note(
              "taken-over-in-place",
              `This stack already has ${request.package}, and takes it over in place. Deleting the Claim and Installation that held it removes nothing.`,
            ),
          );
        return { inputs };
      });
    },

    diff(_id, state, inputs) {
      const checked = session.claims.peek(inputs);
      if (!checked) return Promise.resolve({});
      const { handoff } = checked;
      return reporting(session, handoff, () => {
        const { cluster, record, request } = handoff;
        const replaced = replacement(session, state, inputs, handoff, record?.claim);
        const reason = claimRefusal(record, request, state.token);
        if (reason) throw new Refusal([blocker("package-of-other-stack", reason)]);
        if (replaced) return replaced;
        checked.token = state.token;
        const isHeld = record?.claim === state.token && record.owner === request.owner && isOnClusterOf(state, handoff);
        return cluster && !isHeld ? { changes: true } : {};
      });
    },

    create(inputs) {
      const checked = session.claims.recall(inputs);
      const { handoff } = checked;
      checked.token = randomUUID();
      const outs = plain({ ...stateFor(inputs, handoff), package: handoff.request.package, token: checked.token });
      return Promise.resolve({ id: outs.package, outs });
    },

    update(_id, { token }, inputs) {
      const { handoff } = session.claims.recall(inputs);
      return reporting(session, handoff, async (reporter) => {
        await claim(await plannedCluster(session, inputs, handoff), handoff.request, token, reporter);
        return { outs: { ...stateFor(inputs, handoff), package: handoff.request.package, token } };
      });
    },

    read: (id, state) => refresh(session, id, state as ExtensionState, () => Promise.resolve(state)),

    delete: (_id, state) => deleteExtension(session, "Claim", state),
  };
}
