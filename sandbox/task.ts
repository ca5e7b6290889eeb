import { OlmError } from "../provider/common/errors.js";

/** Runs a script's main function, whose result is the exit status. A foreseen failure is shown without a stack. */
export function runTask(main: (args: string[]) => Promise<number>): void {
  main(process.argv.slice(2)).then(
    (status) => (process.exitCode = status),
    (error: unknown) => {
      console.error(error instanceof OlmError ? `sandbox: ${error.message}` : error);
      process.exitCode = 1;
    },
  );
}
