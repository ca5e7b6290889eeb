import assert from "node:assert/strict";
import { test } from "node:test";
import { Ajv } from "ajv";
import { configSchema, defaultConfig, defaultNamespace } from "../../../provider/bundle/config/schema.js";
import type { InstallMode } from "../../../provider/bundle/model.js";
import { bundleOf } from "../../support/bundles.js";
import { object, rendered, withPod } from "./rendered.js";

const MODES: Record<string, InstallMode> = {
  A: "AllNamespaces",
  S: "SingleNamespace",
  O: "OwnNamespace",
  M: "MultiNamespace",
};
const modes = (letters) => ({ installModes: [...letters].map((letter) => MODES[letter] as InstallMode) });
const configs = {
  none: {},
  null: { watchNamespace: null },
  own: { watchNamespace: "ops" },
  other: { watchNamespace: "apps" },
  blank: { watchNamespace: "" },
  others: { watchNamespaces: ["b", "a"] },
  withOwn: { watchNamespaces: ["a", "ops"] },
  emptyList: { watchNamespaces: [] },
  both: { watchNamespace: "apps", watchNamespaces: ["a"] },
};
const accepted = {
  A: "none",
  ASO: "none null own other",
  AS: "none null other",
  AO: "none null own",
  SO: "own other",
  S: "other",
  O: "own",
  M: "others",
  AM: "none others",
  SOM: "own other others withOwn",
  ASOM: "none null own other others withOwn",
};

for (const [letters, expected] of Object.entries(accepted)) {
  test(`install modes ${letters} accept: ${expected}`, () => {
    const bundle = bundleOf(modes(letters));
    const valid = new Ajv({ strict: false }).compile(configSchema(bundle, "ops"));
    const passing = (passes) =>
      Object.entries(configs)
        .filter(([, config]) => passes(config))
        .map(([name]) => name)
        .join(" ");
    assert.equal(
      passing((config) => rendered(modes(letters), { config }).errors === ""),
      expected,
    );
    assert.equal(passing(valid), expected);
    assert.equal(rendered(modes(letters), { config: defaultConfig(bundle, "ops") }).errors, "");
  });
}

test("an error shows the line to write", () => {
  const errors = (letters, config) => rendered(modes(letters), { config }).errors;
  assert.match(errors("O", undefined), /is required: widgets 1.0.0 .* Write config: \{ watchNamespace: "ops" \}/);
  assert.match(errors("S", configs.own), /can't be the install namespace.*watchNamespace: "ops-watch"/);
  assert.match(errors("AO", configs.other), /"apps", but must be the install namespace "ops"/);
  assert.match(errors("A", configs.own), /not allowed.*only AllNamespaces. Leave it out/);
  assert.match(errors("", {}), /supports no install mode/);
});

test("every unknown key and wrong type is named, and no value is quoted", () => {
  const deploymentConfig = {
    selector: {},
    env: [{ name: "A", valueFrom: { secretKeyref: {} } }, { value: 31337 }],
    resources: { limits: { memory: "hunter2" } },
    tolerations: [{ effect: "hunter2" }],
    volumes: [{ name: "v", secret: { name: "hunter2" } }],
  };
  const { errors } = rendered(
    {},
    { config: { watchNamspace: "a", watchNamespace: "Hunter2!", env: [], deploymentConfig } },
  );
  for (const expected of [
    /"watchNamspace". Did you mean "watchNamespace"/,
    /"env". It belongs inside deploymentConfig/,
    /unknown key "selector"/,
    /env\[0\].valueFrom has the unknown key "secretKeyref". Did you mean "secretKeyRef"/,
    /env\[1\] needs "name"/,
    /env\[1\].value must be a string/,
    /limits.memory must be a quantity/,
    /effect must be one of NoSchedule/,
    /volumes\[0\].secret has the unknown key "name"/,
    /watchNamespace must hold one namespace's name/,
  ])
    assert.match(errors, expected);
  assert.doesNotMatch(errors, /hunter2|31337/i);
  for (const config of [null, [], "x", { deploymentConfig: null }])
    assert.match(rendered({}, { config }).errors, /must be an object/);
  assert.equal(rendered({}, { config: { watchNamespace: undefined } }).errors, "");
});

test("the default namespace is the bundle's suggestion, if that is usable", () => {
  const suggesting = (name) =>
    defaultNamespace(bundleOf({ annotations: { "operatorframework.io/suggested-namespace": name } }));
  assert.deepEqual(["mine", "Not Valid", undefined].map(suggesting), ["mine", "widgets", "widgets"]);
  assert.match(rendered({}, { namespace: "Ops" }).errors, /not a namespace's name/);
});

test("deploymentConfig merges by OLM's rules", () => {
  const bundle = withPod(
    {
      volumes: [{ name: "v", emptyDir: {} }],
      tolerations: [{ key: "a" }],
      nodeSelector: { a: "b" },
      initContainers: [{ name: "init", image: "i" }],
    },
    {
      env: [{ name: "A", value: "1" }, { name: "B" }],
      envFrom: [{ prefix: "a" }],
      volumeMounts: [{ name: "v", mountPath: "/v" }],
      resources: { requests: { cpu: "1" } },
    },
  );
  const deploymentConfig = {
    env: [{ name: "C" }, { name: "A", value: "2" }],
    envFrom: [{ prefix: "a" }, { prefix: "b" }],
    volumes: [
      { name: "w", emptyDir: {} },
      { name: "v", secret: { secretName: "s" } },
    ],
    volumeMounts: [
      { name: "w", mountPath: "/v/" },
      { name: "w", mountPath: "/w" },
    ],
    tolerations: [{ key: "b" }, { key: "a" }],
    resources: { limits: { cpu: 2 } },
    nodeSelector: {},
    annotations: { mine: "1", theirs: "0" },
  };
  const { pod, template, all, errors } = rendered(
    { ...bundle, annotations: { theirs: "0" } },
    { config: { deploymentConfig } },
  );
  const [container] = pod.containers;
  assert.equal(errors, "");
  assert.deepEqual(
    container.env.map(({ name, value = "" }) => name + value),
    ["A2", "B", "OPERATOR_CONDITION_NAMEwidgets.v1.0.0", "C"],
  );
  assert.deepEqual(container.envFrom, deploymentConfig.envFrom);
  assert.deepEqual(container.volumeMounts, deploymentConfig.volumeMounts);
  assert.deepEqual(container.resources, { limits: { cpu: "2" } });
  assert.deepEqual(pod.volumes, deploymentConfig.volumes.toReversed());
  assert.deepEqual(pod.tolerations, deploymentConfig.tolerations.toReversed());
  assert.deepEqual([pod.nodeSelector, pod.initContainers], [undefined, [{ name: "init", image: "i" }]]);
  assert.deepEqual([template.metadata.annotations.mine, template.metadata.annotations.theirs], ["1", "0"]);
  assert.deepEqual(all("Deployment")[0].metadata.annotations, deploymentConfig.annotations);
  const clashing = { config: { deploymentConfig: { annotations: { theirs: "1" } } } };
  assert.match(rendered({ annotations: { theirs: "0" } }, clashing).errors, /can't change "theirs".*use patches/);
  const dangling = { deploymentConfig: { volumeMounts: [{ name: "x", mountPath: "/x" }] } };
  assert.match(rendered({}, { config: dangling }).errors, /mounts the volume "x", which it doesn't have/);
});

test("each part of an affinity is replaced or cleared", () => {
  const part = (topologyKey) => ({ requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey }] });
  const bundle = withPod({ affinity: { podAffinity: part("a"), podAntiAffinity: part("b") } });
  const result = (affinity) => rendered(bundle, { config: { deploymentConfig: { affinity } } }).pod.affinity;
  assert.equal(result({}), undefined);
  assert.equal(result({ podAffinity: {}, podAntiAffinity: {} }), undefined);
  assert.deepEqual(result({ podAffinity: {} }), { podAntiAffinity: part("b") });
  assert.deepEqual(result({ podAffinity: part("c") }), { podAffinity: part("c"), podAntiAffinity: part("b") });
});

const patchOf = (container) => ({
  target: { kind: "Deployment", name: "wid*" },
  patch: { spec: { template: { spec: { containers: [container] } } } },
});

test("a patch reaches one container and leaves the sidecar", () => {
  const resources = { limits: { memory: "1Gi" } };
  const containers = [
    { name: "manager", image: "a" },
    { name: "proxy", image: "b" },
  ];
  const { pod } = rendered(withPod({ containers }), { patches: [patchOf({ name: "manager", resources })] });
  assert.deepEqual(
    pod.containers.map((one) => [one.image, one.resources]),
    [
      ["a", resources],
      ["b", undefined],
    ],
  );
});

test("a patch that can't do what it says is an error", () => {
  const errors = (patch) => rendered({}, { patches: [patch] }).errors;
  assert.match(
    errors({ target: { kind: "deployment" }, patch: {} }),
    /patches\[0\] matches nothing.*Did you mean "Deployment"/,
  );
  assert.match(errors({ target: { kind: "Deployment", name: "widget." }, patch: {} }), /Did you mean "widgets"/);
  assert.match(errors({ target: { kind: "Deployment" }, patch: { metadata: { name: "x" } } }), /changes the .*name/);
  assert.match(errors(patchOf({ name: "manger" })), /"manger".*Did you mean "manager"/);
  assert.match(errors({ target: { kind: "Role" }, patch: { metadata: { lables: {} } } }), /sets metadata.lables/);
  assert.match(errors(patchOf({ image: "x" })), /without a name/);
});

test("pull secrets join those of the pod's account", () => {
  const objects = [object("v1", "ServiceAccount", "widgets", { imagePullSecrets: [{ name: "theirs" }] })];
  const { pod, all } = rendered({ objects }, { imagePullSecrets: ["mine"] });
  const both = [{ name: "theirs" }, { name: "mine" }];
  assert.deepEqual([pod.imagePullSecrets, ...all("ServiceAccount").map((one) => one.imagePullSecrets)], [both, both]);
});

test("mirrors reach images in variables and arguments, and nothing else", () => {
  const values = {
    LIST: ["1=quay.io/a:1,2=quay.io/b:2", "1=m.io/q/a:1,2=m.io/q/b:2"],
    JSON: ['{"image":"quay.io/a@sha256:ab"}', '{"image":"m.io/q/a@sha256:ab"}'],
    RELATED_IMAGE_DB: ["redis:7", "m.io/d/library/redis:7"],
    REGISTRY: ["quay.io", "m.io/q"],
    IMAGE_PULL_POLICY: ["Always"],
    ADDRESS: ["redis:6379"],
    DOCS: ["https://quay.io/a"],
    OTHER: ["notquay.io/a /etc/quay.io/a"],
  };
  const env = Object.entries(values).map(([name, [value]]) => ({ name, value }));
  const args = ["--proxy=quay.io/p:1", "--db-image", "org/db:1", "--dir=a/b"];
  const bundle = withPod({ initContainers: [{ name: "i", image: "busybox" }] }, { image: "quay.io/op:1", env, args });
  const { pod, images } = rendered(bundle, { imageMirrors: { "quay.io": "m.io/q", "docker.io": "m.io/d" } });
  assert.deepEqual(images, ["m.io/d/library/busybox", "m.io/q/op:1"]);
  assert.deepEqual(
    pod.containers[0].env.slice(0, -1).map(({ value }) => value),
    Object.values(values).map((pair) => pair.at(-1)),
  );
  assert.deepEqual(pod.containers[0].args, ["--proxy=m.io/q/p:1", "--db-image", "m.io/d/org/db:1", "--dir=a/b"]);
});
