import assert from "node:assert/strict";
import { test } from "node:test";
import { OlmError } from "../../../provider/common/errors.js";
import { blocker, Refusal, warning } from "../../../provider/model/findings.js";
import { reporting } from "../../../provider/resources/calls.js";
import { processHost } from "../../../provider/resources/host.js";
import { providerFor } from "../../../provider/resources/index.js";
import { INPUT_DIGESTS, stubFor } from "../../../provider/resources/protocol.js";
import { Session } from "../../../provider/resources/session.js";
import { unreachableConnection } from "../../../provider/resources/unreachable.js";
import { receiveRelayed } from "../../../provider/review/relay.js";

/** A handoff, and the rows that a report gets through it. */
async function listening() {
  const rows: string[] = [];
  const relayTo = await receiveRelayed(({ urn, findings }) => {
    rows.push(...findings.map(({ code, message }) => `${urn} [${code}] ${message}`));
    return Promise.resolve();
  });
  return { rows, handoff: { urn: "main", secrets: ["hunter2"], relayTo } };
}

const REFUSALS = [
  ["a newer state", { __provider: stubFor("Operand").replace(", 1)", ", 2)") }, {}, "written by a newer pulumi-olm"],
  ["an edited input", {}, { [INPUT_DIGESTS]: "{}", tags: "a" }, "A transform or ignoreChanges changed `tags`"],
  ["a new resource on a silent cluster", {}, { connection: unreachableConnection("No answer.") }, "it is new"],
] as const;

for (const [name, olds, inputs, words] of REFUSALS)
  test(`a check refuses ${name} with a code, and tells the report`, async () => {
    const { rows, handoff } = await listening();
    const provider: any = providerFor("Operand", 1);
    const { failures } = await provider.check(olds, { ...inputs, handoff: JSON.stringify(handoff) });
    assert.match(failures[0].reason, new RegExp(`${words}.* \\[operation-failed\\]$`));
    assert.match(rows.join("\n"), new RegExp(`^main \\[operation-failed\\] .*${words}.*$`));
  });

const refusal = new Refusal([blocker("object-not-ours", "It has hunter2.")]);
const FAILURES = [
  ["a preview's error", true, new OlmError("It has hunter2."), /^main \[operation-failed\] It has \[secret\]\.$/],
  ["an update's refusal", false, refusal, /^main \[object-not-ours\] It has \[secret\]\.$/],
  ["an update's error", false, new OlmError("A log."), /^main \[operation-failed\] The update failed here/],
  [
    "what wraps a refusal",
    false,
    new OlmError("A log.", { cause: refusal }),
    /^main \[object-not-ours\] The update failed here/,
  ],
] as const;

for (const [name, preview, error, row] of FAILURES)
  test(`the report's row for ${name}`, async () => {
    const { rows, handoff } = await listening();
    const call = reporting(new Session(processHost()), { ...handoff, preview }, (reporter) => {
      reporter.warn(warning("object-kept", "It keeps hunter2."));
      throw error;
    });
    await assert.rejects(call, { message: /It has \[secret\]|A log/ });
    assert.equal(rows.length, 2);
    assert.ok(rows.includes("main [object-kept] It keeps [secret]."));
    assert.match(rows.find((each) => !each.includes("object-kept")) ?? "", row);
  });
