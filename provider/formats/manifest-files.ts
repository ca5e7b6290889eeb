import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { messageOf, OlmError, problemsOf } from "../common/errors.js";
import { compareText, isObject, textAt, textsAt } from "../common/json.js";
import { INPUT_LIMITS } from "../common/limits.js";
import { decodeText, readTextFile, type ManifestText } from "../common/text.js";
import { withoutByteOrderMarks } from "../common/yaml.js";
import { parseYamlSource } from "../common/yaml-source.js";
import { isUrl } from "../model/sources.js";

const KUSTOMIZATION_NAMES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const BUILDERS = [
  ["kustomize", "build"],
  ["kubectl", "kustomize"],
] as const;

/** A file to read as it is, or a kustomization to build. */
interface Source {
  readonly path: string;
  readonly kustomization?: unknown;
}

function read(name: string): ManifestText {
  return { name, text: readTextFile(name) };
}

function isFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() === true;
}

function sourceAt(path: string, builds: boolean): Source {
  if (!builds || !KUSTOMIZATION_NAMES.includes(basename(path))) return { path };
  const { documents, repeatedKeys } = parseYamlSource(withoutByteOrderMarks(read(path).text), path);
  if (repeatedKeys[0]) throw new OlmError(`${path} has the key "${repeatedKeys[0].key}" twice. Keep one.`);
  const kustomization = documents[0]?.value ?? {};
  // Flux has a Kustomization too, which is an object for a cluster.
  const isFlux = textAt(kustomization, "apiVersion")?.startsWith("kustomize.toolkit.fluxcd.io/");
  return isFlux ? { path } : { path, kustomization };
}

function sourcesIn(folder: string, builds: boolean): Source[] {
  const names = readdirSync(folder).sort(compareText);
  const own = names.filter((name) => KUSTOMIZATION_NAMES.includes(name));
  const root = own.map((name) => sourceAt(join(folder, name), builds)).find(({ kustomization }) => kustomization);
  if (root) return [root];
  return names
    .filter((name) => !name.startsWith(".") && name !== "node_modules")
    .map((name) => join(folder, name))
    .flatMap((path) =>
      statSync(path).isDirectory() ? sourcesIn(path, builds) : /\.(ya?ml|json)$/i.test(path) ? [{ path }] : [],
    );
}

/** A base or a component counts only through the overlay that uses it. */
function withoutBases(sources: readonly Source[]): Source[] {
  const used = sources.flatMap(({ path, kustomization }) =>
    ["resources", "bases", "components"]
      .flatMap((list) => textsAt(kustomization, list))
      .map((entry) => resolve(dirname(path), entry)),
  );
  return sources.filter(({ path, kustomization }) => !kustomization || !used.includes(resolve(dirname(path))));
}

/** The files of a kustomization that does nothing but list them, and so needs no tool. */
function listedFiles({ path, kustomization }: Source): string[] | undefined {
  const onlyLists =
    isObject(kustomization) &&
    Object.keys(kustomization).every((key) => ["apiVersion", "kind", "metadata", "resources"].includes(key));
  const files = textsAt(kustomization, "resources").map((entry) => join(dirname(path), entry));
  return onlyLists && files.every(isFile) ? files : undefined;
}

function build(source: Source, flags: readonly string[]): ManifestText[] {
  const folder = dirname(source.path);
  for (const [tool, verb] of BUILDERS) {
    // An absolute path can't be taken for a flag or a Git URL.
    const { error, status, stdout, stderr } = spawnSync(tool, [verb, ...flags, resolve(folder)], {
      maxBuffer: INPUT_LIMITS.fileBytes,
      stdio: ["ignore", "pipe", "pipe"],
    });
    if (textAt(error, "code") === "ENOENT") continue;
    const name = join(folder, `(${tool} ${verb})`);
    if (!error && status === 0) return [{ name, text: decodeText(stdout, name), built: true }];
    throw new OlmError(`\`${tool} ${verb} ${folder}\` failed: ${error ? messageOf(error) : String(stderr).trim()}`);
  }
  const files = listedFiles(source);
  if (files) return files.map((file) => ({ ...read(file), built: true }));
  throw new OlmError(
    `${folder} is a Kustomize folder, and neither kustomize nor kubectl is on PATH. Install one, or set \`kustomize: false\` in fromYaml to read its files as they are.`,
  );
}

/** The manifests in files and folders. `kustomize` is `false` to build nothing, or the flags to build with. */
export function readManifestFiles(
  paths: readonly string[],
  kustomize: false | readonly string[],
): { texts: ManifestText[]; problems: string[] } {
  const problems = paths.length === 0 ? ["`files` is empty."] : [];
  const trying = <T>(path: string, work: () => T[]): T[] => {
    try {
      return work();
    } catch (error) {
      const unreadable = `Can't read ${path} from ${process.cwd()}: ${messageOf(error)}. Name files or folders, not ${isUrl(path) ? "URLs" : "patterns"}.`;
      problems.push(...(error instanceof OlmError ? problemsOf(error) : [unreadable]));
      return [];
    }
  };
  const builds = kustomize !== false;
  const sources = paths.flatMap((path) =>
    trying(path, () => {
      const found = statSync(path).isDirectory() ? sourcesIn(path, builds) : [sourceAt(path, builds)];
      if (found.length === 0) throw new OlmError(`${path} holds no .yaml, .yml or .json file.`);
      return found;
    }),
  );
  const texts = withoutBases(sources).flatMap((source) =>
    trying(source.path, () => (source.kustomization ? build(source, kustomize || []) : [read(source.path)])),
  );
  return { texts, problems };
}
