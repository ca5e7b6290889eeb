import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { dig, isObject, parseQuietly, textAt } from "../common/json.js";
import { decodeText } from "../common/text.js";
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

function configFiles(): string[] {
  const { DOCKER_CONFIG, REGISTRY_AUTH_FILE, XDG_RUNTIME_DIR } = process.env;
  const podman = REGISTRY_AUTH_FILE || (XDG_RUNTIME_DIR && join(XDG_RUNTIME_DIR, "containers", "auth.json"));
  return [join(DOCKER_CONFIG || join(homedir(), ".docker"), "config.json"), ...(podman ? [podman] : [])];
}

function askHelper(helper: string, registry: string): Promise<Login> {
  const program = `docker-credential-${helper}`;
  return new Promise((resolve) => {
    const child = execFile(program, ["get"], { timeout: HELPER_TIMEOUT_MS }, (error, stdout) => {
      const answer = parseQuietly(stdout);
      const [username, secret] = [textAt(answer, "Username"), textAt(answer, "Secret")];
      if (!error && secret)
        resolve({
          origin: program,
          ...(username === "<token>" ? { identityToken: secret } : { username, password: secret }),
        });
      else if (isObject(answer) || /credentials not found/i.test(stdout)) resolve({});
      // What it printed stays out of the message: it may hold the secret.
      else resolve({ trouble: `${program} ${error?.code === "ENOENT" ? "is not on PATH" : "failed"}` });
    });
    child.stdin?.on("error", () => undefined).end(registry === DOCKER_HUB ? "https://index.docker.io/v1/" : registry);
  });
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

async function loginFromFile(path: string, target: Target): Promise<Login> {
  let config: unknown;
  try {
    config = JSON.parse(decodeText(await readFile(path), path).trim() || "{}");
  } catch (error) {
    return textAt(error, "code") === "ENOENT" ? {} : { trouble: `${path} can't be read as JSON in UTF-8` };
  }
  const lookUp = (section: string): unknown => {
    const entries = dig(config, section);
    return isObject(entries) ? entryFor(entries, target)?.[1] : undefined;
  };
  const helper = lookUp("credHelpers") ?? dig(config, "credsStore");
  const helped = typeof helper === "string" && helper !== "" ? await askHelper(helper, target.registry) : {};
  return helped.origin ? helped : { ...helped, ...storedLogin(lookUp("auths"), path) };
}

/** The program's own credentials for a repository, else Docker's, else Podman's, else none. */
export async function findLogin(target: Target, options: RegistryOptions = {}): Promise<Login> {
  const [key, given] = entryFor(options.credentials ?? {}, target) ?? [];
  if (given?.token || given?.username || given?.password) return { ...given, origin: `registry.credentials["${key}"]` };
  let trouble: string | undefined;
  for (const path of configFiles()) {
    const login = await loginFromFile(path, target);
    if (login.origin) return login;
    trouble ??= login.trouble;
  }
  return { trouble };
}
