/** A failure that we foresaw. Its message names the cause and the fix, and is shown without a stack trace. */
export class OlmError extends Error {
  readonly problems: readonly string[];

  constructor(problems: string | readonly string[], options?: ErrorOptions) {
    const list = typeof problems === "string" ? [problems] : problems;
    super(
      list.length === 1 ? list[0] : list.map((problem) => `- ${problem.replaceAll("\n", "\n  ")}`).join("\n"),
      options,
    );
    this.problems = list;
  }
}

/** A registry, catalog server or cluster gave no usable answer. The same request may work later. */
export class UnavailableError extends OlmError {}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.message === "") return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}

export function problemsOf(error: unknown): readonly string[] {
  return error instanceof OlmError ? error.problems : [messageOf(error)];
}
