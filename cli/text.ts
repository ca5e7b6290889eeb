import { printable, printableJson } from "../provider/common/printable.js";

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

/** Columns of text that may come from a catalog or a cluster. */
export function table(rows: readonly (readonly (string | undefined)[])[]): string[] {
  return columns(rows.map((row) => row.map((cell) => oneLine(cell ?? ""))));
}

export function indented(lines: readonly string[]): string {
  return lines.map((line) => line && `  ${line}`).join("\n");
}

export function jsonText(value: unknown, indent = 2): string {
  return printableJson(JSON.stringify(value, null, indent));
}
