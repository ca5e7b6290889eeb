import type { dynamic } from "@pulumi/pulumi";
import { canonicalJson, parseQuietly, textAt, type JsonObject } from "../common/json.js";
import { blocker } from "../model/findings.js";
import { refusalOf } from "./calls.js";

/** What the program gives as `connection` under `skipUpdateUnreachable`. It is never stored. */
export function unreachableConnection(reason: string): string {
  return canonicalJson({ unreachable: reason });
}

/** A provider that leaves a resource as it is in the state where the program couldn't reach its cluster. */
export function skippingUnreachable(provider: dynamic.ResourceProvider): dynamic.ResourceProvider {
  const skipped = new Set<string>();
  return {
    ...provider,
    async check(olds: JsonObject, inputs: JsonObject): Promise<dynamic.CheckResult> {
      const reason = textAt(parseQuietly(textAt(inputs, "connection") ?? ""), "unreachable");
      if (reason === undefined) return (await provider.check?.(olds, inputs)) ?? { inputs };
      if (olds.connection === undefined) {
        const refusal = `it is new, and skipUpdateUnreachable can only leave existing resources as they are. ${reason}`;
        return refusalOf(olds, inputs, blocker("operation-failed", refusal));
      }
      skipped.add(canonicalJson(olds));
      return { inputs: olds };
    },
    async diff(id, state, inputs): Promise<dynamic.DiffResult> {
      if (skipped.has(canonicalJson(inputs))) return { changes: false };
      return (await provider.diff?.(id, state, inputs)) ?? {};
    },
  };
}
