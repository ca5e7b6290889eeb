import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Declaration } from "../model/program.js";

// Pulumi tells a provider nothing of a resource that it skips. So the program lists what it declares in a file, which
// both find by the port of their engine. Its first line is the program's process id, and it holds only names.

function fileFor(engineAddress: string): string {
  return join(tmpdir(), `pulumi-olm-${process.getuid?.() ?? "user"}-${engineAddress.replace(/.*:/, "")}.jsonl`);
}

/** For the program. */
export function declarationWriter(engineAddress: string): (declaration: Declaration) => void {
  const file = fileFor(engineAddress);
  const remove = (): void => rmSync(file, { force: true });
  remove();
  writeFileSync(file, `${process.pid}\n`, { flag: "wx", mode: 0o600 });
  process.once("exit", remove);
  return (declaration) => appendFileSync(file, `${JSON.stringify(declaration)}\n`);
}

/** For the provider. The program lives until Pulumi has made its deletes, so a dead one's file is another run's. */
export function readDeclarations(engineAddress: string): Declaration[] {
  try {
    const [pid, ...lines] = readFileSync(fileFor(engineAddress), "utf8").trimEnd().split("\n");
    process.kill(Number(pid), 0);
    return lines.map((line) => JSON.parse(line) as Declaration);
  } catch (error) {
    if (["ENOENT", "ESRCH", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) return [];
    throw error;
  }
}
