import { OlmError } from "../common/errors.js";

export interface ImageReference {
  /** The reference as written, less its tag and digest. */
  readonly name: string;
  /** `host` or `host:port`; `docker.io` where the reference names none. */
  readonly registry: string;
  readonly repository: string;
  /** `latest` where the reference has neither tag nor digest. */
  readonly tag?: string;
  readonly digest?: string;
}

export const DOCKER_HUB = "docker.io";

const HOST = /^(?:[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\])(?::\d{1,5})?$/i;
const PATH_PART = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;

export function isDigest(text: string): boolean {
  return /^(?:sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/.test(text);
}

/** One spelling for each registry: Docker Hub has three. */
export function canonicalHost(host: string): string {
  const lower = host.toLowerCase();
  return lower === "index.docker.io" || lower === "registry-1.docker.io" ? DOCKER_HUB : lower;
}

function split(image: string): ImageReference {
  const at = image.indexOf("@");
  const tagged = at < 0 ? image : image.slice(0, at);
  const colon = tagged.lastIndexOf(":");
  const hasTag = colon > tagged.lastIndexOf("/");
  const name = hasTag ? tagged.slice(0, colon) : tagged;
  const [first = "", ...rest] = name.split("/");
  const hasHost = rest.length > 0 && (/[.:A-Z]/.test(first) || first === "localhost");
  const registry = hasHost ? canonicalHost(first) : DOCKER_HUB;
  const path = hasHost ? rest.join("/") : name;
  return {
    name,
    registry,
    repository: registry === DOCKER_HUB && !path.includes("/") ? `library/${path}` : path,
    ...(hasTag ? { tag: tagged.slice(colon + 1) } : at < 0 ? { tag: "latest" } : {}),
    ...(at < 0 ? {} : { digest: image.slice(at + 1) }),
  };
}

function faultOf({ name, registry, repository, tag, digest }: ImageReference): string | undefined {
  if (name.includes("://")) return "leave out the scheme";
  if (digest !== undefined && !isDigest(digest)) return 'a digest is "sha256:" and 64 lowercase hex digits';
  if (!HOST.test(registry) || !URL.canParse(`https://${registry}`)) return "the registry is not a host or host:port";
  if (!repository.split("/").every((part) => PATH_PART.test(part)))
    return 'a repository has lowercase letters and digits, joined by ".", "_", "-" or "/"';
  if (tag !== undefined && !TAG.test(tag)) return 'a tag has up to 128 letters, digits, ".", "_" and "-"';
  return undefined;
}

/** Reads `[registry/]repository[:tag][@digest]`, with Docker's defaults. */
export function parseReference(image: string): ImageReference {
  const login = /^(?:\w+:\/\/)?[^@]*:[^@]*@(?=.*\/)(?:.*@(?=.*\/))?/.exec(image)?.[0];
  const reference = split(image);
  const fault = login === undefined ? faultOf(reference) : "credentials belong in registry.credentials";
  if (fault === undefined) return reference;
  throw new OlmError(
    `${JSON.stringify(image.slice(login?.length))} is not an image reference: ${fault}. ` +
      "Write it like quay.io/example/catalog:v1.",
  );
}

export function covers(prefix: string, image: string): boolean {
  if (!image.startsWith(prefix)) return false;
  const rest = image.slice(prefix.length);
  // After a bare host, a colon starts a port, and so another registry.
  return rest === "" || /^[/@]/.test(rest) || (rest.startsWith(":") && !rest.includes("/"));
}

/** `undefined` where no prefix covers the image. */
export function mirrorOf(image: string, mirrors: Readonly<Record<string, string>> = {}): string | undefined {
  const { name, registry, repository } = split(image);
  const spellings = [image, `${registry}/${repository}${image.slice(name.length)}`];
  const [best] = Object.entries(mirrors)
    .flatMap(([from, to]) => {
      const prefix = from.replace(/\/+$/, "");
      const match = spellings.find((spelling) => covers(prefix, spelling));
      return match === undefined ? [] : [{ to: to.replace(/\/+$/, ""), rest: match.slice(prefix.length) }];
    })
    .sort((a, b) => a.rest.length - b.rest.length);
  return best && best.to + best.rest;
}

/** Rewrites the longest prefix that ends where a part of the name does. `docker.io` also covers short names. */
export function applyMirrors(image: string, mirrors?: Readonly<Record<string, string>>): string {
  return mirrorOf(image, mirrors) ?? image;
}

export function isImageReference(text: string): boolean {
  try {
    parseReference(text);
    return true;
  } catch (error) {
    if (error instanceof OlmError) return false;
    throw error;
  }
}
