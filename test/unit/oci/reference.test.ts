import assert from "node:assert/strict";
import { test } from "node:test";
import { applyMirrors, parseReference, resolveImage } from "../../../provider/oci/index.js";

const digest = `sha256:${"a".repeat(64)}`;

test("references take Docker's defaults", () => {
  const cases = {
    busybox: "docker.io library/busybox latest -",
    "me/app:1": "docker.io me/app 1 -",
    "index.docker.io/app": "docker.io library/app latest -",
    "localhost/app": "localhost app latest -",
    "[::1]:5000/a/b__c:V1": "[::1]:5000 a/b__c V1 -",
    [`quay.io/a/b@${digest}`]: `quay.io a/b - ${digest}`,
    [`host:5000/a:1@${digest}`]: `host:5000 a 1 ${digest}`,
  };
  for (const [image, expected] of Object.entries(cases)) {
    const { registry, repository, tag = "-", digest = "-" } = parseReference(image);
    assert.equal([registry, repository, tag, digest].join(" "), expected);
  }
});

test("a bad reference says what is wrong, and hides a password", () => {
  const cases = {
    "": /repository/,
    "https://quay.io/a": /scheme/,
    [`docker://quay.io/a@${digest}`]: /scheme/,
    "quay.io/Upper": /lowercase/,
    "quay.io/a/../b": /repository/,
    "quay.io/a:": /tag/,
    "quay.io:99999/a": /host/,
    "quay.io/a@sha256:12": /64/,
    "me:can@ary@quay.io/a": /^Error: "quay.io\/a".*registry.credentials/,
  };
  for (const [image, reason] of Object.entries(cases)) assert.throws(() => parseReference(image), reason);
});

test("the longest mirror that ends on a boundary wins", () => {
  const mirrors = { "quay.io": "m/quay", "quay.io/a/": "m/a/", "quay.io/b/app": "m/app", "docker.io": "m/hub" };
  const cases = {
    "quay.io/a/app:1": "m/a/app:1",
    "quay.io/ab/app": "m/quay/ab/app",
    "quay.io/b/app:1": "m/app:1",
    [`quay.io/b/app@${digest}`]: `m/app@${digest}`,
    "quay.io:5000/a": "quay.io:5000/a",
    "quay.io.example/a": "quay.io.example/a",
    "busybox:1": "m/hub/library/busybox:1",
  };
  for (const [image, expected] of Object.entries(cases)) assert.equal(applyMirrors(image, mirrors), expected);
});

test("a reference with a digest is pinned as it is", async () => {
  assert.deepEqual(await resolveImage(`127.0.0.1:1/a:v1@${digest}`), { digest, pinned: `127.0.0.1:1/a@${digest}` });
});
