import { gzipSync } from "node:zlib";
import { dump } from "js-yaml";
import { sha256 } from "../../provider/common/json.js";
import { serve, tarOf, type startRegistry } from "./registry.js";

export interface ChartSketch {
  name: string;
  version: string;
  /** More of Chart.yaml, which the index repeats. */
  metadata?: object;
  files?: Record<string, string>;
  /** Overrides its entry in the index. */
  entry?: object;
}

export async function chartArchive({ name, version, metadata, files = {} }: ChartSketch) {
  const all = { "Chart.yaml": dump({ apiVersion: "v2", name, version, ...metadata }), ...files };
  return gzipSync(await tarOf(Object.entries(all).map(([path, text]): [string, string] => [`${name}/${path}`, text])));
}

/** A Helm repository under /charts. With `authorization` set, it demands that header. */
export async function startChartRepository(charts: ChartSketch[] = []) {
  const files = new Map<string, Buffer>();
  const requests: string[] = [];
  const { host, stop } = await serve(({ url = "", headers }, response) => {
    const body = files.get(url);
    const etag = body && repository.hasEtags ? `"${sha256(body)}"` : undefined;
    const isRefused = headers.authorization !== repository.authorization;
    const status = isRefused ? 401 : !body ? 404 : etag && headers["if-none-match"] === etag ? 304 : 200;
    requests.push(`${status} ${url}`);
    response.writeHead(status, etag ? { etag } : {}).end(status === 200 ? body : undefined);
  });
  const publish = async (all: ChartSketch[]) => {
    const entries: Record<string, object[]> = {};
    for (const chart of all) {
      const { name, version, metadata, entry } = chart;
      const [file, archive] = [`${name}-${version}.tgz`, await chartArchive(chart)];
      files.set(`/charts/${file}`, archive);
      (entries[name] ??= []).push({
        name,
        version,
        ...metadata,
        urls: [file],
        digest: sha256(archive).slice(7),
        ...entry,
      });
    }
    files.set("/charts/index.yaml", Buffer.from(dump({ apiVersion: "v1", entries })));
  };
  const repository = {
    ...{ host, url: `http://${host}/charts`, files, requests, publish, stop, hasEtags: true },
    authorization: undefined as string | undefined,
  };
  await publish(charts);
  return repository;
}

/** Pushes as `helm push` does, under `charts/`. */
export async function pushChart(registry: Awaited<ReturnType<typeof startRegistry>>, chart: ChartSketch) {
  const layer = registry.store(await chartArchive(chart));
  return registry.pushManifest(`charts/${chart.name}:${chart.version.replace("+", "_")}`, {
    config: { mediaType: "application/vnd.cncf.helm.config.v1+json", ...registry.store({ name: chart.name }) },
    layers: [{ mediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip", ...layer }],
  });
}
