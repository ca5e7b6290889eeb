import assert from "node:assert/strict";
import { test } from "node:test";
import { processHost } from "../../../provider/resources/host.js";
import { secretReaderProvider } from "../../../provider/resources/secret-reader.js";
import { Session } from "../../../provider/resources/session.js";

test("a Secret without a name or a namespace is refused, not waited for", async () => {
  const create = (inputs) =>
    secretReaderProvider(new Session(processHost())).create({ connection: "{}", timeoutSeconds: 600, ...inputs });
  await assert.rejects(create({ name: "login" }), { message: /can't tell the namespace of Secret login/ });
  await assert.rejects(create({ namespace: "shop" }), { message: /needs the Secret's name/ });
});
