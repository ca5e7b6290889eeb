import { BlockList, isIP } from "node:net";
import type { Dispatcher } from "undici";

export interface TlsOptions {
  readonly ca?: string | string[];
  readonly cert?: string;
  readonly key?: string;
  readonly servername?: string;
  readonly rejectUnauthorized?: boolean;
}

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

/** A connection pool for the URL's origin. Keep it: each call opens a new one. */
export async function dispatcherFor(url: URL, tls: TlsOptions = {}, proxy = proxyFor(url)): Promise<Dispatcher> {
  const { Agent, ProxyAgent } = await import("undici");
  const pool = { connections: 32, headersTimeout: 90_000, bodyTimeout: 90_000 };
  return proxy === undefined
    ? new Agent({ ...pool, connect: { ...tls } })
    : new ProxyAgent({ ...pool, uri: proxy, requestTls: { ...tls } });
}
