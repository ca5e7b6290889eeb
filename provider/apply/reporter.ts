import { Secrets } from "../k8s/secrets.js";
import type { Finding } from "../model/findings.js";

export interface Reporter {
  /** Replaces the last line of progress. */
  progress(text: string): void;
  warn(...warnings: Finding[]): void;
  /** A value that was read from a Secret, and must not show in any message. */
  conceal(value: string): void;
  /** The program's secrets, and those that `conceal` has added. */
  readonly secrets?: Secrets;
}
