import { readBundleDirectory } from "../../provider/bundle/load.js";
import { OlmError } from "../../provider/common/errors.js";
import { validateCustomResource } from "../../provider/crd/index.js";
import { isCrd } from "../../provider/k8s/objects.js";
import { crdFor } from "../../provider/k8s/types.js";
import { pushCatalogOf } from "../images.js";
import type { Sandbox } from "../index.js";
import { costOf } from "./distant-cluster.js";
import type { Operator } from "./operators.js";
import { programFor } from "./ours.js";
import { TimedStack, type Timing } from "./timed-stack.js";

export interface OperandMeasurements {
  readonly kind: string;
  readonly crdBytes: number;
  readonly count: number;
  readonly ours: Timing;
  /** As many dynamic resources that do nothing. */
  readonly idle: Timing;
  /** The same in the stack that has the extension. */
  readonly idleBeside: Timing;
}

/** Installs an operator, and previews so many copies of the valid example that has the largest CRD. */
export async function measureOperands(
  sandbox: Sandbox,
  { package: name, directory, config, objects }: Operator,
  count: number,
): Promise<OperandMeasurements> {
  const [largest] = (await readBundleDirectory(directory)).examples
    .flatMap((example) => {
      const crd = crdFor(example, objects.filter(isCrd));
      const isValid = crd && validateCustomResource(crd, example).length === 0;
      return isValid ? { example, crdBytes: JSON.stringify(crd).length } : [];
    })
    .sort((a, b) => b.crdBytes - a.crdBytes);
  if (!largest) throw new OlmError(`${name} has no valid example to make operands of.`);
  const extension = programFor({ image: await pushCatalogOf(sandbox.registry, [directory]) }, { [name]: { config } });
  const stack = await TimedStack.create(sandbox, "operands", extension);
  await stack.run("up");
  const objectAt = `{ ...${JSON.stringify(largest.example)}, metadata: { name: "number-" + n } }`;
  const loop = `for (let n = 0; n < ${count}; n++)`;
  const idleProgram = `const { dynamic } = require("@pulumi/pulumi"), provider = { create: async () => ({ id: "none" }) };
${loop} new dynamic.Resource(provider, "number-" + n, ${objectAt});`;
  const previewWith = (resources: string): Promise<Timing> => {
    stack.write("index.js", `${extension}\n${resources}`);
    return stack.measure("firstPreview");
  };
  const idle = await TimedStack.create(sandbox, "idle", idleProgram);
  // The API server works on for seconds after the operator's CRDs have come.
  await costOf(sandbox, () => Promise.resolve());
  return {
    kind: largest.example.kind,
    crdBytes: largest.crdBytes,
    count,
    ours: await previewWith(
      `${loop} new olm.Operand("number-" + n, { extension: extensions[0], object: ${objectAt} });`,
    ),
    idle: await idle.measure("firstPreview"),
    idleBeside: await previewWith(idleProgram),
  };
}
