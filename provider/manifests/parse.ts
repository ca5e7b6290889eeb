import { blocker, warning, type Finding } from "../common/findings.js";
import { parseYamlSource, positionAt, type SourceNode, type YamlSource } from "../common/yaml-source.js";
import { withoutByteOrderMarks, YamlError } from "../common/yaml.js";
import { Field, type Place } from "./field.js";
import type { ManifestText } from "./model.js";

/** The documents of a file, each value with the place where it is written. */
export function parseFields({ name, text: saved, built }: ManifestText, findings: Finding[]): Field[] {
  const text = withoutByteOrderMarks(saved);
  const locate = (offset: number): string => {
    const { line, column } = positionAt(text, offset);
    return `${name}:${line}:${column}`;
  };

  let source: YamlSource;
  try {
    source = parseYamlSource(text, name);
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    findings.push(blocker("manifest-invalid", `${locate(error.mark?.position ?? 0)}: ${error.reason}`));
    return [];
  }
  if (source.documents.length === 0)
    findings.push(warning("manifest-file-empty", `${name}:1:1: the file holds no object.`));
  for (const { offset } of source.repeatedKeys)
    findings.push(
      warning(
        "manifest-key-repeated",
        `${locate(offset)}: this key is repeated, and only its last value counts. Is a "---" missing?`,
      ),
    );

  const placeOf = (node: SourceNode | undefined, offset: number): Place => ({
    get location() {
      return locate(offset);
    },
    // Kustomize writes 4.10 as 4.1.
    spelling: built && /^[\d.]+$/.test(node?.spelling ?? "") ? undefined : node?.spelling,
    child(key) {
      const child = node?.children.get(key);
      return placeOf(child?.node, child?.offset ?? offset);
    },
  });
  return source.documents.map(({ value, node }) => new Field(value, placeOf(node, node?.offset ?? 0), findings));
}
