import { isUtf8 } from "node:buffer";
import { checkSize } from "../oci/limits.js";
import { CATALOG_LIMITS } from "./limits.js";

/** A stretch of a file that holds whole values: nearly always exactly one. */
export interface Piece {
  readonly text: string;
  /** `text` stands for bytes that aren't UTF-8. */
  readonly isGarbled?: boolean;
  readonly offset: number;
  /** The line is unknown far into a file, where counting would slow indexing down. */
  readonly line?: number;
}

const [NEWLINE, SPACE, QUOTE, BACKSLASH, OPEN, CLOSE] = [0x0a, 0x20, 0x22, 0x5c, 0x7b, 0x7d];
const COUNT_LINES_UP_TO = 16 << 20;
const SCAN_ABOVE = 1 << 20;

/** Cuts a stream of JSON values or YAML documents into pieces, holding only the unfinished one. */
export class Splitter {
  private buffer = Buffer.alloc(0);
  /** The bytes of `buffer` that are still to be cut. */
  private pending = this.buffer;
  private offset = 0;
  private line = 1;
  private searched = 0;
  private scan = { at: 0, depth: 0, quoted: false };
  isJson: boolean | undefined;

  constructor(private readonly fileName: string) {}

  *push(chunk: Uint8Array): Generator<Piece> {
    this.append(chunk);
    if (this.isJson === undefined) {
      // The format shows in the first byte after any white space and byte order mark.
      const first = this.pending.subarray(-chunk.length).find((byte) => byte > SPACE && byte < 0x80);
      if (first !== undefined) this.isJson = first === OPEN;
    }
    for (let end = this.nextEnd(); end > 0; end = this.nextEnd()) yield this.cut(end);
    this.checkSize(this.pending.length);
  }

  rest(): Piece {
    return this.cut(this.pending.length);
  }

  private checkSize(bytes: number): void {
    if (bytes > CATALOG_LIMITS.objectBytes)
      checkSize(`An object in ${this.fileName}`, bytes, CATALOG_LIMITS.objectBytes);
  }

  private append(chunk: Uint8Array): void {
    const length = this.pending.length + chunk.length;
    checkSize(this.fileName, this.offset + length, CATALOG_LIMITS.fileBytes);
    if (length > this.buffer.length) this.buffer = Buffer.allocUnsafeSlow(length * 2);
    if (this.pending.buffer !== this.buffer.buffer || this.pending.byteOffset > 0) this.pending.copy(this.buffer);
    this.buffer.set(chunk, this.pending.length);
    this.pending = this.buffer.subarray(0, length);
  }

  private cut(end: number): Piece {
    this.checkSize(end);
    const bytes = this.pending.subarray(0, end);
    const line = this.offset < COUNT_LINES_UP_TO ? this.line : undefined;
    const piece = { text: bytes.toString(), isGarbled: !isUtf8(bytes), offset: this.offset, line };
    if (line) for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) this.line++;
    this.offset += end;
    this.pending = this.pending.subarray(end);
    this.searched = 0;
    this.scan = { at: 0, depth: 0, quoted: false };
    return piece;
  }

  /** Where the last complete piece ends, or 0 if there is none yet. */
  private nextEnd(): number {
    if (!this.isJson) return this.lineStarting("\n---", (at) => (this.pending[at + 4] ?? 0xff) <= SPACE);
    // JSON has no line break inside a string, and needs a comma between nested objects. So a "{" that starts a line
    // after a "}" is at the top level, and the bytes between two of them need no look.
    const end = this.lineStarting("\n{", (at) => this.followsObject(at));
    return end === 0 && this.pending.length > SCAN_ABOVE ? this.scanObjects() : end;
  }

  private lineStarting(mark: string, accept: (at: number) => boolean): number {
    const { pending } = this;
    for (let at = pending.indexOf(mark, this.searched); at >= 0; at = pending.indexOf(mark, at + 1))
      if (accept(at)) return at + 1;
    this.searched = Math.max(0, pending.length - mark.length);
    return 0;
  }

  private followsObject(position: number): boolean {
    let at = position;
    while ((this.pending[at] ?? 0xff) <= SPACE) at--;
    return this.pending[at] === CLOSE;
  }

  /** The slow way, for objects that share a line or are indented. It finds the end of the last whole one. */
  private scanObjects(): number {
    let end = 0;
    const { pending } = this;
    let { at, depth, quoted } = this.scan;
    for (; at < pending.length; at++) {
      const byte = pending[at];
      if (byte === QUOTE) quoted = !quoted;
      else if (quoted) at += byte === BACKSLASH ? 1 : 0;
      else if (byte === OPEN) depth++;
      else if (byte === CLOSE && --depth === 0) end = at + 1;
    }
    this.scan = { at, depth, quoted };
    return end;
  }
}
