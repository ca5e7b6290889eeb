import { createRequire } from "node:module";
import { cacheLimitOrNone, leaseCache, shrinkCache } from "../provider/common/cache-eviction.js";
import { OlmError, UnavailableError } from "../provider/common/errors.js";
import { printable } from "../provider/common/printable.js";
import { didYouMean } from "../provider/common/suggest.js";
import { blockersFrom, warning, type Finding } from "../provider/model/findings.js";
import { errorText, printFindings } from "../provider/model/print-findings.js";
import { RegistrySession } from "../provider/oci/session.js";
import { Exit, type Invocation } from "./command.js";
import { commandHelp, COMMANDS, generalHelp } from "./commands.js";
import { parseFlags, SHARED_FLAGS, UsageError } from "./flags.js";
import { jsonText } from "./text.js";

export interface Terminal {
  readonly env: NodeJS.ProcessEnv;
  readonly stdout: (text: string) => void;
  readonly stderr: (text: string) => void;
}

const HELP_FLAGS = ["--help", "-h"];

function ownVersion(): string {
  return (createRequire(__filename)("../../package.json") as { version: string }).version;
}

async function answerTo(args: readonly string[], { env, stderr }: Terminal): Promise<[text: string, status?: number]> {
  const [name = "", ...rest] = args;
  if (name === "--version") return [ownVersion()];
  if (name === "help" || HELP_FLAGS.includes(name)) {
    const topic = COMMANDS.get(rest[0] ?? "");
    return [topic ? commandHelp(topic) : generalHelp()];
  }
  const command = COMMANDS.get(name);
  if (!command) {
    const names = [...COMMANDS.keys()];
    const lead = /^(-|$)/.test(name) ? "" : `There is no command "${name}".${didYouMean(name, names)} `;
    throw new UsageError(`${lead}Start with one of the commands ${names.join(", ")}.`);
  }
  if (rest.some((arg) => HELP_FLAGS.includes(arg))) return [commandHelp(command)];
  const given = parseFlags(rest, [...command.flags, ...SHARED_FLAGS]);
  // A message may quote a catalog, whose line breaks must not start what looks like a message of ours.
  const say = (text: string): void => stderr(`${text.replaceAll("\n", "\n  ")}\n`);
  const progress = (line: string): void => say(printable(line));
  const show = (findings: readonly Finding[]): void =>
    void printFindings(findings, (severity, text) => say(`${severity === "info" ? "note" : severity}: ${text}`));
  const warn: Invocation["warn"] = (code, message) => show([warning(code, message)]);
  const perform = await command.load();
  // The command that looks after the cache neither holds it nor shrinks it unasked.
  const release = name === "cache" ? undefined : leaseCache();
  try {
    const answer = await perform({ ...given, env, progress, warn, show, registries: new RegistrySession() });
    return [given.flags.json ? jsonText(answer.data) : answer.text(), answer.status];
  } finally {
    release?.();
    if (release) shrinkCache(cacheLimitOrNone(env, (text) => warn("cache-limit-invalid", text)));
  }
}

/** Runs one command line and gives its exit status. Only the answer goes to stdout. */
export async function run(args: readonly string[], terminal: Terminal): Promise<number> {
  try {
    const [text, status = Exit.ok] = await answerTo(args, terminal);
    if (text !== "") terminal.stdout(text.endsWith("\n") ? text : `${text}\n`);
    return status;
  } catch (error) {
    // What we didn't foresee is our bug, and its stack helps to report it.
    const failure = (error instanceof Error && !(error instanceof OlmError) && error.stack) || error;
    const message = errorText(
      blockersFrom(failure, error instanceof UsageError ? "usage-invalid" : "operation-failed"),
    );
    terminal.stderr(`error:${message.startsWith("- ") ? "\n" : " "}${message}\n`);
    if (!(error instanceof UsageError)) return error instanceof UnavailableError ? Exit.unavailable : Exit.failed;
    terminal.stderr(`See "pulumi-olm ${COMMANDS.has(args[0] ?? "") ? `${args[0]} ` : ""}--help".\n`);
    return Exit.usage;
  }
}
