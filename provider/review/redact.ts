import { isObject } from "../common/json.js";
import { UNKNOWN } from "../common/unknown.js";
import type { Secrets } from "../k8s/secrets.js";

/** These hold our own fixed words, which stay even if a secret happens to equal one. */
const FIXED_WORDS = ["ability", "action", "by", "change", "check", "code", "risk", "risks", "severity", "warningCodes"];

/** A part of the report, with no secret in any of its text. */
export function redacted<T>(value: T, secrets: Secrets): T {
  if (typeof value === "string") return secrets.redact(value).replaceAll(UNKNOWN, "[unknown]") as T;
  if (Array.isArray(value)) return value.map((item: unknown) => redacted(item, secrets)) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, FIXED_WORDS.includes(key) ? item : redacted(item, secrets)]),
  ) as T;
}
