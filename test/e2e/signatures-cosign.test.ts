import assert from "node:assert/strict";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
// The package's index would replace Node's HTTP client with a mock.
import { tufHandlers } from "@tufjs/repo-mock/dist/handler.js";
import { initializeTUFRepo } from "@tufjs/repo-mock/dist/repo.js";
import { UnavailableError } from "../../provider/common/errors.js";
import { referrersTag, signatureArtifacts } from "../../provider/signatures/artifacts.js";
import { SignatureError } from "../../provider/signatures/options.js";
import { verifyImage } from "../../provider/signatures/verify.js";
import { pushImage } from "../../sandbox/images.js";
import { useScratch } from "../support/catalog-servers-suite.js";
import { LAYOUTS, startCosign, type Cosign, type KeyPair } from "../support/cosign.js";
import { startCraneRegistry, withReferrersApi } from "../support/crane-registry.js";
import { serve } from "../support/registry.js";
import { ISSUER, startSigstore } from "../support/sigstore.js";

const SUBJECT = "https://git.example.com/acme/widgets/release.yml@refs/heads/main";
const { folder, emptyCache } = useScratch();
let cosign: Cosign, key: KeyPair, otherKey: KeyPair;
let registry: Awaited<ReturnType<typeof startCraneRegistry>>;
let sigstore: Awaited<ReturnType<typeof startSigstore>>;

before(async () => {
  [cosign, registry] = await Promise.all([startCosign(), startCraneRegistry()]);
  [key, otherKey, sigstore] = await Promise.all([cosign.keyPair(), cosign.keyPair(), startSigstore(cosign)]);
});
after(() => Promise.all([cosign.stop(), registry.stop(), sigstore.stop()]));

const newImage = async (host = registry.host) =>
  (await pushImage(host, "images/app", new Map([["file", randomUUID()]]), {})).pinned;
const byKey = (...pairs: KeyPair[]) => ({ keys: pairs.map(({ publicKey }) => publicKey) });
const keyless = (more = {}) => ({ issuer: ISSUER, subject: SUBJECT, trustedRoot: sigstore.trustedRoot, ...more });
const tagOf = (image: string, layout: string) =>
  image.replace(/@.*/, `:${referrersTag(image.split("@")[1]!)}${layout === "tag" ? ".sig" : ""}`);

async function refuses(image: string, signer: object, why: RegExp, options = {}) {
  await assert.rejects(verifyImage(image, signer, options), (error: Error) => {
    assert.ok(error instanceof SignatureError && error.message.includes(image), error.stack);
    assert.match(error.message, why);
    return true;
  });
}

for (const layout of LAYOUTS) {
  test(`${layout}: a key's signature counts for that key and that digest, while the registry holds it`, async () => {
    const [image, other] = [await newImage(), await newImage()];
    await refuses(image, byKey(key), /holds no signature of it/);
    await cosign.sign(image, key, layout);
    await verifyImage(image, byKey(key));
    await verifyImage(image, byKey(otherKey, key));
    await verifyImage(image, { keys: [`\uFEFF${otherKey.publicKey}${key.publicKey}`.replaceAll("\n", "\r\n    ")] });
    await refuses(image, byKey(otherKey), /matches none of verify\.keys/);
    await refuses(image, keyless(), /made with a key/);

    await registry.crane("copy", tagOf(image, layout), tagOf(other, layout));
    await refuses(other, byKey(key), new RegExp(`is for another image \\(${image.split("@")[1]}`));

    await cosign.sign(image, otherKey, layout);
    await verifyImage(image, byKey(otherKey));
    await registry.crane("delete", tagOf(image, layout));
    await refuses(image, byKey(key), /holds no signature of it/);
  });

  test(`${layout}: the other kinds of key that cosign imports`, async () => {
    const kinds: [string, object][] = [
      ["ec", { namedCurve: "P-384" }],
      ["ec", { namedCurve: "P-521" }],
      ["rsa", { modulusLength: 2048 }],
      ["ed25519", {}],
    ];
    for (const [kind, options] of kinds) {
      const { privateKey } = generateKeyPairSync(kind as "ec", options as never);
      const file = join(folder({ "key.pem": privateKey.export({ format: "pem", type: "pkcs8" }) }), "key.pem");
      const [image, pair] = [await newImage(), await cosign.keyPair(file)];
      await cosign.sign(image, pair, layout);
      await (kind === "ed25519" ? refuses(image, byKey(pair), /use ECDSA or RSA/) : verifyImage(image, byKey(pair)));
    }
  });

  test(`${layout}: a keyless signature counts for the whole of its identity, under its own root`, async (t) => {
    const image = await newImage();
    await sigstore.sign(image, SUBJECT, layout);
    await verifyImage(image, keyless());
    // cosign accepts it too, which shows that the stand-ins behave as the real services do.
    const identity = [`--certificate-identity=${SUBJECT}`, `--certificate-oidc-issuer=${ISSUER}`];
    const format = `--new-bundle-format=${layout === "bundle"}`;
    await cosign.run(["verify", `--trusted-root=${sigstore.rootFile}`, format, ...identity, image]);
    const signer = /is by "https:\/\/git\.example\.com\/acme\/widgets\/release\.yml@refs\/heads\/main" of "https/;
    for (const subject of [".*", SUBJECT.slice(0, -1), SUBJECT.slice(1), SUBJECT.replace("git", "g.t"), `${SUBJECT}2`])
      await refuses(image, keyless({ subject }), signer);
    for (const issuer of [".*", "https://issuer.example", `${ISSUER}/`])
      await refuses(image, keyless({ issuer }), signer);
    await refuses(image, byKey(key), /matches none/);

    const stranger = await startSigstore(cosign);
    t.after(stranger.stop);
    for (const part of ["certificateAuthorities", "ctlogs", "tlogs"]) {
      const trustedRoot = JSON.stringify({ ...sigstore.root, [part]: stranger.root[part] });
      await refuses(image, keyless({ trustedRoot }), /doesn't hold against the trusted root/);
    }
  });

  test(`${layout}: a keyless signature needs a verified time, and a log entry if the root has a log`, async () => {
    const [stamped, untimed] = [await newImage(), await newImage()];
    await sigstore.sign(stamped, SUBJECT, layout, "timestamp");
    await sigstore.sign(untimed, SUBJECT, layout, "nobody");
    const withoutLog = keyless({ trustedRoot: `\uFEFF${JSON.stringify({ ...sigstore.root, tlogs: [] })}\r\n` });
    await verifyImage(stamped, withoutLog);
    await refuses(stamped, keyless(), /expected 1 tlog entries/);
    await refuses(untimed, withoutLog, /expected 1 timestamps/);
  });

  test(`${layout}: a payload that was edited to name another image is refused`, async (t) => {
    const [image, other] = [await newImage(), await newImage()];
    await cosign.sign(image, key, layout);
    await sigstore.sign(image, SUBJECT, layout);
    const [from, to] = [image.slice(-64), other.slice(-64)];
    const forger = await serve(async (request, response) => {
      const answer = await fetch(`http://${registry.host}${request.url!.replace(to, from)}`);
      const json: any = await answer.json().catch(() => ({}));
      const edited = (text: string) => text.replaceAll(from, to);
      const envelope = json.dsseEnvelope;
      if (envelope) envelope.payload = btoa(edited(atob(envelope.payload)));
      const body = JSON.stringify(json);
      response.writeHead(answer.status).end(json.critical ? edited(body) : body);
    });
    t.after(forger.stop);
    const options = { registry: { mirrors: { [registry.host]: forger.host } } };
    await refuses(other, byKey(key), /matches none of verify\.keys/, options);
    await refuses(other, keyless(), /doesn't hold against the trusted root/, options);
  });
}

test("lists and verifies what cosign stored: the .sig tag, and referrers by the API or by the fallback tag", async (t) => {
  const modern = await withReferrersApi(registry.host);
  t.after(modern.stop);
  for (const { host } of [registry, modern]) {
    const image = await newImage(host);
    assert.deepEqual(await signatureArtifacts(image), []);
    await cosign.sign(image, otherKey, "tag");
    await cosign.sign(image, otherKey, "bundle");
    await cosign.sign(image, key, "bundle");
    await verifyImage(image, byKey(key));

    const artifacts = await signatureArtifacts(image);
    const tag = referrersTag(image.split("@")[1]!);
    assert.deepEqual(
      artifacts.map((each) => each.tag),
      [`${tag}.sig`, undefined, undefined],
    );
    for (const { digest, manifest } of artifacts)
      assert.equal(await registry.crane("manifest", `${host}/images/app@${digest}`), manifest.toString());
    const tags = (await registry.crane("ls", `${host}/images/app`)).split("\n");
    assert.equal(tags.includes(tag), host === registry.host);
  }
});

test("an attestation by the right key is no signature", async () => {
  const image = await newImage();
  const predicate = join(folder({ "scan.json": '{"approved":false}' }), "scan.json");
  const flags = ["--yes", "--use-signing-config=false", "--tlog-upload=false", `--key=${key.privateKeyFile}`];
  await cosign.run(["attest", ...flags, `--predicate=${predicate}`, "--type=https://example.com/scan", image]);
  await refuses(image, byKey(key), /is an attestation/);
});

test("in an outage the last good signature is checked again, and nothing else will do", async () => {
  const front = await withReferrersApi(registry.host);
  const [image, revoked] = [await newImage(front.host), await newImage(front.host)];
  const cache = emptyCache();
  for (const each of [image, revoked]) {
    await cosign.sign(each, key, "tag");
    await verifyImage(each, byKey(key));
  }
  await registry.crane("delete", tagOf(revoked, "tag"));
  await refuses(revoked, byKey(key), /holds no signature/);
  await front.stop();

  await verifyImage(image, byKey(key));
  await assert.rejects(verifyImage(image, byKey(otherKey)), UnavailableError);
  await assert.rejects(verifyImage(revoked, byKey(key)), UnavailableError);
  const [kept] = globSync(join(cache, "signatures-v1/*"));
  writeFileSync(kept!, readFileSync(kept!, "utf8").replace('signature":"M', 'signature":"N'));
  await assert.rejects(verifyImage(image, byKey(key)), UnavailableError);
});

test("a mirror without the signature gives way to the next source", async (t) => {
  const image = await newImage();
  await cosign.sign(image, key, "bundle");
  const empty = await serve((_request, response) => response.writeHead(404).end());
  t.after(empty.stop);
  const through = (blocked: boolean) => ({
    clusterMirrors: () =>
      Promise.resolve([{ origin: "test", prefix: registry.host, mirrors: [{ location: empty.host }], blocked }]),
  });
  await verifyImage(image, byKey(key), through(false));
  await refuses(image, byKey(key), new RegExp(`${empty.host}/images/app holds no signature`), through(true));
});

test("without trustedRoot, the root comes through TUF", async (t) => {
  const image = await newImage();
  await sigstore.sign(image, SUBJECT, "bundle");
  const repository = initializeTUFRepo([{ name: "trusted_root.json", content: sigstore.trustedRoot }]);
  const handlers = tufHandlers(repository, { metadataPathPrefix: "" });
  const tuf = await serve((request, response) => {
    const answer = handlers.find(({ path }) => path === request.url)?.fn();
    response.writeHead(answer?.statusCode ?? 404).end(answer?.response);
  });
  t.after(tuf.stop);
  const rootFile = ({ rootMeta }) => join(folder({ "root.json": JSON.stringify(rootMeta.toJSON()) }), "root.json");
  Object.assign(process.env, { TUF_MIRROR: `http://${tuf.host}`, TUF_ROOT_JSON: rootFile(repository) });
  const signer = { issuer: ISSUER, subject: SUBJECT };
  await verifyImage(image, signer);
  await refuses(image, { ...signer, subject: "someone@example.com" }, /is by "https/);
  process.env.TUF_ROOT_JSON = rootFile(initializeTUFRepo([]));
  await assert.rejects(verifyImage(image, signer), /trusted root can't be fetched.*set verify\.trustedRoot/s);
});

test("a key or root that can't be read says so", async () => {
  const image = await newImage();
  const damaged = key.publicKey.replace(/\n.{20}/, "\n");
  await assert.rejects(verifyImage(image, { keys: [key.publicKey, damaged] }), /verify\.keys\[1\] is a damaged/);
  await assert.rejects(verifyImage(image, keyless({ trustedRoot: "root.json" })), /it isn't JSON.*not its path/);
  await assert.rejects(verifyImage(image, keyless({ trustedRoot: "{}" })), /no certificate authority/);
  await refuses(`${registry.host}/images/app:latest`, byKey(key), /has no digest/);
});
