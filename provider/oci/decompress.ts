import { createReadStream } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { pipeline, type Transform } from "node:stream";
import zlib from "node:zlib";

const CHUNK_BYTES = 1 << 20;
const GZIP_MAGIC = 0x8b1f;
const ZSTD_MAGIC = 0xfd2fb528;

interface Range {
  readonly start: number;
  readonly end: number;
}

function isSkippableFrame(magic: number): boolean {
  return magic >>> 4 === 0x184d2a5;
}

async function numberAt(file: FileHandle, position: number, length: number): Promise<number> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
  if (bytesRead < length) throw new Error("unexpected end of file");
  return buffer.readUIntLE(0, length);
}

/** Where the frame at `start` ends (RFC 8878, section 3.1.1). */
async function frameEnd(file: FileHandle, start: number): Promise<number> {
  const flags = await numberAt(file, start + 4, 1);
  const singleSegment = (flags >> 5) & 1;
  const contentSizeBytes = flags >> 6 === 0 ? singleSegment : 1 << (flags >> 6);
  const dictionaryBytes = (1 << (flags & 3)) >> 1;
  let position = start + 5 + (1 - singleSegment) + dictionaryBytes + contentSizeBytes;
  for (;;) {
    const block = await numberAt(file, position, 3);
    const isRepeatedByte = ((block >> 1) & 3) === 1;
    position += 3 + (isRepeatedByte ? 1 : block >> 3);
    if (block & 1) return position + (flags & 4 ? 4 : 0);
  }
}

/** Node's decoder stops after one frame and accepts one that is cut short, so it is given whole frames, one each. */
async function* zstdFrames(file: FileHandle, size: number): AsyncGenerator<Range> {
  for (let start = 0; start < size;) {
    const magic = await numberAt(file, start, 4);
    if (magic !== ZSTD_MAGIC && !isSkippableFrame(magic)) throw new Error("not a zstd frame");
    const end = magic === ZSTD_MAGIC ? await frameEnd(file, start) : start + 8 + (await numberAt(file, start + 4, 4));
    if (end > size) throw new Error("unexpected end of file");
    if (magic === ZSTD_MAGIC) yield { start, end: end - 1 };
    start = end;
  }
}

function read(path: string, decoder?: Transform, range?: Range): AsyncIterable<Buffer> {
  const bytes = createReadStream(path, { highWaterMark: CHUNK_BYTES, ...range });
  // A failure destroys the decoder, and so reaches its reader.
  return decoder ? pipeline(bytes, decoder, () => undefined) : bytes;
}

/** A file's content, be it gzip, zstd or plain. Media types are often wrong, so its first bytes decide. */
export async function* decompressed(path: string): AsyncGenerator<Buffer> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const magic = size < 4 ? 0 : await numberAt(file, 0, 4);
    if ((magic & 0xffff) === GZIP_MAGIC) yield* read(path, zlib.createGunzip({ chunkSize: CHUNK_BYTES }));
    else if (magic !== ZSTD_MAGIC && !isSkippableFrame(magic)) yield* read(path);
    else
      for await (const frame of zstdFrames(file, size))
        yield* read(path, zlib.createZstdDecompress({ chunkSize: CHUNK_BYTES / 4 }), frame);
  } finally {
    await file.close();
  }
}
