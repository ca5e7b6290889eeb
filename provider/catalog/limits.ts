const MIB = 1024 * 1024;

/** Far above any real catalog. docs/catalogs.md lists them. */
export const CATALOG_LIMITS = {
  /** One JSON object, YAML document or gRPC message. */
  objectBytes: 64 * MIB,
  fileBytes: 4096 * MIB,
  objects: 1_000_000,
  /** OLM has the same limit. */
  constraintBytes: 131_072,
  propertyDepth: 200,
} as const;
