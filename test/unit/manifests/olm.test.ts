import assert from "node:assert/strict";
import { test } from "node:test";
import { readManifests } from "../../../provider/manifests/index.js";
import { dependencyDefaults } from "../../../provider/manifests/installs.js";
import { liveGroup } from "../../../provider/manifests/olm-v0.js";
import {
  CLUSTER_CATALOG,
  CLUSTER_EXTENSION,
  CONFIG,
  GROUP,
  joined,
  messages,
  read,
  SOURCE,
  SUBSCRIPTION,
} from "./samples.js";

const optionsOf = (...texts) => read(...texts).extensions[0]?.options;

test("a Subscription becomes an extension of its source, and its dependencies go beside it", () => {
  const settings = `  installPlanApproval: Manual
  startingCSV: postgres.v1.10.0
  config:
    env: [{ name: PORT, value: 0443 }]
    nodeSelector: { fast: yes }
    volumes: [{ name: a, secret: { secretName: a, defaultMode: 0644, optional: yes } }]
`;
  const deploymentConfig = {
    env: [{ name: "PORT", value: "0443" }],
    nodeSelector: { fast: "yes" },
    volumes: [{ name: "a", secret: { secretName: "a", defaultMode: 420, optional: true } }],
  };
  const shared = { namespace: "shop", updatePolicy: "manual" };
  const declarations = read(SOURCE, GROUP, SUBSCRIPTION + settings);
  assert.deepEqual(dependencyDefaults(declarations.extensions), { ...shared, config: { watchNamespace: "shop" } });
  assert.deepEqual(declarations, {
    catalogs: [{ name: "hub", options: { image: "registry.example.com/hub:latest" } }],
    extensions: [
      {
        package: "postgres",
        catalogs: ["hub"],
        options: {
          ...shared,
          channel: "1.10",
          startingVersion: "postgres.v1.10.0",
          config: { watchNamespace: "shop", deploymentConfig },
        },
      },
    ],
    operands: [],
    findings: [],
  });
});

test("the OperatorGroup decides what is watched and who installs", () => {
  const withGroup = (spec) => optionsOf(SOURCE, SUBSCRIPTION, GROUP.replace("targetNamespaces: [shop]", spec));
  assert.deepEqual(withGroup("targetNamespaces: [a, b]")?.config, { watchNamespaces: ["a", "b"] });
  for (const all of ["{}", 'targetNamespaces: [""]', "selector: {}"]) assert.equal(withGroup(all)?.config, undefined);
  assert.equal(withGroup("serviceAccountName: installer")?.installAs, "installer");
  assert.equal(read(SOURCE, SUBSCRIPTION).extensions[0]?.lacksGroupAt, "2.yaml:1:1");
});

test("where the files have no OperatorGroup, the cluster's decides, and none or a doubtful one is an error", () => {
  const groupOf = (namespace, ...specs) =>
    liveGroup(
      specs.map((spec): any => ({ spec })),
      namespace,
      "here",
    );
  assert.deepEqual(groupOf("operators", { targetNamespaces: ["a"], serviceAccountName: "b" }), {
    targets: ["a"],
    serviceAccount: "b",
  });
  for (const all of [groupOf("shop", {}), groupOf("shop", { selector: {} }), groupOf("operators")])
    assert.deepEqual(all.targets, []);
  assert.throws(() => groupOf("shop"), /here: the files have no OperatorGroup in shop, and neither has the cluster/);
  assert.throws(() => groupOf("shop", {}, {}), /several/);
  assert.throws(() => groupOf("shop", { selector: { matchLabels: { a: "b" } } }), /selector/);
});

test("a ClusterExtension without channels searches them all", () => {
  assert.equal(optionsOf(CLUSTER_CATALOG, CLUSTER_EXTENSION)?.channel, "*");
});

test("ODLM's label keeps a Subscription's operator, and is refused on a resource, which would be deleted", () => {
  const labels = 'labels: { operator.ibm.com/opreq-do-not-uninstall: "true" }';
  assert.equal(
    read(SOURCE, GROUP, SUBSCRIPTION.replace("name: db", `name: db, ${labels}`)).extensions[0]?.isKept,
    true,
  );
  const config = `${CONFIG}      resources: [{ apiVersion: v1, kind: Secret, name: a, ${labels} }]\n`;
  assert.match(messages(read(SOURCE, GROUP, SUBSCRIPTION, config)).join(), /^error .*would be deleted/);
});

test("what can't be honoured is reported", () => {
  const found = messages(
    read(
      `${SOURCE}  secrets: [pull]\n  updateStrategy: { registryPoll: { interval: 1h } }\n`,
      GROUP.replace("targetNamespaces: [shop]", "selector: { matchLabels: { a: b } }"),
      `${SUBSCRIPTION}  config: { selector: { matchLabels: { a: b } } }\n`,
      SOURCE.replace("hub", "old").replace("grpc", "configmap"),
      GROUP.replace("name: shop", "name: again"),
    ),
  );
  assert.deepEqual(
    found.map((message) => message.split(" ").slice(0, 3).join(" ")),
    [
      "warning 1.yaml:8:3: spec.secrets",
      "warning 1.yaml:9:3: spec.updateStrategy",
      "error 4.yaml:5:3: spec.sourceType",
      "error 2.yaml:5:3: spec.selector",
      "error 5.yaml:1:1: OperatorGroup",
      "warning 3.yaml:9:13: spec.config.selector",
    ],
  );
});

test("one package in two namespaces is an error", () => {
  const found = messages(read(SOURCE, GROUP, SUBSCRIPTION, SUBSCRIPTION.replace("shop", "operators")));
  assert.match(found.join(), /^error 4\.yaml:5:3: .*postgres, as 3\.yaml:5:3 does.*once per cluster/);
});

test("dependencies get no namespace where their dependents differ", () => {
  const other = SUBSCRIPTION.replace("shop", "operators").replace("postgres", "kafka");
  assert.deepEqual(dependencyDefaults(read(SOURCE, GROUP, SUBSCRIPTION, other).extensions), {
    updatePolicy: "automatic",
  });
});

test("sources of one name are told apart by namespace", () => {
  const other = SOURCE.replace("olm", "shop").replace(/image: .*/, "address: catalog.example.com:50051");
  const { catalogs, extensions } = read(other, SOURCE, GROUP, SUBSCRIPTION);
  assert.deepEqual(catalogs[0], { name: "shop.hub", options: { grpc: "catalog.example.com:50051" } });
  assert.deepEqual(extensions[0]?.catalogs, ["olm.hub"]);
});

test("given catalogs replace sources by name, and a list stands in for missing ones", () => {
  const given = (text, names, standIn) => readManifests([{ name: "a.yaml", text }], { names, standIn });
  const replaced = given(joined(SOURCE.replace("grpc", "configmap"), GROUP, SUBSCRIPTION), ["hub"], false);
  assert.deepEqual([replaced.catalogs, replaced.extensions[0]?.catalogs, replaced.findings], [[], ["hub"], []]);
  assert.deepEqual(given(joined(GROUP, SUBSCRIPTION), ["a", "b"], true).extensions[0]?.catalogs, ["a", "b"]);
  assert.deepEqual(given(joined(SOURCE, GROUP, SUBSCRIPTION), ["a"], true).extensions[0]?.catalogs, ["hub"]);
  assert.match(
    messages(given(joined(GROUP, SUBSCRIPTION), ["hob"], false)).join(),
    /^error a\.yaml:13:3: .*"hub".*Did you mean "hob"/,
  );
});

test("a ClusterExtension keeps its version, config, account and waivers", () => {
  const settings = `      channels: [stable]
      upgradeConstraintPolicy: SelfCertified
  serviceAccount: { name: installer }
  install: { preflight: { crdUpgradeSafety: { enforcement: None } } }
  config: { configType: Inline, inline: { watchNamespace: shop } }
  progressDeadlineMinutes: 20
`;
  const { catalogs, extensions, findings } = read(CLUSTER_CATALOG, CLUSTER_EXTENSION + settings);
  assert.deepEqual(findings, []);
  assert.deepEqual(catalogs, [{ name: "main", options: { image: "registry.example.com/main:v1", priority: 5 } }]);
  assert.deepEqual(extensions[0]?.options, {
    namespace: "cache",
    channel: "stable",
    version: "1.10",
    updatePolicy: "automatic",
    config: { watchNamespace: "shop" },
    force: ["upgradeEdges", "crdSafety"],
    installAs: "installer",
    timeoutSeconds: 1200,
  });
  assert.match(
    messages(read(CLUSTER_CATALOG, `${CLUSTER_EXTENSION}      channels: [a, b]\n`)).join(),
    /^error 2\.yaml:11:7: .*several channels/,
  );
});

test("a selector picks among the available catalogs", () => {
  const plain = CLUSTER_CATALOG.replace("main, labels: { tier: gold }", "plain");
  const off = `${CLUSTER_CATALOG.replace("main", "retired")}  availabilityMode: Unavailable\n`;
  const select = (selector) => read(CLUSTER_CATALOG, plain, off, `${CLUSTER_EXTENSION}      selector: ${selector}\n`);
  const picked = (selector) => select(selector).extensions[0]?.catalogs;
  assert.deepEqual(picked("{}"), ["main", "plain"]);
  assert.deepEqual(picked("{ matchLabels: { olm.operatorframework.io/metadata.name: plain } }"), ["plain"]);
  assert.deepEqual(picked("{ matchExpressions: [{ key: tier, operator: In, values: [gold] }] }"), ["main"]);
  assert.deepEqual(picked("{ matchExpressions: [{ key: tier, operator: DoesNotExist }] }"), ["plain"]);
  assert.match(messages(select("{ matchLabels: { tier: tin } }")).join(), /^error .*matches no available catalog/);
});
