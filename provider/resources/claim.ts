import { randomUUID } from "node:crypto";
import type { dynamic } from "@pulumi/pulumi";
import { claim, mayClaim } from "../apply/claim.js";
import { releaseClaim } from "../apply/uninstall.js";
import { OlmError } from "../common/errors.js";
import { UNKNOWN } from "../common/unknown.js";
import { ownedElsewhere } from "../record/store.js";
import {
  connect,
  failure,
  fromState,
  isOtherCluster,
  Memory,
  reach,
  reporting,
  splitHandoff,
  stateFor,
  type Inputs,
} from "./calls.js";
import { declare, depart, type ExtensionState } from "./departure.js";
import type { ClaimHandoff } from "./protocol.js";

const memory = new Memory<ClaimHandoff>("package");

function refusal({ record, request }: ClaimHandoff, token?: string): string | undefined {
  return record && !mayClaim(record, request, token)
    ? ownedElsewhere({ ...record, package: request.package })
    : undefined;
}

/** The diff where a resource with this state would have to stand for another package, or on another cluster. */
export function replacement(
  state: ExtensionState,
  inputs: Inputs,
  identity: string | undefined,
): dynamic.DiffResult | undefined {
  if (inputs.package !== UNKNOWN && inputs.package !== state.package) return { changes: true, replaces: ["package"] };
  return isOtherCluster(state, identity) ? { changes: true, replaces: ["connection"] } : undefined;
}

function take(inputs: Inputs, token: string): Promise<ExtensionState> {
  const handoff = memory.recall(inputs);
  return reporting(handoff, undefined, async (reporter) => {
    await claim(connect(inputs), handoff.request, token, reporter);
    return { ...stateFor(inputs, handoff), package: handoff.request.package, token };
  });
}

/** Owns the cluster record. It is in Pulumi's state before anything is installed, so `destroy` can always clean up. */
export const claimProvider: dynamic.ResourceProvider<Inputs, ExtensionState> = {
  check(olds, news) {
    const { inputs, handoff } = splitHandoff<ClaimHandoff>(news);
    // Only `diff` sees the token with which an existing Claim may prove ownership.
    const reason = handoff.blocked ?? (olds.package === inputs.package ? undefined : refusal(handoff));
    if (reason) return Promise.resolve({ inputs, ...failure(reason, handoff) });
    memory.keep(inputs, handoff);
    declare(handoff.cluster?.identity, handoff.request.package, inputs.connection);
    const { record, request } = handoff;
    if (olds.package !== undefined || record?.owner !== request.owner) return Promise.resolve({ inputs });
    return reporting(handoff, undefined, (reporter) => {
      reporter.info(
        `This stack already has ${request.package}, and takes it over in place. Deleting the Claim and Installation that held it removes nothing.`,
      );
      return Promise.resolve({ inputs });
    });
  },

  diff(_id, state, inputs) {
    const handoff = memory.peek(inputs);
    if (!handoff) return Promise.resolve({});
    return reporting(handoff, undefined, () => {
      const { cluster, record, request } = handoff;
      const reason = refusal(handoff, state.token);
      if (reason) throw new OlmError(reason);
      const replaced = replacement(state, inputs, cluster?.identity);
      if (replaced) return Promise.resolve(replaced);
      return Promise.resolve(
        cluster && (record?.claim !== state.token || record.owner !== request.owner) ? { changes: true } : {},
      );
    });
  },

  async create(inputs) {
    const outs = await take(inputs, randomUUID());
    return { id: outs.package, outs };
  },

  async update(_id, state, inputs) {
    return { outs: await take(inputs, state.token) };
  },

  read: (id, state) =>
    fromState(state as ExtensionState, async (reporter) => ({
      id: (await reach(state as ExtensionState, reporter)) ? id : "",
      props: state,
    })),

  delete: (_id, state) => depart(state, releaseClaim, (departure) => releaseClaim(departure, { stays: true })),
};
