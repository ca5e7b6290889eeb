// Finds or installs a tool. Plain JavaScript without dependencies, because bootstrap.mjs needs it to get Node itself.
import { execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export function settingsFrom(env) {
  return {
    env,
    cache: resolve(env.SANDBOX_CACHE || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "pulumi-olm-sandbox")),
    downloads: env.SANDBOX_DOWNLOADS !== "off",
    micromambaRelease: "https://github.com/mamba-org/micromamba-releases/releases/latest/download",
    report: (line) => process.stderr.write(`sandbox: ${line}\n`),
  };
}

export function findOnPath(name, env) {
  const folders = (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders
    .map((folder) => resolve(folder, name))
    .filter((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      } catch {
        return false;
      }
    });
}

export function isAtLeast(text, minimum) {
  const version = /\d+\.\d+(\.\d+)?/.exec(text)?.[0];
  return version !== undefined && version.localeCompare(minimum, "en", { numeric: true }) >= 0;
}

async function suits(path, { version }, env) {
  if (version === undefined) return true;
  try {
    const { stdout } = await promisify(execFile)(path, version.args, { env, timeout: 60_000 });
    return isAtLeast(stdout, version.minimum) && !(version.below && isAtLeast(stdout, version.below));
  } catch {
    return false;
  }
}

export function runQuietly(command, args, { onErrorLine, ...options } = {}) {
  return new Promise((done, fail) => {
    const child = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
    let tail = "";
    let stdout = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (stdout += text));
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (tail = (tail + text).slice(-4000)));
    if (onErrorLine) createInterface({ input: child.stderr }).on("line", onErrorLine);
    child.on("error", fail);
    child.on("close", (code, signal) => {
      if (code === 0) return done(stdout);
      fail(new Error(`${basename(command)} ended with ${signal ?? `status ${code}`}:\n${tail.trim()}`));
    });
  });
}

export async function withProgress(settings, activity, work) {
  const started = Date.now();
  settings.report(`${activity}...`);
  const timer = setInterval(
    () => settings.report(`still ${activity} (${Math.round((Date.now() - started) / 1000)} s)`),
    30_000,
  );
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}

/** A conda environment can't be moved, so an entry is a link, made last, to the folder that it was installed in. */
async function fillEntry(tool, source, settings) {
  await mkdir(join(settings.cache, "store"), { recursive: true });
  const folder = await mkdtemp(join(settings.cache, "store", `${tool.entry}-`));
  const entry = join(settings.cache, tool.entry);
  try {
    await withProgress(settings, `getting ${tool.entry} from ${source.name}`, () =>
      source.install(join(folder, "files"), settings),
    );
    if (!existsSync(join(folder, "files/bin", tool.name))) throw new Error(`it did not install ${tool.name}`);
    if (!existsSync(join(entry, "bin", tool.name))) await rm(entry, { recursive: true, force: true });
    await symlink(join("store", basename(folder), "files"), entry);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    // A concurrent set-up may have finished first.
    if (!existsSync(join(entry, "bin", tool.name))) throw error;
  }
}

const filling = new Map();

export async function provide(tool, settings) {
  for (const path of findOnPath(tool.name, settings.env)) {
    if (await suits(path, tool, settings.env)) return { path, source: "PATH" };
  }
  const entry = join(settings.cache, tool.entry);
  const path = join(entry, "bin", tool.name);
  if (existsSync(path)) return { path, source: "the cache" };
  // Tools that share an entry share its installation.
  if (!filling.has(entry)) filling.set(entry, install(tool, settings));
  try {
    return { path, source: await filling.get(entry) };
  } finally {
    filling.delete(entry);
  }
}

async function install(tool, settings) {
  const failures = [];
  for (const source of tool.sources) {
    if (source.isDownload && !settings.downloads) {
      failures.push(`${source.name}: skipped, as SANDBOX_DOWNLOADS is off`);
      continue;
    }
    try {
      await fillEntry(tool, source, settings);
      return source.name;
    } catch (error) {
      failures.push(`${source.name}: ${error.message}${error.cause?.message ? ` (${error.cause.message})` : ""}`);
      settings.report(`could not get ${tool.entry} from ${source.name}`);
    }
  }
  const { minimum, below } = tool.version ?? {};
  const wanted = [tool.name, minimum && `${minimum} or later`, below && `(before ${below})`].filter(Boolean).join(" ");
  const reasons = failures.map((failure) => `- ${failure.replaceAll("\n", "\n  ")}`);
  throw new Error([`Can't get ${wanted}. Put it on PATH, or mend one of these:`, ...reasons].join("\n"));
}

async function download(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(300_000) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

async function downloadMicromamba(folder, settings) {
  const platforms = {
    "linux-x64": "linux-64",
    "linux-arm64": "linux-aarch64",
    "darwin-x64": "osx-64",
    "darwin-arm64": "osx-arm64",
  };
  const platform = platforms[`${process.platform}-${process.arch}`];
  if (platform === undefined) throw new Error(`the sandbox doesn't run on ${process.platform} ${process.arch}`);
  const url = `${settings.micromambaRelease}/micromamba-${platform}`;
  const [program, checksum] = await Promise.all([download(url), download(`${url}.sha256`)]);
  if (!checksum.toString().includes(createHash("sha256").update(program).digest("hex"))) {
    throw new Error(`${url} doesn't match its checksum`);
  }
  await mkdir(join(folder, "bin"), { recursive: true });
  await writeFile(join(folder, "bin/micromamba"), program, { mode: 0o755 });
}

export const micromamba = {
  name: "micromamba",
  entry: "micromamba",
  version: { args: ["--version"], minimum: "1.5" },
  sources: [{ name: "its makers' release", isDownload: true, install: downloadMicromamba }],
};

export function condaForge(...packages) {
  return {
    name: "conda-forge",
    async install(folder, settings) {
      const { path } = await provide(micromamba, settings);
      const args = ["create", "-y", "-p", folder, "--override-channels", "-c", "conda-forge", ...packages];
      await runQuietly(path, args, { env: settings.env });
    },
  };
}
