// `htpasswd` and `bcrypt` salt anew in each render, so their hashes look generated. But one must change with its password.
import { fingerprint } from "../common/fingerprint.js";
import { withDecodedData } from "../model/generated.js";
import { Annotation, withAnnotations } from "../model/marks.js";
import type { Templated } from "./helm.js";

const HASH = /\$2a\$[\w$./]*/g;

function hashesIn(render: readonly Templated[], id: string): string[] {
  const object = render.find((each) => each.id === id)?.object;
  return (object && JSON.stringify(withDecodedData(object)).match(HASH)) ?? [];
}

/**
 * Marks each of `masked` that holds hashes of given passwords with a fingerprint of those, and lists the hashes that `first`
 * has for them. `unhashed` are two renders that show the passwords: one that differs between them is itself generated.
 */
export async function withHashesMarked(
  masked: readonly Templated[],
  first: readonly Templated[],
  unhashed: readonly (readonly Templated[])[],
  salt: string,
): Promise<{ marked: Templated[]; hashes: string[] }> {
  const hashes: string[] = [];
  const marked = masked.map(async ({ id, object }) => {
    const [passwords = [], others = []] = unhashed.map((render) => hashesIn(render, id));
    const isGiven = (_each: string, at: number): boolean => passwords[at] === others[at];
    const given = passwords.filter(isGiven);
    if (given.length === 0) return { id, object };
    hashes.push(...hashesIn(first, id).filter(isGiven));
    return { id, object: withAnnotations(object, { [Annotation.hashed]: await fingerprint(given, salt) }) };
  });
  return { marked: await Promise.all(marked), hashes };
}
