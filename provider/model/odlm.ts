import { parseQuietly } from "../common/json.js";

/** As ODLM does, text that spells a boolean or a JSON list becomes one. */
export function asBooleanOrList(text: string): unknown {
  return /^(true$|false$|\[)/.test(text) ? (parseQuietly(text) ?? text) : text;
}
