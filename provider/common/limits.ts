import { OlmError } from "./errors.js";

export const MIB = 1024 * 1024;

/** For all YAML and JSON that others wrote. docs/catalogs.md lists them. */
export const INPUT_LIMITS = {
  fileBytes: 32 * MIB,
  /** Keys count too. Parsed, a value takes some 30 times the memory of `{},`, so a file's size says too little. */
  values: 2_000_000,
  depth: 200,
  aliasGrowth: 16 * MIB,
} as const;

/** An input is past a limit that it shares with the rest of its files, so reading on is of no use. */
export class LimitError extends OlmError {}

export const TOO_DEEP = `nests deeper than ${INPUT_LIMITS.depth} levels`;

export function checkFileSize(name: string, bytes: number, limit: number = INPUT_LIMITS.fileBytes): void {
  if (bytes > limit) throw new LimitError(`${name} is larger than ${limit / MIB} MiB, the limit for one file.`);
}

/** What parsing may still produce. The files of one input, such as a bundle, share one. */
export class Budget {
  private values: number = INPUT_LIMITS.values;
  private characters: number = INPUT_LIMITS.aliasGrowth;

  constructor(readonly fileBytes: number = INPUT_LIMITS.fileBytes) {}

  /** Call before parsing a text. Its own length pays for its values, so only aliases use up characters. */
  admit(text: string, name: string): void {
    checkFileSize(name, text.length, this.fileBytes);
    this.characters = Math.max(this.characters, 0) + text.length;
  }

  /** For a stream, whose earlier documents are no longer held. */
  releaseValues(): void {
    this.values = INPUT_LIMITS.values;
  }

  /** Throws unless there is room for so many more keys and values. */
  requireRoom(values: number, name: string): void {
    if (values <= this.values) return;
    throw new LimitError(
      `${name} goes over the limit of ${INPUT_LIMITS.values.toLocaleString("en")} keys and values, counting what aliases repeat. Make it smaller.`,
    );
  }

  /** Counts one key or value. */
  spend(characters: number, name: string): void {
    this.requireRoom(1, name);
    this.values--;
    if ((this.characters -= 1 + characters) < 0)
      throw new LimitError(
        `${name}: its aliases expand to more than ${INPUT_LIMITS.aliasGrowth / MIB} MiB. Use fewer aliases.`,
      );
  }

  /** Counts JSON's keys and values without building them, as `JSON.parse` can't be stopped part-way. */
  requireRoomForJson(json: string, name: string): void {
    if (json.length <= this.values) return;
    let [values, quoted] = [0, false];
    for (let at = 0; at < json.length; at++) {
      const character = json[at];
      if (character === '"') quoted = !quoted;
      else if (quoted) at += character === "\\" ? 1 : 0;
      else if (character === "," || character === ":" || character === "{" || character === "[") values++;
    }
    // An empty list or object is counted twice.
    this.requireRoom(values / 2, name);
  }
}
