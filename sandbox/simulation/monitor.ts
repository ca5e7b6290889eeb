import { createRequire } from "node:module";
import * as pulumi from "@pulumi/pulumi";
import {
  ReadResourceResponse,
  RegisterResourceResponse,
  Result,
  type ReadResourceRequest,
  type RegisterResourceRequest,
} from "@pulumi/pulumi/proto/resource_pb.js";
import { compareText, type JsonObject } from "../../provider/common/json.js";
import type { ResourceKind } from "../../provider/resources/protocol.js";
import type { Engine, Registration } from "./engine.js";
import type { StackName } from "./program.js";

/** What Pulumi's SDK doesn't declare. */
const sdk = createRequire(require.resolve("@pulumi/pulumi"));
const { withLocalStorage } = sdk("./runtime/state.js") as { withLocalStorage: <T>(work: () => T) => T };
const { waitForRPCs } = sdk("./runtime/settings.js") as { waitForRPCs: () => Promise<void> };

type Answer<T> = (error: null, response: T) => void;

/** The providers get plain values, so a message needn't be encoded and decoded. */
function structOf(value: JsonObject): never {
  return { toJavaScript: () => value } as never;
}

function valuesOf(struct: unknown): JsonObject {
  return (struct as { toJavaScript(): JsonObject }).toJavaScript();
}

/** Virtual time moves only once nothing else can. */
function untilQuiet(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, 0));
}

/** The resource monitor of one run: it takes what a program registers through Pulumi's real SDK to the engine. */
export class Monitor {
  private readonly waiting: { readonly urn: string; readonly serve: () => Promise<void> }[] = [];
  private wake = (): void => undefined;
  private thrown?: { readonly error: unknown };

  constructor(
    private readonly engine: Engine,
    private readonly stack: StackName,
  ) {}

  /**
   * Sends the SDK's log and the programs' unhandled rejections to their monitors, until the result is called. It also
   * turns off the SDK's search for leaked promises, as a killed run leaks them all.
   */
  static install(): () => void {
    const current = (): Monitor | undefined => {
      const monitor: unknown = pulumi.runtime.getMonitor();
      return monitor instanceof Monitor ? monitor : undefined;
    };
    const ignore = (): Promise<void> => Promise.resolve();
    const report = (message: string): Promise<void> => Promise.resolve(current()?.engine.report(message));
    const debuggable = sdk("./runtime/debuggable.js") as object;
    const [log, tracking, listeners] = [{ ...pulumi.log }, { ...debuggable }, process.listeners("unhandledRejection")];
    Object.assign(sdk("./log/index.js") as object, { info: ignore, warn: ignore, error: report });
    Object.assign(debuggable, { debuggablePromise: (promise: unknown) => promise });
    process.removeAllListeners("unhandledRejection").on("unhandledRejection", (error) => {
      const monitor = current();
      if (!monitor) throw error;
      monitor.thrown ??= { error };
      monitor.wake();
    });
    return () => {
      Object.assign(sdk("./log/index.js") as object, log);
      Object.assign(debuggable, tracking);
      process.removeAllListeners("unhandledRejection");
      for (const listener of listeners) process.on("unhandledRejection", listener);
    };
  }

  /** Resources are served one at a time and by name, once the program has come as far as it can without them. */
  async run(program: () => void): Promise<void> {
    let ended = false;
    void withLocalStorage(async () => {
      pulumi.runtime.setMockOptions(this, "simulation", this.stack, this.engine.flags.preview, "organization");
      program();
      await waitForRPCs();
      ended = true;
      this.wake();
    });
    for (;;) {
      await untilQuiet();
      if (this.thrown) this.crash(this.thrown.error);
      const next = this.waiting.sort((a, b) => compareText(a.urn, b.urn)).shift();
      if (next) await next.serve();
      else if (ended) return;
      else await new Promise<void>((resolve) => (this.wake = resolve));
    }
  }

  registerResource(request: RegisterResourceRequest, answer: Answer<RegisterResourceResponse>): void {
    const response = new RegisterResourceResponse().setUrn(this.urnOf(request));
    if (!request.getCustom()) return answer(null, response);
    const resource = this.registrationOf(request, valuesOf(request.getObject()));
    this.enqueue(resource.urn, async () => {
      const saved = await this.engine.register(resource);
      if (this.engine.hasFailed([resource.urn])) response.setResult(Result.FAIL);
      const outputs = structOf({ ...resource.inputs, ...saved?.outputs });
      answer(null, Object.assign(response.setId(saved?.id ?? ""), { getObject: () => (saved ? outputs : undefined) }));
    });
  }

  readResource(request: ReadResourceRequest, answer: Answer<ReadResourceResponse>): void {
    const resource = this.registrationOf(request, valuesOf(request.getProperties()));
    this.enqueue(resource.urn, async () => {
      await this.engine.read(resource, request.getId());
      answer(null, new ReadResourceResponse().setUrn(resource.urn));
    });
  }

  registerResourceOutputs(_request: unknown, answer: Answer<object>): void {
    answer(null, {});
  }

  private urnOf(request: RegisterResourceRequest | ReadResourceRequest): string {
    return `urn:pulumi:${this.stack}::simulation::${request.getType()}::${request.getName()}`;
  }

  private registrationOf(request: RegisterResourceRequest | ReadResourceRequest, inputs: JsonObject): Registration {
    const kind = request.getType().replace(/.*:/, "") as ResourceKind;
    return { urn: this.urnOf(request), kind, dependsOn: request.getDependenciesList(), inputs };
  }

  private enqueue(urn: string, serve: () => Promise<void>): void {
    this.waiting.push({ urn, serve });
    this.wake();
  }

  /** An error that the product hasn't foreseen is a fault of its own, and ends the history. */
  private crash(error: unknown): never {
    if (!pulumi.RunError.isInstance(error)) throw error;
    return this.engine.abort(error.message);
  }
}
