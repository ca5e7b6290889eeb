import assert from "node:assert/strict";
import { test } from "node:test";
import { readManifests } from "../../../provider/manifests/index.js";
import { GROUP, joined, messages, SOURCE, SUBSCRIPTION } from "./samples.js";

const shop = joined(SOURCE, GROUP, SUBSCRIPTION);
const queue = SUBSCRIPTION.replace("name: db, namespace: shop", "name: queue, namespace: operators").replace(
  "postgres",
  "kafka",
);
const object = (apiVersion, kind, namespace?, more = "") =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: { name: a${namespace ? `, namespace: ${namespace}` : ""} }\n${more}`;
const read = (text, placer: any = () => undefined, name = "extra/objects.yaml") =>
  readManifests(
    [
      { name: "db/operator.yaml", text: shop },
      { name: "queue/operator.yaml", text: queue },
      { name, text },
    ],
    undefined,
    placer,
  );
const placesIn = ({ extensions, operands }) => [
  ...extensions.flatMap(({ package: name, options }) => (options.prerequisites ?? []).map(() => `before ${name}`)),
  ...operands.map((operand) => `after ${operand.package}`),
];

test("an object goes before or after the operators nearest to it, unless the program says otherwise", () => {
  const role = object("rbac.authorization.k8s.io/v1", "ClusterRole");
  const sealed = object("example.com/v1", "SealedSecret", "shop");
  const cases: [Parameters<typeof read>, string[]][] = [
    [[object("v1", "Secret", "shop")], ["before postgres"]],
    [[object("v1", "ConfigMap", "operators")], ["before kafka"]],
    [[role, undefined, "queue/role.yaml"], ["before kafka"]],
    [[role], ["before postgres", "before kafka"]],
    [[joined(role, role), () => ({ package: "kafka" })], ["before kafka"]],
    [[object("batch/v1", "Job", "shop")], ["after postgres"]],
    [[object("batch/v1", "Job", "apps"), undefined, "db/job.yaml"], ["before postgres"]],
    [[object("example.com/v1", "Topic", "apps")], ["after kafka"]],
    [[sealed], ["after postgres"]],
    [[sealed, ({ kind }) => kind === "SealedSecret" && { as: "prerequisite" }], ["before postgres"]],
    [[sealed, () => "skip"], []],
    [[object("operators.coreos.com/v1alpha1", "InstallPlan", "shop")], []],
    [[object("kustomize.config.k8s.io/v1beta1", "Kustomization")], []],
  ];
  for (const [args, places] of cases) {
    const result = read(...args);
    assert.deepEqual(placesIn(result), places, args[0]);
    assert.match(messages(result).join("\n"), /^(info|warning) \S+:1:1: \w+ (\w+\/)?a is [^\n]*$/, args[0]);
  }
});

test("a namespace comes before what it holds, and an export's additions are left out", () => {
  const exported = `apiVersion: v1
kind: Secret
metadata:
  name: a
  namespace: a
  uid: "1"
  annotations: { kubectl.kubernetes.io/last-applied-configuration: hunter2, owner: 7 }
stringData: { password: hunter2 }
`;
  const namespace = object("v1", "Namespace").replace("a }", "a, labels: { team: b } }");
  assert.deepEqual(
    read(joined(exported, namespace), undefined, "db/more.yaml").extensions[0]?.options.prerequisites,
    [
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "a", labels: { team: "b" } } },
      {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "a", namespace: "a", annotations: { owner: "7" } },
        stringData: { password: "hunter2" },
      },
    ].map((each) => ({ object: each })),
  );
});

test("an object that can't be applied is an error at its place", () => {
  const secret = (more?) => object("v1", "Secret", "shop", more);
  for (const [result, problem] of [
    [read(joined(secret(), secret("type: Opaque\n"))), /:5:1: Secret shop\/a is also declared at .*:1:1/],
    [read(secret("sops: { version: 3 }\n")), /:1:1: Secret is encrypted with SOPS/],
    [read(secret().replace("name:", "generateName:")), /:3:1: metadata\.name is required/],
    [read(secret(), () => ({ package: "kafak" })), /needs an operator.*Did you mean "kafka"/],
    [read(joined(object("a.io/v1", "Topic"), object("b.io/v1", "Topic"))), /would be the operand "topic-a"/],
  ] as const)
    assert.match(messages(result).find((message) => message.startsWith("error")) ?? "", problem);
});
