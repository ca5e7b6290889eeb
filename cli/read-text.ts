import { messageOf, OlmError } from "../provider/common/errors.js";
import { readTextFile } from "../provider/common/text.js";

export function readText(path: string, flag: string): string {
  try {
    return readTextFile(path);
  } catch (error) {
    throw new OlmError(`The file of ${flag} can't be read: ${messageOf(error)}`);
  }
}
