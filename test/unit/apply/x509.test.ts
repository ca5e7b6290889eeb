import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { test } from "node:test";
import { connect, createServer } from "node:tls";
import { ensureCertificate } from "../../../provider/apply/x509.js";

const names = ["hook.ns", "hook.ns.svc"];
const now = new Date();
const inYears = (years) => new Date(now.getTime() + years * 365.25 * 86_400_000);
const authorities = ({ ca }) => ca.match(/BEGIN CERTIFICATE/g).length;

async function handshake({ certificate, key }, ca, servername) {
  const server = createServer({ cert: certificate, key }, (socket) => socket.end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const socket = connect({ host: "127.0.0.1", port: (server.address() as any).port, ca, servername });
  try {
    await once(socket, "secureConnect");
  } finally {
    socket.destroy();
    server.close();
  }
}

test("issues a ten-year P-256 certificate that TLS accepts for its names only", async () => {
  const issued = await ensureCertificate(undefined, names, now);
  const leaf = new X509Certificate(issued.certificate);
  assert.equal(leaf.publicKey.asymmetricKeyDetails?.namedCurve, "prime256v1");
  assert.equal(new Date(leaf.validTo).getUTCFullYear(), now.getUTCFullYear() + 10);
  assert.ok(Date.parse(leaf.validFrom) < now.getTime() - 60_000);
  await handshake(issued, issued.ca, "hook.ns.svc");
  await assert.rejects(handshake(issued, issued.ca, "other.ns.svc"), /altnames/);
});

test("keeps a certificate until it is due, then overlaps the CAs", async () => {
  const first = await ensureCertificate(undefined, names, inYears(-9.5));
  assert.deepEqual(await ensureCertificate(first, names.toReversed(), new Date(first.renewAt.getTime() - 1)), first);
  const second = await ensureCertificate(first, names, now);
  assert.notEqual(second.key, first.key);
  for (const serving of [first, second]) await handshake(serving, second.ca, "hook.ns");
  assert.deepEqual(await ensureCertificate(second, names, inYears(2)), second);
  assert.equal(authorities(await ensureCertificate(second, names, inYears(9.5))), 2);
  assert.equal(authorities(await ensureCertificate(second, names, inYears(11))), 1);
});

test("replaces a certificate with other names, the wrong key or CA, or no sense", async () => {
  const [good, other] = [
    await ensureCertificate(undefined, names, now),
    await ensureCertificate(undefined, names, now),
  ];
  const renamed = await ensureCertificate(good, ["hook.ns"], now);
  assert.equal(new X509Certificate(renamed.certificate).subjectAltName, "DNS:hook.ns");
  assert.equal(authorities(renamed), 2);
  for (const damage of [{ key: other.key }, { ca: other.ca }, { key: "" }, { certificate: "junk", ca: "junk" }]) {
    const mended = await ensureCertificate({ ...good, ...damage }, names, now);
    await handshake(mended, mended.ca, "hook.ns");
  }
});
