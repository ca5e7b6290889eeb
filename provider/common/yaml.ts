import { createRequire } from "node:module";
import type * as JsYaml from "js-yaml";
import { OlmError } from "./errors.js";
import { isObject, type JsonObject } from "./json.js";

const MIB = 1024 * 1024;

export const YAML_LIMITS = {
  characters: 256 * MIB,
  depth: 200,
  /** Aliases may grow a file to `VALUE_WEIGHT` times its length plus this. */
  aliasGrowth: 16 * MIB,
} as const;

/** What a value counts for against the alias limit, besides its text. */
const VALUE_WEIGHT = 8;

/** Stands for a `<<` key until `expand` merges it. */
const MERGE_MARK = "\0merge ";

const TRUE_WORDS = new Set("y Y yes Yes YES true True TRUE on On ON".split(" "));
const FALSE_WORDS = new Set("n N no No NO false False FALSE off Off OFF".split(" "));
const NULL_WORDS = new Set(["", "~", "null", "Null", "NULL"]);

/** Decodes UTF-8 or UTF-16, with or without a byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  const [first, second] = bytes;
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  let text: string;
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) text = buffer.toString("utf16le");
  else if ((first === 0xfe && second === 0xff) || (first === 0 && second))
    text = Buffer.from(buffer.subarray(0, buffer.length & ~1))
      .swap16()
      .toString("utf16le");
  else text = buffer.toString("utf8");
  return text.replace(/^\uFEFF+/, "");
}

/** The number that Go's YAML parser sees in a plain scalar, if any. */
function numberIn(scalar: string): number | undefined {
  if (!/^[-+.\d]/.test(scalar)) return undefined;
  if (/^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/.test(scalar)) return NaN;
  const sign = scalar.startsWith("-") ? -1 : 1;
  const digits = scalar.replaceAll("_", "").replace(/^[-+]/, "");
  let value = NaN;
  if (/^0[0-7]+$/.test(digits)) value = parseInt(digits, 8);
  else if (/^(0x[\da-f]{1,16}|0o[0-7]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?)$/i.test(digits)) value = Number(digits);
  return Number.isFinite(value) ? sign * value || 0 : undefined;
}

function goSchema({ FAILSAFE_SCHEMA, Type }: typeof JsYaml): JsYaml.Schema {
  const scalar = (name: string, read: (text: string) => unknown): JsYaml.Type =>
    new Type(`tag:yaml.org,2002:${name}`, {
      kind: "scalar",
      resolve: (text: string | null) => read(text ?? "") !== undefined,
      construct: (text: string | null) => read(text ?? ""),
    });
  let merges = 0;
  return FAILSAFE_SCHEMA.extend({
    implicit: [
      scalar("null", (text) => (text.length < 5 && NULL_WORDS.has(text) ? null : undefined)),
      scalar("bool", (text) =>
        text.length > 5 ? undefined : TRUE_WORDS.has(text) ? true : FALSE_WORDS.has(text) ? false : undefined,
      ),
      scalar("float", numberIn),
      // Not the library's merge: in Go a merge also overrides the keys written before it.
      scalar("go-merge", (text) => (text === "<<" ? `${MERGE_MARK}${merges++}` : undefined)),
    ],
    explicit: [
      scalar("int", numberIn),
      // The library acts on the tag of `!!merge <<` itself, by the YAML specification's rule.
      scalar("merge", (text) => text),
      scalar("binary", (text) => Buffer.from(text, "base64").toString()),
      ...(["scalar", "sequence", "mapping"] as const).map(
        (kind) => new Type("", { kind, multi: true, construct: (data: unknown) => data }),
      ),
    ],
  });
}

let parser: { readonly library: typeof JsYaml; readonly schema: JsYaml.Schema } | undefined;

function tooDeep(): string {
  return `it nests deeper than ${YAML_LIMITS.depth} levels, or an alias contains itself.`;
}

/** Text pasted from a web page fails for reasons that the parser's message doesn't name. */
function pastingHint(text: string): string {
  if (/^```/m.test(text)) return " Remove the Markdown fence (```) around it.";
  const found = /(?:^ *-?|:)\u00A0/m.exec(text);
  if (found === null) return "";
  return ` Line ${text.slice(0, found.index).split("\n").length} has a no-break space where a plain space belongs.`;
}

function readYaml(text: string, fileName: string): unknown[] {
  if (parser === undefined) {
    const library = createRequire(__filename)("js-yaml") as typeof JsYaml;
    parser = { library, schema: goSchema(library) };
  }
  const options = { schema: parser.schema, json: true, maxDepth: YAML_LIMITS.depth + 2 };
  try {
    // Files that were joined with `cat` keep a byte order mark at the start of each part.
    return parser.library.loadAll(text.replace(/^\uFEFF/gm, ""), null, options);
  } catch (error) {
    if (!(error instanceof parser.library.YAMLException)) throw error;
    // The library's own message quotes the lines around the fault, which may hold a secret.
    const reason = error.reason.includes("maxDepth")
      ? tooDeep()
      : `not valid YAML or JSON: ${error.reason}.${pastingHint(text)}`;
    const mark = error.mark as JsYaml.Mark | undefined;
    throw new OlmError(`${fileName}${mark ? `, line ${mark.line + 1}` : ""}: ${reason}`);
  }
}

/** One JSON object or several in a row; `undefined` for anything else, which may still be YAML. */
function readJson(text: string): unknown[] | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  const values: unknown[] = [];
  let [start, depth, quoted] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') quoted = !quoted;
    else if (quoted) at += character === "\\" ? 1 : 0;
    else if (character === "{") depth++;
    else if (character === "}" && --depth === 0) {
      try {
        values.push(JSON.parse(text.slice(start, at + 1)));
      } catch {
        return undefined;
      }
      start = at + 1;
    }
  }
  return text.slice(start).trim() === "" ? values : undefined;
}

/** Copies aliases out and applies merge keys, within the limits, so that the result is a plain JSON tree. */
function expand(documents: unknown[], length: number, fileName: string): unknown[] {
  let budget = length * VALUE_WEIGHT + YAML_LIMITS.aliasGrowth;
  const refuse = (reason: string): never => {
    throw new OlmError(`${fileName}: ${reason}`);
  };
  const copy = (value: unknown, depth: number): unknown => {
    budget -= VALUE_WEIGHT + (typeof value === "string" ? value.length : 0);
    if (budget < 0) refuse(`its aliases expand to more than ${YAML_LIMITS.aliasGrowth / MIB} MiB. Use fewer aliases.`);
    if (depth > YAML_LIMITS.depth) refuse(tooDeep());
    if (typeof value === "string") return value.startsWith(MERGE_MARK) ? "<<" : value;
    if (Number.isNaN(value)) refuse("Kubernetes has no .inf or .nan. Put the value in quotes.");
    if (Array.isArray(value)) return value.map((item) => copy(item, depth + 1));
    if (!isObject(value)) return value;
    const entries: [string, unknown][] = [];
    for (const key of Object.keys(value)) {
      budget -= key.length;
      const item = copy(value[key], depth + 1);
      if (key.startsWith(MERGE_MARK)) {
        const sources = [item].flat().reverse();
        if (!sources.every(isObject)) refuse("<< merges only a mapping or a list of mappings.");
        for (const source of sources) for (const entry of Object.entries(source as JsonObject)) entries.push(entry);
      } else entries.push([key, item]);
    }
    return Object.fromEntries(entries);
  };
  return documents.map((document) => copy(document, 0));
}

/** The documents of a YAML or JSON file, as Kubernetes' Go parser reads them. Empty documents are left out. */
export function parseYamlDocuments(text: string, fileName: string): unknown[] {
  if (text.length > YAML_LIMITS.characters)
    throw new OlmError(
      `${fileName}: it is larger than ${YAML_LIMITS.characters / MIB} MiB. Split it into several files.`,
    );
  const documents = readJson(text) ?? readYaml(text, fileName);
  return expand(documents, text.length, fileName).filter((document) => document !== null && document !== undefined);
}
