import assert from "node:assert/strict";
import { test } from "node:test";
import { byIdentity, objectionTo } from "../../provider/signatures/judge.js";
import { givenTrust } from "../../provider/signatures/trusted-root.js";
import type { Cosign } from "../support/cosign.js";
import { ISSUER, startSigstore } from "../support/sigstore.js";
import { folder } from "./cli/terminal.js";

test("a keyless signature that Rekor v2 has logged counts for its signer alone", async (t) => {
  const sigstore = await startSigstore({ folder } as Cosign);
  t.after(sigstore.stop);
  const digest = `sha256:${"a".repeat(64)}`;
  const stored = await sigstore.signedInRekorV2(digest, "release@example.com");
  const objectionOf = (subject: string) =>
    objectionTo(stored, digest, byIdentity(givenTrust(sigstore.trustedRoot), ISSUER, subject));
  assert.equal(objectionOf("release@example.com"), undefined);
  assert.match(objectionOf("other@example.com") ?? "", /^is by "release@example.com"/);
});
