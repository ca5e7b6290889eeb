import type { Advice } from "../provider/resolve/advice.js";
import { listOf } from "../provider/resolve/words.js";
import { REGISTRY_FLAGS, UPDATE_FLAGS, type Arguments, type FlagName } from "./flags.js";

/** The flags that say what a command works on, and how. `sources` are those that name catalogs. */
const CARRIED = {
  search: ["sources", ...REGISTRY_FLAGS],
  update: ["lock", "sources", ...REGISTRY_FLAGS, ...UPDATE_FLAGS],
  mirror: ["lock", "skip-image"],
  status: ["kubeconfig", "context"],
  history: ["kubeconfig", "context"],
} satisfies Record<string, (FlagName | "sources")[]>;

/** A URL's login and query may be credentials, and so may the JSON of `--config`. */
function shellWord(word: string): string {
  if (/^([\w.-]+=)?\s*\{\s*"/.test(word)) return word.replace(/\s*\{.*/s, "<json>");
  if (/:\/\/([^/]*@|.*\?)/.test(word)) return "<url>";
  return /^([\w@%+=:,./-]+|<\w+>)$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A command to suggest, with those of this run's flags that it needs too. */
export function commandLine({ flags, sources }: Arguments, command: keyof typeof CARRIED, ...words: string[]): string {
  const carried = CARRIED[command].flatMap((name) =>
    name === "sources"
      ? sources.flatMap(({ flag, value }) => [`--${flag}`, value])
      : [flags[name] ?? []].flat().flatMap((value) => (typeof value === "string" ? [`--${name}`, value] : `--${name}`)),
  );
  return ["pulumi-olm", command, ...words, ...carried].map(shellWord).join(" ");
}

function channelFlags(names: readonly string[]): string {
  return listOf(
    names.map((name) => `--channel ${shellWord(name)}`),
    "or",
    20,
  );
}

/** For the commands that look into a package, none of which can waive a check. */
export function lookupAdvice(given: Arguments): Advice {
  return {
    channel: (names) => `give ${channelFlags(names)}`,
    provided: () => "give --no-dependencies",
    force: () => undefined,
    search: `\`${commandLine(given, "search")}\``,
  };
}

/** For `update` and `outdated`. A lock that starts afresh has no hops, so each cluster judges the jump for itself. */
export function lockAdvice(given: Arguments): Advice {
  const run = (word: string, channel: string | undefined, removed = given.flags.remove ?? []): string => {
    const flags = [...(channel ? ["--channel", channel] : []), ...removed.flatMap((name) => ["--remove", name])];
    return `run \`${commandLine(given, "update", word, ...flags)}\``;
  };
  return {
    ...lookupAdvice(given),
    channel: ([first, ...others], { package: name, version }) =>
      run(version ? `${name}@${version}` : name, first) +
      (others.length > 0 ? `, or the same with ${channelFlags(others)}` : ""),
    provided: (names) => `give ${names.map((name) => `--provided ${shellWord(name)}`).join(" ")}`,
    force: (check, { package: name, version, channel }) =>
      check === "upgradeEdges"
        ? `${run(`${name}@${version}`, channel, [...new Set([name, ...(given.flags.remove ?? [])])])}. A cluster then needs \`force\` in its program`
        : undefined,
  };
}
