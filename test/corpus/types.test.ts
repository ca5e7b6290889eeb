import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { typesModule } from "../../cli/crd-types.js";
import { sha256 } from "../../provider/common/json.js";
import { parseYamlDocuments } from "../../provider/common/yaml.js";
import { corpusFolder, corpusSkip } from "../support/corpus.js";
import { typeErrors } from "../support/type-check.js";

/** Larger CRDs take most of the time, so one in ten of them is checked, unless OLM_CORPUS_ALL is set. */
const LARGE = 200_000;

test("the types of real CRDs compile, and are exported under their kinds", { skip: corpusSkip }, (t) => {
  const root = corpusFolder("bundles");
  // Reading only the files that hold a CRD, each content once, takes a fraction of the time of reading every bundle.
  const seen = new Set<string>();
  let [count, large] = [0, 0];
  for (const file of globSync("operators/*/*/manifests/*.{yaml,yml,json}", { cwd: root }).sort()) {
    const text = readFileSync(join(root, file), "utf8");
    if (!/kind"?: ["']?CustomResourceDefinition/.test(text) || seen.has(sha256(text))) continue;
    seen.add(sha256(text));
    if (text.length > LARGE && !process.env.OLM_CORPUS_ALL && large++ % 10 !== 0) continue;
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
