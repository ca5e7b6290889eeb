import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Spool } from "../../../provider/catalog/spool.js";

test("lines read back whole, be they shorter than a batch, as long or longer", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "olm-spool-"));
  const spool = new Spool(join(folder, "spool"));
  t.after(() => (spool.close(), rmSync(folder, { recursive: true })));
  const batch = 1 << 20;
  const lines = ["a", "é".repeat(batch / 2 - 2), "b", "c".repeat(batch - 1), "d", "e".repeat(batch), "", "f"];
  const extents = lines.map((line) => spool.append(line));
  extents.forEach((extent, n) => assert.ok(spool.read(extent).toString() === `${lines[n]}\n`, `line ${n}`));
});
