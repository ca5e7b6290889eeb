import { OlmError, problemsOf } from "../common/errors.js";
import {
  canonicalJson,
  compareText,
  isObject,
  mayHoldLargeInteger,
  objectsAt,
  sha256,
  textAt,
  type JsonObject,
} from "../common/json.js";
import { isLeftover } from "../common/leftovers.js";
import { Budget, checkFileSize, LimitError, MIB } from "../common/limits.js";
import { decodeText } from "../common/text.js";
import { parseYamlDocuments } from "../common/yaml.js";

export type BundleFiles = ReadonlyMap<string, Uint8Array>;

/** A bundle's files, parsed and otherwise untouched. Lock files hold its digest: changing this shape breaks them. */
export interface BundleContent {
  readonly manifests: readonly JsonObject[];
  readonly annotations: JsonObject;
  readonly dependencies: readonly JsonObject[];
  readonly properties: readonly JsonObject[];
}

export type ParseFile = (text: string, path: string, budget: Budget) => unknown[];

export const ANNOTATION_PREFIX = "operators.operatorframework.io.bundle.";

const BUNDLE_LIMITS = { totalBytes: 128 * MIB } as const;

/** Throws where a file, or the bundle up to and including it, is too large. */
export function checkSize(path: string, bytes: number, totalBytes: number): void {
  checkFileSize(path, bytes);
  if (totalBytes > BUNDLE_LIMITS.totalBytes)
    throw new OlmError(`Its files are larger than ${BUNDLE_LIMITS.totalBytes / MIB} MiB, the limit for a bundle.`);
}

/** Leaves out hidden files and what editors and file managers leave, and what `metadata/` holds besides YAML and JSON. */
export function isBundleFile(path: string): boolean {
  if (/(^|\/)\./.test(path) || isLeftover(path)) return false;
  return path.startsWith("manifests/") || /^metadata\/[^/]+\.(ya?ml|json)$/i.test(path);
}

export function manifestsIn(document: unknown, path: string): JsonObject[] {
  const kind = textAt(document, "kind");
  if (!isObject(document) || !kind)
    throw new OlmError(
      `${path} holds something that is not a Kubernetes object: it has no kind. Remove it or add one.`,
    );
  if (kind.endsWith("List") && Array.isArray(document.items))
    return document.items.flatMap((item) => manifestsIn(item, path));
  if (!textAt(document, "metadata", "name")) throw new OlmError(`${path}: the ${kind} has no metadata.name.`);
  return [document];
}

function entriesIn(document: unknown, list: "dependencies" | "properties", path: string): JsonObject[] {
  const entries = isObject(document) ? (document[list] ?? []) : [];
  if (
    !Array.isArray(entries) ||
    !entries.every((entry) => textAt(entry, "type") && (entry as JsonObject).value !== undefined)
  )
    throw new OlmError(`${path}: "${list}" must be a list whose entries each have a type and a value.`);
  return objectsAt(entries);
}

/** Metadata files count by what they hold, not by their names, as with opm. */
export function parseContent(files: BundleFiles, parse: ParseFile = parseYamlDocuments): BundleContent {
  const manifests: JsonObject[] = [];
  const dependencies: JsonObject[] = [];
  const properties: JsonObject[] = [];
  let annotations: JsonObject = {};
  const problems: string[] = [];
  const budget = new Budget();
  let totalBytes = 0;
  for (const [path, bytes] of [...files].sort(([a], [b]) => compareText(a, b))) {
    if (!isBundleFile(path)) continue;
    checkSize(path, bytes.length, (totalBytes += bytes.length));
    try {
      if (path.split("/").length > 2)
        throw new OlmError(`${path} is in a subfolder, which OLM doesn't read. Move it into manifests/.`);
      for (const document of parse(decodeText(bytes, path), path, budget)) {
        if (path.startsWith("manifests/")) {
          for (const manifest of manifestsIn(document, path)) manifests.push(manifest);
          continue;
        }
        if (isObject(document) && isObject(document.annotations))
          annotations = { ...document.annotations, ...annotations };
        for (const entry of entriesIn(document, "dependencies", path)) dependencies.push(entry);
        for (const entry of entriesIn(document, "properties", path)) properties.push(entry);
      }
    } catch (error) {
      problems.push(...problemsOf(error));
      if (error instanceof LimitError) break;
    }
  }
  if (problems.length > 0) throw new OlmError(problems);
  const order = (manifest: JsonObject): string => `${textAt(manifest, "kind")} ${textAt(manifest, "metadata", "name")}`;
  manifests.sort((a, b) => compareText(order(a), order(b)));
  return { manifests, annotations, dependencies, properties };
}

/** A large integer counts as the nearest `number`, as it does in the digests that locks and cluster records hold. */
export function digestOf(content: BundleContent): string {
  const json = canonicalJson(content);
  return sha256(mayHoldLargeInteger(json) ? canonicalJson(JSON.parse(json)) : json);
}

/** Parses only what a catalog needs of a bundle: its metadata, its CSV, and its CRDs without their bulky schemas. */
export const skimFile: ParseFile = (text, path, budget) => {
  if (path.startsWith("metadata/") || /kind["']?\s*:\s*["']?ClusterServiceVersion/.test(text))
    return parseYamlDocuments(text, path, budget);
  if (!text.includes("CustomResourceDefinition")) return [];
  const kept: string[] = [];
  let schemaIndent = Infinity;
  for (const line of text.split("\n")) {
    const indent = line.search(/\S/);
    if (indent > schemaIndent || (indent < 0 && schemaIndent !== Infinity)) continue;
    schemaIndent = line.startsWith("openAPIV3Schema:", indent) ? indent : Infinity;
    kept.push(line);
  }
  try {
    return parseYamlDocuments(kept.join("\n"), path, budget);
  } catch (error) {
    if (error instanceof LimitError) throw error;
    // An anchor inside a schema, or quoted text indented less than its key.
    return parseYamlDocuments(text, path, budget);
  }
};
