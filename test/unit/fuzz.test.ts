import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { dump } from "js-yaml";
import { fitsWildcards } from "../../provider/bundle/render/patches.js";
import { BlobReader, type Parsed } from "../../provider/catalog/blobs.js";
import { OlmError } from "../../provider/common/errors.js";
import { parseYamlDocuments } from "../../provider/common/yaml.js";
import { parseYamlSource, positionsIn } from "../../provider/common/yaml-source.js";
import { amountOf } from "../../provider/k8s/quantity.js";
import { parseReference } from "../../provider/oci/reference.js";
import { lockText, parseLock } from "../../provider/plan/lock.js";
import { parseCatalogRange } from "../../provider/resolve/catalog-range.js";
import { parseUserRange } from "../../provider/resolve/user-range.js";
import { bundleFiles, crd, readBundle } from "../support/bundles.js";
import * as samples from "./manifests/samples.js";

fc.configureGlobal({ seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 200) });

const TOKENS = [
  ..."{}[]:,\"'\\#&*!|>-?%@/.~^<=x019 \t\n\r\0é",
  "---\n",
  "<<: ",
  "&a ",
  "*a",
  "null",
  "__proto__",
  "1e999",
];
const noise = fc.string({ unit: fc.constantFrom(...TOKENS), maxLength: 4 });
const textOf = (characters: string) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 10 });

/** The sample with a few stretches replaced, which reaches deeper than random text does. */
const damaged = (sample: string) =>
  fc
    .array(fc.tuple(fc.nat(sample.length), fc.nat(12), noise), { minLength: 1, maxLength: 3 })
    .map((edits) => edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), sample));

const files = bundleFiles({ crds: [crd()] });
const digest = `sha256:${"a".repeat(64)}`;
const { SOURCE, GROUP, SUBSCRIPTION, CLUSTER_CATALOG, CLUSTER_EXTENSION, REGISTRY, CONFIG, REQUEST } = samples;
const pin = { name: "a.v1", version: "1.0.0", digest, source: { image: "example.com/a:1" } };

const PARSERS: [name: string, sample: string, parse: (text: string) => unknown][] = [
  ["YAML", "a: &a {b: [1, 0x1f, yes]}\nc:\n  <<: *a\n  d: |\n    e\n---\n- f\n", (text) => parseYamlSource(text, "f")],
  ["JSON", '{"a": [1, {"b": "}\\""}]}\n{"c": 12345678901234567890}', (text) => parseYamlSource(text, "f")],
  ["a lock", lockText({ a: { channel: "stable", bundles: [pin] } }), parseLock],
  ["OLM v0's files", samples.joined(SOURCE, GROUP, SUBSCRIPTION), samples.read],
  ["OLM v1's files", samples.joined(CLUSTER_CATALOG, CLUSTER_EXTENSION), samples.read],
  ["ODLM's files", samples.joined(SOURCE, REGISTRY, CONFIG, REQUEST), samples.read],
  ["an image's name", `example.com:5000/a/b:v1@${digest}`, parseReference],
  ["a version range", ">=1.2.x, <2 || ^3.0.0-rc.1 || 4 - 5", (text) => parseUserRange(text).test({ version: "1.2.3" })],
  ["a skipRange", ">=1.2.x <2.0.0 || !3.0.0", (text) => parseCatalogRange(text)?.("1.2.3")],
  ["a quantity", "+12.5e3Mi", amountOf],
  ...[...files].map(([path, bytes]): (typeof PARSERS)[number] => [
    `a bundle's ${path}`,
    String(bytes),
    (text) => readBundle(new Map([...files, [path, Buffer.from(text)]])),
  ]),
];

for (const [name, sample, parse] of PARSERS)
  test(`damage to ${name} gives a result or a foreseen error`, () => {
    parse(sample);
    void fc.assert(
      fc.property(damaged(sample), (text) => {
        try {
          parse(text);
        } catch (error) {
          if (!(error instanceof OlmError)) throw error;
        }
      }),
    );
  });

async function blobsOf(text: string, size: number) {
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
    bytes.subarray(n * size, (n + 1) * size),
  );
  const all: Parsed[] = [];
  for await (const parsed of new BlobReader().read(chunks, "f")) all.push(parsed);
  return all;
}

test("documents read as they were written, as JSON or YAML, whole or in chunks of any size", async () => {
  const text = fc.string({ unit: fc.constantFrom(...TOKENS), maxLength: 6 });
  const value = fc.oneof(
    text,
    fc.integer(),
    fc.boolean(),
    fc.array(text),
    fc.dictionary(fc.constantFrom("a", "b"), text),
  );
  const documents = fc.array(fc.record({ schema: text, value }), { minLength: 1, maxLength: 4 });
  const writers = [
    (document) => `${JSON.stringify(document)}\n`,
    (document) => JSON.stringify(document, null, 2),
    (document) => `---\n${dump(document, { forceQuotes: true })}`,
  ];
  await fc.assert(
    fc.asyncProperty(
      documents,
      fc.constantFrom(...writers),
      fc.integer({ min: 1, max: 99 }),
      async (all, write, size) => {
        const written = all.map(write).join("");
        assert.equal(JSON.stringify(parseYamlDocuments(written, "f")), JSON.stringify(all));
        assert.equal(JSON.stringify(await blobsOf(written, size)), JSON.stringify(all.map((one) => ({ value: one }))));
      },
    ),
  );
});

test("damage to a catalog's file gives values and faults, and never throws", async () => {
  const sample = fc.oneof(damaged('{"schema":"a","package":"b"}\n{\n "c": ["}"]\n}\n'), damaged("a: b\n---\nc: [d]\n"));
  await fc.assert(
    fc.asyncProperty(sample, async (text) =>
      (await blobsOf(text, 7)).every((one) => "value" in one || one.fault !== ""),
    ),
  );
});

test("wildcards and positions agree with their plain definitions", () => {
  void fc.assert(
    fc.property(textOf("ab**"), textOf("ab"), (pattern, name) => {
      assert.equal(fitsWildcards(pattern, name), new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(name));
    }),
  );
  void fc.assert(
    fc.property(textOf("a\r\n"), textOf("a\r\n"), (before, after) => {
      const lines = before.split(/\r\n?|\n/);
      const expected = { line: lines.length, column: lines.at(-1)!.length + 1 };
      assert.deepEqual(positionsIn(`${before}x${after}`)(before.length), expected);
    }),
  );
});
