import assert from "node:assert/strict";
import { test } from "node:test";
import { toChart } from "../../../provider/chart/chart.js";
import { checkValues } from "../../../provider/chart/values.js";
import { UNKNOWN } from "../../../provider/common/unknown.js";

const schema = { properties: { replicas: { type: "integer" }, far: { $ref: "https://far.invalid/x.json" } } };
const db = { "charts/db/Chart.yaml": { name: "db", version: "1.0.0" }, "charts/db/values.schema.json": schema };
const optionalDb = {
  ...db,
  "Chart.yaml": { name: "app", version: "1.0.0", dependencies: [{ name: "db", condition: "db.enabled" }] },
};

const CASES: [title: string, files: object, config: unknown, said: RegExp][] = [
  ["of the wrong type", { "values.schema.json": schema }, { replicas: "two" }, /^render-invalid: .*config\.replicas/],
  ["unknown, or under a remote $ref", { "values.schema.json": schema }, { replicas: UNKNOWN, far: 1 }, /^$/],
  ["wrong for a subchart", db, { db: { replicas: [] } }, /^render-invalid: .*config\.db\.replicas/],
  ["wrong for a subchart that is off", optionalDb, { db: { replicas: [], enabled: false } }, /^$/],
  [
    "misspelt",
    { "values.yaml": { replicas: 1 } },
    { replicsa: 1 },
    /^config-key-unknown: .*config\.replicsa.*replicas/,
  ],
  ["no object", {}, [], /^render-invalid: config must be an object/],
];

for (const [title, files, config, said] of CASES)
  test(`values that are ${title}`, async () => {
    const all = Object.entries({ "Chart.yaml": { name: "app", version: "1.0.0" }, ...files });
    const chart = toChart(new Map(all.map(([path, content]) => [path, Buffer.from(JSON.stringify(content))])));
    const findings = await checkValues(chart, config);
    assert.match(findings.map(({ code, message }) => `${code}: ${message}`).join("\n"), said);
  });
