import assert from "node:assert/strict";
import { test } from "node:test";
import { referrersTag, signatureArtifacts } from "../../provider/signatures/artifacts.js";
import { pushImage } from "../../sandbox/images.js";
import { startCosign } from "../support/cosign.js";
import { startCraneRegistry, withReferrersApi } from "../support/crane-registry.js";

test("lists what cosign stored: the .sig tag, and referrers by the API or by the fallback tag", async (t) => {
  const [cosign, plain] = await Promise.all([startCosign(), startCraneRegistry()]);
  const modern = await withReferrersApi(plain.host);
  t.after(() => Promise.all([cosign.stop(), plain.stop(), modern.stop()]));
  const key = await cosign.keyPair();

  for (const [name, { host }] of Object.entries({ plain, modern })) {
    const { pinned } = await pushImage(host, name, new Map([["file", name]]), {});
    const tag = referrersTag(pinned.split("@")[1]!);
    assert.deepEqual(await signatureArtifacts(pinned), []);
    for (const layout of ["tag", "bundle", "bundle"] as const) await cosign.sign(pinned, key, layout);

    const artifacts = await signatureArtifacts(pinned);
    const bundle = [undefined, "application/vnd.dev.sigstore.bundle.v0.3+json"];
    assert.deepEqual(
      artifacts.map((each) => [each.tag, each.descriptor.artifactType]),
      [[`${tag}.sig`, "application/vnd.oci.image.config.v1+json"], bundle, bundle],
    );
    for (const { descriptor, manifest } of artifacts)
      assert.equal(await plain.crane("manifest", `${host}/${name}@${descriptor.digest}`), manifest.toString());
    assert.equal((await plain.crane("ls", `${host}/${name}`)).split("\n").includes(tag), name === "plain");
  }
});
