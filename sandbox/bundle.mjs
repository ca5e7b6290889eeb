// Builds what is published: one file for each process, as Node takes longer to find and compile 400 modules than to run them.
import { join } from "node:path";
import { build } from "esbuild";

await build({
  absWorkingDir: join(import.meta.dirname, ".."),
  entryPoints: { index: "components/index.ts", provider: "provider/resources/index.ts", cli: "cli/main.ts" },
  outdir: "dist/package",
  bundle: true,
  platform: "node",
  target: "node22",
  // Libraries stay packages of their own, so that users get their fixes.
  packages: "external",
  // Starting Node's loader of ES modules takes longer than `require`, which loads those too.
  supported: { "dynamic-import": false },
  // No comment links them: Pulumi formats a stack trace for each resource, and would parse the whole map in every run.
  sourcemap: "external",
  sourcesContent: false,
  logLevel: "warning",
});
