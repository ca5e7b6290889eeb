import { createReadStream, existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip, gzipSync } from "node:zlib";
import { messageOf, OlmError } from "../common/errors.js";
import { MIB } from "../common/limits.js";

/** By path from the chart's own folder. A packed subchart is unpacked among them. */
export type ChartFiles = ReadonlyMap<string, Buffer>;

/** The sizes are Helm's own. */
export const CHART_LIMITS = { fileBytes: 5 * MIB, totalBytes: 100 * MIB, files: 20_000, levels: 30 } as const;
const PACKED_SUBCHART = /(^|\/)charts\/[^/]+\.tgz$/;

/** Gathers one chart's files within its limits. */
class Collector {
  readonly files = new Map<string, Buffer>();
  private bytes = 0;
  private entries = 0;

  /** Call before the content is read. */
  admit(path: string, size: number): void {
    const { fileBytes, totalBytes, files, levels } = CHART_LIMITS;
    if (size > fileBytes) throw new OlmError(`${path} is larger than ${fileBytes / MIB} MiB, Helm's limit for a file.`);
    if ((this.bytes += size) > totalBytes)
      throw new OlmError(`It is larger than ${totalBytes / MIB} MiB, Helm's limit for a chart.`);
    if (++this.entries > files) throw new OlmError(`It has more than ${files} files, the limit for a chart.`);
    if (path.split("/").length > levels) throw new OlmError(`It has a path more than ${levels} folders deep.`);
  }

  async add(path: string, content: Buffer): Promise<void> {
    if (PACKED_SUBCHART.test(path)) return this.addArchive(Readable.from(content), `${path.slice(0, -".tgz".length)}/`);
    this.files.set(path, content);
  }

  async addArchive(packed: Readable, prefix = ""): Promise<void> {
    const extract = (await import("tar-stream")).extract();
    const unpacking = pipeline(packed, createGunzip(), extract);
    unpacking.catch(() => undefined);
    for await (const entry of extract) {
      const { name, type, size = 0 } = entry.header;
      const [top = "", ...parts] = name.replaceAll("\\", "/").replace(/^\.\//, "").split("/");
      if (/^$|:/.test(top) || [top, ...parts].includes(".."))
        throw new OlmError(`It holds the path ${JSON.stringify(name)}, which leaves its folder. Package it again.`);
      if (type === "symlink" || type === "link")
        throw new OlmError(`It holds the link ${JSON.stringify(name)}. Package it with helm package.`);
      const path = prefix + parts.filter((part) => part !== "" && part !== ".").join("/");
      this.admit(path, size);
      const content = await buffer(entry);
      if (type === "file" && parts.length > 0) await this.add(path, content);
    }
    await unpacking;
  }

  async addFolder(root: string): Promise<void> {
    const ignoreFile = join(root, ".helmignore");
    const rules = existsSync(ignoreFile) ? readFileSync(ignoreFile, "utf8") : "";
    const ignored = (await import("ignore")).default().add(["templates/.?*", ".git/", rules].join("\n"));
    // Hundreds of small files are read several times faster without the thread pool.
    const visit = async (folder: string): Promise<void> => {
      for (const found of readdirSync(join(root, folder), { withFileTypes: true })) {
        const [path, file] = [folder + found.name, join(root, folder, found.name)];
        if (ignored.ignores(path)) continue;
        const inside = found.isSymbolicLink() ? relative(root, realpathSync(file)) : path;
        if (inside.split(/[\\/]/)[0] === ".." || isAbsolute(inside))
          throw new OlmError(`${path} is a link to a file outside the chart. Copy that in, or package the chart.`);
        const entry = statSync(file);
        if (entry.isDirectory() && ignored.ignores(`${path}/`)) continue;
        this.admit(path, entry.isFile() ? entry.size : 0);
        if (entry.isDirectory()) await visit(`${path}/`);
        else if (entry.isFile()) await this.add(path, readFileSync(file));
      }
    };
    await visit("");
  }
}

/** A chart's folder, or its archive. */
export async function readChartFiles(path: string, name = path): Promise<ChartFiles> {
  const collector = new Collector();
  try {
    await (statSync(path).isDirectory()
      ? collector.addFolder(realpathSync(path))
      : collector.addArchive(createReadStream(path)));
  } catch (error) {
    throw new OlmError(`Chart ${name}: ${error instanceof OlmError ? "" : "It can't be read: "}${messageOf(error)}`);
  }
  if (!collector.files.has("Chart.yaml"))
    throw new OlmError(`Chart ${name} has no Chart.yaml. Name a chart's folder or its archive.`);
  return collector.files;
}

/** An archive that Helm and `readChartFiles` read. It isn't compressed, as that would take longer than a render. */
export async function archiveOf(files: ChartFiles): Promise<Buffer> {
  const packed = (await import("tar-stream")).pack();
  for (const [path, bytes] of files) packed.entry({ name: `chart/${path}` }, bytes);
  packed.finalize();
  const chunks: Buffer[] = [];
  for await (const chunk of packed) chunks.push(chunk as Buffer);
  return gzipSync(Buffer.concat(chunks), { level: 0, chunkSize: MIB });
}
