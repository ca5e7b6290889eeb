import { OlmError } from "../provider/common/errors.js";
import { canonicalJson } from "../provider/common/json.js";
import { hasUnknowns, UNKNOWN } from "../provider/common/unknown.js";
import { blockersOf } from "../provider/model/findings.js";
import { VIEW_KEYS } from "../provider/plan/view.js";
import type { ClaimHandoff, Handoff, InstallationHandoff } from "../provider/resources/protocol.js";
import type { PlannedComponent } from "./choose.js";
import { DynamicResource, inputsFrom } from "./dynamic.js";
import type { Outcome } from "./outcome.js";
import { ProgramRun } from "./program-run.js";

function handoffOf({ urn, secrets, acknowledged, blocked, facts }: Outcome, run: ProgramRun): Handoff {
  return {
    urn,
    relayTo: run.report?.relayTo,
    preview: run.preview,
    secrets: secrets.list(),
    acknowledged,
    blocked: blocked ? "it is blocked by the errors that are listed with its Extension or ExtensionSet" : undefined,
    cluster: facts && { identity: facts.identity, server: facts.server },
  };
}

function claimInputs(outcome: Outcome, run: ProgramRun): Record<string, unknown> {
  const { package: name, record, selection, target } = outcome;
  const { takeOverFrom } = selection?.request.options ?? {};
  const stacks = takeOverFrom === undefined ? undefined : outcome.facts?.records.map((each) => each.owner);
  const request = { package: name, owner: run.owner, takeOverFrom, stacks };
  const handoff: ClaimHandoff = {
    ...handoffOf(outcome, run),
    ...(name === UNKNOWN && { cluster: undefined }),
    request,
    record: record && { owner: record.owner, claim: record.claim },
  };
  return { package: name, connection: target.connection, handoff: JSON.stringify(handoff) };
}

function installationInputs(outcome: Outcome, run: ProgramRun): Record<string, unknown> {
  const { plan, record, selection, target } = outcome;
  const { updatePolicy, version = "" } = selection?.request.options ?? {};
  const handoff: InstallationHandoff = {
    ...handoffOf(outcome, run),
    change: run.preview ? undefined : plan?.change,
    work: plan?.work,
    repair: plan?.repair,
    isFirstInstall: plan && outcome.facts && !plan.record?.installed && !plan.record?.inventory.length,
    token: record?.installation?.token,
    held: !plan?.view,
    wouldKeep:
      target.connection === UNKNOWN && selection && !selection.fixed && updatePolicy !== "automatic"
        ? version
        : undefined,
  };
  const { inputs = {}, hidden = {} } = plan?.view ?? {};
  return {
    version: selection?.target.version ?? UNKNOWN,
    ...inputs,
    ...(outcome.unknown.includes("namespace") && { namespace: UNKNOWN }),
    package: outcome.package,
    connection: target.connection,
    secrets: hasUnknowns(inputs) ? UNKNOWN : canonicalJson(hidden),
    handoff: JSON.stringify(handoff),
  };
}

/** Registers an extension's Claim and Installation at once, so that `dependsOn` and previews see them. */
export function registerInstallation(
  { resource, name, opts, run }: PlannedComponent,
  planning: Promise<Outcome>,
): { claim: DynamicResource; installation: DynamicResource } {
  run.expect(planning);
  const outcome = planning.then(async (result) => {
    // Mocks run no provider, so the outputs must carry the errors.
    if (result.blocked && run.mocked)
      throw new OlmError([`Extension "${name}" is blocked.`, ...blockersOf(result.findings)]);
    if (result.blocked) await run.othersHaveReported();
    return result;
  });
  const upstream = outcome.then(({ dependencies, target }) => [...dependencies, target.provider]);
  const claim = new DynamicResource(
    "Claim",
    name,
    {
      ...inputsFrom(
        outcome.then((result) => claimInputs(result, run)),
        ["package"],
        ["connection", "handoff"],
      ),
      token: undefined,
    },
    { parent: resource, inherited: opts, dependsOn: upstream },
  );
  const inputs = inputsFrom(
    outcome.then((result) => installationInputs(result, run)),
    ["package", ...VIEW_KEYS],
    ["connection", "secrets", "handoff"],
  );
  const installation = new DynamicResource(
    "Installation",
    name,
    { ...inputs, inventory: undefined, conditions: undefined },
    {
      parent: resource,
      inherited: opts,
      dependsOn: upstream.then((others) => [claim, ...others]),
      // A refresh that finds drift prints every output, changed or not.
      hideDiffs: ["inventory", "conditions"],
    },
  );
  return { claim, installation };
}
