import { readFile } from "node:fs/promises";
import { posix, win32 } from "node:path";
import { thisHost, type Host } from "../common/host.js";
import { objectsAt, textAt } from "../common/json.js";
import { parseYamlDocuments } from "../common/yaml.js";
import type { RegistryOptions } from "./options.js";

/** A file among Helm's settings. */
export function helmConfigPath({ platform, env, home }: Host, ...parts: readonly string[]): string {
  const path = platform === "win32" ? win32 : posix;
  const usual = path.join(home, platform === "darwin" ? "Library/Preferences" : ".config");
  const base = env.XDG_CONFIG_HOME || (platform === "win32" && env.APPDATA) || usual;
  return path.join(env.HELM_CONFIG_HOME || path.join(base, "helm"), ...parts);
}

/** Adds the login that `helm repo add` stored for the repository which holds a URL, unless its host has one. */
export async function withHelmLogin(url: URL, options: RegistryOptions = {}): Promise<RegistryOptions> {
  if (options.credentials?.[url.host]) return options;
  const host = thisHost();
  const path = host.env.HELM_REPOSITORY_CONFIG || helmConfigPath(host, "repositories.yaml");
  const settings = await readFile(path, "utf8")
    .then((text) => parseYamlDocuments(text, path)[0])
    .catch(() => undefined);
  const logins = objectsAt(settings, "repositories")
    .map((entry) => ({
      base: URL.parse((textAt(entry, "url") ?? "").replace(/\/*$/, "/")),
      login: { username: textAt(entry, "username"), password: textAt(entry, "password") },
    }))
    .filter(({ base, login }) => base?.origin === url.origin && login.password);
  // A repository's archives may lie elsewhere on its host.
  const found = logins.find(({ base }) => base && url.pathname.startsWith(base.pathname)) ?? logins[0];
  return found ? { ...options, credentials: { ...options.credentials, [url.host]: found.login } } : options;
}
