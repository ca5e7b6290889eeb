import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { olmOperatorsIn } from "../../../cli/import-operators.js";
import { planImport } from "../../../cli/import-plan.js";
import { programFor, remarksOn } from "../../../cli/import-program.js";
import { bundleOf, crd } from "../../support/bundles.js";
import { catalogPackage, memoryIndex, needsApi, needsPackage, providesApi } from "../../support/catalogs.js";

/** The Subscription and CSV of an operator that OLM has installed. */
function installed(name: string, given: any = {}) {
  const { namespace = "ops", targets = "", phase = "Succeeded", spec, metadata, properties = [], ...bundle } = given;
  const { csv } = bundleOf({ package: name, ...bundle });
  const annotations = {
    "olm.targetNamespaces": targets,
    "operatorframework.io/properties": JSON.stringify({ properties }),
  };
  return [
    {
      apiVersion: "operators.coreos.com/v1alpha1",
      kind: "Subscription",
      metadata: { name, namespace, ...metadata },
      spec: { name, source: "hub", sourceNamespace: "olm", installPlanApproval: "Manual", ...spec },
      status: { installedCSV: csv.metadata.name },
    },
    { ...csv, metadata: { name: csv.metadata.name, namespace, annotations }, status: { phase } },
  ];
}

const group = (spec) => ({ kind: "OperatorGroup", metadata: { name: "group", namespace: "ops" }, spec });
const packages = ["a", "b", "c"].map((name) =>
  catalogPackage(name, {
    stable: ["1.0.0", "1.1.0"],
    fast: ["1.1.0", { version: "2.0.0", release: "3", name: "a.v2.0.0" }],
  }),
);
const hub = {
  spec: { name: "hub", location: { image: "example.com/hub" } },
  source: "olm/hub",
  content: memoryIndex(packages),
};
const planOf = (objects, catalogs: any[] = [hub], named: string[] = []) =>
  planImport(olmOperatorsIn(objects), catalogs, named);

const env = [{ name: "LEVEL", value: "debug" }];
const usesOlm = {
  permissions: [{ apiGroups: ["operators.coreos.com"], resources: ["subscriptions"], verbs: ["create"] }],
};

const CARRIED: [title: string, objects: any[], options: object, note?: RegExp][] = [
  ["the installed version, and not the first or the latest", installed("a", { spec: { startingCSV: "a.v0.1.0" } }), {}],
  ["automatic approval", installed("a", { spec: { installPlanApproval: undefined } }), { updatePolicy: "automatic" }],
  ["a channel", installed("a", { version: "1.1.0", spec: { channel: "fast" } }), { channel: "fast", version: "1.1.0" }],
  [
    "a release",
    installed("a", { version: "2.0.0", spec: { channel: "fast" } }),
    { channel: "fast", version: "2.0.0+3" },
  ],
  ["a channel that lacks the version", installed("a", { spec: { channel: "fast" } }), {}, /fast doesn't have a.v1.0.0/],
  ["one watched namespace", installed("a", { targets: "x" }), { config: { watchNamespace: "x" } }],
  [
    "the namespaces that a selector matches",
    [...installed("a", { targets: "y,x" }), group({ selector: { matchLabels: { team: "a" } } })],
    { config: { watchNamespaces: ["x", "y"] } },
    /OperatorGroup ops\/group selects namespaces by label/,
  ],
  ["a group's account", [...installed("a"), group({ serviceAccountName: "installer" })], { installAs: "installer" }],
  [
    "a Subscription's config, less its selector",
    installed("a", { spec: { config: { env, selector: { matchLabels: { a: "b" } } } } }),
    { config: { deploymentConfig: { env } } },
    /^Subscription ops\/a: spec.config.selector is ignored/,
  ],
  [
    "a config field of a later OLM",
    installed("a", { spec: { config: { future: 1 } } }),
    {},
    /config.future is not a known/,
  ],
  ...[
    { name: "API_TOKEN", value: "canary" },
    { name: "PROXY", value: "http://user:canary@proxy.test" },
  ].map((item): any => [
    `a secret in ${item.name}`,
    installed("a", { spec: { config: { env: [item] } } }),
    { config: { deploymentConfig: { env: [item] } } },
    /^(?!.*canary).*may be a secret/,
  ]),
  [
    "a Subscription that Flux keeps",
    installed("a", { metadata: { labels: { "kustomize.toolkit.fluxcd.io/name": "apps" } } }),
    {},
    /^Flux manages Subscription ops\/a/,
  ],
  [
    "one that has an owner",
    installed("a", { metadata: { ownerReferences: [{ kind: "Hub", name: "h" }] } }),
    {},
    /^Hub h manages/,
  ],
];

for (const [title, objects, options, note] of CARRIED) {
  test(`import carries over ${title}`, () => {
    const { moving, staying } = planOf(objects);
    assert.deepEqual(staying, []);
    assert.deepEqual(moving[0]!.options, { namespace: "ops", channel: "stable", version: "1.0.0", ...options });
    assert.match(moving[0]!.notes.join("\n"), note ?? /^$/);
  });
}

const stuck = (name, more) => installed(name, { phase: "Failed", ...more });
const requiresCrd = (csv) => (csv.spec.customresourcedefinitions.required = [{ name: crd().metadata.name }]);
const extension = {
  kind: "ClusterExtension",
  metadata: { name: "x" },
  spec: { source: { catalog: { packageName: "a" } } },
};

const LEFT: [title: string, objects: any[], reasons: Record<string, RegExp>][] = [
  ["a Subscription that has installed nothing", installed("a").slice(0, 1), { a: /has installed nothing/ }],
  ["a CSV that is being replaced", installed("a", { phase: "Replacing" }), { a: /is Replacing/ }],
  ["a CSV with no Subscription", installed("a").slice(1), { a: /has no Subscription/ }],
  ["OLM v1's extension", [extension], { a: /is OLM v1's/ }],
  [
    "a package in two namespaces",
    [...installed("a"), ...installed("a", { namespace: "other" })],
    { a: /more than once/ },
  ],
  ["a version that the catalog has dropped", installed("a", { version: "0.9.0" }), { a: /doesn't have a.v0.9.0/ }],
  ["one whose CatalogSource is gone", installed("a", { spec: { source: "gone" } }), { a: /olm\/gone doesn't exist/ }],
  ["one that uses OLM's APIs", [...installed("a", usesOlm), ...installed("b")], { a: /asks for OLM's subscriptions/ }],
  [
    "the dependencies of what stays, and theirs",
    [
      ...installed("a", { properties: [providesApi("A")] }),
      ...installed("b", { properties: [needsApi("A")] }),
      ...stuck("c", { properties: [needsPackage("b")] }),
    ],
    { a: /^b stays with OLM and needs it/, b: /^c stays/, c: /is Failed/ },
  ],
  [
    "the owner of a CRD that it requires",
    [...installed("a", { crds: [crd()] }), ...stuck("b", { edit: requiresCrd })],
    { a: /^b stays/, b: /is Failed/ },
  ],
  [
    "no dependency in another namespace, and no dependent",
    [
      ...installed("a", { namespace: "other" }),
      ...stuck("b", { properties: [needsPackage("a")] }),
      ...installed("c", { properties: [needsPackage("b")] }),
    ],
    { b: /is Failed/ },
  ],
  ["nothing of OLM's own", [{ kind: "ClusterServiceVersion", metadata: { name: "packageserver" } }], {}],
];

for (const [title, objects, reasons] of LEFT) {
  test(`import leaves to OLM ${title}`, () => {
    const { staying } = planOf(objects);
    assert.deepEqual([...new Set(staying.map((each) => each.package))].sort(), Object.keys(reasons));
    for (const { package: name, reason } of staying) assert.match(reason, reasons[name]!);
  });
}

test("only named packages move, even one that uses OLM's APIs", () => {
  const plan = planOf([...installed("a", usesOlm), ...installed("b")], [hub], ["a"]);
  assert.match(
    remarksOn(plan).join("\n"),
    /^b in ops stays with OLM. It isn't among.*\na: It asks for OLM's subscriptions/,
  );
});

test("of the given catalogs, the first that has the bundle supplies it, and an unread one supplies none", () => {
  const given = (name, content) => ({ spec: { name, location: { image: name } }, content });
  const catalogs = [
    given("empty", memoryIndex([])),
    given("broken", memoryIndex([], { a: "Bad." })),
    given("full", hub.content),
  ];
  assert.equal(planOf(installed("a"), catalogs).moving[0]!.catalog.name, "full");
  assert.match(planOf(installed("a"), [{ ...hub, content: "Down." }]).staying[0]!.reason, /^Down\. Name a copy/);
});

test("the program declares what was planned, on the cluster that was read, whatever text that holds", () => {
  const odd = { annotations: { "a/b": `"\`\${x}\n\u2028${"long ".repeat(30)}` }, tolerations: [{}], "x\ny\u2028z": 1 };
  const second = { ...hub, source: "olm/second", spec: { name: "second", location: { directory: "second" } } };
  const plan = planOf(
    [...installed("a", { spec: { config: odd } }), ...installed("b", { spec: { source: "second" } })],
    [hub, second],
  );
  const made: any[] = [];
  function Resource(this: any, name, args, opts) {
    this.name = name;
    made.push([name, args, opts]);
  }
  const program = programFor(plan, [], { connection: { context: "prod" } });
  const globals = { olm: { Catalog: Resource, ExtensionSet: Resource }, k8s: { Provider: Resource } };
  runInNewContext(program.replace(/^import .*/gm, ""), globals);
  const opts = { providers: [{ name: "cluster" }] };
  const [a, b] = plan.moving.map(({ options }, index) => ({ catalogs: [{ name: `catalog${index + 1}` }], ...options }));
  assert.deepEqual(JSON.parse(JSON.stringify(made)), [
    ["cluster", { context: "prod" }, null],
    ["catalog1", { image: "example.com/hub" }, opts],
    ["catalog2", { directory: "second" }, opts],
    ["operators", { defaults: { adopt: { olm: true } }, extensions: { a, b } }, opts],
  ]);
});
