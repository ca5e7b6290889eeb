import assert from "node:assert/strict";
import { test } from "node:test";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { Secrets } from "../../../provider/k8s/secrets.js";

const base64 = (text: string) => Buffer.from(text).toString("base64");

test("a secret is redacted as it is, quoted, encoded and line by line", () => {
  const key = 'first line of the "key"\r\nsecond line of the key';
  const secrets = new Secrets([key]);
  for (const spelling of [key, JSON.stringify(key).slice(1, -1), base64(key), "second line of the key"])
    assert.equal(secrets.redact(`<${spelling}>`), "<[secret]>");
});

test("a secret that holds another, or is a part of the mask, is redacted whole", () => {
  assert.equal(new Secrets(["cret", "my-cret-value"]).redact("a my-cret-value, a cret"), "a [secret], a [secret]");
});

test("masking hides only the secret leaves, and hands them over by path", () => {
  const hidden = {};
  const value = { env: [{ name: "URL", value: "db://u:hunter2@host" }], port: 8443, replicas: 2 };
  assert.deepEqual(new Secrets(["hunter2", 8443]).mask(value, hidden), {
    env: [{ name: "URL", value: "[secret]" }],
    port: "[secret]",
    replicas: 2,
  });
  assert.deepEqual(hidden, { ".env[0].value": "db://u:hunter2@host", ".port": 8443 });
});

test("a short secret is hidden only where it is a whole value; an empty or unknown one nowhere", () => {
  assert.deepEqual(new Secrets(["on", "", UNKNOWN]).mask(["on", "one", "", UNKNOWN]), ["[secret]", "one", "", UNKNOWN]);
});

test("a Secret's data is secret unasked, and a ConfigMap's is not", () => {
  const secrets = new Secrets();
  secrets.addDataOf({ apiVersion: "v1", kind: "Secret", data: { a: base64("alpha") }, stringData: { b: "bravo" } });
  secrets.addDataOf({ apiVersion: "v1", kind: "ConfigMap", data: { c: "charlie" } });
  assert.equal(secrets.redact(`alpha ${base64("bravo")} charlie`), "[secret] [secret] charlie");
});

test("what is made from a source can hold only that source's secrets", () => {
  const reachable = new Secrets(["grafana", "hunter2"]).within({ env: [{ value: "db://u:hunter2@host" }] });
  assert.deepEqual(reachable.mask(["ghcr.io/grafana", "db://u:hunter2@host"]), ["ghcr.io/grafana", "[secret]"]);
});
