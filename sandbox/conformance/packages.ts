import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readBundleSummary } from "../../provider/bundle/load.js";
import { OlmError } from "../../provider/common/errors.js";
import { compareText } from "../../provider/common/json.js";
import { compareVersions } from "../../provider/resolve/index.js";

export interface NewestBundle {
  /** The package's folder name. */
  readonly folder: string;
  readonly directory: string;
}

function foldersIn(directory: string): string[] {
  return readdirSync(directory, { withFileTypes: true })
    .filter((entry) => !entry.isFile() && !entry.name.startsWith("."))
    .map(({ name }) => name)
    .sort(compareText);
}

async function newestIn(directory: string): Promise<string | undefined> {
  const bundles = foldersIn(directory)
    .map((name) => join(directory, name))
    .filter((bundle) => existsSync(join(bundle, "manifests")));
  if (bundles.length < 2) return bundles[0];
  const summaries = await Promise.all(
    bundles.map((bundle) =>
      readBundleSummary(bundle).then(
        ({ version, release }) => [{ bundle, version, release }],
        () => [],
      ),
    ),
  );
  return summaries.flat().sort(compareVersions).at(-1)?.bundle ?? bundles.at(-1);
}

/** Each package's bundle of the highest version, in a folder laid out as `<package>/<version>/`. */
export async function newestBundles(root: string, only: readonly string[] = []): Promise<NewestBundle[]> {
  if (!existsSync(root)) throw new OlmError(`There is no folder ${root}.`);
  const found: NewestBundle[] = [];
  for (const folder of foldersIn(root).filter((name) => only.length === 0 || only.includes(name))) {
    const directory = await newestIn(join(root, folder));
    if (directory) found.push({ folder, directory });
  }
  if (found.length > 0) return found;
  if (existsSync(join(root, "operators"))) return newestBundles(join(root, "operators"), only);
  throw new OlmError(
    `${root} holds no such bundle. It should be laid out as <package>/<version>/{manifests,metadata}.`,
  );
}
