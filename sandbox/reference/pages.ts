// The reference pages that are made from the command line's help and from the finding codes.
import { COMMANDS, FOOTER } from "../../cli/commands.js";
import { flagHelp, FLAGS, SHARED_FLAGS, type FlagName } from "../../cli/flags.js";
import { codesOf, FINDINGS, type FindingCode } from "../../provider/model/findings-table.js";

export function page(source: string, ...blocks: string[]): string {
  return `${[`<!-- \`npm run api\` makes this page from ${source}. -->`, ...blocks].join("\n\n")}\n`;
}

function flagList(flags: readonly FlagName[]): string {
  return flags
    .map(flagHelp)
    .map(([spelling, help]) => `- \`${spelling.trim()}\`: ${help.replaceAll("<", "&lt;")}`)
    .join("\n");
}

export function commandsPage(): string {
  const shared: readonly string[] = SHARED_FLAGS;
  return page(
    "cli/commands.ts and cli/flags.ts",
    "# Command line",
    "`pulumi-olm` needs no Pulumi program and changes no cluster. The answer goes to stdout, and all else to stderr. " +
      "`pulumi-olm <command> --help` gives a command's examples, output and edge cases.",
    FOOTER,
    ...[...COMMANDS].flatMap(([name, { usage, summary, flags, examples }]) => [
      `## ${name}`,
      [`\`${usage}\`: ${summary}.`, flags.map((flag) => `\`--${flag}\``).join(", ")].filter(Boolean).join(" Flags: "),
      ["```sh", `npx pulumi-olm ${examples[0]}`, "```"].join("\n"),
    ]),
    "## Flags",
    flagList((Object.keys(FLAGS) as FlagName[]).filter((flag) => !shared.includes(flag))),
    "Every command takes these. `--catalog` tells the kind of source from its value, where an image must start with its " +
      "registry.",
    flagList(SHARED_FLAGS),
  );
}

function codeList(codes: readonly FindingCode[]): string {
  return codes
    .map((code) => {
      const { help, waiver } = FINDINGS[code];
      return `- \`${code}\`${waiver ? ` (\`${waiver}\`)` : ""}: ${help}`;
    })
    .join("\n");
}

export function findingsPage(): string {
  return page(
    "provider/model/findings-table.ts",
    "# Finding codes",
    "The first line of an error, a warning or a note ends with its code, as in " +
      "`Package old is deprecated: … [deprecated]`. For an error, see also [troubleshooting](troubleshooting.md).",
    "## Warnings",
    'Once you have read one, `acknowledge: ["deprecated"]` stops an extension from printing it. A `Catalog`, `fromYaml`, ' +
      "`render`, a refresh and a removal have no such option. One with a name in brackets is an error until " +
      "`force` has that name. Some others are warnings only while a preview can't be sure. An error is never silenced.",
    codeList(codesOf("warning")),
    "## Errors",
    codeList(codesOf("error")),
    "## Notes",
    `A note says what a run does, and blocks nothing: ${codesOf("info")
      .map((code) => `\`${code}\``)
      .join(", ")}.`,
  );
}
