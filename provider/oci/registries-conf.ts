import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, OlmError } from "../common/errors.js";
import type { Host } from "../common/host.js";
import { compareText, objectsAt, textAt, textsAt, type JsonObject } from "../common/json.js";
import { fields, flag, listOf, oneOf, rule } from "../common/shape.js";
import { decodeText } from "../common/text.js";
import type { MirrorRule, PullLocation } from "./options.js";

const SYSTEM_FOLDERS = ["/etc/containers", "/usr/share/containers"];
const PULLS = new Map<unknown, PullLocation["only"]>([
  ["digest-only", "digest"],
  ["tag-only", "tag"],
]);

const open = { open: true };
const endpoint = { location: rule("a string", (value) => typeof value === "string"), insecure: flag };
const mirrorShape = fields({ ...endpoint, "pull-from-mirror": oneOf(["", "all", "digest-only", "tag-only"]) }, open);
const tableShape = fields(
  { ...endpoint, blocked: flag, "mirror-by-digest-only": flag, mirror: listOf(mirrorShape) },
  open,
);

/** Podman refuses a wrong type too. Passed over, `blocked = "true"` would let the registry be contacted. */
const confShape = fields({ registry: listOf(tableShape) }, open);

/** The first main file, then the drop-ins by name. Of two drop-ins with one name, the earlier folder's counts. */
async function filesOf({ env, home }: Host, systemFolders: readonly string[]): Promise<string[]> {
  if (env.CONTAINERS_REGISTRIES_CONF) return [env.CONTAINERS_REGISTRIES_CONF];
  const folders = [join(env.XDG_CONFIG_HOME || join(home, ".config"), "containers"), ...systemFolders];
  const main = folders.map((folder) => join(folder, "registries.conf")).filter((path) => existsSync(path));
  const dropIns = new Map<string, string>();
  for (const folder of folders.map((parent) => join(parent, "registries.conf.d")).reverse())
    for (const name of await readdir(folder).catch(() => []))
      if (name.endsWith(".conf")) dropIns.set(name, join(folder, name));
  return [...main.slice(0, 1), ...[...dropIns].sort(([a], [b]) => compareText(a, b)).map(([, path]) => path)];
}

function ruleOf(table: JsonObject, origin: string): MirrorRule {
  const nameIn = (entry: JsonObject, key: string): string => textAt(entry, key)?.replace(/\/+$/, "") ?? "";
  const prefix = nameIn(table, "prefix") || nameIn(table, "location");
  const mirrors = objectsAt(table, "mirror").map((mirror) => ({
    location: nameIn(mirror, "location"),
    insecure: mirror.insecure === true,
    only: table["mirror-by-digest-only"] === true ? "digest" : PULLS.get(mirror["pull-from-mirror"]),
  }));
  if (!prefix || mirrors.some(({ location }) => !location)) throw new OlmError("a registry or mirror has no location");
  const source = { location: nameIn(table, "location"), insecure: table.insecure === true };
  return { origin, prefix, mirrors, source, blocked: table.blocked === true };
}

/** Version 1 of the format has only lists of hosts. */
function version1Tables(conf: JsonObject): JsonObject[] {
  const insecure = textsAt(conf, "registries", "insecure", "registries");
  const blocked = textsAt(conf, "registries", "block", "registries");
  return [...insecure, ...blocked].map((location) => ({
    location,
    insecure: insecure.includes(location),
    blocked: blocked.includes(location),
  }));
}

async function rulesIn(path: string): Promise<MirrorRule[]> {
  const { parse } = await import("smol-toml");
  try {
    const conf = parse(decodeText(await readFile(path), path));
    const problems = confShape(conf, "");
    if (problems.length > 0) throw new OlmError(problems);
    return [...version1Tables(conf), ...objectsAt(conf, "registry")].map((table) => ruleOf(table, path));
  } catch (error) {
    throw new OlmError(
      `${path} can't be read as a registries.conf: ${messageOf(error).trim()}\n` +
        "Correct it, or name another file in CONTAINERS_REGISTRIES_CONF.",
    );
  }
}

/** This machine's containers-registries.conf(5). A later file's table replaces an earlier one of the same prefix. */
export async function readRegistriesConf(host: Host, systemFolders = SYSTEM_FOLDERS): Promise<MirrorRule[]> {
  const rules = await Promise.all((await filesOf(host, systemFolders)).map(rulesIn));
  return [...new Map(rules.flat().map((one) => [one.prefix, one])).values()];
}
