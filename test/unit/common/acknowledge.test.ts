import assert from "node:assert/strict";
import { test } from "node:test";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { acknowledgeShape, isAcknowledged } from "../../../provider/model/acknowledge.js";
import { blocker, note, warning } from "../../../provider/model/findings.js";

test("acknowledge refuses a slip, and takes a code that is no longer a warning", () => {
  const cases: [unknown, RegExp][] = [
    [["deprecated", "crd-breaks-objects", UNKNOWN], /^$/],
    [UNKNOWN, /^$/],
    ["deprecated", /must be a list/],
    [[1], /must be a non-empty string/],
    [["depreciated"], /^acknowledge\[0\] is no warning's code\. Did you mean "deprecated"\?$/],
    [["object-not-ours", "helm-release-not-retired"], /^$/],
  ];
  for (const [value, expected] of cases) assert.match(acknowledgeShape(value, "acknowledge").join(), expected);
});

test("an error isn't silenced by the code that it shares with a warning", () => {
  const findings = [warning, blocker, note].map((make) => make("crd-breaks-objects", "…"));
  assert.deepEqual(
    findings.map((finding) => isAcknowledged(finding, ["crd-breaks-objects"])),
    [true, false, false],
  );
});
