import { request } from "node:http";
import { text } from "node:stream/consumers";
import type { KubeObject } from "../../provider/k8s/objects.js";

/** Whole objects as the API server gave them, by their API path. */
export type StoredObjects = Readonly<Record<string, KubeObject>>;

/** Built-in kinds are stored without their group, but for CRDs. */
function etcdKeyOf(path: string, { apiVersion, metadata }: KubeObject): string {
  const [group = ""] = apiVersion.split("/").slice(0, -1);
  const plural = path.split("/").at(-2);
  const builtIn = !group.includes(".") || (group.endsWith(".k8s.io") && plural !== "customresourcedefinitions");
  const collection = builtIn ? (plural === "services" ? "services/specs" : plural) : `${group}/${plural}`;
  return ["/registry", collection, metadata.namespace, metadata.name].filter(Boolean).join("/");
}

/**
 * Writes objects into etcd before the API server starts, which reads JSON there as well as its own encoding. Unlike a
 * create, this keeps their UIDs, managed fields and status.
 */
export async function restoreObjects(socketPath: string, objects: StoredObjects): Promise<void> {
  const base64 = (value: string): string => Buffer.from(value).toString("base64");
  for (const [path, object] of Object.entries(objects)) {
    const body = JSON.stringify({ key: base64(etcdKeyOf(path, object)), value: base64(JSON.stringify(object)) });
    await new Promise((resolve, reject) => {
      request({ socketPath, method: "POST", path: "/v3/kv/put" }, (response) => {
        const refuse = (answer: string): void => reject(new Error(`etcd didn't store ${path}: ${answer}`));
        text(response).then(response.statusCode === 200 ? resolve : refuse, reject);
      })
        .on("error", reject)
        .end(body);
    });
  }
}
