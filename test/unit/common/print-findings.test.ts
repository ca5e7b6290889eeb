import assert from "node:assert/strict";
import { test } from "node:test";
import { OlmError } from "../../../provider/common/errors.js";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { blocker, blockersFrom, note, Refusal, warning } from "../../../provider/model/findings.js";
import { errorText, printFindings } from "../../../provider/model/print-findings.js";

test("every finding prints its code on its first line, and the errors come last as one", () => {
  const findings = [
    blocker("patch-invalid", "No."),
    warning("check-deferred", "Apply:\nkind: Role"),
    warning("deprecated", "Old."),
    note("upgrade-path", "1, 2."),
    blocker("render-invalid", "Nor this."),
  ];
  assert.deepEqual(
    printFindings(findings, (severity, text) => `${severity}: ${text}`, { acknowledged: ["deprecated"] }),
    [
      "warning: Apply: [check-deferred]\nkind: Role",
      "info: 1, 2. [upgrade-path]",
      "error: - No. [patch-invalid]\n- Nor this. [render-invalid]",
    ],
  );
});

test("the warnings of one code are one message, and notes stay apart", () => {
  const findings = ["A.", "B."].flatMap((text) => [warning("deprecated", text), note("upgrade-path", text)]);
  assert.deepEqual(
    printFindings(findings, (severity, text) => `${severity}: ${text}`),
    ["warning: - A. [deprecated]\n- B. [deprecated]", "info: A. [upgrade-path]", "info: B. [upgrade-path]"],
  );
});

test("the code doesn't split a secret of several lines", () => {
  const secrets = new Secrets(["first line\nsecond line"]);
  const text = errorText([blocker("patch-invalid", "Not first line\nsecond line.")], { secrets });
  assert.equal(text, "Not [secret]. [patch-invalid]");
});

test("a thrown error keeps its findings' codes, or gets the general one", () => {
  const refusal = new Refusal([warning("deprecated", "Old."), blocker("patch-invalid", "No.")]);
  const cases: [unknown, string][] = [
    [refusal, "No. [patch-invalid]"],
    [new OlmError("No. It was rolled back.", { cause: refusal }), "No. It was rolled back. [patch-invalid]"],
    [new Error("Down."), "Down. [operation-failed]"],
  ];
  for (const [error, expected] of cases) assert.equal(errorText(blockersFrom(error, "operation-failed")), expected);
});

test("an error's waiver is its row's", () => {
  assert.equal(blocker("crd-breaks-objects", "…").waivedBy, "crdSafety");
  assert.equal(blocker("olm-mid-install", "…").waivedBy, undefined);
});
