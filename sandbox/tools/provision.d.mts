export interface Settings {
  readonly env: NodeJS.ProcessEnv;
  /** The per-user cache. */
  readonly cache: string;
  /** Whether makers' releases may be downloaded. */
  readonly downloads: boolean;
  readonly micromambaRelease: string;
  readonly report: (line: string) => void;
}

export interface Source {
  readonly name: string;
  readonly isDownload?: boolean;
  /** Creates the folder, with the tool in its `bin`. */
  install(folder: string, settings: Settings): Promise<void>;
}

export interface Tool {
  readonly name: string;
  /** Its folder in the cache. Tools that are installed together share one. */
  readonly entry: string;
  /** What a copy on PATH must print to be used. */
  readonly version?: { readonly args: readonly string[]; readonly minimum: string; readonly below?: string };
  readonly sources: readonly Source[];
}

export interface Provided {
  readonly path: string;
  readonly source: string;
}

export const micromamba: Tool;
export function settingsFrom(env: NodeJS.ProcessEnv): Settings;
/** Every program of that name, in PATH's order. */
export function findOnPath(name: string, env: NodeJS.ProcessEnv): string[];
/** Whether the first version number in the text is the minimum or later. */
export function isAtLeast(text: string, minimum: string): boolean;
/** Resolves to the command's stdout. It shows the output only in the error, if the command fails. */
export function runQuietly(
  command: string,
  args: readonly string[],
  options?: { cwd?: string; env?: NodeJS.ProcessEnv; onErrorLine?: (line: string) => void },
): Promise<string>;
export function withProgress<T>(settings: Settings, activity: string, work: () => Promise<T>): Promise<T>;
/** Takes the tool from PATH, else the cache, else the first of its sources that works. */
export function provide(tool: Tool, settings: Settings): Promise<Provided>;
export function condaForge(...packages: string[]): Source;
