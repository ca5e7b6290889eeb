import assert from "node:assert/strict";
import { test } from "node:test";
import { mountedVolumes, resolveEnv, resolveFiles } from "../../../sandbox/node/inputs.js";

const objects = { "Secret/db": { user: "app", password: "hunter2" }, "ConfigMap/settings": { level: "debug" } };
const sources = {
  data: (kind, name) => Promise.resolve(objects[`${kind}/${name}`]),
  token: () => Promise.resolve("jwt"),
};

function podWith(container, volumes: any[] = []): any {
  const metadata = { name: "web", namespace: "shop", annotations: { "olm.targetNamespaces": "a,b" } };
  return { metadata, spec: { containers: [container], volumes } };
}
const envOf = (container) => resolveEnv(podWith(container), container, sources);
const filesOf = (volume, mount = {}) => {
  const container: any = { volumeMounts: [{ name: "v", mountPath: "/etc/v", ...mount }] };
  return resolveFiles(podWith(container, [{ name: "v", ...volume }]), container, sources);
};

test("variables come from whole objects, keys, the pod and each other", async () => {
  const env = await envOf({
    envFrom: [{ prefix: "DB_", secretRef: { name: "db" } }, { configMapRef: { name: "absent", optional: true } }],
    env: [
      { name: "LEVEL", valueFrom: { configMapKeyRef: { name: "settings", key: "level" } } },
      { name: "NONE", valueFrom: { secretKeyRef: { name: "db", key: "absent", optional: true } } },
      { name: "WATCH", valueFrom: { fieldRef: { fieldPath: "metadata.annotations['olm.targetNamespaces']" } } },
      { name: "TEXT", value: "$(DB_user) $$(LEVEL) $(UNSET)" },
    ],
  });
  const text = "app $(LEVEL) $(UNSET)";
  assert.deepEqual(env, { DB_user: "app", DB_password: "hunter2", LEVEL: "debug", WATCH: "a,b", TEXT: text });
});

test("what is required and missing is named as a kubelet names it", async () => {
  await assert.rejects(envOf({ envFrom: [{ configMapRef: { name: "x" } }] }), { message: 'configmap "x" not found' });
  await assert.rejects(envOf({ env: [{ name: "A", valueFrom: { secretKeyRef: { name: "db", key: "x" } } }] }), {
    message: "couldn't find key x in Secret shop/db",
  });
  await assert.rejects(filesOf({ secret: { secretName: "db", items: [{ key: "x", path: "x" }] } }), {
    message: 'MountVolume.SetUp failed for volume "v" : references non-existent secret key: x',
  });
});

test("files follow items, subPath and projections", async () => {
  assert.deepEqual(await filesOf({ secret: { secretName: "db" } }, { subPath: "user" }), { "/etc/v": "app" });
  assert.deepEqual(await filesOf({ secret: { secretName: "absent", optional: true } }), {});
  const projected = [
    { secret: { name: "db", items: [{ key: "user", path: "db/name" }] } },
    { serviceAccountToken: { path: "token" } },
    { downwardAPI: { items: [{ path: "notes", fieldRef: { fieldPath: "metadata.annotations" } }] } },
  ];
  assert.deepEqual(await filesOf({ projected: { sources: projected } }), {
    "/etc/v/db/name": "app",
    "/etc/v/token": "jwt",
    "/etc/v/notes": 'olm.targetNamespaces="a,b"',
  });
});

test("a volume that nothing mounts holds nothing up", () => {
  assert.deepEqual(mountedVolumes(podWith({}, [{ name: "unused", secret: { secretName: "absent" } }])), []);
});
