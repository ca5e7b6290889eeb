import { createHash } from "node:crypto";
import { unicodeEscape } from "../common/printable.js";
import { DNS_LABEL } from "../k8s/dns-names.js";

export function toDnsLabel(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^a-z0-9-]+/g, "-")
    .slice(0, 63)
    .replace(/^-+|-+$/g, "");
}

export function toDnsSubdomain(name: string): string {
  return name
    .slice(0, 253)
    .split(".")
    .map((part) => (DNS_LABEL.test(part) ? part : toDnsLabel(part)))
    .filter(Boolean)
    .join(".");
}

/** `base-suffix`, with the base cut so that the whole has at most 63 characters. */
export function suffixed(base: string, suffix: string): string {
  return `${base.slice(0, 62 - suffix.length)}-${suffix}`;
}

/** OLM v1's hash: SHA-224 in base 36, over the value as Go's JSON encoder writes it. */
export function goHash(value: unknown): string {
  const json = JSON.stringify(value).replace(/[<>&\u2028\u2029]/g, unicodeEscape);
  return BigInt(`0x${createHash("sha224").update(`${json}\n`).digest("hex")}`).toString(36);
}
