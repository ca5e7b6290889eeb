import assert from "node:assert/strict";
import { test } from "node:test";
import { promisify } from "node:util";
import { Server, ServerCredentials, status } from "@grpc/grpc-js";
import { EngineService } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { warning } from "../../../provider/model/findings.js";
import { engineLog, EngineReporter } from "../../../provider/resources/engine.js";
import { serve } from "../../support/registry.js";

test("the provider reaches the engine directly, whatever proxy is set", async (t) => {
  t.mock.timers.enable({ apis: ["setInterval"] });
  const proxy = await serve((_request, response) => response.writeHead(502).end());
  const [engine, logged] = [new Server(), [] as string[]];
  t.after(proxy.stop);
  t.after(() => engine.forceShutdown());
  engine.addService(EngineService, {
    log({ request }, done) {
      logged.push(request.getMessage());
      done({ code: status.UNIMPLEMENTED });
    },
  });
  const port = await promisify(engine.bindAsync.bind(engine))("127.0.0.1:0", ServerCredentials.createInsecure());
  Object.assign(process.env, { grpc_proxy: `http://${proxy.host}`, no_grpc_proxy: "none.invalid" });
  await engineLog(`127.0.0.1:${port}`)("info", "urn", "hello", false);
  assert.deepEqual(logged, ["hello"]);
});

test("warnings are held for ten seconds, and those of one code are then one message", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const logged: string[] = [];
  const reporter = new EngineReporter(
    (_severity, _urn, text) => Promise.resolve(logged.push(text)),
    "urn",
    new Secrets(),
  );
  const after = async (milliseconds: number) => {
    t.mock.timers.tick(milliseconds);
    await new Promise(setImmediate);
    return logged;
  };
  reporter.warn(warning("object-kept", "One."));
  assert.deepEqual(await after(9999), []);
  reporter.warn(warning("object-kept", "Two."));
  assert.deepEqual(await after(1), ["- One. [object-kept]\n- Two. [object-kept]"]);
  reporter.warn(warning("object-kept", "Three."));
  assert.deepEqual((await after(10_000)).slice(1), ["Three. [object-kept]"]);
});
