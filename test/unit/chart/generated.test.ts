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

const CHANGED: [title: string, wanted: string, live: string, found: string[]][] = [
  ["the user of an address", "pg://svc:[generated 0]@db/main", "pg://app:kept@old/main", ["kept"]],
  ["an earlier setting", "host=new password=[generated 0] ssl=on", "host=old password=kept ssl=on", ["kept"]],
  ["an earlier field", '{"host":"new","token":"[generated 0]"}', '{"host":"old","token":"kept"}', ["kept"]],
  ["the indentation", "auth:\n    token: [generated 0]", "auth:\n  token: kept", ["kept"]],
  ["one of two alike", "h=1 key=[generated 0]\nh=2 key=[generated 1]", "h=3 key=one\nh=4 key=two", ["one", "two"]],
  ["the key", "db.password=[generated 0]", "admin.password=changeme", []],
  ["the kind of an address", "pg://app:[generated 0]@db", "redis://app:changeme@db", []],
  ["the number of such keys", "h=1 key=[generated 0]\nh=2 key=fixed", "h=3 key=fixed", []],
];

for (const [title, wanted, live, found] of CHANGED)
  test(`a value is ${found.length > 0 ? "kept" : "not mistaken for another"} when ${title} has changed`, () => {
    assert.deepEqual(generatedIn(holding(wanted), holding(live)), [...found.entries()]);
  });
