// The reference pages that are made from the command line's help and from the finding codes.
import { COMMANDS, FOOTER } from "../../cli/commands.js";
import { flagHelp, SHARED_FLAGS, type FlagName } from "../../cli/flags.js";
import { codesOf, FINDINGS, type FindingCode } from "../../provider/model/findings-table.js";

function page(source: string, ...blocks: string[]): string {
  return `${[`<!-- \`npm run api\` makes this page from ${source}. -->`, ...blocks].join("\n\n")}\n`;
}

function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  return [head, head.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");
}

function flagTable(flags: readonly FlagName[]): string {
  const rows = flags.map(flagHelp).map(([spelling, help]) => [`\`${spelling.trim()}\``, help.replaceAll("<", "&lt;")]);
  return table(["Flag", "Meaning"], rows);
}

export function commandsPage(): string {
  return page(
    "cli/commands.ts, cli/flags.ts and cli/details.ts",
    "# Command line",
    "`pulumi-olm` needs no Pulumi program and changes no cluster. The answer goes to stdout, and all else to stderr.",
    FOOTER,
    "Every command takes these flags. `--catalog` tells the kind of source from its value, where an image must start " +
      "with its registry. Registry credentials come from Docker's or Podman's login, and the cache is the library's.",
    flagTable(SHARED_FLAGS),
    ...[...COMMANDS].flatMap(([name, { usage, summary, flags, examples, details }]) => [
      `## ${name}`,
      `\`pulumi-olm ${usage}\`: ${summary}.`,
      ["```sh", ...examples.map((example) => `npx pulumi-olm ${example}`), "```"].join("\n"),
      ...(flags.length > 0 ? [flagTable(flags)] : []),
      details.join("\n"),
    ]),
  );
}

function codeTable(codes: readonly FindingCode[]): string {
  return table(
    ["Code", "What it means, and what to do"],
    codes.map((code) => {
      const { help, waiver } = FINDINGS[code];
      return [`\`${code}\``, waiver ? `${help} \`force: ["${waiver}"]\` waives it.` : help];
    }),
  );
}

export function findingsPage(): string {
  return page(
    "provider/model/findings-table.ts",
    "# Finding codes",
    "The first line of an error, a warning or a note ends with its code, as in " +
      "`Package old is deprecated: … [deprecated]`. For an error, see also [troubleshooting](troubleshooting.md).",
    "## Warnings",
    'Once you have read one, `acknowledge: ["deprecated"]` stops an extension from printing it. A `Catalog`, `fromYaml`, ' +
      "`render`, a refresh and a removal have no such option. Some of these are errors until `force` waives them, or " +
      "warnings only while a preview can't be sure. An error is never silenced.",
    codeTable(codesOf("warning")),
    "## Errors",
    codeTable(codesOf("error")),
    "## Notes",
    codeTable(codesOf("info")),
  );
}
