import assert from "node:assert/strict";
import { test } from "node:test";
import { withDefaults } from "../../../components/member-options.js";
import { LargeInteger } from "../../../provider/common/json.js";
import { describe } from "../../../provider/k8s/objects.js";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { blockersOf } from "../../../provider/model/findings.js";
import { postRender } from "../../../provider/plan/post-render.js";
import { renderAlone } from "../../../provider/plan/standalone.js";
import { crd } from "../../support/bundles.js";
import { planOf, requestFor } from "./planning.js";

const editing = (kind: string, edit: (object: any, context: any) => unknown) => (objects, context) => {
  for (const object of objects) if (object.kind === kind) edit(object, context);
  return objects;
};
const adding = (object: any) => (objects) => [...objects, object];
const objectsOf = (plan): any[] => plan.change.hops[0].objects.map(({ object }) => object);
const find = (plan, kind: string) => objectsOf(plan).find((object) => object.kind === kind);
const containerOf = (deployment) => deployment.spec.template.spec.containers[0];

test("it sees patches and mirrors, and the view, the images and the permissions show its result", async () => {
  const plan = await planOf({
    patches: [{ target: { kind: "Deployment" }, patch: { spec: { replicas: 2 } } }],
    imageMirrors: { "example.com": "mirror.test" },
    postRender: [
      editing("Deployment", (deployment, context) => {
        deployment.spec.replicas += 1;
        containerOf(deployment).image += `-${context.package}-${context.version}-${context.namespace}`;
      }),
      (objects) => objects.filter(({ kind }) => !kind.endsWith("Binding")),
    ],
  });
  assert.deepEqual(plan.findings, []);
  assert.equal(find(plan, "Deployment").spec.replicas, 3);
  assert.deepEqual(plan.after.images, ["mirror.test/widgets:v1.0.0-widgets-1.0.0-widgets"]);
  assert.match(JSON.stringify(plan.view?.inputs.workloads), /"spec.replicas":3/);
  assert.deepEqual(plan.view?.inputs.permissions, {});
});

test("one that changes nothing changes no fingerprint and no view", async () => {
  const bundle = { crds: [crd()], webhooks: [{}] };
  const [plain, copied] = [
    await planOf({}, bundle),
    await planOf({ postRender: (all) => structuredClone(all) }, bundle),
  ];
  assert.deepEqual(copied.view, plain.view);
  assert.deepEqual([copied.change.request, copied.change.content], [plain.change.request, plain.change.content]);
});

test("an added object gets the operator's namespace where its kind has one, and its pods' images count", async () => {
  const template = { spec: { containers: [{ name: "agent", image: "example.com/agent:v1" }] } };
  const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "w" }, spec: { data: { size: 1 } } };
  const plan = await planOf(
    {
      postRender: [
        adding({ apiVersion: "apps/v1", kind: "DaemonSet", metadata: { name: "agent" }, spec: { template } }),
        adding(widget),
      ],
    },
    { crds: [crd({ scope: "Cluster" })] },
  );
  assert.equal(describe(find(plan, "DaemonSet")), "DaemonSet widgets/agent");
  assert.deepEqual(find(plan, "Widget"), widget);
  assert.deepEqual(plan.after.images, ["example.com/agent:v1", "example.com/widgets:v1.0.0"]);
});

test("a webhook that it renames still gets the certificate's CA", async () => {
  const rename = editing("ValidatingWebhookConfiguration", ({ metadata }) => (metadata.name = "renamed"));
  const plan = await planOf({ postRender: rename }, { crds: [crd()], webhooks: [{}] });
  assert.deepEqual(plan.change.hops[0].certificates[0].trustedBy.map(describe), [
    "ValidatingWebhookConfiguration renamed",
  ]);
});

test("the fields that it adds are the user's, so that a misspelt one is not dropped as a bundle's quirk", async () => {
  const plan = await planOf({ postRender: editing("Deployment", ({ spec }) => (spec.replicaz = 2)) });
  assert.deepEqual(plan.change.userFields, ["replicaz"]);
});

test("a secret that it copies from the config stays masked", async () => {
  const config = { deploymentConfig: { env: [{ name: "TOKEN", value: "canary-token" }] } };
  const copy = (objects) => {
    const { value } = containerOf(objects.find(({ kind }) => kind === "Deployment")).env.find(
      ({ name }) => name === "TOKEN",
    );
    return [...objects, { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "copy" }, data: { value } }];
  };
  const plan = await planOf({ config, postRender: copy }, {}, new Secrets(["canary-token"]));
  assert.equal(find(plan, "ConfigMap").data.value, "canary-token");
  assert.doesNotMatch(JSON.stringify(plan.view?.inputs), /canary-token/);
});

test("a large integer keeps its digits through a clone and a change", () => {
  const schema = { maximum: LargeInteger.of(2n ** 63n - 1n), default: LargeInteger.of(2n ** 63n - 2n) };
  const label = editing("CustomResourceDefinition", ({ metadata }) => (metadata.labels = { team: "a" }));
  const context = { package: "widgets", version: "1.0.0", namespace: "widgets" };
  const { objects } = postRender([(all) => structuredClone(all), label], [crd({ schema })], context);
  assert.match(JSON.stringify(objects), /"team":"a".*"maximum":9223372036854775807,"default":9223372036854775806/);
});

const faults: [string, any, RegExp][] = [
  ["throws", () => assert.fail("no luck"), /^For widgets 1\.0\.0, postRender threw: no luck$/],
  ["returns nothing", [() => undefined, (all) => all], /returned no list/],
  ["is async", () => Promise.reject(new Error("late")), /can't be async/],
  ["returns a hole", (all) => all.map(() => undefined).slice(0, 1), /other than an object at \[0\]/],
  ["returns a nameless object", adding({ apiVersion: "v1", kind: "ConfigMap" }), /without an apiVersion, a kind or/],
  ["returns an object twice", (all) => [...all, all[0]], /returned Namespace widgets twice/],
  ["uses a promise", editing("Deployment", ({ spec }) => (spec.replicas = Promise.resolve(1))), /\]\.spec\.replicas\./],
  ["sets a status", editing("Deployment", (object) => (object.status = {})), /sets the status of Deployment/],
  ["sets a finalizer", editing("Deployment", ({ metadata }) => (metadata.finalizers = ["a"])), /metadata\.finalizers/],
  [
    "sets an owner label",
    editing("Deployment", ({ metadata }) => (metadata.labels = { "owner.pulumi-olm.dev/other": "true" })),
    /sets owner\.pulumi-olm\.dev\/other on Deployment/,
  ],
  [
    "sets our annotation",
    editing("Deployment", ({ metadata }) => (metadata.annotations = { "pulumi-olm.dev/kept-for": "other" })),
    /sets pulumi-olm\.dev\/kept-for on Deployment/,
  ],
  ["empties a pod", editing("Deployment", ({ spec }) => (spec.template.spec.containers = [])), /with no containers/],
  [
    "mounts what isn't there",
    editing("Deployment", (object) => (containerOf(object).volumeMounts = [{ name: "x", mountPath: "/x" }])),
    /mounts the volume "x"/,
  ],
  ["returns an empty list", () => [], /leaves out Namespace widgets/],
];
for (const [what, change, expected] of faults)
  test(`one that ${what} is an error, whatever is forced`, async () => {
    const blockers = blockersOf((await planOf({ postRender: change, force: true })).findings);
    assert.equal(blockers.length, 1, blockers.join("\n"));
    assert.match(blockers[0], expected);
  });

test("one that gives two results is named, with the field", async () => {
  let calls = 0;
  const stamp = editing("Deployment", ({ metadata }) => (metadata.labels = { stamp: String(calls++) }));
  const [finding, ...others] = (await planOf({ postRender: stamp })).findings;
  assert.deepEqual([finding.code, finding.severity, others], ["post-render-unstable", "warning", []]);
  assert.match(finding.message, /Deployment widgets\/widgets differs at \.metadata\.labels\.stamp/);
});

test("a set's default runs before the member's own", async () => {
  const append = (text: string) => editing("Deployment", (object) => (containerOf(object).image += text));
  const plan = await planOf(withDefaults({ postRender: append("-default") }, { postRender: [append("-own")] }));
  assert.deepEqual(plan.after.images, ["example.com/widgets:v1.0.0-default-own"]);
});

test("an offline render runs it, and may go without the Namespace", async () => {
  const { objects } = await renderAlone(
    requestFor({ postRender: (all) => all.filter(({ kind }) => kind === "Deployment") }),
  );
  assert.deepEqual(objects.map(describe), ["Deployment widgets/widgets"]);
  await assert.rejects(renderAlone(requestFor({ postRender: () => assert.fail("no luck") })), /postRender threw/);
});
