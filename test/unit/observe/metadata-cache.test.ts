import assert from "node:assert/strict";
import { test } from "node:test";
import { clusterOver } from "../../../provider/kube/cluster.js";
import { ApiError } from "../../../provider/kube/errors.js";
import { MetadataCache } from "../../../provider/observe/metadata-cache.js";
import { MemoryApiServer, memoryTransport } from "../../../sandbox/simulation/api-server/index.js";

const ref = (name) => ({ apiVersion: "v1", kind: "ConfigMap", namespace: "default", name });
const page = (names, token?) => ({
  metadata: { continue: token },
  items: names.map((name) => ({ metadata: { name, namespace: "default" } })),
});
const others = Array.from({ length: 2000 }, (_, n) => `other-${n}`);

for (const [title, pages, expected] of [
  ["a whole list tells of both", [page(["a"])], ["present", "absent"]],
  ["a short page isn't taken for the whole list", [page(["a"], "more"), page(["b"])], ["present", "present"]],
  ["a list that is cut short makes nothing absent", [page(["a", ...others], "more")], ["present", undefined]],
  ["a forbidden list tells nothing", [], [undefined, undefined]],
] as const) {
  test(title, async () => {
    const [server, left] = [new MemoryApiServer(), [...pages]];
    const transport = memoryTransport((request) => {
      if (!request.path.endsWith("/configmaps")) return server.handle(request, "program");
      if (left.length === 0) throw new ApiError(403, "ConfigMaps can't be listed.");
      return left.shift();
    });
    const cache = new MetadataCache(clusterOver(transport), 2);
    const found = await Promise.all(["a", "b"].map((name) => cache.listed(ref(name))));
    assert.deepEqual(
      found.map((each) => each?.is),
      expected,
    );
  });
}
