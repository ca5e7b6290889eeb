/** An Extension that the program has constructed. `package` may be `UNKNOWN`. */
export interface DeclaredExtension {
  readonly urn: string;
  readonly package: string;
}

/** An Operand that the program has constructed, as it wrote it: a part may be left to a default, or be `UNKNOWN`. */
export interface DeclaredOperand {
  readonly urn: string;
  readonly kind: string;
  readonly name?: string;
  readonly namespace?: string;
}

export type Declaration = DeclaredExtension | DeclaredOperand;

/** How the Pulumi CLI was called. */
export interface CliCommand {
  readonly isDestroy: boolean;
  /** It leaves resources out, by `--target` or `--exclude`. */
  readonly isPartial: boolean;
  readonly targets: readonly string[];
  readonly continuesOnError: boolean;
}

/** `args` may be split at every space. Flags may also come from `PULUMI_OPTION_*` variables. */
export function parseCommand(
  args: readonly string[],
  env: Readonly<Record<string, string | undefined>> = {},
): CliCommand {
  const words = args.flatMap((arg) => /^(--[\w-]+)=(.*)$|^(-[tx])=?(.+)$/s.exec(arg)?.slice(1).filter(Boolean) ?? arg);
  const targets = words.filter((_, at) => /^(--target|-[yfrd]*t)$/.test(words[at - 1] ?? ""));
  if (env.PULUMI_OPTION_TARGET) targets.push(env.PULUMI_OPTION_TARGET);
  const excludes =
    words.some((word) => /^(--exclude(-protected)?|-[yfrd]*x)$/.test(word)) ||
    Boolean(env.PULUMI_OPTION_EXCLUDE ?? env.PULUMI_OPTION_EXCLUDE_PROTECTED);
  const continuesOnError = words.includes("--continue-on-error") || env.PULUMI_CONTINUE_ON_ERROR === "true";
  const verb = words.find((word) => /^(up|update|destroy|down|dn|watch)$/.test(word)) ?? "";
  return { isDestroy: /^d/.test(verb), isPartial: excludes || targets.length > 0, targets, continuesOnError };
}
