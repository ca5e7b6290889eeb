import * as pulumi from "@pulumi/pulumi";
import { digestOf } from "../provider/common/fingerprint.js";
import { hasUnknowns } from "../provider/common/unknown.js";
import { mayStandFor } from "../provider/decide/successors.js";
import { keyOf, type ObjectRef } from "../provider/k8s/objects.js";
import { Annotation, annotationOf } from "../provider/model/marks.js";
import type { Declaration } from "../provider/model/program.js";
import { readRecord } from "../provider/record/store.js";
import { stubFor, typeOf } from "../provider/resources/protocol.js";
import type { DynamicResource } from "./dynamic.js";
import { partsOf } from "./inputs.js";
import type { Outcome } from "./outcome.js";
import type { ProgramRun } from "./program-run.js";
import type { ExaminedOperand } from "./report-operand.js";

// Pulumi deletes a renamed resource even where it has skipped the new one, of which no provider hears. So the program
// tells the provider of each resource that doesn't hold what it declares once Pulumi is done with it.

/** The read has no parent, as a component that Pulumi has skipped isn't in the state. */
class DeclarationResource extends pulumi.CustomResource {
  constructor(declaration: Declaration) {
    const id = digestOf(declaration.urn).slice(-12);
    const props = { declared: JSON.stringify(declaration), __provider: stubFor("Declaration") };
    super(typeOf("Declaration"), `${declaration.urn.replace(/.*::/, "")}-${id}`, props, { id });
  }
}

async function knownOutput<T>(resource: DynamicResource, name: string): Promise<T | undefined> {
  const output = partsOf(resource.output<T>(name));
  // A failed registration is Pulumi's to report.
  return (await output.isKnown.catch(() => false)) ? ((await output.promise(false)) as T) : undefined;
}

export async function declareIfSkippedExtension(
  run: ProgramRun,
  planning: Promise<Outcome>,
  { claim, installation }: Record<"claim" | "installation", DynamicResource>,
): Promise<void> {
  if (run.preview || run.mocked) return;
  const [{ urn, package: name, record, plan, target }, token] = await Promise.all([
    planning,
    knownOutput<string>(claim, "token"),
    knownOutput(installation, "inventory"),
  ]);
  const isFirstInstall = plan !== undefined && target.cluster !== undefined && !plan.record;
  if (isFirstInstall || (token !== undefined && record?.claim === token)) return;
  const current = token && target.cluster && (await readRecord(target.cluster, name).catch(() => undefined));
  if (!current || current.claim !== token) new DeclarationResource({ urn, package: name });
}

export async function declareIfSkippedOperand(
  run: ProgramRun,
  preparing: Promise<{ readonly examined: ExaminedOperand }>,
  resource: DynamicResource,
): Promise<void> {
  if (run.mocked) return;
  const [{ examined }, token, ref] = await Promise.all([
    preparing,
    knownOutput<string>(resource, "token"),
    knownOutput<ObjectRef>(resource, "ref"),
  ]);
  const { declared, probe, client } = examined;
  if (ref && !hasUnknowns(declared) && mayStandFor(declared, ref)) {
    const probed = probe?.key === keyOf(ref) ? probe : undefined;
    if (probed && (!probed.live || annotationOf(probed.live, Annotation.operandToken) === token)) return;
    const live = await client?.get(ref, { metadataOnly: true }).catch(() => undefined);
    if (annotationOf(live, Annotation.operandToken) === token) return;
  }
  new DeclarationResource(declared);
}
