import * as pulumi from "@pulumi/pulumi";
import type { Finding } from "../provider/model/findings.js";
import { printFindings, type Audience } from "../provider/model/print-findings.js";

/** Prints findings in Pulumi's display. Those that the report doesn't have yet go through `show`. */
export async function log(
  findings: readonly Finding[],
  resource?: pulumi.Resource,
  audience?: Audience,
): Promise<void> {
  const write = (severity: Finding["severity"], text: string): Promise<void> =>
    pulumi.log[severity === "warning" ? "warn" : severity](text, resource);
  await Promise.all(printFindings(findings, write, audience));
}
