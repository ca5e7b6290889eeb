import { posix } from "node:path";
import ignore from "ignore";
import { decodeText } from "../common/text.js";

export function isIgnoreFile(path: string): boolean {
  return posix.basename(path) === ".indexignore";
}

/**
 * What the `.indexignore` files, keyed by their path, exclude. The last pattern that matches a file decides. Unlike Git,
 * opm lets one bring back a file of an excluded folder, and its documented example depends on that.
 */
export function ignoredBy(files: ReadonlyMap<string, Uint8Array>): (path: string) => boolean {
  const rules = [...files]
    .map(([path, bytes]) => ({ folder: path.slice(0, path.lastIndexOf("/") + 1), text: decodeText(bytes, path) }))
    .sort((a, b) => a.folder.length - b.folder.length)
    .flatMap(({ folder, text }) =>
      text.split(/\r\n?|\n/).map((line) => ({
        folder,
        excludes: !line.startsWith("!"),
        pattern: ignore({ ignorecase: false, allowRelativePaths: true }).add(line.replace(/^!/, "")),
      })),
    );
  return (path) =>
    rules.findLast(({ folder, pattern }) => path.startsWith(folder) && pattern.ignores(path.slice(folder.length)))
      ?.excludes ?? false;
}
