import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { typesModule } from "../../cli/crd-types.js";
import { sha256 } from "../../provider/common/json.js";
import { parseYamlDocuments } from "../../provider/common/yaml.js";
import { corpusFolder, corpusSkip } from "../support/corpus.js";
import { typeErrors } from "../support/type-check.js";

test("the types of every real CRD compile, and are exported under its kind", { skip: corpusSkip }, (t) => {
  const root = corpusFolder("bundles");
  // Reading only the files that hold a CRD, each content once, takes a fraction of the time of reading every bundle.
  const seen = new Set<string>();
  let count = 0;
  for (const file of globSync("operators/*/*/manifests/*.{yaml,yml,json}", { cwd: root })) {
    const text = readFileSync(join(root, file), "utf8");
    if (!/kind"?: ["']?CustomResourceDefinition/.test(text) || seen.has(sha256(text))) continue;
    seen.add(sha256(text));
    const crds = (parseYamlDocuments(text, file) as any[]).filter((each) => each?.kind === "CustomResourceDefinition");
    const { source } = typesModule(crds, file);
    for (const { spec } of crds.filter(({ spec }) => spec.versions?.some(({ served }) => served) ?? true))
      assert.match(source, new RegExp(`^export type ${spec.names.kind} = `, "im"), file);
    assert.deepEqual(typeErrors({ "types.ts": source }, { noLib: true }), [], file);
    count += crds.length;
  }
  t.diagnostic(`${count} CRDs`);
  assert.ok(count > 1000);
});
