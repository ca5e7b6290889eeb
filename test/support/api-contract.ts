import assert from "node:assert/strict";
import { test } from "node:test";
import { discover } from "../../provider/kube/discovery.js";
import { ApiError, isImmutableChange } from "../../provider/kube/errors.js";
import type { ApiRequest } from "../../provider/kube/transport.js";
import { waitFor } from "../../sandbox/wait.js";
import { crd } from "./bundles.js";

const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const RBAC = "rbac.authorization.k8s.io";
const METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

const object = (apiVersion, kind, name, body: any = {}) => ({
  apiVersion,
  kind,
  ...body,
  metadata: { name, ...body.metadata },
});
const configMap = (name, body?) => object("v1", "ConfigMap", name, body);
const deployment = (container, app = "a") =>
  object("apps/v1", "Deployment", "app", {
    spec: {
      selector: { matchLabels: { app } },
      template: {
        metadata: { labels: { app } },
        spec: { containers: [{ name: "main", image: "app:1", ...container }] },
      },
    },
  });

const leaves = (fields, path = "") => {
  const steps = Object.keys(fields).filter((step) => step !== ".");
  return steps.length === 0 ? [path] : steps.flatMap((step) => leaves(fields[step], `${path}/${step}`));
};

/** The fields of each manager, but for Kubernetes' own controllers. */
const managers = (live) =>
  Object.fromEntries(
    live.metadata.managedFields
      .filter(({ manager }) => !manager.startsWith("kube-"))
      .map(({ manager, operation, fieldsV1 }) => [`${manager} ${operation}`, leaves(fieldsV1).sort()]),
  );

async function refusal(request: Promise<unknown>) {
  const error = await request.then(
    () => assert.fail("The request succeeded."),
    (thrown: unknown) => thrown,
  );
  assert.ok(error instanceof ApiError, String(error));
  return error as ApiError & { status: any };
}

/** What pulumi-olm relies on in an API server. It runs against the real one and the one in memory. */
export function apiContract(send: (request: ApiRequest) => Promise<any>) {
  const get = (path, query?) => send({ path, query });
  const find = (path) => get(path).catch((error) => (error.code === 404 ? undefined : Promise.reject(error as Error)));
  const gone = (path) => waitFor(`${path} to go`, async () => !(await find(path)));
  const create = (path, body) => send({ method: "POST", path, body, query: { fieldManager: "creator" } });
  const remove = (path, body = {}) => send({ method: "DELETE", path, body });
  const patch = (path, body, fieldManager = "editor") =>
    send({ method: "PATCH", path, body, contentType: "application/merge-patch+json", query: { fieldManager } });
  const apply = (path, body, query = {}) =>
    send({
      method: "PATCH",
      path: `${path}/${body.metadata.name}`,
      body,
      contentType: "application/apply-patch+yaml",
      query: { fieldManager: "applier", force: "true", ...query },
    });
  const code = async (request) => (await refusal(request)).code;
  const versionsOf = async (group) => (await discover({ send } as any)).versionsOf({ group, kind: "Widget" });

  async function namespace(name) {
    await create("/api/v1/namespaces", object("v1", "Namespace", name));
    const core = (plural) => `/api/v1/namespaces/${name}/${plural}`;
    await waitFor(
      "its furniture",
      async () => (await find(core("serviceaccounts/default"))) && find(core("configmaps/kube-root-ca.crt")),
    );
    return { core, maps: core("configmaps"), group: (api, plural) => `/apis/${api}/namespaces/${name}/${plural}` };
  }

  async function define(group, options = {}) {
    await apply(CRDS, crd({ group, ...options }));
    const at = (version) => `/apis/${group}/${version}/namespaces/default/widgets`;
    await waitFor("it to be served", async () => (await versionsOf(group)).length > 0 && find(at("v1")));
    return {
      at,
      definition: `${CRDS}/widgets.${group}`,
      widget: (name, body?) => object(`${group}/v1`, "Widget", name, body),
    };
  }

  test("it tells its version, its kinds and what an administrator may do", async () => {
    assert.match((await get("/version")).gitVersion, /^v1\.\d+\./);
    const discovery = await discover({ send } as any);
    const found = discovery.find({ group: "apps", version: "v1", kind: "Deployment" });
    assert.deepEqual([found?.plural, found?.namespaced, found?.verbs.includes("list")], ["deployments", true, true]);
    assert.equal(discovery.find({ group: "", version: "v1", kind: "Namespace" })?.namespaced, false);
    assert.ok((await get("/api/v1/namespaces/kube-system")).metadata.uid);
    const review = (kind, spec) =>
      send({
        method: "POST",
        path: `/apis/authorization.k8s.io/v1/${kind.toLowerCase()}s`,
        body: { apiVersion: "authorization.k8s.io/v1", kind, spec },
      });
    const access = await review("SelfSubjectAccessReview", {
      resourceAttributes: { verb: "*", group: "*", resource: "*" },
    });
    assert.equal(access.status.allowed, true);
    const rules = await review("SelfSubjectRulesReview", { namespace: "default" });
    assert.ok(rules.status.resourceRules.some(({ verbs, resources }) => verbs[0] === "*" && resources[0] === "*"));
  });

  test("a 404 names what is missing, unless that is the path", async () => {
    const named = async (request) => {
      const { code, status } = await refusal(request);
      return [code, status.details?.name];
    };
    assert.deepEqual(await named(get("/api/v1/namespaces/default/configmaps/none")), [404, "none"]);
    assert.deepEqual(await named(patch("/api/v1/namespaces/default/configmaps/none", {})), [404, "none"]);
    assert.deepEqual(await named(remove("/api/v1/namespaces/default/configmaps/none")), [404, "none"]);
    assert.deepEqual(await named(apply("/api/v1/namespaces/nowhere/configmaps", configMap("a"))), [404, "nowhere"]);
    assert.deepEqual(await named(get("/apis/none.example.com/v1/widgets")), [404, undefined]);
    assert.deepEqual((await get("/api/v1/namespaces/nowhere/configmaps")).items, []);
  });

  test("lists select by label and field, come in pages, and can hold only metadata", async () => {
    const { maps } = await namespace("lists");
    for (const [name, tier] of Object.entries({ c: "web", a: "web", b: "db" }))
      await create(maps, configMap(name, { metadata: { labels: { tier } }, data: { key: "value" } }));
    const names = ({ items }) => items.map(({ metadata }) => metadata.name).join();
    const selections = {
      "tier=web": "a,c",
      "tier,tier!=web": "b",
      "tier in (db,cache)": "b",
      "tier notin (db,web)": "kube-root-ca.crt",
      "!tier": "kube-root-ca.crt",
    };
    for (const [labelSelector, expected] of Object.entries(selections))
      assert.equal(names(await get(maps, { labelSelector })), expected, labelSelector);
    assert.equal(
      names(await get("/api/v1/configmaps", { fieldSelector: "metadata.namespace=lists,metadata.name=b" })),
      "b",
    );
    const first = await get(maps, { limit: "3" });
    const second = await get(maps, { limit: "3", continue: first.metadata.continue });
    assert.deepEqual([names(first), names(second), second.metadata.continue], ["a,b,c", "kube-root-ca.crt", undefined]);
    const [item] = (await send({ path: maps, accept: METADATA.replace("Metadata", "MetadataList") })).items;
    const single = await send({ path: `${maps}/a`, accept: METADATA });
    for (const { data, metadata } of [item, single])
      assert.deepEqual([data, metadata.labels], [undefined, { tier: "web" }]);
  });

  test("writes honour their preconditions, and one that changes nothing keeps the resource version", async () => {
    const { maps } = await namespace("preconditions");
    const first = await apply(maps, configMap("a", { metadata: { resourceVersion: "1" }, data: { key: "1" } }));
    const { uid, resourceVersion } = first.metadata;
    const path = `${maps}/a`;
    assert.equal((await apply(maps, configMap("a", { data: { key: "1" } }))).metadata.resourceVersion, resourceVersion);
    assert.equal((await patch(path, { data: { key: "1" } })).metadata.resourceVersion, resourceVersion);
    const second = await send({ method: "PUT", path, body: { ...first, data: { key: "2" } } });
    assert.notEqual(second.metadata.resourceVersion, resourceVersion);
    const refused = {
      create: [409, () => create(maps, configMap("a"))],
      replace: [409, () => send({ method: "PUT", path, body: first })],
      patch: [409, () => patch(path, { metadata: { resourceVersion }, data: { key: "3" } })],
      "patch of a namesake": [422, () => patch(path, { metadata: { uid: "other" } })],
      apply: [409, () => apply(maps, configMap("a", { metadata: { uid, resourceVersion } }))],
      "apply if absent": [409, () => apply(maps, configMap("a", { metadata: { resourceVersion: "1" } }))],
      "apply to what has gone": [409, () => apply(maps, configMap("b", { metadata: { uid, resourceVersion } }))],
      delete: [409, () => remove(path, { preconditions: { uid, resourceVersion } })],
      "delete of a namesake": [409, () => remove(path, { preconditions: { uid: "other" } })],
    } as const;
    for (const [name, [expected, request]] of Object.entries(refused))
      assert.equal(await code(request()), expected, name);
    assert.equal((await apply(maps, configMap("a", { data: { key: "4" } }), { dryRun: "All" })).data.key, "4");
    await apply(maps, configMap("b"), { dryRun: "All" });
    assert.deepEqual([await get(path), await find(`${maps}/b`)], [second, undefined]);
    assert.equal((await remove(path, { preconditions: { uid } })).details.uid, uid);
    assert.notEqual((await create(maps, configMap("a"))).metadata.uid, uid);
  });

  test("an apply prunes what only it owned, an edit takes a field, and a forced apply takes it back", async () => {
    const { maps } = await namespace("managers");
    const path = `${maps}/a`;
    await apply(maps, configMap("a", { metadata: { labels: { x: "1" } }, data: { a: "1", b: "1", c: "1", d: "1" } }));
    assert.deepEqual(managers(await patch(path, { data: { a: "2", b: "2", d: null, e: "2" } })), {
      "applier Apply": ["/f:data/f:c", "/f:metadata/f:labels/f:x"],
      "editor Update": ["/f:data/f:a", "/f:data/f:b", "/f:data/f:e"],
    });
    const applied = await apply(maps, configMap("a", { data: { a: "1", e: "2" } }));
    assert.deepEqual([applied.data, applied.metadata.labels], [{ a: "1", b: "2", e: "2" }, undefined]);
    assert.deepEqual(managers(applied), {
      "applier Apply": ["/f:data/f:a", "/f:data/f:e"],
      "editor Update": ["/f:data/f:b", "/f:data/f:e"],
    });
    const ours = applied.metadata.managedFields.find(({ manager }) => manager === "applier");
    const fieldsV1 = { "f:data": { "f:a": {}, "f:b": {}, "f:e": {} } };
    await patch(path, { metadata: { managedFields: [{ ...ours, fieldsV1 }] } });
    const last = await apply(maps, configMap("a", { data: { a: "1" } }));
    assert.deepEqual([last.data, managers(last)], [{ a: "1" }, { "applier Apply": ["/f:data/f:a"] }]);
  });

  test("a Secret's stringData becomes data that nobody owns", async () => {
    const { core } = await namespace("secrets");
    const secret = await apply(core("secrets"), object("v1", "Secret", "a", { stringData: { key: "value" } }));
    assert.deepEqual([secret.type, secret.data, secret.stringData], ["Opaque", { key: btoa("value") }, undefined]);
    assert.deepEqual(managers(secret), { "applier Apply": ["/f:stringData/f:key"] });
  });

  test("a container's variables merge by name, and a value rules out a valueFrom", async () => {
    const path = (await namespace("variables")).group("apps/v1", "deployments");
    const variables = (live) => live.spec.template.spec.containers[0].env.map(({ name, value }) => name + value).sort();
    const env = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));
    await apply(path, deployment({ env: env({ A: "1", B: "1" }) }));
    const { containers } = (await get(`${path}/app`)).spec.template.spec;
    const edited = [{ ...containers[0], env: env({ A: "2", B: "1", C: "2" }) }];
    await patch(`${path}/app`, { spec: { template: { spec: { containers: edited } } } });
    const valueFrom = { fieldRef: { fieldPath: "metadata.name" } };
    const clash = await refusal(apply(path, deployment({ env: [{ name: "A", valueFrom }] })));
    assert.match(clash.message, /env\[0\]\.valueFrom: .* may not be specified when `value` is not empty/);
    assert.deepEqual(variables(await apply(path, deployment({ env: env({ A: "1" }) }))), ["A1", "C2"]);
  });

  test("immutable fields are refused as such", async () => {
    const { core, maps, group } = await namespace("immutable");
    const size = {
      type: "string",
      "x-kubernetes-validations": [{ rule: "self == oldSelf", message: "size is immutable" }],
    };
    const schema = { type: "object", properties: { spec: { type: "object", properties: { size } } } };
    const { at, widget } = await define("immutable.example.com", { schema });
    const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const cases = {
      [group("apps/v1", "deployments")]: (value) => deployment({}, value),
      [group(`${RBAC}/v1`, "rolebindings")]: (name) =>
        object(`${RBAC}/v1`, "RoleBinding", "a", { roleRef: { apiGroup: RBAC, kind: "Role", name } }),
      [core("persistentvolumeclaims")]: (storageClassName) =>
        object("v1", "PersistentVolumeClaim", "a", { spec: { ...claim, storageClassName } }),
      [core("secrets")]: (type) => object("v1", "Secret", "a", { type }),
      [maps]: (key) => configMap("a", { immutable: true, data: { key } }),
      [at("v1")]: (value) => widget("a", { spec: { size: value } }),
    };
    for (const [path, declare] of Object.entries(cases)) {
      await apply(path, declare("a"));
      await apply(path, declare("a"));
      for (const query of [{ dryRun: "All" }, {}])
        assert.ok(isImmutableChange(await refusal(apply(path, declare("b"), query))), path);
    }
  });

  test("a finalizer holds an object, and the object holds its namespace", async () => {
    const { maps } = await namespace("held");
    await create(maps, configMap("free"));
    await create(maps, configMap("held", { metadata: { finalizers: ["example.com/hold"] } }));
    assert.ok((await remove("/api/v1/namespaces/held")).metadata.deletionTimestamp);
    await gone(`${maps}/free`);
    await waitFor("it to terminate", async () => (await get(`${maps}/held`)).metadata.deletionTimestamp);
    assert.ok((await remove(`${maps}/held`)).metadata.deletionTimestamp);
    assert.match((await refusal(create(maps, configMap("late")))).message, /forbidden: .* being terminated/);
    assert.ok(await find("/api/v1/namespaces/held"));
    await patch(`${maps}/held`, { metadata: { finalizers: null } });
    await gone("/api/v1/namespaces/held");
  });

  test("a CRD takes its objects with it, and admits none while it waits for them", async () => {
    const { at, widget, definition } = await define("going.example.com");
    await create(at("v1"), widget("free"));
    await create(at("v1"), widget("held", { metadata: { finalizers: ["example.com/hold"] } }));
    assert.ok((await remove(definition)).metadata.deletionTimestamp);
    await gone(`${at("v1")}/free`);
    const late = await refusal(create(at("v1"), widget("late")));
    assert.deepEqual([late.code, late.message.includes("custom resource definition is terminating")], [403, true]);
    await patch(`${at("v1")}/held`, { metadata: { finalizers: null } });
    await gone(definition);
    await gone(at("v1"));
  });

  test("only served versions answer, each shows every object, and a stored version can't be dropped", async () => {
    const group = "versions.example.com";
    const { at, widget, definition } = await define(group);
    const created = await create(at("v1"), widget("a", { spec: { size: 1 }, status: { ready: true } }));
    assert.deepEqual([created.status, created.metadata.generation], [undefined, 1]);
    const reported = await patch(`${at("v1")}/a/status`, { spec: { size: 2 }, status: { ready: true } });
    assert.deepEqual([reported.spec, reported.status, reported.metadata.generation], [{ size: 1 }, { ready: true }, 1]);
    const { versions } = crd({ group, versions: [{ name: "v1", served: false, storage: true }, "private"] }).spec;
    await patch(definition, { spec: { versions } });
    await gone(at("v1"));
    await waitFor(
      "discovery",
      async () => (await versionsOf(group)).map(({ version }) => version).join() === "private",
    );
    assert.equal(await code(create(at("v1"), widget("b"))), 404);
    const { items } = await waitFor("the private version", () => find(at("private")));
    assert.deepEqual(
      items.map(({ apiVersion, metadata }) => [apiVersion, metadata.uid]),
      [[`${group}/private`, created.metadata.uid]],
    );

    await patch(definition, { spec: { versions: crd({ group, versions: ["v1", "v2"] }).spec.versions } });
    await waitFor("discovery", async () => (await versionsOf(group)).map(({ version }) => version).join() === "v2,v1");
    assert.deepEqual((await get(definition)).status.storedVersions, ["v1", "v2"]);
    const dropping = { spec: { versions: crd({ group, versions: ["v2"] }).spec.versions } };
    assert.match((await refusal(patch(definition, dropping))).message, /status\.storedVersions\[0\]/);
    await patch(`${definition}/status`, { status: { storedVersions: ["v2"] } });
    await patch(definition, dropping);
  });

  test("a Deployment rolls out unless its image is missing, and its pods go with it", async () => {
    const { core, group } = await namespace("rollouts");
    const path = group("apps/v1", "deployments");
    const { generation } = (await apply(path, deployment({}))).metadata;
    await waitFor("its pod", async () => (await get(`${path}/app`)).status.availableReplicas === 1);
    assert.equal((await get(`${path}/app`)).status.observedGeneration, generation);
    await apply(path, deployment({ image: "app:missing" }));
    const pod = await waitFor("the pull to fail", async () =>
      (await get(core("pods"), { labelSelector: "app=a" })).items.find(({ status }) =>
        /ImagePull/.test(status.containerStatuses?.[0].state.waiting?.reason),
      ),
    );
    const set = await get(`${group("apps/v1", "replicasets")}/${pod.metadata.ownerReferences[0].name}`);
    const live = await get(`${path}/app`);
    assert.equal(set.metadata.ownerReferences[0].uid, live.metadata.uid);
    for (const { metadata } of [set, live])
      assert.equal(metadata.annotations["deployment.kubernetes.io/revision"], "2");
    const leaving = await remove(`${path}/app`, { propagationPolicy: "Foreground" });
    assert.deepEqual(leaving.metadata.finalizers, ["foregroundDeletion"]);
    await gone(`${path}/app`);
    assert.deepEqual((await get(core("pods"))).items, []);
  });
}
