import assert from "node:assert/strict";
import { test } from "node:test";
import { withPlaceholders } from "../../../provider/chart/differences.js";
import { generatedIn, withGenerated } from "../../../provider/model/generated.js";

const holding = (text: string) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, data: { text } });
const pem = (body: string) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----`;

const CASES: [title: string, render: (value: string) => string, masked: string][] = [
  ["a whole value", (value) => value, "[generated 0]"],
  ["a password in an address", (value) => `pg://app:${value}@db/main`, "pg://app:[generated 0]@db/main"],
  ["a path below a host", (value) => `a.example.com/${value}`, "a.example.com/[generated 0]"],
  ["a host in a domain", (value) => `https://${value}.example.com`, "https://[generated 0].example.com"],
  [
    "one line of a file",
    (value) => `port: 1\ntoken: "${value}"\nlevel: 2`,
    'port: 1\ntoken: "[generated 0]"\nlevel: 2',
  ],
  ["a certificate in a file", (value) => `ca=${pem(value)}\nport=1`, "ca=[generated 0]\nport=1"],
];

for (const [title, render, expected] of CASES)
  test(`${title} is masked, and is found again in what the cluster has`, () => {
    const [first, second] = ["Ab12Cd34", "zY98xW76"].map((value) => [{ id: "a", object: holding(render(value)) }]);
    const {
      masked: [{ object }],
      values,
    } = withPlaceholders(first, second);
    assert.deepEqual(object, holding(expected));
    assert.deepEqual(withGenerated(object, values), first[0].object);
    const live = holding(render("kept5678"));
    assert.deepEqual(
      withGenerated(
        object,
        generatedIn(object, live).map(([, value]) => value),
      ),
      live,
    );
  });
