import { readFile } from "node:fs/promises";
import { posix, win32 } from "node:path";
import { thisHost, type Host } from "../common/host.js";
import { dig, isObject, parseQuietly, textAt } from "../common/json.js";
import { runProgram } from "../common/subprocess.js";
import { decodeText } from "../common/text.js";
import { helmConfigPath } from "./helm-logins.js";
import type { RegistryCredentials, RegistryOptions } from "./options.js";
import { canonicalHost, DOCKER_HUB, type ImageReference } from "./reference.js";

export interface Login extends RegistryCredentials {
  /** An OAuth refresh token, which Docker calls an identity token. */
  readonly identityToken?: string;
  /** Where it came from, for messages. Unset: anonymous. */
  readonly origin?: string;
  /** Why a place that might hold credentials gave none. Public images can be pulled regardless. */
  readonly trouble?: string;
}

type Target = Pick<ImageReference, "registry" | "repository">;

const HELPER_TIMEOUT_MS = 60_000;

/** Keys are hosts, URLs (from older Docker releases) or repository prefixes (from Podman). The longest wins. */
function entryFor<T>(entries: Readonly<Record<string, T>>, { registry, repository }: Target): [string, T] | undefined {
  const scopeOf = (key: string): string => {
    const [host = "", ...path] = key.replace(/^https?:\/\//, "").split("/");
    return [canonicalHost(host), ...(key.includes("://") ? [] : path.filter(Boolean)), ""].join("/");
  };
  return Object.entries(entries)
    .filter(([key]) => `${registry}/${repository}/`.startsWith(scopeOf(key)))
    .sort(([a], [b]) => scopeOf(b).length - scopeOf(a).length)[0];
}

/** The files that may hold logins, in order: the one named for Podman, Docker's, then Podman's usual ones. */
export function authFiles({ platform, env, home, uid }: Host): string[] {
  const path = platform === "win32" ? win32 : posix;
  const docker = path.join(env.DOCKER_CONFIG || path.join(home, ".docker"), "config.json");
  if (env.REGISTRY_AUTH_FILE) return [env.REGISTRY_AUTH_FILE, docker];
  const under = (folder: string): string => path.join(folder, "containers", "auth.json");
  const userConfig = path.join(home, ".config");
  const usual = platform === "linux" ? `/run/containers/${uid}/auth.json` : under(userConfig);
  const runtime = env.XDG_RUNTIME_DIR ? [under(env.XDG_RUNTIME_DIR)] : [];
  const podman = platform === "linux" && runtime.length > 0 ? runtime : [...runtime, usual];
  return [...new Set([docker, ...podman, under(env.XDG_CONFIG_HOME || userConfig)])];
}

async function askHelper(helper: string, registry: string): Promise<Login> {
  const program = `docker-credential-${helper}`;
  const input = registry === DOCKER_HUB ? "https://index.docker.io/v1/" : registry;
  const { stdout, failure, notFound } = await runProgram(program, ["get"], { input, timeoutMs: HELPER_TIMEOUT_MS });
  const answer = parseQuietly(stdout);
  const [username, secret] = [textAt(answer, "Username"), textAt(answer, "Secret")];
  if (!failure && secret)
    return {
      origin: program,
      ...(username === "<token>" ? { identityToken: secret } : { username, password: secret }),
    };
  if (isObject(answer) || /credentials not found/i.test(stdout)) return {};
  // What it printed stays out of the message: it may hold the secret.
  return { trouble: `${program} ${notFound ? "is not on PATH" : "failed"}` };
}

function storedLogin(entry: unknown, origin: string): Login {
  const [name, ...rest] = Buffer.from(textAt(entry, "auth") ?? "", "base64")
    .toString()
    .split(":");
  const login = {
    username: name || textAt(entry, "username"),
    password: rest.join(":") || textAt(entry, "password"),
    token: textAt(entry, "registrytoken"),
    identityToken: textAt(entry, "identitytoken"),
  };
  return login.password || login.token || login.identityToken ? { ...login, origin } : {};
}

async function loginFrom(origin: string, read: () => Promise<string> | string, target: Target): Promise<Login> {
  let config: unknown;
  try {
    config = JSON.parse((await read()).trim() || "{}");
  } catch (error) {
    return textAt(error, "code") === "ENOENT" ? {} : { trouble: `${origin} can't be read as JSON in UTF-8` };
  }
  const lookUp = (section: string): unknown => {
    const entries = dig(config, section);
    return isObject(entries) ? entryFor(entries, target)?.[1] : undefined;
  };
  const helper = lookUp("credHelpers") ?? dig(config, "credsStore");
  const helped = typeof helper === "string" && helper !== "" ? await askHelper(helper, target.registry) : {};
  return helped.origin ? helped : { ...helped, ...storedLogin(lookUp("auths"), origin) };
}

/** The program's own credentials for a repository, else those of `DOCKER_AUTH_CONFIG`, else a file's, else none. */
export async function findLogin(target: Target, options: RegistryOptions = {}): Promise<Login> {
  const [key, given] = entryFor(options.credentials ?? {}, target) ?? [];
  if (given?.token || given?.username || given?.password) return { ...given, origin: `registry.credentials["${key}"]` };
  const host = thisHost();
  const helmLogins = host.env.HELM_REGISTRY_CONFIG || helmConfigPath(host, "registry", "config.json");
  const places = [
    () => loginFrom("DOCKER_AUTH_CONFIG", () => host.env.DOCKER_AUTH_CONFIG ?? "", target),
    ...[...authFiles(host), helmLogins].map(
      (path) => () => loginFrom(path, async () => decodeText(await readFile(path), path), target),
    ),
  ];
  let trouble: string | undefined;
  for (const look of places) {
    const login = await look();
    if (login.origin) return login;
    trouble ??= login.trouble;
  }
  return { trouble };
}
