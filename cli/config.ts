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

function configOf(given: string, warn: Invocation["warn"]): unknown {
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

/** The values of `--config`, by package. One that names no package is for the only one of `packages`. */
export function configsOf({ flags, warn }: Invocation, packages: readonly string[]): Map<string, unknown> {
  const known = [...new Set(packages)];
  const configs = new Map<string, unknown>();
  for (const given of flags.config ?? []) {
    const [, name = known.length === 1 ? known[0] : undefined, value = given] = /^([\w.-]+)=(.*)$/s.exec(given) ?? [];
    if (name === undefined)
      throw new UsageError("Say which package each --config is for, as in --config widgets=@values.yaml.");
    if (!known.includes(name))
      throw new UsageError(`--config is for ${name}, but the packages are ${known.join(", ")}.`);
    if (configs.has(name)) throw new UsageError(`--config is given twice for ${name}. Keep one.`);
    configs.set(name, configOf(value, warn));
  }
  return configs;
}
