import type { CatalogSpec } from "../provider/catalog/source.js";
import { isObject } from "../provider/common/json.js";
import type { ExtensionOptions } from "../provider/plan/options.js";
import { shownLocation } from "./locations.js";
import { jsonText } from "./text.js";

/** An expression among the values to write. */
export class Code {
  constructor(readonly text: string) {}
}

const LINE_LENGTH = 120;

function fieldsOf(object: object, write: (value: unknown, key: string) => string = literal): string[] {
  return Object.entries(object)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${/^[a-z]\w*$/i.test(key) ? key : jsonText(key)}: ${write(value, key)}`);
}

export function literal(value: unknown): string {
  if (value instanceof Code) return value.text;
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (!isObject(value)) return jsonText(value, 0);
  const fields = fieldsOf(value);
  return fields.length > 0 ? `{ ${fields.join(", ")} }` : "{}";
}

/** A literal that is broken into lines where it doesn't fit after `taken` characters. */
export function wrapped(value: unknown, taken = 0, indent = ""): string {
  const line = literal(value);
  if (taken + line.length < LINE_LENGTH || value instanceof Code) return line;
  const inner = `${indent}  `;
  const write = (item: unknown, key = ""): string => wrapped(item, `${inner}"${key}": `.length, inner);
  const body = (items: string[]): string => `\n${items.map((item) => `${inner}${item},\n`).join("")}${indent}`;
  if (Array.isArray(value)) return `[${body(value.map((item) => write(item)))}]`;
  return isObject(value) ? `{${body(fieldsOf(value, write))}}` : line;
}

export function catalogArgs({ location, priority, registry = {} }: CatalogSpec, caFile?: string): object {
  const { insecureHosts, mirrors, mirrorSets } = registry;
  const ca = caFile && new Code(`fs.readFileSync(${literal(caFile)}, "utf8")`);
  return {
    ...shownLocation(location),
    priority: priority || undefined,
    registry: (ca ?? insecureHosts ?? mirrors ?? mirrorSets) && { ca, insecureHosts, mirrors, mirrorSets },
  };
}

/** A program that installs the package. One with dependencies is a set, which brings them along. */
export function snippetOf(
  catalogs: readonly CatalogSpec[],
  name: string,
  options: ExtensionOptions,
  { hasDependencies, caFile }: { readonly hasDependencies: boolean; readonly caFile?: string },
): string {
  const variables = catalogs.map((_, index) => (catalogs.length > 1 ? `catalog${index + 1}` : "catalog"));
  const fields = fieldsOf(hasDependencies ? { extensions: { [name]: options } } : options);
  return [
    ...(caFile ? ['import * as fs from "node:fs";'] : []),
    'import * as olm from "pulumi-olm";',
    "",
    ...catalogs.map(
      (spec, index) =>
        `const ${variables[index]} = new olm.Catalog("${variables[index]}", ${literal(catalogArgs(spec, caFile))});`,
    ),
    `new olm.${hasDependencies ? "ExtensionSet" : "Extension"}(${literal(name)}, {`,
    ...[`catalogs: [${variables.join(", ")}]`, ...fields].map((field) => `  ${field},`),
    "});",
  ].join("\n");
}
