import { createRequire } from "node:module";
import type * as Yaml from "yaml";
import { OlmError } from "../common/errors.js";
import { blocker, warning, type Finding } from "../common/findings.js";
import { parseYamlDocuments } from "../common/yaml.js";
import { Field, type Place } from "./field.js";
import type { ManifestText } from "./model.js";

/**
 * The documents of a file. The values come from the reader that bundles use, which has Go's rules for scalars, merges
 * and aliases; the `yaml` package says where each one is written.
 */
export function parseFields({ name, text: saved }: ManifestText, findings: Finding[]): Field[] {
  const yaml = createRequire(__filename)("yaml") as typeof Yaml;
  const text = saved.replace(/\r\n?/g, "\n").replace(/^\uFEFF+/gm, "");
  const lineCounter = new yaml.LineCounter();
  const documents = yaml.parseAllDocuments(text, { lineCounter, prettyErrors: false });
  const locate = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${name}:${line}:${col}`;
  };
  const faults = documents.flatMap(({ errors }) => errors);

  let values: unknown[];
  try {
    values = parseYamlDocuments(text, "");
  } catch (error) {
    if (!(error instanceof OlmError)) throw error;
    const [, line = "1", reason = error.message] = /^(?:, line (\d+))?: (.*)$/s.exec(error.message) ?? [];
    const fault = faults.find(({ code }) => code !== "DUPLICATE_KEY");
    findings.push(blocker("manifest-invalid", `${fault ? locate(fault.pos[0]) : `${name}:${line}:1`}: ${reason}`));
    return [];
  }
  if (values.length === 0) findings.push(warning("manifest-file-empty", `${name}:1:1: the file holds no object.`));
  for (const { code, pos } of faults) {
    if (code === "DUPLICATE_KEY")
      findings.push(
        warning(
          "manifest-key-repeated",
          `${locate(pos[0])}: this key is repeated, and only its last value counts. Is a "---" missing?`,
        ),
      );
  }

  function placeOf(document: Yaml.Document | undefined, written: unknown, offset: number): Place {
    const resolve = (node: unknown): unknown => (document && yaml.isAlias(node) ? node.resolve(document) : node);
    const startOf = (node: unknown): number => (yaml.isNode(node) ? node.range?.[0] : undefined) ?? offset;
    const pairIn = (map: unknown, key: string): Yaml.Pair | undefined => {
      for (const pair of yaml.isMap(map) ? map.items.toReversed() : []) {
        const written = yaml.isScalar(pair.key) ? pair.key.source : undefined;
        if (written === key) return pair;
        if (written !== "<<") continue;
        const merged = resolve(pair.value);
        const found = (yaml.isSeq(merged) ? merged.items : [merged])
          .map((source) => pairIn(resolve(source), key))
          .find(Boolean);
        if (found) return found;
      }
      return undefined;
    };
    const node = resolve(written);
    return {
      location: locate(offset),
      spelling: yaml.isScalar(node) ? node.source : undefined,
      child(key) {
        if (typeof key === "string") {
          const pair = pairIn(node, key);
          return placeOf(document, pair?.value, startOf(pair?.key));
        }
        const item = yaml.isSeq(node) ? node.items[key] : undefined;
        return placeOf(document, item, startOf(item));
      },
    };
  }

  const filled = documents.filter(
    ({ contents }) => contents !== null && !(yaml.isScalar(contents) && contents.value === null),
  );
  return values.map((value, at) => {
    // JSON objects in a row are no YAML, and get the file's first line as their place.
    const document = filled.length === values.length ? filled[at] : undefined;
    return new Field(value, placeOf(document, document?.contents, document?.contents?.range[0] ?? 0), findings);
  });
}
