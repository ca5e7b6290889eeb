import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rm, stat, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { FAILSAFE_SCHEMA, load } from "js-yaml";
import { pack } from "tar-stream";
import { readPackagesDirectory } from "../provider/catalog/packages-folder.js";
import { OlmError } from "../provider/common/errors.js";
import { dig, isObject, sha256 } from "../provider/common/json.js";

const LABEL = "operators.operatorframework.io";

/** Content by path inside an image. */
type Files = ReadonlyMap<string, Buffer | string>;

interface PushedImage {
  /** `host:port/repository:tag`. */
  readonly reference: string;
  /** `host:port/repository@sha256:…`. */
  readonly pinned: string;
}

async function readFolder(folder: string, prefix: string): Promise<[string, Buffer][]> {
  const files: [string, Buffer][] = [];
  for (const path of (await readdir(folder, { recursive: true })).sort()) {
    if ((await stat(join(folder, path))).isFile())
      files.push([`${prefix}/${path}`, await readFile(join(folder, path))]);
  }
  return files;
}

async function send(url: URL, init: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  const text = await response.text();
  if (!response.ok) throw new OlmError(`The registry refused ${init.method} ${url.href}: ${response.status} ${text}`);
  return response;
}

/** Pushes a one-layer image as `repository[:tag]`. The same content always gets the same digest. */
export async function pushImage(
  registry: string,
  name: string,
  files: Files,
  labels: Readonly<Record<string, unknown>>,
): Promise<PushedImage> {
  const [repository, tag = "latest"] = name.split(":");
  const base = `http://${registry}/v2/${repository}/`;
  const upload = async (type: string, body: Buffer): Promise<object> => {
    const digest = sha256(body);
    await send(new URL(`blobs/uploads/?digest=${digest}`, base), { method: "POST", body: new Uint8Array(body) });
    return { mediaType: `application/vnd.oci.image.${type}`, digest, size: body.length };
  };
  const archive = pack();
  for (const [path, content] of files) archive.entry({ name: path, mtime: new Date(0) }, content);
  archive.finalize();
  const layer = await buffer(archive);
  const rootfs = { type: "layers", diff_ids: [sha256(layer)] };
  const config = { architecture: "amd64", os: "linux", config: { Labels: labels }, rootfs };
  const mediaType = "application/vnd.oci.image.manifest.v1+json";
  const body = JSON.stringify({
    schemaVersion: 2,
    mediaType,
    config: await upload("config.v1+json", Buffer.from(JSON.stringify(config))),
    layers: [await upload("layer.v1.tar+gzip", gzipSync(layer, { level: 1 }))],
  });
  await send(new URL(`manifests/${tag}`, base), { method: "PUT", headers: { "content-type": mediaType }, body });
  return { reference: `${registry}/${repository}:${tag}`, pinned: `${registry}/${repository}@${sha256(body)}` };
}

/** Pushes a folder with `manifests/` and `metadata/`. Its annotations become the image's labels. */
async function pushBundle(registry: string, folder: string): Promise<PushedImage> {
  const parts = await Promise.all(["manifests", "metadata"].map((part) => readFolder(join(folder, part), part)));
  const files = new Map(parts.flat());
  const text = files.get("metadata/annotations.yaml")?.toString() ?? "";
  const annotations = dig(load(text, { schema: FAILSAFE_SCHEMA, json: true }), "annotations");
  const labels = isObject(annotations) ? annotations : {};
  const packageName = labels[`${LABEL}.bundle.package.v1`];
  // Two bundles of a package must not move each other's tag.
  const tag = sha256(Buffer.concat([...files.values()])).slice(-12);
  const repository = `bundles/${typeof packageName === "string" ? packageName.toLowerCase() : "unnamed"}`;
  return pushImage(registry, `${repository}:${tag}`, files, labels);
}

/** Pushes a file-based catalog, given as files by relative path, and returns its reference by tag. */
async function pushCatalog(registry: string, content: Files, name = "catalog:latest"): Promise<string> {
  const files = new Map([...content].map(([path, text]) => [`configs/${path}`, text]));
  return (await pushImage(registry, name, files, { [`${LABEL}.index.configs.v1`]: "/configs" })).reference;
}

/** Links bundle folders from anywhere into one `<package>/<version>` tree, and returns the paths that describe it. */
async function linkAsPackages(root: string, folders: readonly string[]): Promise<string[]> {
  const paths: string[] = [];
  for (const [index, folder] of folders.entries()) {
    await mkdir(join(root, `${index}`));
    await symlink(resolve(folder), join(root, `${index}/bundle`));
    paths.push(`${index}/bundle/manifests/`);
    const ciFile = resolve(folder, "../ci.yaml");
    if (!existsSync(ciFile)) continue;
    await symlink(ciFile, join(root, `${index}/ci.yaml`));
    paths.push(`${index}/ci.yaml`);
  }
  return paths;
}

/**
 * Pushes bundle folders and a catalog of them, and returns the catalog's reference by tag. Channels and edges are those
 * of a `packagesDirectory`: they follow the bundles, and a `ci.yaml` beside their folders.
 */
export async function pushCatalogOf(registry: string, folders: readonly string[], name?: string): Promise<string> {
  const root = await mkdtemp(join(tmpdir(), "olm-packages-"));
  try {
    const packages = await readPackagesDirectory(root, { paths: await linkAsPackages(root, folders) });
    const problems = packages.flatMap((each) => each.problems);
    if (problems.length > 0) {
      throw new OlmError(
        problems.map((text) => text.replace(/\b(\d+)\/bundle\b/g, (link, index) => folders[Number(index)] ?? link)),
      );
    }
    const files = new Map<string, string>();
    for (const { name: packageName, blobs, bundles } of packages) {
      const all = [...blobs];
      for (const { blob, directory } of bundles) {
        all.push({ ...blob, image: (await pushBundle(registry, join(root, directory))).pinned });
      }
      files.set(`${packageName}/catalog.json`, all.map((blob) => `${JSON.stringify(blob)}\n`).join(""));
    }
    return await pushCatalog(registry, files, name);
  } finally {
    await rm(root, { recursive: true });
  }
}
