import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createAuthority } from "../../sandbox/cluster/certificates.js";
import { serveAt, WEBHOOK_FILES } from "../../sandbox/node/serving.js";
import type { TestSandbox } from "./sandbox.js";

export const APISERVER_FILES = "/apiserver.local.config/certificates/apiserver";

const base64 = (text: string) => Buffer.from(text).toString("base64");

/** Refuses `spec.size` 0, sets `spec.colour`, renames `size` to `count` in v2, and serves an aggregated API. */
function answer(path: string, { request, ...review }: any) {
  const reply = (response: object) => ({ ...review, response: { uid: request.uid, ...response } });
  if (path === "/validate")
    return reply({ allowed: request.object.spec?.size !== 0, status: { message: "too small" } });
  if (path === "/mutate") {
    const patch = base64(JSON.stringify([{ op: "add", path: "/spec/colour", value: "blue" }]));
    return reply({ allowed: true, patchType: "JSONPatch", patch });
  }
  if (path === "/convert") {
    const apiVersion: string = request.desiredAPIVersion;
    const convertedObjects = request.objects.map(({ spec: { size, count, ...rest } = {} as any, ...object }) => ({
      ...object,
      apiVersion,
      spec: { ...rest, [apiVersion.endsWith("/v2") ? "count" : "size"]: size ?? count },
    }));
    return reply({ result: { status: "Success" }, convertedObjects });
  }
  if (path.endsWith("/greeting")) return { greeting: "hello" };
  return path.startsWith("/apis/")
    ? { kind: "APIResourceList", groupVersion: path.slice(6), resources: [] }
    : undefined;
}

/** An operator's server, with the key pair that its pod has at `stem`. Like a real one, it drains before it stops. */
export async function serveAsOperator(files: Readonly<Record<string, string>>, stem = WEBHOOK_FILES, drainTime = 0) {
  let isDraining = false;
  const server = createServer({ cert: files[`${stem}.crt`], key: files[`${stem}.key`] }, (request, response) => {
    void (request.method === "POST" ? json(request) : Promise.resolve({})).then((review) => {
      const body = answer(request.url?.replace(/\?.*/, "") ?? "", review);
      if (isDraining) response.setHeader("connection", "close");
      response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(JSON.stringify(body ?? {}));
    });
  });
  // The API server would race with the end of an idle connection.
  server.keepAliveTimeout = 0;
  const { ports, stop } = await serveAt(server, 9443, 443);
  return { ports, stop: () => ((isDraining = true), sleep(drainTime).then(stop)) };
}

/** Plays cert-manager and OpenShift's service CA in one namespace, until the returned function is called. */
export function playIssuers(sandbox: TestSandbox, namespace: string) {
  let stopped = false;
  const list = (apiVersion: string, kind: string, scope?: string) =>
    sandbox.list({ apiVersion, kind, namespace: scope }).catch(() => []);
  const running = createAuthority("issuer").then(async (authority) => {
    const issue = async (name: string, host: string, extra: object, annotations = {}) => {
      const secret = { apiVersion: "v1", kind: "Secret", metadata: { name, namespace, annotations } };
      if (await sandbox.get(secret)) return;
      const { cert, key } = await authority.issue(host);
      const stringData = { "tls.crt": cert, "tls.key": key, ...extra };
      await sandbox.apply({ ...secret, type: "kubernetes.io/tls", stringData }, "issuer");
    };
    while (!stopped) {
      for (const { metadata, spec } of await list("cert-manager.io/v1", "Certificate", namespace)) {
        const host = spec.dnsNames.find((name: string) => name.endsWith(".svc"));
        await issue(
          spec.secretName,
          host,
          { "ca.crt": authority.cert },
          { "cert-manager.io/certificate-name": metadata.name },
        );
      }
      for (const { metadata } of await list("v1", "Service", namespace)) {
        const name = metadata.annotations?.["service.beta.openshift.io/serving-cert-secret-name"];
        if (name) await issue(name, `${metadata.name}.${namespace}.svc`, {});
      }
      for (const hook of await list("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")) {
        const { annotations = {} } = hook.metadata;
        const { service, caBundle } = hook.webhooks[0].clientConfig;
        const asks =
          annotations["cert-manager.io/inject-ca-from"]?.startsWith(`${namespace}/`) ??
          annotations["service.beta.openshift.io/inject-cabundle"] === "true";
        const patch = [{ op: "add", path: "/webhooks/0/clientConfig/caBundle", value: base64(authority.cert) }];
        // The configuration may have gone since it was listed.
        if (asks && service.namespace === namespace && !caBundle)
          await sandbox.patch(hook, patch).catch(() => undefined);
      }
      await sleep(500);
    }
  });
  return () => ((stopped = true), running);
}
