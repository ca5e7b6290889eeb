import { setTimeout as sleep } from "node:timers/promises";
import { dig } from "../../provider/common/json.js";
import type { KubeObject } from "../../provider/k8s/objects.js";
import type { Api } from "../cluster/api.js";
import type { Attachment } from "../node/model.js";
import { obligingOperator } from "../obliging-operator.js";

const LEDGER = { apiVersion: "example.com/v1", kind: "Ledger" };

async function reconcile(api: Api, ledger: KubeObject): Promise<void> {
  const { name, namespace, generation, deletionTimestamp } = ledger.metadata;
  const credentials = { apiVersion: "v1", kind: "Secret", metadata: { name: `${name}-credentials`, namespace } };
  if (deletionTimestamp) {
    await api.delete(credentials);
    await api.patch(ledger, { metadata: { finalizers: null } });
  } else if (dig(ledger, "status", "observedGeneration") !== generation) {
    await api.patch(ledger, { metadata: { finalizers: ["example.com/close"] } });
    await api.apply({ ...credentials, stringData: { token: "fixture-token" } });
    await api.patch(
      { ...credentials, metadata: { name: "signing-key", namespace } },
      { stringData: { key: "fixture" } },
    );
    const status = { observedGeneration: generation, conditions: [{ type: "Ready", status: "True" }] };
    await api.patch(ledger, { status }, "status");
  }
}

/**
 * Plays the frozen stacks' `ledger`, with its pod's own certificate and permissions. It writes only to a Ledger that is
 * new, changed or deleted, so it can't hide a loss by making an object again.
 */
export function ledgerOperator(admin: Api): Attachment {
  const webhook = obligingOperator(admin, "example.com/ledger");
  return {
    image: webhook.image,
    start(pod, context) {
      const { api, signal } = context;
      void (async (): Promise<void> => {
        for (; !signal.aborted; await sleep(400)) {
          // Whatever fails is tried again in the next round.
          const ledgers = await api.list(LEDGER).catch(() => []);
          await Promise.allSettled(ledgers.map((ledger) => reconcile(api, ledger)));
        }
      })();
      return webhook.start(pod, context);
    },
  };
}
