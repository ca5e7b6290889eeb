// A render holds the values, so its file is encrypted with a key that only the same inputs give again.
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { cachePath, markUsed, writeAtomically } from "../common/cache.js";
import { digestOf } from "../common/fingerprint.js";
import { parseJson } from "../common/json.js";

const [CIPHER, IV_BYTES, TAG_BYTES] = ["aes-256-gcm", 12, 16] as const;

export class CachedRender<T> {
  private readonly path: string;
  private readonly key: Buffer;

  /** `inputs` is a fingerprint of all that the render depends on. */
  constructor(inputs: string) {
    this.path = cachePath("bundles-v1", "render", digestOf(["name", inputs]));
    this.key = createHash("sha256").update(`key ${inputs}`).digest();
  }

  async read(): Promise<T | undefined> {
    markUsed(this.path);
    try {
      const file = await readFile(this.path);
      const decipher = createDecipheriv(CIPHER, this.key, file.subarray(0, IV_BYTES)).setAuthTag(
        file.subarray(-TAG_BYTES),
      );
      return parseJson(
        Buffer.concat([decipher.update(file.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]).toString(),
      ) as T;
    } catch {
      return undefined;
    }
  }

  /** What the entry holds, or else what `make` gives, which it holds from then on. */
  async orElse(make: () => Promise<T> | T): Promise<T> {
    const cached = await this.read();
    const value = cached ?? (await make());
    if (!cached) await this.write(value);
    return value;
  }

  write(render: T): Promise<void> {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv(CIPHER, this.key, iv);
    return writeAtomically(
      this.path,
      Buffer.concat([iv, cipher.update(JSON.stringify(render)), cipher.final(), cipher.getAuthTag()]),
    );
  }
}
