import { rule } from "../common/shape.js";

export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

export function isDnsLabel(name: string): boolean {
  return name.length <= 63 && DNS_LABEL.test(name);
}

export function isDnsSubdomain(name: string): boolean {
  return name.length <= 253 && name.split(".").every((part) => DNS_LABEL.test(part));
}

export const dnsLabel = rule(
  "a name of at most 63 lower-case letters, digits and dashes",
  (value) => typeof value === "string" && isDnsLabel(value),
);
