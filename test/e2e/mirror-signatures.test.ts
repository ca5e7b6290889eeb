import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { lockText } from "../../provider/plan/lock.js";
import { pushImage } from "../../sandbox/images.js";
import { LAYOUTS, startCosign, type KeyPair, type Layout } from "../support/cosign.js";
import { startCraneRegistry, withReferrersApi } from "../support/crane-registry.js";
import { folder, terminalWith } from "../unit/cli/terminal.js";

test("cosign accepts the copies, in both layouts, with or without a referrers API, beside the far side's own", async (t) => {
  const [cosign, source, plain] = await Promise.all([startCosign(), startCraneRegistry(), startCraneRegistry()]);
  const modern = await withReferrersApi(plain.host);
  t.after(() => Promise.all([cosign.stop(), source.stop(), plain.stop(), modern.stop()]));
  const [vendor, site] = await Promise.all([cosign.keyPair(), cosign.keyPair()]);
  const verify = (image: string, { privateKeyFile }: KeyPair, layout: Layout) =>
    cosign.run([
      ...["verify", `--key=${privateKeyFile.replace(/key$/, "pub")}`, "--insecure-ignore-tlog"],
      ...[`--new-bundle-format=${layout === "bundle"}`, image],
    ]);
  const [lock, carried] = [join(folder, "empty.json"), join(folder, "carried")];
  writeFileSync(lock, lockText({}));
  const mirror = async (...args: string[]) => {
    const result = await terminalWith(folder)("mirror", "--lock", lock, "--json", ...args);
    assert.equal(result.status, 0, result.stderr);
    return result.json();
  };

  // Each layout has an image of its own, so that neither can stand in for the other.
  const names = LAYOUTS.flatMap((layout) => ["--add-image", `${source.host}/${layout}:v1`]);
  for (const layout of LAYOUTS) {
    const { pinned } = await pushImage(source.host, `${layout}:platform`, new Map([["file", layout]]), {});
    await source.crane("index", "append", "--manifest", pinned, "--tag", `${source.host}/${layout}:v1`);
    await cosign.sign(`${source.host}/${layout}:v1`, vendor, layout, ["--recursive"]);
  }
  const [withoutApi, withApi] = [`${plain.host}/plain`, `${modern.host}/modern`];
  assert.equal((await mirror(...names, "--to", withoutApi, "--no-signatures")).signatures, 0);
  for (const layout of LAYOUTS) {
    await assert.rejects(verify(`${withoutApi}/${layout}:v1`, vendor, layout), /no signatures found|no valid bundles/);
    await cosign.sign(`${withoutApi}/${layout}:v1`, site, layout);
  }

  const { signatures, images } = await mirror(...names, "--to-dir", carried);
  assert.equal(signatures, 4, "an index and its platform, in each layout");
  await source.stop();
  for (const prefix of [withoutApi, withApi]) await mirror("--from-dir", carried, "--to", prefix);
  for (const layout of LAYOUTS) {
    const { digest } = images.find(({ image }) => image.endsWith(`/${layout}:v1`));
    for (const prefix of [withoutApi, withApi]) await verify(`${prefix}/${layout}@${digest}`, vendor, layout);
    await verify(`${withoutApi}/${layout}:v1`, site, layout);
  }
  assert.doesNotMatch(await plain.crane("ls", `${withApi}/bundle`), /^sha256-/m);
  // Another tool can read the folder.
  await plain.crane("push", "--index", carried, `${plain.host}/whole:v1`);
});
