import type * as JsYaml from "js-yaml";
import { Budget } from "./limits.js";
import { isMergeKey, jsonObjectsIn, loadYaml, parseYamlDocuments, YamlError } from "./yaml.js";

/** Where a value is written, and how. */
export interface SourceNode {
  readonly offset: number;
  /** A scalar as it is written, without quotes. */
  readonly spelling?: string;
  /** A mapping's entries, each at its key, or a list's items. */
  readonly children: ReadonlyMap<string | number, { readonly offset: number; readonly node?: SourceNode }>;
}

export interface YamlSource {
  readonly documents: readonly { readonly value: unknown; readonly node?: SourceNode }[];
  /** Each key that its mapping has had before. */
  readonly repeatedKeys: readonly { readonly key: string; readonly offset: number }[];
}

/** A node as the parser reports it. */
interface Composed extends SourceNode {
  readonly end: number;
  readonly result: unknown;
}

type Children = Map<string | number, { offset: number; node?: SourceNode }>;

const NO_CHILDREN: SourceNode["children"] = new Map();

/** Builds nodes from the parser's events, which say only where it began and stopped reading each. */
class NodeBuilder {
  readonly roots: Composed[] = [];
  readonly repeatedKeys = new Map<number, string>();
  last: Composed | undefined;
  private readonly open: { offset: number; parts: Composed[] }[] = [];
  private readonly anchors = new Map<string, Composed>();

  constructor(private readonly text: string) {}

  onEvent(event: JsYaml.EventType, state: JsYaml.State, base: number): void {
    const end = base + state.position;
    if (event === "open") return void this.open.push({ offset: this.skipBlanks(end), parts: [] });
    const { offset, parts } = this.open.pop() ?? { offset: end, parts: [] };
    const node = this.compose(state, offset, end, parts);
    const { anchor } = state as { anchor?: string | null };
    if (anchor) this.anchors.set(anchor, node);
    (this.open.at(-1)?.parts ?? this.roots).push(node);
    this.last = node;
  }

  private skipBlanks(offset: number): number {
    const blanks = /(?:\s+|#.*)*/y;
    blanks.lastIndex = offset;
    return blanks.test(this.text) ? blanks.lastIndex : offset;
  }

  private compose(state: JsYaml.State, offset: number, end: number, parts: readonly Composed[]): Composed {
    const result: unknown = state.result;
    const [first] = parts;
    // The parser first tries a node as a mapping's key, and keeps that result where no colon follows.
    if (first && first.end > first.offset && Object.is(first.result, result)) return { ...first, offset, end };
    if (parts.length === 0 && typeof result === "object" && result && state.kind !== null)
      return { offset, end, result, children: NO_CHILDREN };
    if (state.kind === "mapping") return { offset, end, result, children: this.entriesOf(parts) };
    if (state.kind === "sequence") return { offset, end, result, children: itemsOf(result as unknown[], parts) };
    const written = this.text.slice(offset, end).trim();
    const aliased = this.anchors.get(/^\*(\S+)/.exec(written)?.[1] ?? "");
    const spelling = written.replace(/^(?:[&!]\S*\s+)*["']?|["']$/g, "");
    return { spelling, children: NO_CHILDREN, ...aliased, offset, end, result };
  }

  private entriesOf(parts: readonly Composed[]): Children {
    const entries: Children = new Map();
    const written = new Set<string>();
    for (let at = 0; at < parts.length; at++) {
      const key = parts[at];
      if (!key || key.end <= key.offset) continue;
      const node = this.text[this.skipBlanks(key.end)] === ":" ? parts[++at] : undefined;
      if (isMergeKey(key.result) || this.text.startsWith("!!merge", key.offset)) {
        const sources = Array.isArray(node?.result) ? [...node.children.values()].map((item) => item.node) : [node];
        for (const source of sources.reverse()) source?.children.forEach((entry, name) => entries.set(name, entry));
        continue;
      }
      const name = String(key.result);
      if (written.has(name)) this.repeatedKeys.set(key.offset, name);
      written.add(name);
      entries.set(name, { offset: key.offset, node });
    }
    return entries;
  }
}

/** An item that is left empty has no node. */
function itemsOf(items: readonly unknown[], parts: readonly Composed[]): Children {
  const children: Children = new Map();
  let next = 0;
  items.forEach((item, index) => {
    const node = parts[next];
    if (!node || !Object.is(node.result, item)) return;
    children.set(index, { offset: node.offset, node });
    next++;
  });
  return children;
}

/** Gives the 1-based line and column of each offset. The lines are found once, on the first call. */
export function positionsIn(text: string): (offset: number) => { line: number; column: number } {
  let starts: number[] | undefined;
  return (offset) => {
    starts ??= [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
    let [line, after] = [0, starts.length];
    while (after - line > 1) {
      const middle = (line + after) >> 1;
      if ((starts[middle] ?? 0) <= offset) line = middle;
      else after = middle;
    }
    return { line: line + 1, column: offset - (starts[line] ?? 0) + 1 };
  };
}

function nodesOf(text: string, fileName: string): NodeBuilder {
  const builder = new NodeBuilder(text);
  let offset = 0;
  try {
    for (const part of jsonObjectsIn(text)?.map((object) => object.text) ?? [text]) {
      loadYaml(part, fileName, (event, state) => builder.onEvent(event, state, offset));
      offset += part.length;
    }
  } catch (error) {
    if (!(error instanceof YamlError) || !error.mark) throw error;
    // A value that runs into the fault, such as one with an unquoted ": ", is where the fix goes.
    const { last } = builder;
    const position = offset + error.mark.position;
    throw new YamlError(fileName, error.reason, {
      line: error.mark.line,
      position: last?.end === position && last.spelling ? last.offset : position,
    });
  }
  return builder;
}

/** As `parseYamlDocuments`, with where each value is written. Offsets count in `text`, which has no byte order mark. */
export function parseYamlSource(text: string, fileName: string, budget = new Budget()): YamlSource {
  let values: unknown[];
  try {
    // Nodes take more memory than values, so the limits come first.
    values = parseYamlDocuments(text, fileName, budget);
  } catch (error) {
    // It fails again, with a better place.
    if (error instanceof YamlError && error.mark) nodesOf(text, fileName);
    throw error;
  }
  const { roots, repeatedKeys } = nodesOf(text, fileName);
  const nodes = roots.filter(({ result }) => result !== null && result !== undefined);
  return {
    documents: values.map((value, at) => ({ value, node: nodes[at] })),
    repeatedKeys: [...repeatedKeys].map(([at, key]) => ({ key, offset: at })),
  };
}
