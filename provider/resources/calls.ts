import type { dynamic } from "@pulumi/pulumi";
import { messageOf, OlmError } from "../common/errors.js";
import { isObject, parseJson, parseQuietly, type JsonObject } from "../common/json.js";
import { plain } from "../common/plain.js";
import { UNKNOWN } from "../common/unknown.js";
import { Secrets } from "../k8s/secrets.js";
import { blocker, blockersFrom, Refusal, withoutSecrets, type Finding } from "../model/findings.js";
import type { FindingCode } from "../model/findings-table.js";
import { errorText } from "../model/print-findings.js";
import { CAUSE_LEFT_OUT } from "../review/failure.js";
import { relay } from "../review/relay.js";
import { EngineReporter } from "./engine.js";
import type { Handoff } from "./protocol.js";
import type { Session } from "./session.js";
import type { Inputs, State } from "./state.js";

/** A failure travels in an HTTP/2 header, which has a size limit. */
const LONGEST_ERROR = 6000;

/** A failure after which Pulumi must still save the resource. */
export class PartialFailure extends OlmError {
  constructor(
    cause: unknown,
    readonly id: string,
    readonly state: object,
  ) {
    super(messageOf(cause), { cause });
  }
}

/** The host also prints "<error>: <stack>", which would repeat the message. */
function printableError(message: string): Error {
  return Object.assign(new Error(message), { stack: "see the error", toString: () => "pulumi-olm" });
}

type Source = Pick<Handoff, "urn" | "secrets" | "acknowledged" | "relayTo" | "preview">;

async function tellReport(
  { urn, acknowledged, relayTo }: Source,
  all: readonly Finding[],
  secrets: Secrets,
): Promise<void> {
  // The report has the errors that block a resource from the program itself.
  const findings = withoutSecrets(all, secrets).filter(({ code }) => code !== "resource-blocked");
  if (relayTo && findings.length > 0) await relay(relayTo, { urn: urn || undefined, findings, acknowledged });
}

function forEngine(error: unknown, reporter: EngineReporter, stub: unknown): Error {
  const errors = blockersFrom(error, "operation-failed");
  reporter.findings.push(...errors);
  let message = errorText(errors, reporter);
  if (message.length > LONGEST_ERROR) {
    reporter.show(...errors);
    message = `${message.slice(0, 200)}… (in full in the error above)`;
  }
  const partial = error instanceof PartialFailure && {
    id: error.id,
    properties: plain({ ...error.state, __provider: stub }),
    reasons: [message],
  };
  return Object.assign(printableError(message), partial);
}

/** Runs one provider call, with its messages shown and its errors made fit to print. A `PartialFailure` needs `stub`. */
export async function reporting<T>(
  session: Session,
  source: Source,
  call: (reporter: EngineReporter) => T | Promise<T>,
  stub?: unknown,
): Promise<T> {
  if (source.relayTo) session.report = { relayTo: source.relayTo, preview: source.preview };
  const reporter = new EngineReporter(session.host.log, source.urn, new Secrets(source.secrets), source.acknowledged);
  let mayQuote = true;
  try {
    const result = await call(reporter);
    return result && plain(result);
  } catch (error) {
    // A refusal says only what a preview would.
    mayQuote = session.report?.preview === true || error instanceof Refusal;
    throw forEngine(error, reporter, stub);
  } finally {
    await reporter.flush();
    const findings = reporter.findings.map((each) =>
      mayQuote || each.severity !== "error" ? each : { ...each, message: CAUSE_LEFT_OUT },
    );
    await tellReport({ ...source, ...session.report }, findings, reporter.secrets);
  }
}

export function fromState<T>(
  session: Session,
  state: State,
  call: (reporter: EngineReporter) => Promise<T>,
): Promise<T> {
  return reporting(session, { urn: state.messagesTo, secrets: [] }, call);
}

export function stateFor({ connection }: Inputs, { cluster, urn }: Handoff): State {
  return { connection, clusterIdentity: cluster?.identity, clusterServer: cluster?.server, messagesTo: urn };
}

export function splitHandoff<T extends Handoff>({ handoff, ...inputs }: Inputs): { inputs: Inputs; handoff: T } {
  const parsed: unknown = handoff && handoff !== UNKNOWN ? parseJson(handoff) : undefined;
  if (!isObject(parsed))
    throw new OlmError("The input `handoff` is missing. A transform or ignoreChanges must leave it as it is.");
  return { inputs, handoff: parsed as unknown as T };
}

/** What `check` answers to refuse a resource. */
export async function refusal(
  inputs: Inputs,
  errors: readonly Finding[],
  handoff: Handoff,
): Promise<dynamic.CheckResult<Inputs>> {
  const secrets = new Secrets(handoff.secrets);
  await tellReport(handoff, errors, secrets);
  return { inputs, failures: [{ property: "", reason: errorText(errors, { secrets }) }] };
}

function sourceIn(handoff: unknown): Source {
  const given = typeof handoff === "string" ? parseQuietly(handoff) : undefined;
  return { urn: "", secrets: [], ...(isObject(given) && given) };
}

/** The same for a `check` that comes before the resource's own. */
export function refusalOf(olds: JsonObject, { handoff }: JsonObject, error: Finding): Promise<dynamic.CheckResult> {
  return refusal(olds as Inputs, [error], sourceIn(handoff));
}

/** Gives an error its row in the report, by the input `handoff` of its resource. */
export function reportError(handoff: unknown, error: Finding): Promise<void> {
  const source = sourceIn(handoff);
  return tellReport(source, [error], new Secrets(source.secrets));
}

/** A failure outside any call that `reporting` runs. */
export function engineError(code: FindingCode, message: string): Error {
  return printableError(errorText([blocker(code, message)]));
}
