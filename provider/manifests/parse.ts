import { OlmError } from "../common/errors.js";
import { Budget } from "../common/limits.js";
import type { ManifestText } from "../common/text.js";
import { withoutByteOrderMarks, YamlError } from "../common/yaml.js";
import { parseYamlSource, positionsIn, type SourceNode, type YamlSource } from "../common/yaml-source.js";
import { blocker, type Finding } from "../model/findings.js";
import { Field, type Place } from "./field.js";

/** The documents of a file, each value with the place where it is written. */
export function parseFields({ name, text: saved, built }: ManifestText, findings: Finding[], budget: Budget): Field[] {
  const text = withoutByteOrderMarks(saved);
  const positionAt = positionsIn(text);
  const locate = (offset: number): string => {
    const { line, column } = positionAt(offset);
    return `${name}:${line}:${column}`;
  };

  const fail = (message: string): number => findings.push(blocker("manifest-invalid", message));
  let source: YamlSource;
  try {
    source = parseYamlSource(text, name, budget);
  } catch (error) {
    if (!(error instanceof OlmError)) throw error;
    fail(error instanceof YamlError ? `${locate(error.mark?.position ?? 0)}: ${error.reason}` : error.message);
    return [];
  }
  // A failed export leaves an empty file, and going on would uninstall what it held. One of comments alone is meant.
  if (text.trim() === "") fail(`${name}:1:1: the file is empty. Restore it, or delete it if that is meant.`);
  for (const { offset } of source.repeatedKeys)
    fail(`${locate(offset)}: this key is repeated. Add the "---" that is missing, or keep one.`);
  if (source.repeatedKeys.length > 0) return [];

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
