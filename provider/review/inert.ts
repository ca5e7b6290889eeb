import { printable } from "../common/printable.js";

// All text that isn't ours goes through `code` or `block`: in code, Markdown has no HTML, links, mentions or tables.

const LONGEST_LINE = 300;

function clipped(line: string, longest = LONGEST_LINE): string {
  return line.length > longest ? `${line.slice(0, longest).toWellFormed()}…` : line;
}

export function code(text: string, longest?: number): string {
  return `\`${clipped(printable(text).replace(/\s+/g, " ").replaceAll("`", "'").trim(), longest) || " "}\``;
}

export function block(language: string, lines: readonly string[], limit: number): string {
  const shown = lines.slice(0, limit).map((line) => clipped(printable(line).replace(/\n/g, " ")));
  const rest = lines.length > limit ? [`… and ${lines.length - limit} more lines`] : [];
  return ["```" + language, ...[...shown, ...rest].map((line) => line.replace(/`{3,}/g, "'''")), "```"].join("\n");
}
