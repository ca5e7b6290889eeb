import { OlmError } from "../common/errors.js";
import { INPUT_LIMITS, MIB } from "../common/limits.js";

/** Far above any real catalog. docs/catalogs.md lists them. */
export const CATALOG_LIMITS = {
  /** One JSON object, YAML document or gRPC message. */
  objectBytes: 64 * MIB,
  fileBytes: 4096 * MIB,
  /** Every document counts, also an empty one or one of an unknown schema. */
  objects: 1_000_000,
  /** A Helm repository's index.yaml, which is parsed whole. */
  helmIndexBytes: 128 * MIB,
  helmIndexValues: 12_000_000,
  /** OLM has the same limit. */
  constraintBytes: 131_072,
  propertyDepth: INPUT_LIMITS.depth,
} as const;

export function tooManyObjects(): OlmError {
  return new OlmError(`It is over the limit of ${CATALOG_LIMITS.objects} objects. Split it into several catalogs.`);
}
