import { join } from "node:path";
import ts from "typescript";
import { checkout } from "../../sandbox/checkout.js";

/** Type-checks files that exist only in memory, as if in the checkout. Gives each error as `file:line: message`. */
export function typeErrors(files: Record<string, string>, options: ts.CompilerOptions = {}, compiler = ts) {
  const sources = new Map(Object.entries(files).map(([name, text]) => [join(checkout, name), text]));
  const settings = { strict: true, noUnusedLocals: true, skipLibCheck: true, types: [], ...options };
  const disk = compiler.createCompilerHost(settings);
  const host: ts.CompilerHost = {
    ...disk,
    // Skipping doc comments saves most of the time. TypeScript 3.8 has no such mode.
    jsDocParsingMode: compiler.JSDocParsingMode?.ParseForTypeErrors,
    fileExists: (path) => sources.has(path) || disk.fileExists(path),
    getSourceFile: (path, version) =>
      sources.has(path)
        ? compiler.createSourceFile(path, sources.get(path)!, version)
        : disk.getSourceFile(path, version),
  };
  const program = compiler.createProgram([...sources.keys()], settings, host);
  return [...sources.keys()].flatMap((path) => {
    const file = program.getSourceFile(path)!;
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
      ({ start = 0, messageText }) =>
        `${path.slice(checkout.length + 1)}:${file.getLineAndCharacterOfPosition(start).line + 1}: ${compiler.flattenDiagnosticMessageText(messageText, " ")}`,
    );
  });
}
