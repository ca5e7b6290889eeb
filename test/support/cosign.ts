import assert from "node:assert/strict";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cosign } from "../../sandbox/tools/definitions.js";
import { provide, runQuietly, settingsFrom } from "../../sandbox/tools/provisioner.js";
import { serve } from "./registry.js";

/** `tag` is `sha256-<hex>.sig`. `bundle` is a Sigstore bundle that refers to the image, as cosign 3 writes by default. */
export type Layout = "tag" | "bundle";
export const LAYOUTS: Layout[] = ["tag", "bundle"];

export interface KeyPair {
  /** PEM, for `verify.keys`. */
  publicKey: string;
  privateKeyFile: string;
}

/** The real cosign. Whatever it asks of a host other than loopback ends at a proxy of ours, and fails the test. */
export async function startCosign() {
  const { path } = await provide(cosign, settingsFrom(process.env));
  const folder = await mkdtemp(join(tmpdir(), "olm-cosign-"));
  const strays: string[] = [];
  const proxy = await serve((request, response) => {
    strays.push(request.url ?? "");
    response.writeHead(403).end();
  });
  proxy.server.on("connect", (request, socket) => {
    strays.push(request.url ?? "");
    socket.destroy();
  });
  const env = {
    HOME: folder,
    COSIGN_PASSWORD: "",
    HTTP_PROXY: `http://${proxy.host}`,
    HTTPS_PROXY: `http://${proxy.host}`,
  };
  const run = (args: string[], more: Record<string, string> = {}) =>
    runQuietly(path, args, { cwd: folder, env: { ...env, ...more } }).finally(() =>
      assert.deepEqual(strays, [], "cosign tried to leave this machine"),
    );
  let keys = 0;

  return {
    folder,
    run,
    /** A new key, or the one in a PEM file. */
    async keyPair(importing?: string): Promise<KeyPair> {
      const prefix = join(folder, `key-${keys++}`);
      const command = importing ? ["import-key-pair", `--key=${importing}`] : ["generate-key-pair"];
      await run([...command, `--output-key-prefix=${prefix}`]);
      return { publicKey: await readFile(`${prefix}.pub`, "utf8"), privateKeyFile: `${prefix}.key` };
    },
    /** Signs an image, by tag or digest, in a loopback registry that takes pushes. */
    async sign(image: string, key: KeyPair, layout: Layout, flags: string[] = []) {
      await run([
        ...["sign", "--yes", `--key=${key.privateKeyFile}`, "--use-signing-config=false", "--tlog-upload=false"],
        ...[`--new-bundle-format=${layout === "bundle"}`, ...flags, image],
      ]);
    },
    async stop() {
      await proxy.stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}

export type Cosign = Awaited<ReturnType<typeof startCosign>>;
