import { printable } from "../provider/common/printable.js";

/** Text from a catalog, on one line, so that it can't pass for output of ours. */
export function oneLine(text: string, most = Infinity): string {
  const characters = [...printable(text).replace(/\s+/g, " ").trim()];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : characters.join("");
}

export function columns(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, index) => Math.max(...rows.map((row) => row[index]?.length ?? 0)));
  return rows.map((row) =>
    row
      .map((cell, index) => cell.padEnd(widths[index] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

export function indented(lines: readonly string[]): string {
  return lines.map((line) => line && `  ${line}`).join("\n");
}

/** JSON escapes the lowest control characters only, and a terminal acts on more. */
export function jsonText(value: unknown, indent = 2): string {
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
