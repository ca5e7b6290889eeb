// Pulumi's quirks shape these providers. They see no secret markers, so a value stays secret only under the key of a
// secret input, or in `additionalSecretOutputs`. `diff`, `read` and `delete` get the old outputs and never the old
// inputs, and `check` gets only the old inputs. `diff` answers `{}` when the inputs differ, because the engine then
// prints only the changed paths. Cancellation, `customTimeouts` and `retainOnDelete` never arrive, so the program marks
// a retained operand itself.
//
// A preview calls no `delete`, and tells the program no step. So the report finds what leaves by its marks on the
// cluster, and reads a step from what is unknown: a create has no id, and an update no outputs.
import type { dynamic } from "@pulumi/pulumi";
import type { JsonObject } from "../common/json.js";
import { blocker } from "../model/findings.js";
import { engineError, refusalOf } from "./calls.js";
import { claimProvider } from "./claim.js";
import { declarationProvider } from "./declarations.js";
import { refusingEdits } from "./edited-inputs.js";
import { processHost } from "./host.js";
import { installationProvider } from "./installation.js";
import { operandProvider } from "./operand.js";
import { formatOf, STATE_FORMAT, type ResourceKind } from "./protocol.js";
import { secretReaderProvider } from "./secret-reader.js";
import { Session } from "./session.js";
import { skippingUnreachable } from "./unreachable.js";

/** Holds a catalog's source, so that changing it shows in a preview. */
const catalogProvider: dynamic.ResourceProvider = {
  check: (_olds, { handoff: _handoff, ...inputs }: JsonObject) => Promise.resolve({ inputs }),
  create: () => Promise.resolve({ id: "catalog", outs: {} }),
};

export function providersOf(session: Session): Record<ResourceKind, unknown> {
  return {
    Catalog: catalogProvider,
    Claim: skippingUnreachable(claimProvider(session)),
    Declaration: declarationProvider(session),
    Installation: skippingUnreachable(installationProvider(session)),
    Operand: skippingUnreachable(operandProvider(session)),
    SecretReader: skippingUnreachable(secretReaderProvider(session)),
  };
}

/** Pulumi starts this process for one run, and loads each kind's stub by itself, so only here can they meet. */
const providers = Object.fromEntries(
  Object.entries(providersOf(new Session(processHost()))).map(([kind, provider]) => [
    kind,
    refusingEdits(kind as ResourceKind, provider as dynamic.ResourceProvider),
  ]),
);

function tooNew(kind: ResourceKind, format: number): string {
  return `This stack's ${kind} was written by a newer pulumi-olm (state format ${format}; this release reads up to ${STATE_FORMAT}). Upgrade pulumi-olm.`;
}

/** The entry point that the stubs in users' state call, as `pulumi-olm/provider`. Its name and signature are stored formats. */
export function providerFor(kind: ResourceKind, format: number): unknown {
  if (format > STATE_FORMAT || !(kind in providers)) throw engineError("operation-failed", tooNew(kind, format));
  const provider = providers[kind] as dynamic.ResourceProvider;
  return {
    ...provider,
    // A preview or an update runs the program's stub, so only the old inputs tell who wrote the state.
    async check(olds: JsonObject, inputs: JsonObject): Promise<dynamic.CheckResult> {
      const stored = formatOf(olds.__provider);
      if (stored > STATE_FORMAT) return refusalOf(olds, inputs, blocker("operation-failed", tooNew(kind, stored)));
      return (await provider.check?.(olds, inputs)) ?? { inputs };
    },
  };
}
