import { posix } from "node:path";

/** A fault in a catalog file, in text that names no package or that may have held more. */
export interface Stray {
  readonly message: string;
  readonly package?: string;
  readonly cutShort?: boolean;
}

export interface FileFacts {
  readonly path: string;
  readonly packages: ReadonlySet<string>;
}

/** Files such as READMEs hold no catalog. opm wants them in `.indexignore`, but nothing is lost by passing over them. */
export function isForeign({ path, packages }: FileFacts): boolean {
  return packages.size === 0 && !/\.(?:jsonl?|ya?ml)$/i.test(path);
}

/** The package that a fault breaks; `undefined` where it could be any, so that the whole catalog is in doubt. */
export function blame(stray: Stray, file: FileFacts, known: ReadonlySet<string>): string | undefined {
  const named = new Set([...file.packages, ...(stray.package ? [stray.package] : [])]);
  if (named.size > 1) return undefined;
  const { dir, name } = posix.parse(file.path);
  const folders = dir.split("/").filter(Boolean);
  // A file at the top that was cut short may have gone on to other packages, unless it is named after its only one.
  if (stray.cutShort && folders.length === 0 && !named.has(name)) return undefined;
  return [...named][0] ?? folders.findLast((folder) => known.has(folder)) ?? folders.at(-1) ?? name;
}
