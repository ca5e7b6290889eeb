import { createRequire } from "node:module";
import type * as Grpc from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { GetRootResourceRequest, LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import type { Reporter } from "../apply/reporter.js";
import { printable } from "../common/printable.js";
import type { Secrets } from "../k8s/secrets.js";
import type { Finding } from "../model/findings.js";
import { printFindings } from "../model/print-findings.js";

const REPEAT_AFTER = 20_000;
const WARNING_DELAY = 10_000;
const WATCH_INTERVAL = 2000;

export type EngineLog = (
  severity: Finding["severity"],
  urn: string,
  text: string,
  ephemeral: boolean,
) => Promise<unknown>;

/** `pulumi.log` isn't connected in a provider's process, so this calls the engine itself. */
export function engineLog(address: string): EngineLog {
  // The client accepts credentials only from its own copy of gRPC.
  const grpc = createRequire(require.resolve("@pulumi/pulumi"))("@grpc/grpc-js") as typeof Grpc;
  // gRPC follows proxy variables even to a loopback address, where no proxy can reach the engine.
  const engine = new EngineClient(address, grpc.credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
  // A provider that outlived a killed CLI would go on writing, unseen, and hold its locks.
  const exitIfOrphaned = (error: Grpc.ServiceError | null): void =>
    void (error?.code === grpc.status.UNAVAILABLE && process.exit(1));
  setInterval(() => engine.getRootResource(new GetRootResourceRequest(), exitIfOrphaned), WATCH_INTERVAL).unref();
  const levels = { info: LogSeverity.INFO, warning: LogSeverity.WARNING, error: LogSeverity.ERROR };
  return (severity, urn, text, ephemeral) => {
    const request = new LogRequest().setSeverity(levels[severity]).setMessage(text).setUrn(urn).setEphemeral(ephemeral);
    return new Promise((done) => engine.log(request, done));
  };
}

/** Shows a resource's progress and warnings in Pulumi's display, without its secrets. */
export class EngineReporter implements Reporter {
  /** Those of this call, for the report. */
  readonly findings: Finding[] = [];
  private readonly shown = new Map<string, number>();
  private readonly held: Finding[] = [];
  private sent: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly send: EngineLog,
    private readonly urn: string,
    readonly secrets: Secrets,
    readonly acknowledged: readonly string[] = [],
  ) {}

  progress(text: string): void {
    if (Date.now() - (this.shown.get(text) ?? 0) < REPEAT_AFTER) return;
    this.shown.set(text, Date.now());
    this.log("info", printable(this.secrets.redact(text)), true);
  }

  show(...more: Finding[]): void {
    const findings = [...this.held.splice(0), ...more];
    this.findings.push(...findings);
    printFindings(findings, (severity, text) => this.log(severity, text), this);
  }

  /** They wait a little for more, so that those of one code are one message. */
  warn(...warnings: Finding[]): void {
    if (this.held.length === 0) setTimeout(() => this.show(), WARNING_DELAY).unref();
    this.held.push(...warnings);
  }

  conceal(value: string): void {
    this.secrets.add(value);
  }

  /** The engine may stop the provider as soon as a call returns. */
  async flush(): Promise<void> {
    this.show();
    await this.sent;
  }

  private log(severity: Finding["severity"], message: string, ephemeral = false): void {
    // One at a time, or the engine may show them out of order.
    this.sent = this.sent.then(() => this.send(severity, this.urn, message, ephemeral));
  }
}
