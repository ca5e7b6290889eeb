import * as pulumi from "@pulumi/pulumi";
import { OlmError } from "../provider/common/errors.js";
import { fields } from "../provider/common/shape.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import { dnsLabel } from "../provider/k8s/dns-names.js";
import { hasCode } from "../provider/kube/errors.js";
import { acknowledgeShape } from "../provider/model/acknowledge.js";
import { blockersFrom, hasErrors, invalidOptions, refuseOn, warning } from "../provider/model/findings.js";
import { errorText } from "../provider/model/print-findings.js";
import { readRecord } from "../provider/record/store.js";
import { begin, type PlannedComponent } from "./choose.js";
import type { Outcome } from "./outcome.js";
import { show } from "./program-run.js";
import { targetOf } from "./target.js";
import { upstreamOf } from "./upstream.js";

const shape = fields({ package: dnsLabel, acknowledge: acknowledgeShape });

async function lookUp({ resource, opts, run }: PlannedComponent, options: object, start: Outcome): Promise<Outcome> {
  refuseOn([...start.findings, ...invalidOptions(shape(options, ""))]);
  const target = await targetOf(resource, run);
  const upstream = await upstreamOf(resource, opts.dependsOn, target.connection);
  const found = { ...start, target, upstream };
  if (!target.cluster || start.package === UNKNOWN) return { ...found, tentative: !run.mocked };
  try {
    const record = await readRecord(target.cluster, start.package);
    if (record?.installed) return { ...found, record };
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    const doubt = `These credentials can't read the record of ${start.package}, so its outputs are empty and its operands' namespaces aren't checked. Allowing "get" on extensions.pulumi-olm.dev mends that.`;
    return { ...found, findings: [warning("record-unreadable", doubt)] };
  }
  if (upstream.pending) return { ...found, tentative: true };
  throw new OlmError(
    `${start.package} isn't installed on this cluster. Install it from its own stack first; \`kubectl get extensions.pulumi-olm.dev\` lists what is.`,
  );
}

/** Reads what another stack has installed. */
export async function referenceOutcome(component: PlannedComponent, args: unknown): Promise<Outcome> {
  const [options, start] = await begin<{ package?: string }>(component, args);
  const named = { ...start, package: options.package ?? component.name };
  const failed = (error: unknown): Outcome => ({ ...named, findings: blockersFrom(error) });
  const outcome = await lookUp(component, options, named).catch(failed);
  await show(outcome.findings, component.resource, outcome.acknowledged);
  if (!hasErrors(outcome.findings)) return outcome;
  // A reference has no resource whose check could end the run.
  await component.run.othersHaveReported();
  const cause = component.run.mocked ? errorText(outcome.findings) : "See the errors that are listed with it.";
  throw new pulumi.RunError(`Extension.get("${component.name}") failed. ${cause}`);
}
