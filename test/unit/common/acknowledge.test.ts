import assert from "node:assert/strict";
import { test } from "node:test";
import { acknowledgeShape, isAcknowledged, withCode } from "../../../provider/common/acknowledge.js";
import { blocker, note, warning } from "../../../provider/common/findings.js";
import { UNKNOWN } from "../../../provider/common/unknown.js";

test("acknowledge takes only the codes that it can silence", () => {
  const cases: [unknown, RegExp][] = [
    [["deprecated", "crd-breaks-objects", UNKNOWN], /^$/],
    [UNKNOWN, /^$/],
    ["deprecated", /must be a list/],
    [[1], /must be a non-empty string/],
    [["depreciated"], /^acknowledge\[0\] is no warning's code\. Did you mean "deprecated"\?$/],
    [["zzzzzzzz"], /in square brackets/],
    [["object-not-ours"], /only warnings can be silenced/],
    [["drift-found"], /always printed/],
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

test("the code leaves the lines that are there to be copied alone", () => {
  assert.equal(withCode(warning("check-deferred", "Apply:\nkind: Role")), "Apply: [check-deferred]\nkind: Role");
});
