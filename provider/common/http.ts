import { BlockList, isIP } from "node:net";
import tls from "node:tls";
import type { Dispatcher } from "undici";
import { messageOf, OlmError } from "./errors.js";

export interface TlsOptions {
  /** The only certificates to trust. Unset: Node's and the system's. */
  readonly ca?: string;
  /** Certificates to trust besides Node's and the system's. */
  readonly extraCa?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly servername?: string;
  readonly rejectUnauthorized?: boolean;
}

/** Node gives up on each address of a host but the last after 250 ms, which a distant server or a VPN can exceed. */
const CONNECT = { autoSelectFamilyAttemptTimeout: 2000 };

function bareHost(hostname: string): string {
  return hostname.replace(/^\[|\]$/g, "").toLowerCase();
}

export function isLoopback(hostname: string): boolean {
  const host = bareHost(hostname);
  return host === "localhost" || host === "::1" || (isIP(host) === 4 && host.startsWith("127."));
}

function inSubnet(host: string, subnet: string): boolean {
  const [, network = "", bits] = /^(.*)\/(\d+)$/.exec(subnet) ?? [];
  if (isIP(host) === 0 || isIP(host) !== isIP(network) || !(Number(bits) <= (isIP(host) === 4 ? 32 : 128)))
    return false;
  const family = isIP(host) === 4 ? "ipv4" : "ipv6";
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(host, family);
}

function exempts(rule: string, url: URL): boolean {
  const host = bareHost(url.hostname);
  if (rule === "*" || bareHost(rule) === host) return true;
  if (rule.includes("/")) return inSubnet(host, rule);
  const [, name = rule, port] = /^(.*):(\d+)$/.exec(rule) ?? [];
  if (port !== undefined && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  const domain = bareHost(name).replace(/^\*/, "");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

/** The proxy that Go programs such as kubectl and Docker would use: NO_PROXY takes subnets, and loopback goes direct. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const variable = (name: string): string | undefined => env[name] || env[name.toLowerCase()] || undefined;
  const proxy = variable(url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (proxy === undefined || isLoopback(url.hostname)) return undefined;
  const rules = (variable("NO_PROXY") ?? "").split(/[\s,]+/).filter(Boolean);
  if (rules.some((rule) => exempts(rule, url))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

function trustedCertificates(): string[] {
  const all = [...tls.getCACertificates(), ...tls.getCACertificates("system")];
  return [...new Map(all.map((pem) => [pem.replace(/\s/g, ""), pem])).values()];
}

/** One context serves a whole pool, as parsing a trust store for each connection is slow. */
function connectOptions(url: URL, { ca, extraCa, cert, key, ...rest }: TlsOptions = {}): object {
  if (url.protocol !== "https:") return CONNECT;
  try {
    // As in Go, an intermediate CA is enough of an anchor.
    const trust = { ca: ca ?? trustedCertificates().concat(extraCa ?? []), allowPartialTrustChain: true };
    return { ...CONNECT, ...rest, secureContext: tls.createSecureContext({ ...trust, cert, key }) };
  } catch (error) {
    throw new OlmError(
      `The client certificate for ${url.host} can't be used (${messageOf(error)}). Check that it and its key are a PEM pair.`,
    );
  }
}

/** A connection pool for the URL's origin. Keep it: each call opens a new one. */
export async function dispatcherFor(url: URL, options?: TlsOptions, proxy = proxyFor(url)): Promise<Dispatcher> {
  if (process.versions.bun)
    throw new OlmError(
      "pulumi-olm can't run on Bun, which replaces its HTTP client. Run it on Node: set `runtime: nodejs` in Pulumi.yaml.",
    );
  const { Agent, ProxyAgent } = await import("undici");
  const pool = { connections: 32, headersTimeout: 90_000, bodyTimeout: 90_000 };
  const connect = connectOptions(url, options);
  if (proxy === undefined) return new Agent({ ...pool, connect });
  try {
    // Proxies often refuse a tunnel to any port but 443, so plain HTTP goes as an ordinary proxy request.
    const proxyTls = connectOptions(new URL(proxy));
    return new ProxyAgent({ ...pool, uri: proxy, requestTls: connect, proxyTls, proxyTunnel: false });
  } catch {
    // The library's own error would quote the proxy's password.
    throw unusableProxy(url);
  }
}

export function unusableProxy(url: URL): OlmError {
  return new OlmError(
    `The proxy for ${url.host} is not a usable URL. Check HTTPS_PROXY, HTTP_PROXY, GRPC_PROXY or the kubeconfig's proxy-url.`,
  );
}
