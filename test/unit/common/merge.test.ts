import assert from "node:assert/strict";
import { test } from "node:test";
import { mergePatch, mergePlain } from "../../../provider/k8s/merge.js";

test("objects merge, null deletes, and the base is left alone", () => {
  for (const merge of [mergePatch, mergePlain]) {
    const base = { a: { b: 1, c: 2 }, args: ["x"], big: {} };
    const merged = merge(base, { a: { b: null, d: { e: null, f: 1 } }, args: ["y"], big: undefined });
    assert.deepEqual(merged, { a: { c: 2, d: { f: 1 } }, args: ["y"], big: {} });
    assert.deepEqual(base, { a: { b: 1, c: 2 }, args: ["x"], big: {} });
    assert.equal(merged.big, base.big);
  }
});

test("named lists merge by item, but not in a plain merge", () => {
  const base = {
    containers: [
      { name: "a", image: "1" },
      { name: "b", image: "2" },
    ],
  };
  const patch = { containers: [{ name: "b", tty: true }, { name: "c" }] };
  assert.deepEqual(mergePatch(base, patch).containers, [
    base.containers[0],
    { name: "b", image: "2", tty: true },
    { name: "c" },
  ]);
  assert.deepEqual(mergePlain(base, patch), patch);
  assert.deepEqual(mergePatch(base, { containers: [{ name: "a", $patch: "delete" }] }).containers, [
    base.containers[1],
  ]);
  assert.deepEqual(mergePatch(base, { containers: [] }).containers, []);
  assert.deepEqual(mergePatch({ a: { b: 1 } }, { a: { $patch: "replace", c: 2 } }), { a: { c: 2 } });
});

test("a variable or volume keeps one source", () => {
  const base = { env: [{ name: "A", valueFrom: {} }], volumes: [{ name: "v", emptyDir: {} }] };
  const patch = { env: [{ name: "A", value: "1" }], volumes: [{ name: "v", secret: { secretName: "s" } }] };
  assert.deepEqual(mergePatch(base, patch), patch);
});

test("mounts match by path, else by name; ports by name, else by number", () => {
  const base = { volumeMounts: [{ name: "a", mountPath: "/a" }], ports: [{ name: "web", port: 80 }] };
  for (const volumeMounts of [
    [{ name: "b", mountPath: "/a" }],
    [{ name: "a", mountPath: "/b" }],
    [
      { name: "a", mountPath: "/a" },
      { name: "a", mountPath: "/b" },
    ],
  ])
    assert.deepEqual(mergePatch(base, { volumeMounts }).volumeMounts, volumeMounts);
  assert.deepEqual(mergePatch(base, { ports: [{ port: 80, nodePort: 1 }] }).ports, [
    { name: "web", port: 80, nodePort: 1 },
  ]);
});
