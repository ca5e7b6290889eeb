import assert from "node:assert/strict";
import { test } from "node:test";
import { clusterOver } from "../../../provider/kube/cluster.js";
import { discover } from "../../../provider/kube/discovery.js";
import { ApiError } from "../../../provider/kube/errors.js";
import { memoryTransport } from "../../../sandbox/simulation/api-server/index.js";

const ref = { apiVersion: "example.com/v1", kind: "Widget", name: "one" };
const resources = [{ resource: "widgets", responseKind: { kind: "Widget" } }];
const listed = { items: [{ metadata: { name: "example.com" }, versions: [{ version: "v1", resources }] }] };
const failing = (check: string) => new ApiError(500, `[+]ping ok\n[-]${check} failed: reason withheld`);
const STARTING = failing("poststarthook/crd-informer-synced");

/** Any other path is a 404. */
function server(answers: () => Record<string, unknown>) {
  const always = { "/api": {}, "/apis": {}, "/apis/example.com/v1/widgets/one": { metadata: { name: "one" } } };
  return memoryTransport(({ path }) => {
    const answer = { ...always, ...answers() }[path] ?? new ApiError(404, "404 page not found");
    if (answer instanceof Error) throw answer;
    return answer;
  });
}

test("the discovery of a starting API server is waited for, and never taken as complete", async () => {
  let requests = 0;
  const late = server(() => (++requests < 8 ? { "/readyz": STARTING } : { "/apis": listed }));
  assert.equal((await discover(late)).resources.length, 1);
  await assert.rejects(
    discover(
      server(() => ({ "/readyz": STARTING })),
      0,
    ),
    /still starting/,
  );
  assert.deepEqual((await discover(server(() => ({ "/readyz": failing("etcd") })))).resources, []);
});

test("a kind that discovery lacks is absent only if its group's server says so too", async () => {
  const get = (group: unknown) => clusterOver(server(() => ({ "/apis/example.com/v1": group }))).get(ref);
  assert.equal(await get(undefined), undefined);
  assert.equal((await get({ resources: [{ name: "widgets", kind: "Widget" }] }))?.metadata.name, "one");
  await assert.rejects(get(new ApiError(503, "not fully initialized")), /example\.com doesn't answer/);
});
