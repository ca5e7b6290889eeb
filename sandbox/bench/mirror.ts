import { randomBytes } from "node:crypto";
import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { OlmError } from "../../provider/common/errors.js";
import { sha256 } from "../../provider/common/json.js";
import { readManifest } from "../../provider/mirror/model.js";
import { RegistryTarget } from "../../provider/mirror/registry-target.js";
import { resolveImage } from "../../provider/oci/index.js";
import { lockText } from "../../provider/plan/lock.js";
import { checkout } from "../checkout.js";
import { freePort, Servers } from "../cluster/servers.js";
import { removeAtExit, start } from "../processes.js";
import { clusterTools } from "../tools/definitions.js";
import { provide, settingsFrom } from "../tools/provisioner.js";

export interface CopyTiming {
  readonly seconds: number;
  /** Of the client, without the registries. */
  readonly cpuSeconds: number;
  /** The machine's, over the minute before it ended. */
  readonly load: number;
  /** Only ours reports it. */
  readonly residentBytes: number;
}

export type MirrorMeasurements = Record<"ours" | "craneInTurn" | "craneAtOnce", CopyTiming[]>;

const IMAGES = 8;
/** 250 MB an image. No layer is shared, so all of it has to travel. */
const LAYER_BYTES = [130e6, 70e6, 40e6, 10e6];
/** Each contender goes first equally often. */
const ROUNDS = 9;
const OCI = "application/vnd.oci.image";

/** An empty registry on disk, for the length of `use`. `distribution` is the reference registry's program. */
async function withRegistry<T>(
  crane: string,
  distribution: string | undefined,
  use: (host: string, folder: string) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "olm-bench-"));
  const remove = removeAtExit(folder);
  const [host, blobs] = [`127.0.0.1:${await freePort()}`, join(folder, "blobs")];
  const servers = new Servers(folder, new Map([["registry", distribution ?? crane]]));
  try {
    await mkdir(blobs);
    const config = { version: "0.1", storage: { filesystem: { rootdirectory: blobs } }, http: { addr: host } };
    await writeFile(join(folder, "config.yml"), JSON.stringify(config));
    const args = distribution ? ["serve", "config.yml"] : ["registry", "serve", `--address=${host}`, `--disk=${blobs}`];
    await servers.start("registry", args, async () => (await fetch(`http://${host}/v2/`)).ok);
    return await use(host, folder);
  } finally {
    await servers.stop();
    await remove();
  }
}

/** Gives its digest. */
async function pushRandomImage(host: string, repository: string): Promise<string> {
  const target = new RegistryTarget(host, {});
  const upload = async (type: string, bytes: Buffer): Promise<{ digest: string }> => {
    const blob = { mediaType: `${OCI}.${type}`, digest: sha256(bytes), size: bytes.length };
    await target.putBlob(repository, blob, () => Readable.from([bytes]));
    return blob;
  };
  const layers = [];
  for (const size of LAYER_BYTES) layers.push(await upload("layer.v1.tar", randomBytes(size)));
  const rootfs = { type: "layers", diff_ids: layers.map(({ digest }) => digest) };
  const config = await upload(
    "config.v1+json",
    Buffer.from(JSON.stringify({ architecture: "amd64", os: "linux", rootfs })),
  );
  const bytes = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType: `${OCI}.manifest.v1+json`, config, layers }));
  const manifest = await readManifest({ manifest: () => Promise.resolve(bytes) }, sha256(bytes), repository);
  const content = { manifest: () => Promise.resolve(bytes), blob: () => Readable.from([]) };
  await target.publish([{ registry: host, repository, tag: "v1", manifest, content }]);
  return manifest.digest;
}

/** The shell's `times` counts the CPU time of all that the script has waited for. */
async function timed(script: string, folder: string, env: NodeJS.ProcessEnv): Promise<CopyTiming> {
  // Otherwise a contender pays for writing to disk what came before it.
  await start("sync", [], { env: process.env }).result;
  const began = performance.now();
  const { code, output, stdout } = await start("sh", ["-ec", `${script}\ntimes`], { cwd: folder, env }).result;
  const seconds = (performance.now() - began) / 1000;
  if (code !== 0) throw new OlmError(`A copy failed:\n${output}`);
  const parts = [...stdout.matchAll(/(\d+)m([\d.]+)s/g)].map(
    ([, minutes, rest]) => Number(minutes) * 60 + Number(rest),
  );
  return {
    seconds,
    cpuSeconds: parts.reduce((sum, part) => sum + part, 0),
    load: loadavg()[0] ?? NaN,
    residentBytes: Number(/peak (\d+)/.exec(output)?.[1]) * 1024,
  };
}

/** Copies the same images into an empty registry with each contender in turn, and checks that all arrived. */
export async function measureMirror(distribution?: string): Promise<MirrorMeasurements> {
  const tool = clusterTools.find(({ name }) => name === "crane");
  if (!tool) throw new OlmError("crane is no tool of the sandbox.");
  const { path: crane } = await provide(tool, settingsFrom(process.env));
  return withRegistry(crane, distribution, async (source) => {
    const digests = new Map<string, string>();
    for (let n = 0; n < IMAGES; n++)
      digests.set(`acme/image-${n}:v1`, await pushRandomImage(source, `acme/image-${n}`));
    const names = [...digests.keys()];
    const copies = names.map((name) => `"$CRANE" copy ${source}/${name} "$TO/${name}"`);
    const scripts: Record<keyof MirrorMeasurements, string> = {
      ours: `"$NODE" --require ./peak.js "$CLI" mirror --lock lock.json --to "$TO" ${names.map((name) => `--add-image ${source}/${name}`).join(" ")}`,
      craneInTurn: copies.join("\n"),
      craneAtOnce: `${copies.join(" &\n")} &\nwait`,
    };
    const results: MirrorMeasurements = { ours: [], craneInTurn: [], craneAtOnce: [] };
    const contenders = Object.keys(scripts) as (keyof MirrorMeasurements)[];
    // The first copy is slower whoever makes it, so it isn't counted.
    await withRegistry(crane, distribution, (host, folder) =>
      timed(scripts.craneAtOnce, folder, { CRANE: crane, HOME: folder, TO: `${host}/site` }),
    );
    for (let round = 0; round < ROUNDS; round++)
      for (const contender of [...contenders, ...contenders]
        .slice(round % contenders.length)
        .slice(0, contenders.length))
        await withRegistry(crane, distribution, async (host, folder) => {
          await writeFile(join(folder, "lock.json"), lockText({}));
          await writeFile(
            join(folder, "peak.js"),
            'process.on("exit", () => console.error("peak", process.resourceUsage().maxRSS));',
          );
          const programs = { CRANE: crane, NODE: process.execPath, CLI: join(checkout, "dist/package/cli.js") };
          const timing = await timed(scripts[contender], folder, { ...programs, HOME: folder, TO: `${host}/site` });
          for (const [name, digest] of digests)
            if ((await resolveImage(`${host}/site/${name}`)).digest !== digest)
              throw new OlmError(`${contender} changed ${name}.`);
          console.error(`${contender}: ${JSON.stringify(timing)}`);
          results[contender].push(timing);
        });
    return results;
  });
}
