import assert from "node:assert/strict";
import { test } from "node:test";
import { promisify } from "node:util";
import { Server, ServerCredentials, status } from "@grpc/grpc-js";
import { EngineService } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { engineLog } from "../../../provider/resources/engine.js";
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
