import assert from "node:assert/strict";
import { test } from "node:test";
import { serverWords } from "../../../provider/k8s/server-words.js";

const widget = (spec: object) => ({ apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "main" }, spec });

test("no spelling of a value is shown, whether it is declared or live", () => {
  const spellings: [string, string][] = [
    ["db://app:pw@db?a=1&b=2", '"db://app:pw@db?a=1\\u0026b=2"'],
    ["open\u00a0sesame", '"open\\u00a0sesame"'],
    ["open\u00a0sesame", "open\u00a0sesame"],
    ["p@ss word", "p%40ss+word"],
    ["a&b", "a&amp;b"],
    ["swordfish", btoa("user:swordfish")],
    ["swordfish", "SWORDFISH"],
    ["swordfish", "swordf..."],
    ["swordfish", "[115 119 111 114 100]"],
    ["swordfish", Buffer.from("swordfish").toString("hex")],
    ["my dog & my old cat", "my dog \\u0026 my old cat"],
    ["first line\nsecond line", '-\t"first line\n+\tsecond line"'],
  ];
  for (const [password, spelling] of spellings)
    for (const side of ["live", "declared"])
      assert.equal(
        serverWords(`spec.password: Invalid value: ${spelling} must not change`, {
          [side]: widget({ password }),
          holdsSecret: true,
        }),
        "spec.password: Invalid value: [secret] must not change",
        spelling,
      );
});

test("who refuses, the object's name and fields, and plain words are shown", () => {
  const declared = widget({ size: 10, users: [{ password: "hunter2" }] });
  for (const words of [
    `admission webhook "v1.widgets.example.com" denied the request: a widget's size is at most 9`,
    `Widget.example.com "main" is invalid: spec.users[0].password: Required value`,
    `Internal error occurred: failed calling webhook "a.b.c": connection refused`,
  ])
    assert.equal(serverWords(words, { declared, holdsSecret: true }), words);
});

test("a Secret always holds one, and any other object loses only its undeclared values", () => {
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, data: { a: btoa("swordfish") } };
  assert.equal(serverWords("Secret login has swordfish", { live: secret }), "Secret login has [secret]");
  const [live, declared] = [widget({ old: "before", kept: "a/b" }), widget({ kept: "a/b" })];
  assert.equal(serverWords('"before" or "a/b" (^x$)', { live, declared }), '"[secret]" or "a/b" (^x$)');
});
