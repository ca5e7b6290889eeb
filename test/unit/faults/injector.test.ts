import assert from "node:assert/strict";
import { test } from "node:test";
import { Injector, type Fault } from "../../../sandbox/faults/injector.js";

const NAME = "pkg-0001";
const map = (name: string) => `/api/v1/namespaces/${NAME}/configmaps/${name}`;
const RECORD = `/apis/pulumi-olm.dev/v1/extensions/${NAME}`;

function setUp(fault?: Fault, action = "patch configmaps pkg/a") {
  const injector = new Injector([NAME], fault, new Map(fault ? [[NAME, { action, nth: 1 }]] : []));
  const arrived: string[] = [];
  async function send(method: string, path: string, body: object = {}, status = 200) {
    const call = { method, url: new URL(path, "http://127.0.0.1"), body: Buffer.from(JSON.stringify(body)) };
    const outcome = await injector.intercept(call, () => {
      arrived.push(path);
      return Promise.resolve({ status, headers: {}, body: "" });
    });
    return typeof outcome === "string" ? outcome : outcome.status;
  }
  return { injector, arrived, send };
}

test("reads, dry runs, access reviews, heartbeats and conflicts don't count as writes", async () => {
  const { injector, send } = setUp();
  const spec = (phase: string, renewedAt?: string) => ({
    spec: { phase, lock: renewedAt && { holder: "a", renewedAt } },
  });
  await send("GET", map("a"));
  await send("PATCH", `${map("a")}?dryRun=All`);
  await send("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews");
  await send("PUT", RECORD, spec("Claimed", "1"));
  await send("PUT", RECORD, spec("Claimed", "2"));
  await send("PUT", RECORD, spec("Installing", "3"));
  await send("PATCH", map("a"), {}, 409);
  await send("PATCH", map("a"));
  await send("PATCH", map("a"));
  await send("PUT", RECORD, spec("Installed"));
  assert.deepEqual(
    injector.steps.get(NAME)?.map(({ action, nth }) => `${action} ${nth}`),
    [
      "lock Claimed 1",
      "record Installing 1",
      "patch configmaps pkg/a 1",
      "patch configmaps pkg/a 2",
      "unlock Installed 1",
    ],
  );
  assert.deepEqual(injector.strays, []);
});

test("a refusal lasts for that change, and lets a rollback of the same object through", async () => {
  const { injector, arrived, send } = setUp("fail");
  assert.deepEqual(injector.unfired, [NAME]);
  assert.equal(await send("PATCH", map("a"), { data: "new", metadata: { resourceVersion: "1" } }), 403);
  assert.equal(await send("PATCH", map("a"), { data: "new", metadata: { resourceVersion: "2" } }), 403);
  assert.deepEqual([arrived, injector.unfired], [[], []]);
  assert.equal(await send("PATCH", map("a"), { data: "old" }), 200);
});

test("a write that is killed at arrives, gets no answer, and is its package's last", async () => {
  const { arrived, send } = setUp("kill", "patch configmaps pkg/b");
  assert.deepEqual(await Promise.all(["a", "b", "c"].map((name) => send("PATCH", map(name)))), [200, "hold", 403]);
  assert.equal(await send("PATCH", map("b")), "hold");
  assert.deepEqual(arrived, [map("a"), map("b")]);
});

test("a write to an object of no package in the stack is noted", async () => {
  const { injector, send } = setUp();
  await send("DELETE", "/api/v1/namespaces/default/configmaps/theirs");
  await send("DELETE", "/api/v1/namespaces/pkg-0002");
  assert.deepEqual(injector.strays, ["delete configmaps default/theirs", "delete namespaces pkg"]);
});
