import { createRequire } from "node:module";
import { isIPv4, isIPv6 } from "node:net";
import { cached } from "../common/cached.js";

interface Format {
  readonly expected: string;
  readonly accepts: (text: string) => boolean;
}

function matching(expected: string, pattern: RegExp): Format {
  return { expected, accepts: (text) => pattern.test(text) };
}

function isDate(text: string): boolean {
  const time = Date.parse(`${text}T00:00:00Z`);
  return /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(time) && new Date(time).toISOString().startsWith(text);
}

function isDateTime(text: string): boolean {
  const [date = "", time = ""] = text.toLowerCase().split("t");
  return isDate(date) && /^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)$/.test(time);
}

/** Kubernetes still reads addresses with leading zeros. */
function unpadded(address: string): string {
  return address.replace(/\b0+(?=[\da-f])/gi, "");
}

function isAddress(text: string): boolean {
  return isIPv4(unpadded(text)) || isIPv6(unpadded(text));
}

function isCidr(text: string): boolean {
  const [, address = "", bits = ""] = /^(.*)\/(\d+)$/.exec(text) ?? [];
  return isAddress(address) && Number(bits) <= (address.includes(":") ? 128 : 32);
}

function uuid(version: string, variant: string): Format {
  const hex = "[0-9a-f]";
  return matching(
    "a UUID",
    new RegExp(`^${hex}{8}-?${hex}{4}-?${version}${hex}{3}-?${variant}${hex}{3}-?${hex}{12}$`, "i"),
  );
}

/** Where Go's parser has corners, these accept more than it does, and leave the rest to the API server. */
const FORMATS = new Map<string, Format>([
  ["byte", matching("base64 text", /^[A-Za-z0-9+/\r\n]*={0,2}[\r\n]*$/)],
  ["date", { expected: "a date such as 2024-12-31", accepts: isDate }],
  ["datetime", { expected: "a time such as 2024-12-31T23:59:00Z", accepts: isDateTime }],
  ["duration", matching("a duration such as 1h30m", /^[+-]?0$|\d\.?\s*(ns|[uµμ]s|[smhdw]|nano)/i)],
  ["ipv4", { expected: "an IPv4 address", accepts: (text) => text.includes(".") && isAddress(text) }],
  ["ipv6", { expected: "an IPv6 address", accepts: (text) => text.includes(":") && isAddress(text) }],
  ["cidr", { expected: "an address range such as 192.0.2.0/24", accepts: isCidr }],
  [
    "mac",
    matching("a MAC address", /^([0-9a-f]{2}[:-]){5,}[0-9a-f]{2}$|^([0-9a-f]{4}\.){2,}[0-9a-f]{4}$|^[0-9a-f]{12,}$/i),
  ],
  ["hostname", matching("a host name", /^[\p{L}\p{S}\d][\p{L}\p{S}\d.-]{0,254}$/u)],
  ["email", matching("an email address", /.@./)],
  ["uri", matching("an absolute URI or path", /^([a-z][a-z0-9+.-]*:|\/|\*$)/i)],
  ["uuid", uuid("[0-9a-f]", "[0-9a-f]")],
  ["uuid3", uuid("3", "[0-9a-f]")],
  ["uuid4", uuid("4", "[89ab]")],
  ["uuid5", uuid("5", "[89ab]")],
  ["bsonobjectid", matching("24 hexadecimal digits", /^[0-9a-f]{24}$/i)],
  ["hexcolor", matching("a colour such as #00ff00", /^#?([0-9a-f]{3}){1,2}$/i)],
]);

/** What a text should have been, if it is not of the format. Unknown formats pass, as in Kubernetes. */
export function unmetFormat(format: string, text: string): string | undefined {
  const known = FORMATS.get(format.replaceAll("-", ""));
  return known && !known.accepts(text) ? known.expected : undefined;
}

const compiled = new Map<string, { test(text: string): boolean } | undefined>();

export function fitsPattern(pattern: string, text: string): boolean {
  const expression = cached(compiled, pattern, () => {
    // Patterns are RE2, which JavaScript would refuse (`(?i)`), misread (`[[:alpha:]]`) or take for ever over.
    const { RE2JS } = createRequire(__filename)("@bufbuild/re2") as typeof import("@bufbuild/re2");
    try {
      return RE2JS.compile(pattern);
    } catch {
      // The fault is then the CRD's or the library's, not the object's.
      return undefined;
    }
  });
  return expression?.test(text) !== false;
}
