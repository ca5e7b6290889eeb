import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { printableJson } from "../provider/common/printable.js";
import { markdownOf } from "../provider/review/markdown.js";
import type { Report } from "../provider/review/model.js";

/** Replaces the file in one step. Synchronous, so that it also works while the process exits. */
export function writeReport(path: string, report: Report): void {
  const text = /\.json$/i.test(path) ? `${printableJson(JSON.stringify(report, null, 2))}\n` : markdownOf(report);
  const scratch = `${path}.${process.pid}.tmp`;
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(scratch, text);
    renameSync(scratch, path);
  } finally {
    rmSync(scratch, { force: true });
  }
}
