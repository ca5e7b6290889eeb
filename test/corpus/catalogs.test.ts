import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { CatalogIndex } from "../../provider/catalog/model.js";
import { parseYamlDocuments } from "../../provider/common/yaml.js";
import { readyIndex, useScratch } from "../support/catalog-servers-suite.js";
import { type Blob, startCatalogd, startGrpcCatalog } from "../support/catalog-servers.js";
import { corpusFolder, corpusSkip as skip } from "../support/corpus.js";

useScratch();

/** Without what gRPC doesn't carry. */
function answersOf(index: CatalogIndex) {
  return index.packageNames().map((name) => {
    const { description, bundles, channels, ...facts } = index.package(name)!;
    return { ...facts, channels, bundles: bundles.map(({ relatedImages, minKubeVersion, ...bundle }) => bundle) };
  });
}

test("the real catalog reads the same from a folder, catalogd and gRPC", { skip }, async (t) => {
  const directory = join(corpusFolder("catalog"), "catalogs/v4.21");
  const blobs = readdirSync(directory).flatMap(
    (name) => parseYamlDocuments(readFileSync(join(directory, name, "catalog.yaml"), "utf8"), name) as Blob[],
  );
  const [catalogd, grpc] = await Promise.all([startCatalogd(blobs), startGrpcCatalog(blobs)]);
  t.after(catalogd.stop);
  t.after(grpc.stop);
  const index = await readyIndex({ directory });
  const answers = answersOf(index);
  assert.equal(answers.length, 25);
  assert.equal(
    answers.flatMap(({ bundles }) => bundles).length,
    blobs.filter(({ schema }) => schema === "olm.bundle").length,
  );
  assert.equal((await readyIndex({ url: catalogd.url })).digest, index.digest);
  assert.deepEqual(answersOf(await readyIndex({ grpc: grpc.address })), answers);
});

test("every real package reads from a packages directory", { skip }, async () => {
  const index = await readyIndex({ packagesDirectory: join(corpusFolder("bundles"), "operators") });
  assert.equal(index.packageCount, 279);
  assert.deepEqual(
    index.summaries().filter(({ broken }) => broken),
    [],
  );
  const { channels } = index.package("opentelemetry-operator")!;
  const { entries } = channels[0];
  assert.ok(entries.length > 1);
  assert.deepEqual(
    entries.slice(1).map(({ replaces }) => replaces),
    entries.slice(0, -1).map(({ name }) => name),
  );
  assert.ok(
    index
      .providersOf({ group: "rabbitmq.com", version: "v1beta1", kind: "RabbitmqCluster" })
      .includes("rabbitmq-cluster-operator"),
  );
});
