import assert from "node:assert/strict";
import { test } from "node:test";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { catalogVerifyShape, verifyShape } from "../../../provider/signatures/options.js";

const keys = ["-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n"];
const identity = { issuer: "https://issuer.example.com", subject: "release@example.com" };

test("verify names exactly one kind of signer, in whole", () => {
  const sound = [{ keys }, { keys, images: true }, identity, { ...identity, trustedRoot: "{}" }, { keys: [UNKNOWN] }];
  for (const verify of sound) assert.deepEqual(verifyShape(verify, "verify"), []);
  assert.deepEqual(catalogVerifyShape({ keys, bundles: false }, "verify"), []);

  const faulty: [unknown, RegExp][] = [
    [true, /must be an object/],
    [{}, /Set either/],
    [{ images: true }, /Set either/],
    [{ issuer: identity.issuer }, /Set either/],
    [{ subject: identity.subject }, /Set either/],
    [{ keys, ...identity }, /Set either/],
    [{ keys, trustedRoot: "{}" }, /Set either/],
    [{ ...identity, subject: "" }, /verify\.subject must be a non-empty string/],
    [{ keys: [] }, /at least one key/],
    [{ keys: keys[0] }, /must be a list/],
    [{ keys: [undefined] }, /PEM public key/],
    [{ keys: [keys[0]!.replaceAll("PUBLIC", "PRIVATE")] }, /PEM public key/],
    [{ keys, image: true }, /Unknown option "verify\.image"/],
    [{ keys, bundles: false }, /Unknown option "verify\.bundles"/],
  ];
  for (const [verify, problem] of faulty) assert.match(verifyShape(verify, "verify").join(), problem);
});
