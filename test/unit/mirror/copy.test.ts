import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { copyArtifacts } from "../../../provider/mirror/copy.js";

function image(name: string): any {
  const blobs = [1, 2, 3].map((layer) => ({ digest: `${name}-${layer}`, size: 1 }));
  return { registry: "example.com", repository: name, manifest: { digest: name, children: [], blobs } };
}

test("an image's manifest follows its own blobs, without waiting for other images'", async () => {
  const stored: string[] = [];
  const target = {
    hasManifest: () => Promise.resolve(false),
    putBlob: (_, { digest }) => setImmediate().then(() => void stored.push(digest)),
    putManifest: (_, { digest }) => Promise.resolve(void stored.push(digest)),
    publish: () => Promise.resolve(),
  };
  await copyArtifacts([image("a"), image("b")], target, { parallel: 1, onProgress: () => undefined });
  assert.deepEqual(stored, ["a-1", "a-2", "a-3", "a", "b-1", "b-2", "b-3", "b"]);
});
