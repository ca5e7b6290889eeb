import { messageOf } from "../provider/common/errors.js";
import { isObject } from "../provider/common/json.js";
import { withoutByteOrderMarks } from "../provider/common/yaml.js";
import { parseYamlSource, positionsIn } from "../provider/common/yaml-source.js";
import type { Invocation } from "./command.js";
import { UsageError } from "./flags.js";
import { readText } from "./read-text.js";

function requireJson(text: string): void {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new UsageError(
      `--config is not JSON: ${messageOf(error)}. Write it like '{"watchNamespace":"apps"}', or name a file as @config.yaml.`,
    );
  }
}

/** The value of `--config`. */
export function configOf(given: string | undefined, warn: Invocation["warn"]): unknown {
  if (given === undefined) return undefined;
  const file = given.startsWith("@") ? given.slice(1) : undefined;
  const name = file ?? "--config";
  if (file === undefined) requireJson(given);
  const text = withoutByteOrderMarks(file === undefined ? given : readText(file, "--config"));
  const { documents, repeatedKeys } = parseYamlSource(text, name);
  const positionAt = positionsIn(text);
  for (const { key, offset } of repeatedKeys) {
    const place = file === undefined ? name : `${file}, line ${positionAt(offset).line},`;
    warn(
      "key-repeated",
      `${place} gives the key ${JSON.stringify(key)} twice, and only its last value counts. Keep one.`,
    );
  }
  if (documents.length > 1) throw new UsageError(`${name} holds several documents. Keep one.`);
  const config = documents[0]?.value;
  if (file === undefined) return config ?? null;
  // YAML reads JSON that follows a // comment as one string.
  if (!isObject(config))
    throw new UsageError(
      `${file} ${config === undefined ? "is empty" : "holds no object"}. Write it like {"watchNamespace":"apps"}, with # for comments.`,
    );
  return config;
}
