import { closeSync, openSync, writeFileSync } from "node:fs";
import { readAt } from "./index-file.js";

export interface Extent {
  readonly offset: number;
  readonly length: number;
}

const BATCH_BYTES = 1 << 20;

/** A scratch file of lines. Catalogs come in any order, and this keeps them out of memory until they can be grouped. */
export class Spool {
  private readonly descriptor: number;
  private batch: string[] = [];
  private written = 0;
  private size = 0;

  constructor(path: string) {
    this.descriptor = openSync(path, "a+");
  }

  append(text: string): Extent {
    const extent = { offset: this.size, length: Buffer.byteLength(text) + 1 };
    this.batch.push(text, "\n");
    this.size += extent.length;
    if (this.size - this.written > BATCH_BYTES) this.flush();
    return extent;
  }

  /** The line, with its line break. */
  read({ offset, length }: Extent): Buffer {
    if (this.written < this.size) this.flush();
    return readAt(this.descriptor, offset, length);
  }

  close(): void {
    closeSync(this.descriptor);
  }

  private flush(): void {
    writeFileSync(this.descriptor, this.batch.join(""));
    this.batch = [];
    this.written = this.size;
  }
}
