import { tmpdir } from "node:os";
import { buffer } from "node:stream/consumers";
import { sha256 } from "../../provider/common/json.js";
import { Servers, startRegistry } from "../../sandbox/cluster/servers.js";
import { clusterTools } from "../../sandbox/tools/definitions.js";
import { provide, runQuietly, settingsFrom } from "../../sandbox/tools/provisioner.js";
import { serve } from "./registry.js";

/** crane's registry, which takes pushes and has no referrers API, without the rest of a sandbox. */
export async function startCraneRegistry() {
  const tool = clusterTools.find(({ name }) => name === "crane")!;
  const { path } = await provide(tool, settingsFrom(process.env));
  const servers = new Servers(tmpdir(), new Map([["crane", path]]));
  const host = await startRegistry(servers);
  return { host, crane: (...args: string[]) => runQuietly(path, args, { env: {} }), stop: () => servers.stop() };
}

/** Gives a registry the referrers API, with one referrer on each page. */
export async function withReferrersApi(backend: string) {
  const referrers = new Map<string, object[]>();
  return serve(async (request, response) => {
    const url = new URL(request.url ?? "", `http://${backend}`);
    const body = await buffer(request);
    if (url.pathname.includes("/referrers/")) {
      const [all, page] = [referrers.get(url.pathname) ?? [], Number(url.searchParams.get("page"))];
      const mediaType = "application/vnd.oci.image.index.v1+json";
      if (page + 1 < all.length) response.setHeader("link", `<${url.pathname}?page=${page + 1}>; rel="next"`);
      response.setHeader("content-type", mediaType);
      return void response.end(JSON.stringify({ schemaVersion: 2, mediaType, manifests: all.slice(page, page + 1) }));
    }
    const headers = { "content-type": request.headers["content-type"] ?? "" };
    const answer = await fetch(url, { method: request.method, headers, body: body.length > 0 ? body : undefined });
    const isManifest = request.method === "PUT" && url.pathname.includes("/manifests/");
    const { subject, mediaType, artifactType } = isManifest ? JSON.parse(body.toString()) : ({} as any);
    if (subject) {
      const path = url.pathname.replace(/\/manifests\/.*/, `/referrers/${subject.digest}`);
      const descriptor = { mediaType, artifactType, digest: sha256(body), size: body.length };
      referrers.set(path, [...(referrers.get(path) ?? []), descriptor]);
      response.setHeader("oci-subject", subject.digest);
    }
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(Buffer.from(await answer.arrayBuffer()));
  });
}
