import assert from "node:assert/strict";
import { test } from "node:test";
import { dump, load } from "js-yaml";
import { GROUP, joined, messages, read, SOURCE, SUBSCRIPTION } from "./samples.js";

const clean = joined(SOURCE, GROUP, SUBSCRIPTION);
const objects = [SOURCE, GROUP, SUBSCRIPTION.replace("1.10", '"1.10"')].map((text) => load(text) as any);
const exported = objects.map((object) => ({
  ...object,
  metadata: {
    ...object.metadata,
    uid: "1",
    resourceVersion: "2",
    generation: 1,
    creationTimestamp: null,
    managedFields: [{}],
  },
  status: { installedCSV: "postgres.v1" },
}));

const FORMS = {
  "a byte order mark": `\uFEFF${clean}`,
  CRLF: clean.replaceAll("\n", "\r\n"),
  "joined files that each have a byte order mark": joined(
    ...[SOURCE, GROUP, SUBSCRIPTION].map((text) => `\uFEFF${text}`),
  ),
  "empty documents": joined("", "# Nothing.\n", SOURCE, "", GROUP, "null\n", SUBSCRIPTION, ""),
  "kubectl get output": dump({
    apiVersion: "v1",
    kind: "List",
    metadata: { resourceVersion: "" },
    items: exported,
  }),
  "a JSON list": JSON.stringify(objects, null, "\t"),
  "JSON lines": objects.map((object) => JSON.stringify(object)).join("\n"),
  "anchors and merges": clean.replace("  channel: 1.10", "  <<: { channel: &c 1.10 }\n  installPlanApproval: ~"),
  "an object given twice": joined(clean, SUBSCRIPTION),
};

for (const [form, text] of Object.entries(FORMS)) {
  test(`${form}: reads like the clean file`, () => {
    assert.equal(read(text).extensions[0]?.options.channel, "1.10");
    assert.deepEqual(read(text), read(clean));
  });
}

test("every problem of every file is reported at its line and column", () => {
  const faulty = SUBSCRIPTION.replace("channel:", "chanel:").replace("name: postgres", "installPlanApproval: manual");
  assert.deepEqual(messages(read(`${SOURCE}  priority: high\n`, joined(GROUP, faulty).replaceAll("\n", "\r\n"))), [
    "error 1.yaml:8:3: spec.priority must be a whole number, without quotes.",
    `error 2.yaml:12:3: spec.chanel is not a known field. Did you mean "channel"?`,
    "error 2.yaml:10:1: spec.name is required.",
    `error 2.yaml:11:3: spec.installPlanApproval must be Automatic or Manual, not "manual".`,
  ]);
});

test("a syntax error has a place and doesn't quote the file", () => {
  const [message, ...others] = messages(read("kind: Secret\ndata:\n  password: hunter2: x\n"));
  assert.match(message, /^error 1\.yaml:3:13: not valid YAML/);
  assert.doesNotMatch(message, /hunter2/);
  assert.deepEqual(others, []);
});

test("an alias that contains itself is an error", () => {
  assert.match(messages(read("a: &a [*a]\n")).join(), /^error 1\.yaml:1:1: .*alias contains itself/);
});

test("objects without a separator between them are an error", () => {
  assert.match(messages(read(GROUP + SOURCE))[0], /^error 1\.yaml:6:1: this key is repeated.*"---"/);
});

test("a place is exact in every way of writing a value", () => {
  const head = "apiVersion: operators.coreos.com/v1\nkind: OperatorGroup\nmetadata: { name: a }\n";
  const places = {
    "spec:\n  targetNamespaces:\n    -\n    - a # b\n    # c\n    - Bad": "9:7",
    "spec: { upgradeStrategy, targetNamespaces: [a, Bad] }": "4:48",
    "status: &s\n  targetNamespaces: [Bad]\nspec: *s": "5:22",
    "status: &s { targetNamespaces: [Bad] }\nspec:\n  <<: [*s]": "4:33",
    "status:\n  a: |\n    b: c\n  ? d\n  e:\nspec:\n  ? targetNamespaces\n  : [Bad]": "11:6",
  };
  const placeIn = (text) => /^error 1\.yaml:(\d+:\d+): .* must have only/.exec(messages(read(text))[0])?.[1];
  for (const [body, place] of Object.entries(places)) assert.equal(placeIn(head + body), place, body);
  const json = (name) => JSON.stringify({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  assert.equal(placeIn(`${json("a")}\n${json("Bad")}`), "2:51");
});

test("bytes that aren't UTF-8 are an error in a value that is used, and only there", () => {
  const latin1 = (text) => messages(read(Buffer.from(text, "latin1").toString()));
  const withEnv = (value) => `${clean}  config:\n    env: [{ name: CITY, value: ${value} }]\n`;
  assert.deepEqual(latin1(`# Café\n${withEnv('"\\uFFFD"').replace("Hub", "Café")}`), []);
  assert.match(latin1(withEnv("Zürich")).join(), /^error 1\.yaml:24:25: .*value holds .* Save the file as UTF-8/);
});

test("a value of the wrong shape is one problem", () => {
  assert.deepEqual(messages(read("just text\n", GROUP.replace("[shop]", "shop"), SUBSCRIPTION, SOURCE)), [
    "error 1.yaml:1:1: expected a Kubernetes object, with apiVersion and kind.",
    "error 2.yaml:5:3: spec.targetNamespaces must be a list.",
  ]);
});

test("other kinds are applied or named in a warning, and near misses are errors", () => {
  const other = (apiVersion, kind) =>
    messages(read(`apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: { name: a }\n`, clean)).join();
  assert.match(other("v1", "Secret"), /^info 1\.yaml:1:1: Secret a is a prerequisite/);
  assert.match(other("networking.k8s.io/v1", "NetworkPolicy"), /^info .*NetworkPolicy a is a prerequisite/);
  assert.match(other("messaging.knative.dev/v1", "Subscription"), /^info .*Subscription a is applied as the operand/);
  assert.match(other("operator.ibm.com/v1alpha1", "OperandBindInfo"), /^warning .*readSecret/);
  assert.match(other("operator.ibm.com/v1alpha1", "OperatorConfig"), /^warning .*OperatorConfig a is not applied/);
  assert.match(other("servicebus.example.com/v1", "Namespace"), /^info .*Namespace a is applied as the operand/);
  assert.match(other("core/v1", "Namespace"), /^error .*must be v1/);
  assert.match(other("v1", "Namespace"), /^info .*Namespace a is a prerequisite/);
  assert.match(
    other("operators.coreos.com/v1alpha1", "Subscripton"),
    /^error 1\.yaml:2:1: .*Did you mean "Subscription"/,
  );
  assert.match(other("operators.coreos.com/v1", "Subscription"), /^error .*must be operators\.coreos\.com\/v1alpha1/);
});

test("the namespaces that an operator runs in or watches keep the labels and annotations that a person wrote", () => {
  const namespace = (marks, name = "shop") =>
    `apiVersion: v1\nkind: Namespace\nmetadata: { name: ${name}, ${marks} }\n`;
  const generated = read(clean, namespace("labels: { kubernetes.io/metadata.name: shop }"));
  assert.deepEqual([generated.namespaces, messages(generated)], [undefined, []]);
  const result = read(
    clean.replace("[shop]", "[apps]"),
    namespace("labels: { team: a, watched: true }"),
    namespace("labels: { team: b }, annotations: { tier: 1.10 }"),
    namespace("labels: { team: c }", "apps"),
  );
  assert.deepEqual(result.namespaces, {
    shop: { labels: { team: "b", watched: "true" }, annotations: { tier: "1.10" } },
    apps: { labels: { team: "c" } },
  });
  assert.deepEqual(messages(result), [
    "warning 2.yaml:3:35: metadata.labels.team is ignored: 3.yaml:3:35 gives it another value.",
  ]);
});

test("an OLM object's own labels and annotations are named, except those that OLM wrote", () => {
  const marks = "labels: { operators.coreos.com/postgres.shop: '', team: a }, annotations: { wave: '1' }";
  assert.deepEqual(messages(read(SUBSCRIPTION.replace("name: db", `name: db, ${marks}`), SOURCE, GROUP)), [
    "info 1.yaml:1:1: no Subscription is created, so nothing gets the labels and annotations of db: team, wave.",
  ]);
});

test("one object with two specs is an error", () => {
  assert.match(
    messages(read(clean, SUBSCRIPTION.replace("1.10", "beta"))).join(),
    /^error 2\.yaml:1:1: .*also declared at 1\.yaml:15:1/,
  );
});

test("an empty file is an error, unless a comment says that it is meant, and so is nothing at all", () => {
  assert.match(messages(read(clean, "\n")).join(), /^error 2\.yaml:1:1: the file is empty/);
  assert.deepEqual(messages(read(clean, "# Nothing.\n")), []);
  assert.equal(messages(read("# Nothing.")).at(-1), "error 1.yaml:1:1: there is no OLM or ODLM object.");
});

test("a name that Kubernetes would refuse is an error, not another namespace", () => {
  assert.match(
    messages(read(SOURCE, GROUP.replace("namespace: shop", "namespace: Shop"), SUBSCRIPTION))[0],
    /^error 2\.yaml:3:25: metadata\.namespace must/,
  );
});
