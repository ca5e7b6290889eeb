import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, OlmError } from "../common/errors.js";
import { compareText, dig, objectsAt, textAt, textsAt } from "../common/json.js";
import { fields, listOf, oneOf, rule } from "../common/shape.js";
import { readTextFile } from "../common/text.js";
import { parseYamlDocuments } from "../common/yaml.js";
import type { MirrorRule } from "./options.js";

/** OpenShift's kinds. oc-mirror v2 writes the first two, and v1 the last. */
export const MIRROR_SET_KINDS = [
  { apiVersion: "config.openshift.io/v1", kind: "ImageDigestMirrorSet", field: "imageDigestMirrors", only: "digest" },
  { apiVersion: "config.openshift.io/v1", kind: "ImageTagMirrorSet", field: "imageTagMirrors", only: "tag" },
  {
    apiVersion: "operator.openshift.io/v1alpha1",
    kind: "ImageContentSourcePolicy",
    field: "repositoryDigestMirrors",
    only: "digest",
  },
] as const;

export type MirrorSetKind = (typeof MIRROR_SET_KINDS)[number];

const location = rule(
  "a registry with an optional path, such as quay.io/example",
  (value) => typeof value === "string" && /^(\*\.)?[\w.:[\]-]+(\/[\w.-]+)*$/.test(value),
);

/** As strict as the API server, since a mistyped `mirrorSourcePolicy` would let the source be contacted. */
const entryShape = fields(
  {
    source: location,
    mirrors: listOf(location),
    mirrorSourcePolicy: oneOf(["AllowContactingSource", "NeverContactSource"]),
  },
  { required: ["source"] },
);

export function rulesOfMirrorSet(set: unknown, { kind, field, only }: MirrorSetKind): MirrorRule[] {
  const rules = objectsAt(set, "spec", field).map((entry) => ({
    origin: `${kind} ${textAt(set, "metadata", "name") ?? ""}`.trim(),
    prefix: textAt(entry, "source") ?? "",
    mirrors: textsAt(entry, "mirrors").map((mirror) => ({ location: mirror, only })),
    blocked: entry.mirrorSourcePolicy === "NeverContactSource",
  }));
  // OpenShift passes over an entry that has no mirror, whatever its policy.
  return rules.filter(({ mirrors }) => mirrors.length > 0);
}

/** The rules of each mirror set in a file. oc-mirror writes catalogs and signatures beside them, which are passed over. */
function setsIn(file: string): MirrorRule[][] {
  const documents = parseYamlDocuments(readTextFile(file), file);
  const objects = documents.flatMap((one) => (textAt(one, "kind")?.endsWith("List") ? objectsAt(one, "items") : [one]));
  return objects.flatMap((object) => {
    const type = MIRROR_SET_KINDS.find(({ kind }) => kind === textAt(object, "kind"));
    if (!type) return [];
    const problems = fields({ [type.field]: listOf(entryShape) })(dig(object, "spec") ?? null, "spec");
    if (problems.length > 0) throw new OlmError(problems.map((problem) => `${file}: ${type.kind}: ${problem}`));
    return [rulesOfMirrorSet(object, type)];
  });
}

async function filesAt(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const names = (await readdir(path)).filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name));
  return names.sort(compareText).map((name) => join(path, name));
}

async function rulesAt(path: string): Promise<MirrorRule[]> {
  const fix = "Name oc-mirror's cluster-resources folder, or a file in it.";
  try {
    const sets = (await filesAt(path)).flatMap(setsIn);
    if (sets.length === 0) throw new OlmError(`${path} holds no mirror set. ${fix}`);
    return sets.flat();
  } catch (error) {
    throw error instanceof OlmError
      ? error
      : new OlmError(`The mirror sets can't be read: ${messageOf(error)}. ${fix}`);
  }
}

/** The mirror sets in files and folders. */
export async function readMirrorSets(paths: readonly string[] = []): Promise<MirrorRule[]> {
  return (await Promise.all([...new Set(paths)].map(rulesAt))).flat();
}
