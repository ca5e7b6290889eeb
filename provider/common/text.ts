import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import type * as Encoding from "@exodus/bytes/encoding-lite.js";
import { OlmError } from "./errors.js";
import { checkFileSize } from "./limits.js";

/** The cause and the fix for text with NUL characters, which none of the formats that we read allows. */
export const NOT_TEXT = "it holds NUL characters, as UTF-16 without a byte order mark does. Save it as UTF-8.";

const load = createRequire(__filename);

function encoding(): typeof Encoding {
  return load("@exodus/bytes/encoding-lite.js") as typeof Encoding;
}

export const NOT_UTF8 = "it holds a character that isn't UTF-8. Save it as UTF-8.";

/** UTF-8, unless a byte order mark says UTF-16. Other bytes are refused, as `kubectl` refuses them. */
export function decodeText(bytes: Uint8Array, fileName: string): string {
  const { getBOMEncoding, TextDecoder } = encoding();
  let text: string;
  try {
    text = new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new OlmError(`${fileName}: ${bytes.includes(0) ? NOT_TEXT : NOT_UTF8}`);
  }
  if (text.includes("\0")) throw new OlmError(`${fileName}: ${NOT_TEXT}`);
  return text;
}

/** Measures a file before it reads it. */
export function readTextFile(path: string): string {
  checkFileSize(path, statSync(path).size);
  return decodeText(readFileSync(path), path);
}

/** For a file that is too large to hold: its text as UTF-8, which the caller checks piece by piece. */
export async function* transcodeToUtf8(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  const { getBOMEncoding, TextDecoder } = encoding();
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let head: Uint8Array = new Uint8Array();
  for await (const chunk of chunks) {
    if (!decoder) head = Buffer.concat([head, chunk]);
    if (head.length < 2) continue;
    const bytes = decoder ? chunk : head;
    decoder ??= new TextDecoder(getBOMEncoding(head) ?? "utf-8");
    yield decoder.encoding === "utf-8" ? bytes : Buffer.from(decoder.decode(bytes, { stream: true }));
  }
  yield decoder ? Buffer.from(decoder.decode()) : head;
}

export interface ManifestText {
  /** What messages call it: a file's path. */
  readonly name: string;
  readonly text: string;
  /** It comes from a kustomization, so a number may not be spelt as its author had it. */
  readonly built?: boolean;
}
