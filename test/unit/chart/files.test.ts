import assert from "node:assert/strict";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { toChart } from "../../../provider/chart/chart.js";
import { readChartFiles } from "../../../provider/chart/files.js";
import { useScratch } from "../../support/catalog-servers-suite.js";
import { writeChart } from "../../support/charts.js";

const { folder } = useScratch();
const METADATA = "name: app\nversion: v1.2.3\n";
const read = async (path: string) => toChart(await readChartFiles(path));

async function archive(...entries: [header: any, content?: string][]) {
  const packed = pack();
  for (const [header, content] of [[{ name: "app/Chart.yaml" }, METADATA], ...entries]) packed.entry(header, content);
  packed.finalize();
  const path = join(folder(), "app.tgz");
  writeFileSync(path, gzipSync(await buffer(packed)));
  return path;
}

test("a chart is the same as a folder, with Windows line endings and ignored files, and as an archive", async () => {
  const packed = await read(
    await archive([{ name: "app/values.yaml" }, "a: 1\n"], [{ name: "app/.helmignore" }, "*.bak\n"]),
  );
  const files = { "Chart.yaml": METADATA, "values.yaml": "a: 1\r\n", ".helmignore": "*.bak\n", "old.bak": "x" };
  assert.deepEqual(
    [packed.version, (await read(writeChart(folder(), "", "", files))).digest],
    ["1.2.3", packed.digest],
  );
});

test("a faulty chart is refused with its cause", async () => {
  const linking = writeChart(folder(), "app", "1.0.0", {});
  symlinkSync(folder(), join(linking, "outside"));
  const needy = { "Chart.yaml": { name: "app", version: "1.0.0", dependencies: [{ name: "db" }] } };
  const cases: [string, RegExp][] = [
    [await archive([{ name: "app/../../x" }, ""]), /leaves its folder/],
    [await archive([{ name: "/etc/x" }, ""]), /leaves its folder/],
    [await archive([{ name: "app/x", type: "symlink", linkname: "/etc" }]), /holds the link "app\/x"/],
    [await archive([{ name: "app/large" }, "x".repeat(6 * 2 ** 20)]), /large is larger than 5 MiB/],
    [await archive([{ name: `app/${"d/".repeat(40)}x` }, ""]), /more than 30 folders/],
    [linking, /outside is a link to a file outside the chart/],
    [writeChart(folder(), "", "", needy), /lacks its dependencies db\. Run `helm dependency build`/],
    [writeChart(folder(), "app", "latest", {}), /a version such as/],
    [folder(), /has no Chart\.yaml/],
  ];
  for (const [path, expected] of cases) await assert.rejects(read(path), expected);
});
