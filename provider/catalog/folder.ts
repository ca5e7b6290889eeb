import { createHash } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, OlmError } from "../common/errors.js";
import { compareText } from "../common/json.js";

export interface FolderListing {
  /** Relative, with forward slashes, sorted. */
  readonly paths: readonly string[];
  /** Changes when any file does. It is of this machine only, unlike a catalog's digest. */
  readonly fingerprint: string;
}

/** Git's own files, and the second copy of each file in a mounted ConfigMap. */
function isSkipped(name: string): boolean {
  return name === ".git" || name.startsWith("..");
}

export function unreadable(error: unknown): OlmError {
  return error instanceof OlmError ? error : new OlmError(`It can't be read: ${messageOf(error)}`, { cause: error });
}

/** Lists the files under a folder, following links. Synchronous calls are several times quicker for so many. */
export function listFolder(root: string): FolderListing {
  const paths: string[] = [];
  const hash = createHash("sha256");
  const visit = (path: string, above: readonly string[]): void => {
    const stats = statSync(join(root, path), { bigint: true, throwIfNoEntry: false });
    if (path === "" && !stats?.isDirectory())
      throw new OlmError(`${root} ${stats ? "is not a folder" : "doesn't exist"}. Name the catalog's folder.`);
    if (stats?.isFile()) {
      paths.push(path);
      hash.update(`${path}\0${stats.size} ${stats.mtimeNs} ${stats.ctimeNs} ${stats.ino}\n`);
    } else if (stats?.isDirectory() && !above.includes(`${stats.dev} ${stats.ino}`)) {
      for (const name of readdirSync(join(root, path)).sort(compareText))
        if (!isSkipped(name)) visit(path ? `${path}/${name}` : name, [...above, `${stats.dev} ${stats.ino}`]);
    }
  };
  try {
    visit("", []);
  } catch (error) {
    throw unreadable(error);
  }
  return { paths, fingerprint: hash.digest("hex") };
}
