import { messageOf, OlmError } from "../common/errors.js";
import { transcodeToUtf8 } from "../common/text.js";
import { parseYamlDocuments } from "../common/yaml.js";
import { type Piece, Splitter } from "./split.js";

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

function parseText(text: string, fileName: string, isJson: boolean): unknown[] {
  try {
    if (isJson) return [JSON.parse(text)];
  } catch {
    // It may be several objects, or YAML in flow style.
  }
  // A directive belongs to the next document, which is in the next piece.
  return parseYamlDocuments(text.replace(/^\uFEFF?%YAML .*$/gm, ""), fileName);
}

function parsePiece({ text, offset, line }: Piece, fileName: string, isJson: boolean): Parsed[] {
  const attempt = (padded: string, name: string): Parsed[] | OlmError => {
    try {
      return parseText(padded, name, isJson).map((value) => ({ value }));
    } catch (error) {
      if (error instanceof OlmError) return error;
      throw error;
    }
  };
  const parsed = attempt(text, `${fileName}, counting from byte ${offset}`);
  if (Array.isArray(parsed)) return parsed;

  // An object that lost its end must not take the next ones with it.
  const parts = isJson ? text.split(/(?<=\n)(?=\{)/) : [text];
  if (parts.length > 1) {
    let next: Omit<Piece, "text"> = { offset, line };
    return parts.flatMap((part) => {
      const piece = { ...next, text: part };
      next = {
        offset: next.offset + Buffer.byteLength(part),
        line: next.line && next.line + part.split("\n").length - 1,
      };
      return parsePiece(piece, fileName, isJson);
    });
  }
  // Padded, so that the parser counts lines from the top of the file.
  const placed = line === undefined ? parsed : attempt("\n".repeat(line - 1) + text, fileName);
  const fault = messageOf(Array.isArray(placed) ? parsed : placed);
  const packages = packagesNamedIn(text);
  return packages.length === 0 ? [{ fault }] : packages.map((name) => ({ fault, package: name }));
}

/** Streams the values of a file of concatenated JSON or multi-document YAML. One bad value doesn't end it. */
export async function* readBlobs(chunks: Chunks, fileName: string): AsyncGenerator<Parsed> {
  const splitter = new Splitter(fileName);
  for await (const chunk of transcodeToUtf8(chunks))
    for (const piece of splitter.push(chunk)) yield* parsePiece(piece, fileName, splitter.isJson === true);

  const rest = splitter.rest();
  if (rest.text.trim() === "") return;
  const parsed = parsePiece(rest, fileName, splitter.isJson === true);
  const last = parsed.pop();
  yield* parsed;
  if (last && "fault" in last && splitter.isJson && !endsWithObject(rest.text))
    yield { ...last, fault: `${fileName} ends in the middle of an object.`, cutShort: true };
  else if (last) yield last;
}

function endsWithObject(text: string): boolean {
  const last = text.slice(text.lastIndexOf("\n{") + 1).replace(/\\./g, "");
  const outsideStrings = last
    .split('"')
    .filter((_, position) => position % 2 === 0)
    .join("");
  return outsideStrings.split("{").length <= outsideStrings.split("}").length;
}
