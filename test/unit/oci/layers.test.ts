import assert from "node:assert/strict";
import { after, test } from "node:test";
import { constants, gzipSync, zstdCompressSync } from "node:zlib";
import fc from "fast-check";
import { OlmError } from "../../../provider/common/errors.js";
import { readImageFiles } from "../../../provider/oci/index.js";
import { useScratch } from "../../support/catalog-servers-suite.js";
import { type Files, startRegistry, tarOf, type TestImage } from "../../support/registry.js";

useScratch();
const started = startRegistry();
after(async () => (await started).stop());

async function filesOf(image: TestImage, wanted = (_path: string) => true) {
  const { pinned } = await (await started).push("a:1", image);
  const { files } = await readImageFiles(pinned, {}, wanted);
  return Object.fromEntries([...files].map(([path, bytes]) => [path, Buffer.from(bytes).toString()]));
}

const skippableFrame = Buffer.from([0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 7, 7]);
const COMPRESSIONS: ((tar: Uint8Array) => Uint8Array)[] = [
  (tar) => tar,
  (tar) => gzipSync(tar),
  (tar) => Buffer.concat([gzipSync(tar.subarray(0, 700)), gzipSync(tar.subarray(700))]),
  (tar) => zstdCompressSync(tar),
  (tar) =>
    Buffer.concat([
      skippableFrame,
      zstdCompressSync(tar.subarray(0, 700), { params: { [constants.ZSTD_c_checksumFlag]: 1 } }),
      zstdCompressSync(tar.subarray(700)),
      skippableFrame,
    ]),
];

test("plain, gzip and zstd layers read alike, in one frame or several", async () => {
  const files = { same: "a".repeat(400_000), [`${"long/".repeat(60)}é`]: "b", empty: "" };
  for (const compress of COMPRESSIONS) assert.deepEqual(await filesOf({ layers: [files], compress }), files);
});

test("layers stack as unpacking them one after another would", async () => {
  const path = fc.array(fc.constantFrom("a", "b"), { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/"));
  const layer = fc.record({
    writes: fc.array(path, { maxLength: 3 }),
    removes: fc.array(path, { maxLength: 1 }),
    empties: fc.array(path, { maxLength: 1 }),
  });
  await fc.assert(
    fc.asyncProperty(
      fc.array(layer, { maxLength: 4 }),
      fc.constantFrom("", "./", "/"),
      fc.constantFrom(...COMPRESSIONS),
      async (changes, start, compress) => {
        const expected = new Map<string, string>();
        const drop = (prefix: string) =>
          [...expected.keys()].filter((key) => key.startsWith(prefix)).forEach((key) => expected.delete(key));
        const layers = changes.map(({ writes, removes, empties }, n): Files => {
          for (const folder of [...removes, ...empties]) drop(`${folder}/`);
          for (const file of writes) expected.set(`${file}/file`, `layer ${n}`);
          return [
            ...writes.map((file) => [`${start}${file}/file`, `layer ${n}`]),
            ...removes.map((folder) => [start + folder.replace(/\w$/, ".wh.$&"), ""]),
            ...empties.map((folder) => [`${start}${folder}/.wh..wh..opq`, ""]),
          ] as Files;
        });
        assert.deepEqual(await filesOf({ layers, compress }), Object.fromEntries(expected));
      },
    ),
    { seed: 3, numRuns: 40 },
  );
});

test("a file and a folder replace each other", async () => {
  const layers: Files[] = [
    { "a/b": "old", c: "old" },
    { a: "new", "c/": { type: "directory" }, "c/d": "new" },
  ];
  assert.deepEqual(await filesOf({ layers }), { a: "new", "c/d": "new" });
});

test("links lead to files and folders of the image, and nowhere else", async () => {
  const symlink = (linkname: string) => ({ type: "symlink" as const, linkname });
  const layers: Files[] = [
    { "data/x": "x", "data/y": symlink("x"), "etc/hostname": "inside" },
    { "data/z": "z", "m/hard": { type: "link", linkname: "data/z" }, "m/all": symlink("../data") },
    { "m/up": symlink("../../../etc/hostname"), "m/dangling": symlink("/absent") },
  ];
  assert.deepEqual(await filesOf({ layers }, (path) => path.startsWith("m/")), {
    "m/hard": "z",
    "m/all/x": "x",
    "m/all/y": "x",
    "m/all/z": "z",
    "m/up": "inside",
  });
  await assert.rejects(filesOf({ layers: [{ a: symlink("b"), b: symlink("a") }] }), /form a loop/);
});

test("a path that leaves the image is refused", async () => {
  for (const path of ["../a", "/../a", "a/../../b"])
    await assert.rejects(
      filesOf({ layers: [{ [path]: "" }] }, () => false),
      /leaves the image/,
    );
});

test("a layer that is cut short or changed is refused, or reads as it should", async () => {
  const files = { a: "a".repeat(2000), b: "b" };
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...COMPRESSIONS), fc.nat(), fc.boolean(), async (compress, position, cut) => {
      const damage = (tar: Uint8Array) => {
        const bytes = Buffer.from(compress(tar));
        bytes[position % bytes.length] ^= 0x55;
        return cut ? bytes.subarray(0, position % bytes.length) : bytes;
      };
      const result = await filesOf({ layers: [files], compress: damage }).catch((error: unknown) => error);
      if (result instanceof OlmError) assert.match(result.message, /is damaged/);
      else assert.deepEqual(result, files);
    }),
    { seed: 4, numRuns: 60 },
  );
});

test("an archive that ends inside a file is refused", async () => {
  const tar = (await tarOf({ a: "a".repeat(2000) })).subarray(0, 1024);
  for (const wanted of [true, false])
    await assert.rejects(
      filesOf({ layers: [{ tar }] }, () => wanted),
      /is damaged/,
    );
});

test("sizes past the limits are refused before they are read", async () => {
  const claiming = async (size: number) => {
    const tar = await tarOf({ big: "" });
    tar.write(size.toString(8).padStart(12, "0"), 124);
    const sum = tar
      .fill(" ", 148, 156)
      .subarray(0, 512)
      .reduce((total, byte) => total + byte);
    tar.write(sum.toString(8).padStart(6, "0"), 148);
    return { layers: [{ tar }] };
  };
  await assert.rejects(filesOf(await claiming(65 * 2 ** 20)), /big in .* over the limit of 64 MiB/);
  await assert.rejects(filesOf(await claiming(9 * 2 ** 30)), /unpacked, is over the limit of 8 GiB/);
  const registry = await started;
  const { config, layers } = await registry.push("a:1", { layers: [{}] });
  const { pinned } = registry.pushManifest("a:2", { config, layers: [{ ...layers[0], size: 3 * 2 ** 30 }] });
  await assert.rejects(
    readImageFiles(pinned, {}, () => true),
    /A layer of .* over the limit of 2 GiB/,
  );
});
