// Regenerates the published declarations, the API report and the manual's reference. With --check, only compares them.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { OlmError } from "../provider/common/errors.js";
import { checkout } from "./checkout.js";
import { start } from "./processes.js";
import { apiFieldsModule } from "./reference/api-fields.js";
import { apiPage } from "./reference/api-page.js";
import { optionNamesModule } from "./reference/option-names.js";
import { commandsPage, findingsPage } from "./reference/pages.js";
import { runTask } from "./task.js";

/** Where the configuration in api/ has the tools write. */
const scratch = join(checkout, "dist/api");

/** Each committed file, and its fresh copy in the scratch folder. */
const GENERATED = {
  "api/index.d.ts": "index.d.ts",
  "api/pulumi-olm.api.md": "pulumi-olm.api.md",
};

async function runTool(name: string, ...args: string[]): Promise<void> {
  const { code, output } = await start(join(checkout, "node_modules/.bin", name), args, { cwd: checkout }).result;
  if (code !== 0) throw new OlmError(`${name} failed:\n${output}`);
}

async function rollUpDeclarations(): Promise<void> {
  await runTool("tsc", "-p", "api/tsconfig.json");
  await runTool("api-extractor", "run", "--local", "--config", "api/api-extractor.json");
}

function textOf(path: string): string | undefined {
  return existsSync(path) ? readFileSync(path, "utf8").replaceAll("\r\n", "\n") : undefined;
}

function regenerate(files: readonly { path: string; text: string }[], checkOnly: boolean): void {
  const stale = files.filter(({ path, text }) => textOf(join(checkout, path)) !== text);
  if (checkOnly && stale.length > 0) {
    const paths = stale.map(({ path }) => path).join(", ");
    throw new OlmError(`Out of date: ${paths}. Run \`npm run api\`, and review the change.`);
  }
  for (const { path, text } of stale) {
    writeFileSync(join(checkout, path), text);
    console.log(`Wrote ${path}`);
  }
}

runTask(async (args) => {
  const checkOnly = args.includes("--check");
  if (args.some((arg) => arg !== "--check")) throw new OlmError("Usage: npm run api, or npm run api:check");
  // First, as the declarations include it.
  regenerate([{ path: "components/option-names.ts", text: optionNamesModule() }], checkOnly);
  rmSync(scratch, { recursive: true, force: true });
  await rollUpDeclarations();
  const files = [
    ...Object.entries(GENERATED).map(([path, fresh]) => ({ path, text: readFileSync(join(scratch, fresh), "utf8") })),
    { path: "cli/api-fields.ts", text: apiFieldsModule() },
    { path: "docs/api.md", text: apiPage(readFileSync(join(scratch, "index.d.ts"), "utf8")) },
    { path: "docs/cli.md", text: commandsPage() },
    { path: "docs/findings.md", text: findingsPage() },
  ];
  regenerate(files, checkOnly);
  return 0;
});
