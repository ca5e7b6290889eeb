import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Api } from "../../sandbox/cluster/api.js";
import { serveAt, WEBHOOK_FILES } from "../../sandbox/node/serving.js";
import { crd, type BundleOptions } from "./bundles.js";
import type { TestSandbox } from "./sandbox.js";
import type { Stack } from "./stack.js";

export const LEDGER = { apiVersion: "example.com/v1", kind: "Ledger" };
const FINALIZER = "example.com/close";

export function schemaOf(properties: object, required?: string[]) {
  const status = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  return { type: "object", properties: { spec: { type: "object", required, properties }, status } };
}

/** The operator of the examples. With `needy`, its pods read the Secrets `licence` and `signing-key`. */
export function ledgerBundle({ needy = true } = {}): BundleOptions {
  const text = { type: "string" };
  const schema = schemaOf({ size: { type: "integer" }, audit: { type: "boolean" }, password: text, tier: text }, [
    "size",
  ]);
  const from = (name: string) => ({ secretKeyRef: { name, key: "key" } });
  return {
    package: "ledger-operator",
    crds: [crd({ kind: "Ledger", schema })],
    webhooks: [{}],
    examples: [{ ...LEDGER, metadata: { name: "main" }, spec: { size: 1, retired: true } }],
    clusterPermissions: [
      { apiGroups: ["example.com"], resources: ["ledgers", "ledgers/status"], verbs: ["*"] },
      { apiGroups: [""], resources: ["secrets"], verbs: ["*"] },
    ],
    edit(csv) {
      if (!needy) return;
      csv.spec.install.spec.deployments[0].spec.template.spec.containers[0].env = [
        { name: "LICENCE", valueFrom: from("licence") },
        { name: "KEY", valueFrom: from("signing-key") },
      ];
    },
  };
}

/** Its webhook denies sizes above 9, and a Ledger of size 0 never gets ready. Its status repeats the password. */
export function playLedgerOperator(sandbox: TestSandbox) {
  const seen = { starts: [] as any[], keygens: [] as any[], admitted: [] as string[], finalized: [] as string[] };

  async function reconcile(api: Api, ledger: any) {
    const { name, namespace, generation, deletionTimestamp, finalizers = [] } = ledger.metadata;
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: `${name}-credentials`, namespace } };
    if (deletionTimestamp) {
      await api.delete(secret);
      await api.patch(ledger, { metadata: { finalizers: null } });
      return void seen.finalized.push(name);
    }
    if (finalizers.length === 0) await api.patch(ledger, { metadata: { finalizers: [FINALIZER] } });
    if (ledger.status?.observedGeneration === generation) return;
    const { size, password } = ledger.spec;
    await api.apply({ ...secret, stringData: { token: `canary-token-${size}` } });
    const conditions = [{ type: "Ready", status: size > 0 ? "True" : "False", message: `logged in with ${password}` }];
    const status = { observedGeneration: generation, endpoint: `${name}:${size}`, conditions };
    await api.patch(ledger, { status }, "status");
  }

  async function review(request: any) {
    const { request: asked, ...envelope }: any = await json(request);
    const allowed = asked.object.spec.size <= 9;
    if (allowed && asked.operation === "CREATE") seen.admitted.push(asked.name);
    return { ...envelope, response: { uid: asked.uid, allowed, status: { message: "a ledger's size is at most 9" } } };
  }

  sandbox.node.attach({
    image: "example.com/ledger-operator",
    async start(_pod, { env, files, api, signal }) {
      seen.starts.push(env);
      // Like a real operator's, its webhook answers only some time after the pod is ready.
      let refusals = 2;
      const tls = { cert: files[`${WEBHOOK_FILES}.crt`], key: files[`${WEBHOOK_FILES}.key`] };
      const server = createServer(tls, (request, response) => {
        if (refusals-- > 0) return void request.socket.destroy();
        review(request).then(
          (body) => response.setHeader("content-type", "application/json").end(JSON.stringify(body)),
          () => response.destroy(),
        );
      });
      const attached = await serveAt(server, 9443);
      void (async () => {
        for (; !signal.aborted; await sleep(400)) {
          const ledgers = await api.list(LEDGER).catch(() => []);
          await Promise.allSettled(ledgers.map((ledger) => reconcile(api, ledger)));
        }
      })();
      return attached;
    },
  });

  sandbox.node.attach({
    image: "example.com/ledger-keygen",
    async start({ metadata: { namespace } }, { container, api }) {
      const key = randomUUID();
      await api.patch({ apiVersion: "v1", kind: "Secret", name: "signing-key", namespace }, { stringData: { key } });
      seen.keygens.push({ key, args: container.args });
    },
  });
  return seen;
}

/** Every secret of these tests starts with `canary`, whose base64 starts with `Y2FuYXJ5`. */
export async function assertNoCanary(stack: Stack, ...outputs: string[]) {
  for (const text of [JSON.stringify(await stack.state()), ...outputs])
    assert.equal(/.{0,200}(canary|Y2FuYXJ5).{0,40}/.exec(text)?.[0], undefined);
}
