import { createRequire } from "node:module";
import type * as Grpc from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { GetRootResourceRequest, LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import type { Reporter } from "../apply/run.js";
import { printable } from "../common/printable.js";
import type { Secrets } from "../common/secrets.js";

const REPEAT_AFTER = 20_000;
const WATCH_INTERVAL = 2000;

let client: EngineClient | undefined;

/** `pulumi.log` isn't connected in a provider's process, but the engine's address is among its arguments. */
function engine(): EngineClient | undefined {
  const address = process.argv.findLast((argument) => /^[\w.-]+:\d+$/.test(argument));
  if (client || !address) return client;
  // The client accepts credentials only from its own copy of gRPC.
  const grpc = createRequire(require.resolve("@pulumi/pulumi"))("@grpc/grpc-js") as typeof Grpc;
  const connected = new EngineClient(address, grpc.credentials.createInsecure());
  // A provider that outlived a killed CLI would go on writing, unseen, and hold its locks.
  const exitIfOrphaned = (error: Grpc.ServiceError | null): void =>
    void (error?.code === grpc.status.UNAVAILABLE && process.exit(1));
  setInterval(() => connected.getRootResource(new GetRootResourceRequest(), exitIfOrphaned), WATCH_INTERVAL).unref();
  return (client = connected);
}

/** Shows a resource's progress and warnings in Pulumi's display, without its secrets. */
export class EngineReporter implements Reporter {
  private readonly shown = new Map<string, number>();
  private sent: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly urn: string,
    readonly secrets: Secrets,
  ) {}

  progress(text: string): void {
    if (Date.now() - (this.shown.get(text) ?? 0) < REPEAT_AFTER) return;
    this.shown.set(text, Date.now());
    this.log(LogSeverity.INFO, text, true);
  }

  info(text: string): void {
    this.log(LogSeverity.INFO, text);
  }

  warn(text: string): void {
    this.log(LogSeverity.WARNING, text);
  }

  error(text: string): void {
    this.log(LogSeverity.ERROR, text);
  }

  conceal(value: string): void {
    this.secrets.add(value);
  }

  /** The engine may stop the provider as soon as a call returns. */
  async flush(): Promise<void> {
    await this.sent;
  }

  private log(severity: LogSeverity, text: string, ephemeral = false): void {
    const request = new LogRequest()
      .setSeverity(severity)
      .setMessage(printable(this.secrets.redact(text)))
      .setUrn(this.urn)
      .setEphemeral(ephemeral);
    // One at a time, or the engine may show them out of order.
    this.sent = this.sent.then(() => new Promise((done) => engine()?.log(request, done) ?? done(undefined)));
  }
}
