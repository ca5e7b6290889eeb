import { createRequire } from "node:module";
import type * as JsYaml from "js-yaml";
import { OlmError } from "./errors.js";
import {
  isDeeperThan,
  isObject,
  LargeInteger,
  mayHoldLargeInteger,
  parseJson,
  parseQuietly,
  type JsonObject,
} from "./json.js";
import { Budget, INPUT_LIMITS, LimitError, TOO_DEEP } from "./limits.js";
import { NOT_TEXT } from "./text.js";

/** Stands for a `<<` key until `expand` merges it. */
const MERGE_MARK = "\0merge ";

const TRUE_WORDS = new Set("y Y yes Yes YES true True TRUE on On ON".split(" "));
const FALSE_WORDS = new Set("n N no No NO false False FALSE off Off OFF".split(" "));
const NULL_WORDS = new Set(["", "~", "null", "Null", "NULL"]);

const load = createRequire(__filename);

/** A file that can't be parsed. Unlike the library's message, this one quotes no lines, which may hold a secret. */
export class YamlError extends OlmError {
  constructor(
    fileName: string,
    readonly reason: string,
    readonly mark?: Pick<JsYaml.Mark, "line" | "position">,
  ) {
    super(`${fileName}${mark ? `, line ${mark.line + 1}` : ""}: ${reason}`);
  }
}

export function isMergeKey(key: unknown): boolean {
  return typeof key === "string" && key.startsWith(MERGE_MARK);
}

/** The number that Go's YAML parser sees in a plain scalar, if any. An integer past 2^53 is a `bigint`. */
function numberIn(scalar: string): number | bigint | undefined {
  if (!/^[-+.\d]/.test(scalar)) return undefined;
  if (/^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/.test(scalar)) return NaN;
  const sign = scalar.startsWith("-") ? -1 : 1;
  const digits = scalar
    .replaceAll("_", "")
    .replace(/^[-+]/, "")
    .replace(/^0(?=[0-7]+$)/, "0o");
  const isInteger = /^(0x[\da-f]{1,16}|0o[0-7]+|0b[01]+|\d+)$/i.test(digits);
  const value = isInteger || /^(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i.test(digits) ? Number(digits) : NaN;
  if (!Number.isFinite(value)) return undefined;
  return isInteger && !Number.isSafeInteger(value) ? BigInt(sign) * BigInt(digits) : sign * value || 0;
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

let schema: JsYaml.Schema | undefined;

const DEEP_OR_CYCLIC = `it ${TOO_DEEP}, or an alias contains itself.`;

/** Text pasted from a web page fails for reasons that the parser's message doesn't name. */
function pastingHint(text: string): string {
  if (/^```/m.test(text)) return " Remove the Markdown fence (```) around it.";
  if (/^[ \t]*\/\/ /m.test(text)) return " A comment starts with #, not with //.";
  const found = /(?:^ *-?|:)\u00A0/m.exec(text);
  if (found === null) return "";
  return ` Line ${text.slice(0, found.index).split("\n").length} has a no-break space where a plain space belongs.`;
}

/** The library's documents, in which aliases are still shared and merge keys unapplied. */
export function loadYaml(text: string, fileName: string, listener: JsYaml.LoadOptions["listener"]): unknown[] {
  const library = load("js-yaml") as typeof JsYaml;
  const options = { schema: (schema ??= goSchema(library)), json: true, maxDepth: INPUT_LIMITS.depth + 2, listener };
  try {
    return library.loadAll(withoutByteOrderMarks(text), null, options);
  } catch (error) {
    if (!(error instanceof library.YAMLException)) throw error;
    if (text.includes("\0")) throw new YamlError(fileName, NOT_TEXT);
    const reason = error.reason.includes("maxDepth")
      ? DEEP_OR_CYCLIC
      : `not valid YAML or JSON: ${error.reason}.${pastingHint(text)}`;
    throw new YamlError(fileName, reason, error.mark);
  }
}

/** YAML allows one before each document, and files that were joined with `cat` have them there. */
export function withoutByteOrderMarks(text: string): string {
  return text.includes("\uFEFF") ? text.replace(/^\uFEFF+/gm, "") : text;
}

/** One JSON object or several in a row; `undefined` for anything else, which may still be YAML. */
export function jsonObjectsIn(text: string): { text: string; value: unknown }[] | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  const objects: { text: string; value: unknown }[] = [];
  let [start, depth, quoted] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') quoted = !quoted;
    else if (quoted) at += character === "\\" ? 1 : 0;
    else if (character === "{") depth++;
    else if (character === "}" && --depth === 0) {
      const written = text.slice(start, at + 1);
      const value = parseQuietly(written.trimStart());
      if (value === undefined) return undefined;
      objects.push({ text: written, value });
      start = at + 1;
    }
  }
  return text.slice(start).trim() === "" ? objects : undefined;
}

/** Copies aliases out and applies merge keys, within the limits, so that the result is a plain JSON tree. */
function expand(documents: unknown[], budget: Budget, fileName: string): unknown[] {
  const refuse = (reason: string): never => {
    throw new YamlError(fileName, reason);
  };
  const copy = (value: unknown, depth: number): unknown => {
    budget.spend(typeof value === "string" ? value.length : 0, fileName);
    if (depth > INPUT_LIMITS.depth) refuse(DEEP_OR_CYCLIC);
    if (typeof value === "string") return isMergeKey(value) ? "<<" : value;
    if (typeof value === "bigint") return LargeInteger.of(value);
    if (Number.isNaN(value)) refuse("Kubernetes has no .inf or .nan. Put the value in quotes.");
    if (Array.isArray(value)) return value.map((item) => copy(item, depth + 1));
    if (!isObject(value)) return value;
    const entries: [string, unknown][] = [];
    for (const key of Object.keys(value)) {
      budget.spend(key.length, fileName);
      const item = copy(value[key], depth + 1);
      if (isMergeKey(key)) {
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
export function parseYamlDocuments(text: string, fileName: string, budget = new Budget()): unknown[] {
  budget.admit(text, fileName);
  if (/^\s*\{/.test(text)) budget.requireRoomForJson(text, fileName);
  let nodes = 0;
  // The parser reports a node up to twice. This only stops it in time, and `expand` counts exactly.
  const count = (event: JsYaml.EventType): void => {
    if (event === "open") budget.requireRoom(++nodes / 2, fileName);
  };
  const documents = jsonObjectsIn(text)?.map(({ value }) => value) ?? loadYaml(text, fileName, count);
  return expand(documents, budget, fileName).filter((document) => document !== null && document !== undefined);
}

/** One JSON value, within the same limits. Throws `SyntaxError` for other text. */
export function parseJsonInput(text: string, name: string): unknown {
  const budget = new Budget();
  budget.admit(text, name);
  budget.requireRoomForJson(text, name);
  const value: unknown = JSON.parse(text);
  if (isDeeperThan(value, INPUT_LIMITS.depth)) throw new LimitError(`${name} ${TOO_DEEP}.`);
  return mayHoldLargeInteger(text) ? parseJson(text) : value;
}
