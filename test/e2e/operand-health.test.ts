import assert from "node:assert/strict";
import { test } from "node:test";
import { program } from "../support/installed.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { Scenario } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

test("a failed operand fails fast, with its operator's words", async () => {
  const operator = new Scenario(sandbox, "failing");
  operator.publish({ crds: [operator.crd()] });
  const statuses = {
    stalled: { conditions: [{ type: "Stalled", status: "True", reason: "NoDisk", message: "out of space" }] },
    named: { phase: "Error", message: "bad licence" },
  };
  const waitFors = {
    stalled: "Ready",
    named: { condition: "Ready", failWhen: { jsonPath: "{.status.phase}", equals: "Error" } },
  };
  const operands = Object.entries(waitFors).map(
    ([name, waitFor]) =>
      `new olm.Operand("${name}", { extension, timeoutSeconds: 86400, ...${JSON.stringify({ object: operator.widget(name), waitFor })} });`,
  );
  const stack = await Stack.create(
    sandbox,
    program(`const extension = new olm.Extension("failing", { stableSeconds: 0,
      catalogs: [new olm.Catalog("hub", ${JSON.stringify(operator.options.catalog)})] });\n${operands.join("\n")}`),
  );
  const reports = Object.entries(statuses).map(async ([name, status]) =>
    sandbox.patch(
      await waitFor(name, () => sandbox.get(operator.widget(name)).catch(() => undefined)),
      { status },
      "status",
    ),
  );
  const [output] = await Promise.all([stack.fails.up("--continue-on-error"), ...reports]);
  assert.match(output, /Widget default\/stalled failed: Stalled is True \(NoDisk: out of space\)/);
  assert.match(output, /Widget default\/named failed: \{\.status\.phase\} is "Error" \(bad licence\)/);
});
