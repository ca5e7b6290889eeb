import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { parseReference } from "../../../provider/oci/index.js";
import { readMirrorSets } from "../../../provider/oci/mirror-sets.js";
import { pullOrder } from "../../../provider/oci/mirrors.js";
import { fetchBundle } from "../../../provider/plan/bundles.js";
import { bundleFiles } from "../../support/bundles.js";
import { useScratch } from "../../support/catalog-servers-suite.js";
import { startRegistry } from "../../support/registry.js";
import { terminalWith } from "../cli/terminal.js";

const { folder, emptyCache } = useScratch();
const DIGEST = `@sha256:${"a".repeat(64)}`;

/** As oc-mirror v2 lays it out. */
const setOf = (pull: "Digest" | "Tag", source: string, mirror: string, more = "") => `---
apiVersion: config.openshift.io/v1
kind: Image${pull}MirrorSet
metadata:
  annotations:
    createdBy: oc-mirror v2
  name: operator-0
spec:
  image${pull}Mirrors:
  - mirrors:
    - ${mirror}
    source: ${source}${more}
status: {}
`;

const POLICY = `apiVersion: operator.openshift.io/v1alpha1
kind: ImageContentSourcePolicy
metadata: { name: old }
spec:
  repositoryDigestMirrors: [{ source: "localhost:1/old", mirrors: ["localhost:2/old"] }]
`;

test("oc-mirror's folder is read as it is, and so are its files as people save them", async () => {
  const digests =
    setOf("Digest", "localhost:1/release", "localhost:2/release") +
    setOf("Digest", "localhost:1/acme", "localhost:2/acme");
  const resources = folder({
    "idms-oc-mirror.yaml": digests,
    "itms-oc-mirror.yaml": setOf("Tag", "localhost:1/acme", "localhost:2/tags"),
    "imageContentSourcePolicy.yaml": POLICY,
    "cs-index-v4-18.yaml": "apiVersion: operators.coreos.com/v1alpha1\nkind: CatalogSource\n",
    "signature-configmap.json": '{"kind":"ConfigMap","apiVersion":"v1"}',
  });
  const rules = await readMirrorSets([resources]);
  const orderOf = (image: string) =>
    pullOrder(parseReference(image), [rules]).sources.map((one) => one.image.replace(DIGEST, ""));
  assert.deepEqual(orderOf(`localhost:1/acme/a${DIGEST}`), [
    "localhost:2/acme/a",
    "localhost:2/tags/a",
    "localhost:1/acme/a",
  ]);
  assert.deepEqual(orderOf("localhost:1/acme/a:1"), ["localhost:2/tags/a:1", "localhost:1/acme/a:1"]);
  assert.deepEqual(orderOf(`localhost:1/old/a${DIGEST}`), ["localhost:2/old/a", "localhost:1/old/a"]);

  const read = (text: string) => readMirrorSets([join(folder({ file: text }), "file")]);
  assert.deepEqual(await read(`\uFEFF${digests.replaceAll("\n", "\r\n")}`), await read(digests));
  assert.deepEqual(await read(`kind: List\nitems:\n- ${POLICY.replaceAll("\n", "\n  ")}`), await read(POLICY));
});

test("a mirror set that would be misread is refused", async () => {
  const cases: [string, RegExp][] = [
    [setOf("Digest", "localhost:1", "https://localhost:2"), /mirrors\[0\] must be a registry/],
    [setOf("Tag", "localhost:1", "localhost:2", "\n    mirrorSourcePolicy: Never"), /mirrorSourcePolicy must be/],
    [
      setOf("Tag", "localhost:1", "localhost:2").replace("imageTag", "imageDigest"),
      /Unknown option "spec.imageDigestMirrors"/,
    ],
    ["kind: ImageTagMirrorSet", /spec must be/],
    ["kind: CatalogSource", /holds no mirror set/],
  ];
  for (const [text, message] of cases) await assert.rejects(readMirrorSets([folder({ "a.yaml": text })]), message);
  await assert.rejects(readMirrorSets([join(folder(), "missing")]), /can't be read.*missing/);
});

test("the option and the flag each send a pull to the mirror", async (t) => {
  const [source, mirror] = [await startRegistry(), await startRegistry()];
  t.after(() => Promise.all([source.stop(), mirror.stop()]));
  const { digest } = await mirror.push("site/bundle:1", { layers: [[...bundleFiles()]] });
  const image = `${source.host}/acme/bundle@${digest}`;
  const resources = folder({ "idms-oc-mirror.yaml": setOf("Digest", `${source.host}/acme`, `${mirror.host}/site`) });
  emptyCache();
  const request = { package: "widgets", options: { registry: { mirrorSets: [resources] } }, catalogs: [] };
  assert.equal((await fetchBundle(request, { image })).image, image);
  emptyCache();
  const { status, stderr } = await terminalWith(resources)("render", "--bundle", image, "--mirror-set", resources);
  assert.deepEqual([status, source.requests], [0, []], stderr);
});
