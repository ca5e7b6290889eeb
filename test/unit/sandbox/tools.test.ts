import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { kubernetesPlugin, pulumi } from "../../../sandbox/tools/definitions.js";
import { provideTools } from "../../../sandbox/tools/index.js";
import { isAtLeast, micromamba, provide, settingsFrom } from "../../../sandbox/tools/provisioner.js";

function writeScript(path, body) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\nPATH=/usr/bin:/bin\n${body}\n`, { mode: 0o755 });
}

/** A machine with an empty PATH and an empty cache. */
function machine(t, env = {}) {
  const home = mkdtempSync(join(tmpdir(), "olm-tools-"));
  t.after(() => rmSync(home, { recursive: true }));
  const lines: string[] = [];
  const settings = {
    ...settingsFrom({ PATH: `${home}/first:${home}/bin`, SANDBOX_CACHE: join(home, "cache"), ...env }),
    report: (line) => void lines.push(line),
  };
  const put = (name, body, folder = "bin") => writeScript(join(home, folder, name), body);
  return { home, settings, lines, put };
}

const source = (name, install = (folder): unknown => writeScript(join(folder, "bin/tool"), `# ${name}`)) => ({
  name,
  isDownload: name === "release",
  install: async (folder) => void (await install(folder)),
});
const broken = (name) => source(name, () => Promise.reject(new Error(`${name} is unreachable`)));
const tool = (...sources) => ({
  name: "tool",
  entry: "tool-2",
  version: { args: ["version"], minimum: "2.9", below: "3.0" },
  sources,
});

test("versions compare by number, wherever they are in the text", () => {
  assert.ok(isAtLeast("go version go1.26.10 linux/amd64", "1.26.6"));
  assert.ok(isAtLeast("v22.15.0", "22.15"));
  assert.ok(!isAtLeast("v22.9.0", "22.15"));
  assert.ok(!isAtLeast("devel", "1.0"));
});

test("the first copy on PATH whose version suits is used", async (t) => {
  const { home, settings, put } = machine(t);
  put("tool", "echo v2.8.0", "first");
  put("tool", "echo v2.10.1");
  assert.deepEqual(await provide(tool(source("release")), settings), { path: `${home}/bin/tool`, source: "PATH" });
});

for (const [what, body] of Object.entries({ old: "echo 2.8.9", new: "echo 3.0.0", broken: "exit 1" })) {
  test(`a copy on PATH that is ${what} gives way to the release, and later to the cache`, async (t) => {
    const { settings, put, lines } = machine(t);
    put("tool", body);
    const first = await provide(tool(source("release"), source("registry")), settings);
    assert.equal(first.source, "release");
    assert.deepEqual(await provide(tool(broken("release")), settings), { path: first.path, source: "the cache" });
    assert.deepEqual(lines, ["getting tool-2 from release..."]);
  });
}

test("SANDBOX_DOWNLOADS=off skips the release", async (t) => {
  const { settings } = machine(t, { SANDBOX_DOWNLOADS: "off" });
  assert.equal((await provide(tool(source("release"), source("registry")), settings)).source, "registry");
});

test("a source that fails half-way leaves nothing, and the next is tried", async (t) => {
  const { settings } = machine(t);
  const halfway = source("release", (folder) => {
    writeScript(join(folder, "bin/tool"), "# truncated");
    assert.ok(!existsSync(join(settings.cache, "tool-2")));
    throw new Error("connection reset");
  });
  const { path } = await provide(tool(halfway, source("registry")), settings);
  assert.match(readFileSync(path, "utf8"), /# registry/);
  assert.equal(readdirSync(join(settings.cache, "store")).length, 1);
});

test("when another set-up finishes first, its entry stays", async (t) => {
  const { settings } = machine(t);
  const overtaken = source("registry", (folder) => {
    writeScript(join(settings.cache, "tool-2/bin/tool"), "# the other one");
    writeScript(join(folder, "bin/tool"), "# ours");
  });
  assert.match(readFileSync((await provide(tool(overtaken), settings)).path, "utf8"), /the other one/);
  assert.deepEqual(readdirSync(join(settings.cache, "store")), []);
});

test("an entry whose files were deleted is filled again", async (t) => {
  const { settings } = machine(t);
  await provide(tool(source("release")), settings);
  rmSync(join(settings.cache, "store"), { recursive: true });
  assert.match(readFileSync((await provide(tool(source("registry")), settings)).path, "utf8"), /# registry/);
});

test("a tool that can't be had is reported with every source's reason", async (t) => {
  const { settings } = machine(t, { SANDBOX_DOWNLOADS: "off" });
  await assert.rejects(provide(tool(source("release"), broken("registry")), settings), {
    message:
      "Can't get tool 2.9 or later (before 3.0). Put it on PATH, or mend one of these:\n" +
      "- release: skipped, as SANDBOX_DOWNLOADS is off\n- registry: registry is unreachable",
  });
});

test("micromamba's download is checked against its checksum", async (t) => {
  let checksum = "0".repeat(64);
  const server = createServer((request, response) =>
    response.end(request.url?.endsWith(".sha256") ? checksum : "mamba"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const micromambaRelease = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const settings = { ...machine(t).settings, micromambaRelease };
  await assert.rejects(provide(micromamba, settings), /doesn't match its checksum/);
  checksum = createHash("sha256").update("mamba").digest("hex");
  assert.equal(readFileSync((await provide(micromamba, settings)).path, "utf8"), "mamba");
});

test("the Kubernetes plugin's release comes through the Pulumi CLI", async (t) => {
  const { settings, put } = machine(t);
  put(
    "pulumi",
    `[ "$1" = version ] && echo v3.300.0 && exit
     folder="$PULUMI_HOME/plugins/$3-$4-v$5"; mkdir -p "$folder"; echo "$@" >"$folder/pulumi-$3-$4"`,
  );
  const { path } = await provide(kubernetesPlugin, settings);
  assert.match(readFileSync(path, "utf8"), /^plugin install resource kubernetes 4\./);
});

test("without downloads, one conda environment and Go supply everything, and the plugin only if wanted", async (t) => {
  const { home, settings, put, lines } = machine(t, { SANDBOX_DOWNLOADS: "off" });
  put(
    "go",
    `[ "$1" = version ] && echo go1.99.0 && exit
     [ "$1" = list ] && seq 20 && exit
     { echo "go: downloading a module"; seq 20; } >&2
     while [ "$1" != -o ]; do shift; done; mkdir -p "$(dirname "$2")"; echo "$CGO_ENABLED $3" >"$2"`,
  );
  put(
    "micromamba",
    `[ "$1" = --version ] && echo 2.0.0 && exit
     echo created >>${home}/calls; mkdir -p "$4/bin"; cd "$4/bin"
     touch etcd kube-apiserver kube-controller-manager kubectl crane helm`,
  );
  put("helm", "echo v3.19.0");
  const tools = await provideTools({ kubernetesPlugin: false }, settings);
  assert.equal(readFileSync(join(home, "calls"), "utf8"), "created\n");
  assert.match(readFileSync(tools.get(pulumi.name) ?? "", "utf8"), /^0 .*cmd\/pulumi$/m);
  assert.ok(!tools.has(kubernetesPlugin.name));
  assert.deepEqual(
    lines.flatMap((line) => /^pulumi: compiling package (\d+) of 20$/.exec(line)?.[1] ?? []).map(Number),
    [2, 4, 6, 8, 10, 12, 14, 16, 18, 20],
  );
  assert.ok(lines.includes("from PATH: helm"));
  assert.ok(lines.includes("from conda-forge: etcd, kube-apiserver, kube-controller-manager, kubectl, crane"));
  assert.ok((await provideTools({}, settings)).has(kubernetesPlugin.name));
});
