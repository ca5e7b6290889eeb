import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { compare } from "semver";
import { readBundleDirectory } from "../../provider/bundle/load.js";
import { checkCrdChange, crdFieldChanges, storageVersion, validateCustomResource } from "../../provider/crd/index.js";
import { migrationsAlong } from "../../provider/crd/migration.js";
import { isCrd } from "../../provider/k8s/objects.js";
import { blockersOf } from "../../provider/model/findings.js";
import { useScratch } from "../support/catalog-servers-suite.js";
import { corpusFolder, corpusSkip } from "../support/corpus.js";

useScratch();

const operators = () => join(corpusFolder("bundles"), "operators");

async function history(name) {
  const folders = readdirSync(join(operators(), name), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  const bundles = await Promise.all(folders.map((folder) => readBundleDirectory(join(folder.parentPath, folder.name))));
  return bundles.sort((a, b) => compare(a.version, b.version));
}

const crdIn = (bundle, name) => bundle.objects.find((object) => object.metadata.name === name);
const examplesOf = (bundle, crd) =>
  bundle.examples.filter(
    ({ apiVersion, kind }) => kind === crd.spec.names.kind && apiVersion === `${crd.spec.group}/${storageVersion(crd)}`,
  );

/** The findings of each hop of a history, by its target version, with the old bundle's examples as live objects. */
async function hops(name, crdName) {
  const bundles = await history(name);
  return bundles.slice(1).map((bundle, at) => {
    const live = crdIn(bundles[at], crdName);
    return {
      version: bundle.version,
      migration: migrationsAlong(live, [crdIn(bundle, crdName)])[0],
      findings: checkCrdChange(live, [crdIn(bundle, crdName)], examplesOf(bundles[at], live)),
    };
  });
}

describe("real CRDs", { skip: corpusSkip }, () => {
  test("no CRD differs from itself, and a misspelt field is found in every example that is otherwise fine", async () => {
    let checked = 0;
    for (const name of readdirSync(operators())) {
      const bundle = (await history(name)).at(-1);
      for (const crd of bundle?.objects.filter(isCrd) ?? []) {
        const examples = examplesOf(bundle, crd);
        assert.deepEqual(crdFieldChanges(crd, structuredClone(crd)), [], crd.metadata.name);
        assert.deepEqual(checkCrdChange(crd, [crd], examples), [], crd.metadata.name);
        for (const example of examples.filter((object) => validateCustomResource(crd, object).length === 0)) {
          const problems = validateCustomResource(crd, { ...example, metadata: { ...example.metadata, lables: {} } });
          assert.deepEqual(
            problems.map(({ path }) => path),
            ["metadata.lables"],
            crd.metadata.name,
          );
          checked++;
        }
      }
    }
    assert.ok(checked > 600, `only ${checked} examples pass`);
  });

  test("strimzi needs a storage migration only where 1.0.0 drops its stored version", async () => {
    const all = await hops("strimzi-kafka-operator", "kafkas.kafka.strimzi.io");
    assert.deepEqual(
      all.flatMap(({ version, migration }) => (migration ? [[version, migration.dropped, migration.to]] : [])),
      [["1.0.0", ["v1beta2"], "v1"]],
    );
    assert.deepEqual(
      all.flatMap(({ version, findings }) => (version === "1.0.0" ? [] : blockersOf(findings))),
      [],
    );
  });

  test("authorino's objects outlive its conversion webhook, which 0.14.0 drops", async () => {
    const all = await hops("authorino-operator", "authconfigs.authorino.kuadrant.io");
    assert.ok(all.some(({ version }) => version === "0.14.0"));
    assert.deepEqual(
      all.flatMap(({ findings }) => blockersOf(findings)),
      [],
    );
  });

  test("a field that datadog renamed blocks its own example", async () => {
    const [first] = await hops("datadog-operator", "datadogmonitors.datadoghq.com");
    assert.match(
      blockersOf(first?.findings ?? []).join(),
      /DatadogMonitor datadogmonitor-sample: spec\.title is not in the schema/,
    );
  });
});
