import { messageOf, OlmError } from "../common/errors.js";
import { Budget, LimitError } from "../common/limits.js";
import { NOT_UTF8, transcodeToUtf8 } from "../common/text.js";
import { parseYamlDocuments } from "../common/yaml.js";
import { CATALOG_LIMITS, tooManyObjects } from "./limits.js";
import { Splitter, type Piece } from "./split.js";

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** A value of a catalog file, or why a part of the file gave none. */
export type Parsed =
  { readonly value: unknown } | { readonly fault: string; readonly package?: string; readonly cutShort?: boolean };

/** Whose text this was, as far as can be told without parsing it. */
function packagesNamedIn(text: string): string[] {
  const valuesOf = (key: string): string[] =>
    [...text.matchAll(new RegExp(`(?:^|")${key}"?[ \\t]*:[ \\t]*["']?([\\w.-]+)`, "gim"))].flatMap(
      ([, value]) => value ?? [],
    );
  const declared = valuesOf("schema")[0] === "olm.package" ? valuesOf("name").slice(0, 1) : [];
  return [...new Set([...declared, ...valuesOf("package")])];
}

/** Finding a fault's line takes another pass from the top of its file. */
const MOST_PLACED_FAULTS = 20;

/** Reads the files of one catalog, which share its limits. */
export class BlobReader {
  private readonly budget = new Budget(CATALOG_LIMITS.objectBytes);
  private documents = 0;
  private faults = 0;

  /** Streams the values of a file of concatenated JSON or multi-document YAML. One bad value doesn't end it. */
  async *read(chunks: Chunks, fileName: string): AsyncGenerator<Parsed> {
    this.faults = 0;
    const splitter = new Splitter(fileName);
    for await (const chunk of transcodeToUtf8(chunks))
      for (const piece of splitter.push(chunk))
        for (const parsed of this.parsePiece(piece, fileName, splitter.isJson === true)) yield parsed;

    const rest = splitter.rest();
    if (rest.text.trim() === "") return;
    const parsed = this.parsePiece(rest, fileName, splitter.isJson === true);
    const last = parsed.pop();
    yield* parsed;
    if (last && "fault" in last && splitter.isJson && !endsWithObject(rest.text))
      yield { ...last, fault: `${fileName} ends in the middle of an object.`, cutShort: true };
    else if (last) yield last;
  }

  private parseText(text: string, fileName: string, isJson: boolean): unknown[] {
    this.budget.releaseValues();
    if (text === "---\n") return [];
    if (isJson) this.budget.requireRoomForJson(text, fileName);
    try {
      if (isJson) return [JSON.parse(text)];
    } catch {
      // It may be several objects, or YAML in flow style.
    }
    // A directive belongs to the next document, which is in the next piece.
    return parseYamlDocuments(text.replace(/^\uFEFF?%YAML .*$/gm, ""), fileName, this.budget);
  }

  private parsePiece({ text, offset, line, isGarbled }: Piece, fileName: string, isJson: boolean): Parsed[] {
    const attempt = (padded: string, name: string): Parsed[] | OlmError => {
      if (isGarbled && text.includes("\uFFFD")) return new OlmError(`${name}: ${NOT_UTF8}`);
      try {
        return this.parseText(padded, name, isJson).map((value) => ({ value }));
      } catch (error) {
        if (error instanceof OlmError) return error;
        throw error;
      }
    };
    const parsed = attempt(text, `${fileName}, counting from byte ${offset}`);
    this.documents += (Array.isArray(parsed) && parsed.length) || 1;
    if (this.documents > CATALOG_LIMITS.objects) throw tooManyObjects();
    if (Array.isArray(parsed)) return parsed;

    // An object that lost its end must not take the next ones with it.
    const parts = isJson ? text.split(/(?<=\n)(?=\{)/) : [text];
    if (parts.length > 1) {
      let next: Omit<Piece, "text"> = { offset, line };
      return parts.flatMap((part) => {
        const piece = { ...next, isGarbled, text: part };
        next = {
          offset: next.offset + Buffer.byteLength(part),
          line: next.line && next.line + part.split("\n").length - 1,
        };
        return this.parsePiece(piece, fileName, isJson);
      });
    }
    const isPlaced = line !== undefined && !(parsed instanceof LimitError) && ++this.faults <= MOST_PLACED_FAULTS;
    // Padded, so that the parser counts lines from the top of the file.
    const placed = isPlaced ? attempt("\n".repeat(line - 1) + text, fileName) : parsed;
    const fault = messageOf(Array.isArray(placed) ? parsed : placed);
    const packages = packagesNamedIn(text);
    return packages.length === 0 ? [{ fault }] : packages.map((name) => ({ fault, package: name }));
  }
}

function endsWithObject(text: string): boolean {
  const last = text.slice(text.lastIndexOf("\n{") + 1).replace(/\\./g, "");
  const outsideStrings = last
    .split('"')
    .filter((_, position) => position % 2 === 0)
    .join("");
  return outsideStrings.split("{").length <= outsideStrings.split("}").length;
}
