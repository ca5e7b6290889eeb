import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inc } from "semver";
import { OlmError } from "../../provider/common/errors.js";
import { objectsAt, textAt, type JsonObject } from "../../provider/common/json.js";
import { decodeText } from "../../provider/common/text.js";
import { parseYamlDocuments } from "../../provider/common/yaml.js";
import { mergePlain } from "../../provider/k8s/merge.js";

/** An annotation that only the next version's pods have. */
export const NEXT_VERSION_MARK = "example.com/next-version";

function nextCsv(csv: JsonObject, packageName: string): JsonObject {
  const version = inc(textAt(csv, "spec", "version") ?? "", "patch");
  if (!version) throw new OlmError(`The version of ${packageName} has no next one.`);
  const template = { metadata: { annotations: { [NEXT_VERSION_MARK]: version } } };
  const deployments = objectsAt(csv, "spec", "install", "spec", "deployments").map((deployment) =>
    mergePlain(deployment, { spec: { template } }),
  );
  return mergePlain(csv, {
    metadata: { name: `${packageName}.v${version}` },
    spec: { version, replaces: textAt(csv, "metadata", "name"), install: { spec: { deployments } } },
  });
}

/** Few packages come with two versions, so this makes a patch release of a bundle: the same objects, with new pods. */
export function writeNextVersion(directory: string, packageName: string, target: string): void {
  for (const part of ["manifests", "metadata"]) cpSync(join(directory, part), join(target, part), { recursive: true });
  for (const name of readdirSync(join(target, "manifests"))) {
    const path = join(target, "manifests", name);
    const text = decodeText(readFileSync(path), path);
    if (!text.includes("ClusterServiceVersion")) continue;
    const documents = parseYamlDocuments(text, path).map((document) =>
      textAt(document, "kind") === "ClusterServiceVersion" ? nextCsv(document as JsonObject, packageName) : document,
    );
    writeFileSync(path, documents.map((document) => JSON.stringify(document)).join("\n---\n"));
  }
}
