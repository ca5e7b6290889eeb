import { join } from "node:path";
import { checkout } from "../checkout.js";
import { condaForge, provide, runQuietly, type Settings, type Source, type Tool } from "./provisioner.js";

const GO = "1.26.6";

const go: Tool = {
  name: "go",
  entry: `go-${GO}`,
  version: { args: ["version"], minimum: GO },
  // conda-forge may lag by a few patches. Go then fetches the toolchain that go.mod names, as a module.
  sources: [condaForge("go>=1.26")],
};

export interface GoBuild {
  /** A folder of sandbox/go. */
  readonly module: string;
  /** The main package of each program, by the program's name. */
  readonly programs: Readonly<Record<string, string>>;
  /** Values for the linker's `-X`, by variable. */
  readonly variables?: Readonly<Record<string, string>>;
  readonly tags?: string;
}

/** Runs `go` in a folder of sandbox/go. Its programs are static, so they also run in a folder that holds nothing else. */
export async function runGo(
  module: string,
  args: readonly string[],
  settings: Settings,
  onErrorLine?: (line: string) => void,
): Promise<string> {
  const { path } = await provide(go, settings);
  return runQuietly(path, args, {
    cwd: join(checkout, "sandbox/go", module),
    env: { GOTOOLCHAIN: "auto", ...settings.env, CGO_ENABLED: "0", GOWORK: "off" },
    onErrorLine,
  });
}

/** Reports each tenth. `go build -v` names each package as it starts to compile it. */
function progressThrough(packages: readonly string[], program: string, settings: Settings): (line: string) => void {
  const waiting = new Set(packages);
  const tenthsOf = (count: number): number => Math.floor((10 * count) / packages.length);
  return (line) => {
    if (!waiting.delete(line)) return;
    const begun = packages.length - waiting.size;
    if (tenthsOf(begun) > tenthsOf(begun - 1))
      settings.report(`${program}: compiling package ${begun} of ${packages.length}`);
  };
}

export function goModules({ module, programs, variables = {}, tags = "" }: GoBuild): Source {
  return {
    name: "Go modules",
    async install(folder, settings) {
      settings.report(`a first build of ${Object.keys(programs).join(", ")} can take 10 minutes`);
      const linker = ["-s -w", ...Object.entries(variables).map(([name, value]) => `-X ${name}=${value}`)].join(" ");
      const flags = ["-trimpath", "-buildvcs=false", `-tags=${tags}`, "-ldflags", linker];
      for (const [program, main] of Object.entries(programs)) {
        settings.report(`${program}: fetching its modules`);
        const query = ["list", ...flags, "-deps", "-f", "{{if .Stale}}{{.ImportPath}}{{end}}", main];
        const stale = (await runGo(module, query, settings)).split("\n").filter(Boolean);
        const build = ["build", "-v", ...flags, "-o", join(folder, "bin", program), main];
        await runGo(module, build, settings, progressThrough(stale, program, settings));
      }
    },
  };
}
