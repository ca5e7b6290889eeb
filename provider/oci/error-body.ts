import { objectsAt, parseQuietly, textAt } from "../common/json.js";
import { printable } from "../common/printable.js";

const LONGEST_BODY = 64 * 1024;
const LONGEST_QUOTE = 300;

interface Sent {
  readonly authorization?: string;
  readonly body?: unknown;
}

/** The credentials that a server could repeat in its answer. */
function secretsIn({ authorization = "", body }: Sent): string[] {
  const [scheme, value = ""] = authorization.split(" ");
  const password = scheme === "Basic" ? Buffer.from(value, "base64").toString().replace(/^.*?:/, "") : "";
  return [value, password, new URLSearchParams(typeof body === "string" ? body : "").get("refresh_token") ?? ""].filter(
    Boolean,
  );
}

/** The `errors` of the distribution protocol, on one short line with no credential. Any other body gives "". */
export async function quoteErrors(body: AsyncIterable<Buffer>, sent: Sent): Promise<string> {
  let bytes = Buffer.alloc(0);
  try {
    for await (const chunk of body) if ((bytes = Buffer.concat([bytes, chunk])).length > LONGEST_BODY) return "";
  } catch {
    return "";
  }
  const said = objectsAt(parseQuietly(bytes.toString()), "errors")
    .map((error) => [textAt(error, "code"), textAt(error, "message")].filter(Boolean).join(": "))
    .filter(Boolean)
    .join("; ");
  const masked = secretsIn(sent).reduce((text, secret) => text.replaceAll(secret, "[secret]"), said);
  // The query of a URL may be a signature.
  const line = printable(masked.replace(/\?\S+=\S+/g, "").replace(/\s+/g, " "));
  return line && ` It says "${line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE)}…` : line}".`;
}
