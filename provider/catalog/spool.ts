import { closeSync, openSync, writeFileSync } from "node:fs";
import { readAt } from "./index-file.js";

export interface Extent {
  readonly offset: number;
  readonly length: number;
}

const BATCH_BYTES = 1 << 20;
const NEWLINE = 0x0a;

/** A scratch file of lines. Catalogs come in any order, and this keeps them out of memory until they can be grouped. */
export class Spool {
  private readonly descriptor: number;
  /** Outside the heap, where the garbage collector would copy each waiting line. */
  private readonly batch = Buffer.allocUnsafeSlow(BATCH_BYTES);
  private written = 0;
  private size = 0;

  constructor(path: string) {
    this.descriptor = openSync(path, "a+");
  }

  append(text: string): Extent {
    const extent = { offset: this.size, length: Buffer.byteLength(text) + 1 };
    if (this.size - this.written + extent.length > BATCH_BYTES) this.flush();
    if (extent.length > BATCH_BYTES) {
      writeFileSync(this.descriptor, `${text}\n`);
      this.written += extent.length;
    } else {
      const start = this.size - this.written;
      this.batch[start + this.batch.write(text, start)] = NEWLINE;
    }
    this.size += extent.length;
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
    writeFileSync(this.descriptor, this.batch.subarray(0, this.size - this.written));
    this.written = this.size;
  }
}
