import "reflect-metadata";
import assert from "node:assert/strict";
import { KeyObject } from "node:crypto";
import net from "node:net";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import * as x509 from "@peculiar/x509";
import { UnavailableError } from "../../../provider/common/errors.js";
import { connectCluster } from "../../../provider/kube/cluster.js";
import { resolveImage } from "../../../provider/oci/index.js";
import { send } from "../../../provider/oci/transport.js";
import { useScratch } from "../../support/catalog-servers-suite.js";
import { skipPauses, useEnv } from "../../support/network.js";
import { selfSignedCertificate } from "../../support/registry-tls.js";
import { serve, startRegistry } from "../../support/registry.js";

const { folder } = useScratch();
const signingAlgorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

// Node reads the system's store once, so this comes before any connection.
const systemTrusted = selfSignedCertificate().then((pair) => {
  process.env.SSL_CERT_FILE = join(folder({ "ca.pem": pair.cert }), "ca.pem");
  process.env.SSL_CERT_DIR = folder();
  return pair;
});

async function issue(name: string, extension: x509.Extension, issuer?: { name: string; signingKey: any }) {
  const { publicKey, privateKey } = await crypto.subtle.generateKey(signingAlgorithm, true, ["sign", "verify"]);
  const certificate = await x509.X509CertificateGenerator.create({
    subject: `CN=${name}`,
    issuer: `CN=${issuer?.name ?? name}`,
    notBefore: new Date(Date.now() - 60_000),
    signingKey: issuer?.signingKey ?? privateKey,
    signingAlgorithm,
    publicKey,
    extensions: [extension],
  });
  const key = KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return { name, signingKey: privateKey, key, cert: certificate.toString("pem") };
}

function askCluster(server: string, ca?: string, user = {}) {
  const kubeconfig = JSON.stringify({
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "c" } }],
    clusters: [{ name: "c", cluster: { server, "certificate-authority-data": ca && btoa(ca) } }],
    users: [{ name: "c", user }],
  });
  return connectCluster({ kubeconfig }).send({ path: "/version", probe: true });
}

async function serveOk(t: TestContext, tls?: { key: string; cert: string }) {
  const { host, stop } = await serve((_request, response) => response.end("ok"), tls);
  t.after(stop);
  return `${tls ? "https" : "http"}://${host}`;
}

async function statusOf(url: string, options?: Parameters<typeof send>[1]) {
  const response = await send({ url: new URL(url) }, options);
  await response.discard();
  return response.status;
}

test(
  "the system's CAs are trusted, unless the kubeconfig names one",
  { skip: process.platform !== "linux" },
  async (t) => {
    const [server, other] = [await serveOk(t, await systemTrusted), await selfSignedCertificate()];
    assert.equal(await askCluster(server), "ok");
    assert.equal(await statusOf(server), 200);
    assert.equal(await statusOf(server, { ca: other.cert }), 200);
    await assert.rejects(askCluster(server, other.cert), /self.signed certificate/);
  },
);

test("an intermediate CA is an anchor, for a cluster and for a registry", async (t) => {
  const authority = new x509.BasicConstraintsExtension(true, undefined, true);
  const root = await issue("root", authority);
  const [intermediate, sibling] = [
    await issue("intermediate", authority, root),
    await issue("sibling", authority, root),
  ];
  const address = new x509.SubjectAlternativeNameExtension([{ type: "ip", value: "127.0.0.1" }]);
  const { key, cert } = await issue("server", address, intermediate);
  const server = await serveOk(t, { key, cert });
  assert.equal(await askCluster(server, intermediate.cert), "ok");
  assert.equal(await statusOf(server, { ca: intermediate.cert }), 200);
  await assert.rejects(askCluster(server, sibling.cert), /unable to get local issuer/);
  const crossed = { "client-certificate-data": btoa(cert), "client-key-data": btoa(root.key) };
  await assert.rejects(askCluster(server, intermediate.cert, crossed), /client certificate .* can't be used/);
});

test("each address gets 2 s to connect, and a registry's timeouts are retried", async (t) => {
  skipPauses(t);
  const registry = await startRegistry();
  t.after(registry.stop);
  const { image, digest } = await registry.push("app:v1", { layers: [] });
  const timeouts = ["ETIMEDOUT", "UND_ERR_CONNECT_TIMEOUT"];
  const real = net.connect;
  const connect = t.mock.method(net, "connect", (options: net.NetConnectOpts) => {
    const code = timeouts.shift();
    return code ? new net.Socket().destroy(Object.assign(new Error(code), { code })) : real(options);
  });
  assert.equal((await resolveImage(image)).digest, digest);
  assert.equal(await askCluster(await serveOk(t)), "ok");
  const allowed = connect.mock.calls.map(({ arguments: [options] }: any) => options.autoSelectFamilyAttemptTimeout);
  assert.deepEqual(allowed, [2000, 2000, 2000, 2000]);
});

test("plain HTTP goes through a proxy that refuses tunnels", async (t) => {
  const seen: unknown[] = [];
  const proxy = await serve(({ url, headers }, response) => {
    seen.push(url, headers["proxy-authorization"]);
    response.writeHead(url!.endsWith("/closed") ? 407 : 200).end();
  });
  proxy.server.on("connect", (_request, socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  t.after(proxy.stop);
  useEnv(t, { HTTP_PROXY: `http://me:p%40ss@${proxy.host}` });
  assert.equal(await statusOf("http://registry.test:5000/v2/"), 200);
  assert.deepEqual(seen, ["http://registry.test:5000/v2/", `Basic ${btoa("me:p@ss")}`]);
  await assert.rejects(statusOf("http://registry.test:5000/closed"), /through the proxy.*407/);
});

test("Bun is refused by name, and is not taken for an outage", async (t) => {
  const server = await serveOk(t);
  process.versions.bun = "1.3.0";
  t.after(() => delete process.versions.bun);
  const refusal = (error: Error) => !(error instanceof UnavailableError) && error.message.includes("can't run on Bun");
  await assert.rejects(askCluster(server), refusal);
  await assert.rejects(resolveImage(`${new URL(server).host}/app:v1`), refusal);
});
