import { execFile } from "node:child_process";
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { openCatalog } from "../../provider/catalog/open.js";
import { resolve } from "../../provider/resolve/index.js";
import { Servers, startRegistry } from "../cluster/servers.js";
import { pushImage } from "../images.js";
import { clusterTools } from "../tools/definitions.js";
import { provide, settingsFrom } from "../tools/provisioner.js";
import { medianOf } from "./median.js";

export interface CatalogMeasurements {
  readonly bytes: number;
  readonly packages: number;
  /** `JSON.parse` alone, over objects that are already strings in memory. */
  readonly bareParseMs: number;
  /** From an empty cache to an index: it pulls the image, checks its digests and unpacks it. */
  readonly indexMs: number;
  readonly indexPeakRssBytes: number;
  /** In a new process: opening the indexed catalog and resolving one package. */
  readonly warmPackageMs: number;
}

interface Sample {
  readonly ms: number;
  readonly peakRssBytes: number;
}

const VERSIONS_PER_PACKAGE = 30;
const APIS_PER_BUNDLE = 8;
const CATALOG_FILE = "catalog.json";

function prose(words: number, seed: number): string {
  const vocabulary = [
    "operator",
    "manages",
    "the",
    "cluster",
    '"quoted"',
    "backup,",
    "{resource}",
    "and",
    "upgrade.\n",
  ];
  return Array.from({ length: words }, (_, n) => vocabulary[(n * n + seed) % vocabulary.length]).join(" ");
}

/** Shaped like the community catalog's bundles, of which about nine tenths is `olm.csv.metadata`. */
function bundleOf(name: string, minor: number): object {
  const version = `1.${minor}.0`;
  const image = (part: string): string => `example.com/${name}/${part}@sha256:${String(minor).padStart(64, "a")}`;
  const apis = Array.from({ length: APIS_PER_BUNDLE }, (_, n) => ({
    group: `${name}.example.com`,
    kind: `Kind${n}`,
    version: "v1",
  }));
  const descriptors = Array.from({ length: 6 }, (_, n) => ({
    description: prose(10, n),
    displayName: `Field ${n}`,
    path: `settings.field${n}`,
    "x-descriptors": ["urn:alm:descriptor:com.tectonic.ui:text"],
  }));
  const examples = apis.map((api) => ({ ...api, metadata: { name }, spec: { replicas: 1, note: prose(20, minor) } }));
  const metadata = {
    annotations: { "alm-examples": JSON.stringify(examples, null, 2), description: prose(12, minor) },
    crdDescriptions: { owned: apis.map((api) => ({ ...api, specDescriptors: descriptors })) },
    description: prose(400, minor),
    displayName: name,
    keywords: ["database", name],
    minKubeVersion: "1.25.0",
  };
  return {
    schema: "olm.bundle",
    name: `${name}.v${version}`,
    package: name,
    image: image("bundle"),
    properties: [
      ...apis.map((value) => ({ type: "olm.gvk", value })),
      { type: "olm.package", value: { packageName: name, version } },
      { type: "olm.csv.metadata", value: metadata },
    ],
    relatedImages: ["bundle", "operator", "proxy", "server"].map((part) => ({ name: part, image: image(part) })),
  };
}

/** Writes a catalog of at least `bytes`, as JSON Lines, with packages named `package-0` and up. */
export function generateCatalog(directory: string, bytes: number): { bytes: number; packages: number } {
  mkdirSync(directory, { recursive: true });
  const descriptor = openSync(join(directory, CATALOG_FILE), "w");
  const written = { bytes: 0, packages: 0 };
  while (written.bytes < bytes) {
    const name = `package-${written.packages++}`;
    const minors = Array.from({ length: VERSIONS_PER_PACKAGE }, (_, minor) => minor);
    const entries = minors.map((minor) => ({
      name: `${name}.v1.${minor}.0`,
      replaces: minor > 0 ? `${name}.v1.${minor - 1}.0` : undefined,
    }));
    const blobs = [
      { schema: "olm.package", name, defaultChannel: "stable" },
      { schema: "olm.channel", package: name, name: "stable", entries },
      ...minors.map((minor) => bundleOf(name, minor)),
    ];
    const text = blobs.map((blob) => `${JSON.stringify(blob)}\n`).join("");
    writeFileSync(descriptor, text);
    written.bytes += Buffer.byteLength(text);
  }
  closeSync(descriptor);
  return written;
}

function timeBareParse(directory: string): number {
  const bytes = readFileSync(join(directory, CATALOG_FILE));
  let total = 0;
  for (let start = 0, end = bytes.indexOf(10); end >= 0; start = end + 1, end = bytes.indexOf(10, start)) {
    const line = bytes.toString("utf8", start, end);
    const began = performance.now();
    JSON.parse(line);
    total += performance.now() - began;
  }
  return total;
}

async function timeOpen(image: string): Promise<number> {
  // Loading code is start-up, which the preview's figure covers.
  await import("../../provider/catalog/sources/image.js");
  const began = performance.now();
  const catalog = await openCatalog({ name: "benchmark", location: { image } });
  const catalogs = catalog.state === "Ready" ? [{ name: "benchmark", priority: 0, index: catalog.index }] : [];
  const request = {
    package: "package-0",
    catalogs,
    updatePolicy: "manual" as const,
    provided: [],
    forces: () => false,
  };
  const [resolved] = resolve({ requests: [request], installed: [], external: [] });
  if (resolved?.path[0]?.version !== `1.${VERSIONS_PER_PACKAGE - 1}.0`)
    throw new Error("The generated catalog didn't read back.");
  return performance.now() - began;
}

/** Returns its reference by digest. */
async function pushCatalog(servers: Servers, directory: string): Promise<string> {
  const files = new Map([[`configs/${CATALOG_FILE}`, readFileSync(join(directory, CATALOG_FILE))]]);
  const labels = { "operators.operatorframework.io.index.configs.v1": "/configs" };
  return (await pushImage(await startRegistry(servers), "catalog", files, labels)).pinned;
}

/** Each figure comes from a process of its own, so that none warms up or fills the memory of the next. */
export async function measureCatalog(bytes: number): Promise<CatalogMeasurements> {
  const scratch = mkdtempSync(join(tmpdir(), "pulumi-olm-bench-"));
  const directory = join(scratch, "catalog");
  const tools = clusterTools.filter(({ name }) => name === "crane");
  const paths = tools.map(async (tool) => [tool.name, (await provide(tool, settingsFrom(process.env))).path] as const);
  const servers = new Servers(scratch, new Map(await Promise.all(paths)));
  const sample = async (work: "parse" | "open", source: string): Promise<Sample> => {
    const env = { ...process.env, PULUMI_OLM_CACHE: join(scratch, "cache") };
    const { stdout } = await promisify(execFile)(process.execPath, [__filename, work, source], { env });
    return JSON.parse(stdout) as Sample;
  };
  try {
    const size = generateCatalog(directory, bytes);
    const image = await pushCatalog(servers, directory);
    const bareParseMs = await medianOf(3, async () => (await sample("parse", directory)).ms);
    let indexPeakRssBytes = 0;
    const indexMs = await medianOf(3, async () => {
      rmSync(join(scratch, "cache"), { recursive: true, force: true });
      const { ms, peakRssBytes } = await sample("open", image);
      indexPeakRssBytes = Math.max(indexPeakRssBytes, peakRssBytes);
      return ms;
    });
    const warmPackageMs = await medianOf(9, async () => (await sample("open", image)).ms);
    return { ...size, bareParseMs, indexMs, indexPeakRssBytes, warmPackageMs };
  } finally {
    await servers.stop();
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function printSample(work?: string, source = ""): Promise<void> {
  const ms = work === "parse" ? timeBareParse(source) : await timeOpen(source);
  // Not `maxRSS`, which starts at the size of the parent process.
  const kibibytes = Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1]);
  console.log(JSON.stringify({ ms, peakRssBytes: kibibytes * 1024 } satisfies Sample));
}

if (require.main === module) void printSample(process.argv[2], process.argv[3]);
