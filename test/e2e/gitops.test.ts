import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { crd, writePackages } from "../support/bundles.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const [LARGE, LARGER] = ["9007199254740993", "9007199254740995"];
const subscription = (name) => `apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: { name: ${name} }
spec: { name: ${name}, channel: replaced, source: hub }
`;
const folder = (seed) => ({
  "base/kustomization.yaml": `resources: [operators.yaml, objects.yaml]
secretGenerator: [{ name: licence, literals: [key=hunter2-licence] }]
generatorOptions: { disableNameSuffixHash: true }
`,
  "base/operators.yaml": `apiVersion: v1
kind: Namespace
metadata: { name: shop, labels: { team: sales }, annotations: { example.com/owner: sales } }
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: { name: all }
---
${subscription("gadgets")}---
${subscription("widgets")}`,
  "base/objects.yaml": `apiVersion: v1
kind: ConfigMap
metadata: { name: settings }
data: { size: 20Gi }
---
apiVersion: widgets.example.com/v1
kind: Widget
metadata: { name: main }
spec: { seed: ${seed} }
---
apiVersion: parts.example.com/v1
kind: Part
metadata: { name: spare }
---
apiVersion: operator.ibm.com/v1alpha1
kind: OperandConfig
metadata: { name: common }
spec:
  services:
    - name: gadgets
      spec:
        gadget:
          url:
            templatingValueFrom:
              conditional:
                expression:
                  greaterThan:
                    left: { configMapKeyRef: { name: settings, key: size } }
                    right: { literal: 3Gi }
                then:
                  objectRef: { apiVersion: apps/v1, kind: Deployment, name: gadgets, path: https://+.metadata.name }
`,
  "prod/kustomization.yaml": `namespace: shop
resources: [../base]
patches: [{ path: channel.yaml, target: { kind: Subscription } }]
`,
  "prod/channel.yaml": "- { op: replace, path: /spec/channel, value: stable }\n",
});

test("a Kustomize overlay with its namespace, other objects, large integers and a lock", async (t) => {
  const packages = sandbox.tempFolder();
  const crdOf = (kind, schema?) => crd({ group: `${kind.toLowerCase()}s.example.com`, kind, schema });
  const seed = { type: "integer", format: "int64", maximum: 222 };
  const widget = crdOf("Widget", { type: "object", properties: { spec: { type: "object", properties: { seed } } } });
  async function publishWidgets(version, note, more = {}) {
    const edit = (csv) => {
      const pod = csv.spec.install.spec.deployments[0].spec.template.spec;
      pod.tolerations = [{ key: "a", operator: "Exists", effect: "NoExecute", tolerationSeconds: 111 }];
      pod.containers[0].args = [note];
    };
    writePackages(packages, [{ version, crds: [widget], edit, ...more }]);
    for (const file of ["widgets.clusterserviceversion.yaml", "widgets.widgets.example.com.yaml"]) {
      const path = join(packages, "widgets", version, "manifests", file);
      await writeFile(path, (await readFile(path, "utf8")).replace("111", LARGE).replace("222", "9000000000000000001"));
    }
  }
  await publishWidgets("1.0.0", "one\ntwo\u202e\n");
  writePackages(packages, [
    { package: "parts", crds: [crdOf("Part")] },
    {
      package: "gadgets",
      crds: [crdOf("Gadget")],
      examples: [
        { apiVersion: "gadgets.example.com/v1", kind: "Gadget", metadata: { name: "one" }, spec: { a: "b\u200f" } },
      ],
      dependencies: [{ type: "olm.package", value: { packageName: "parts", version: ">=1.0.0" } }],
    },
  ]);
  const program = (lock?) => `
    const olm = require("pulumi-olm");
    const catalogs = [new olm.Catalog("hub", { packagesDirectory: ${JSON.stringify(packages)} })];
    const lock = ${JSON.stringify(lock)};
    const shop = olm.fromYaml("shop", { files: "gitops/prod", catalogs, lock });
    exports.lock = shop.lock;
    exports.versions = shop.versions;`;
  const stack = await Stack.create(sandbox, program());
  const writeFolder = (digits) =>
    Promise.all(Object.entries(folder(digits)).map(([path, text]) => stack.writeFile(`gitops/${path}`, text)));
  const live = (kind, name) => sandbox.kubectl("get", kind, name, "--namespace=shop", "--output=yaml");

  await t.test("the first update applies all of it", async () => {
    await writeFolder(LARGE);
    const output = await stack.ok.up("--diff");
    assert.doesNotMatch(output + JSON.stringify(await stack.state()), /hunter2|aHVudGVyMi/);
    assert.doesNotMatch(output, /\p{Bidi_Control}/u);
    assert.match(await live("namespace", "shop"), /example.com\/owner: sales[^]*team: sales/);
    assert.match(await live("secret", "licence"), new RegExp(`key: ${btoa("hunter2-licence")}`));
    assert.match(await live("deployment", "widgets"), new RegExp(`tolerationSeconds: ${LARGE}`));
    assert.match(await live("widget", "main"), new RegExp(`seed: ${LARGE}`));
    assert.match(await live("gadget", "one"), /url: https:\/\/gadgets/);
    assert.match(await live("part", "spare"), /name: spare/);
  });

  await t.test("its lock holds the versions, and an edit of a last digit is a change", async () => {
    await publishWidgets("2.0.0", "one\nthree\u202e\u061c\n", { replaces: "1.0.0" });
    await stack.write(program((await stack.outputs()).lock));
    await writeFolder(LARGER);
    const output = await stack.ok.up("--diff");
    assert.match(output, new RegExp(`"${LARGE}" => "${LARGER}"`));
    assert.deepEqual((await stack.outputs()).versions, { gadgets: "1.0.0", parts: "1.0.0", widgets: "1.0.0" });
    assert.match(await live("widget", "main"), new RegExp(`seed: ${LARGER}`));
  });

  await t.test("a failed upgrade's diff is escaped, and its rollback keeps the digits", async () => {
    sandbox.node.attach({ image: /widgets:v2\.0\.0$/, start: () => Promise.reject(new Error("cannot start")) });
    await stack.write(program());
    const output = await stack.fails.up("--diff");
    assert.match(output, /u061c/);
    assert.doesNotMatch(output, /\p{Bidi_Control}/u);
    assert.match(await live("deployment", "widgets"), new RegExp(`widgets:v1.0.0[^]*tolerationSeconds: ${LARGE}`));
  });
});

test("a Subscription with no OperatorGroup in the files gets the cluster's", async () => {
  const packages = writePackages(sandbox.tempFolder(), [{ package: "lonely" }]);
  const yaml = subscription("lonely").replace("replaced", "stable").replace(" }", ", namespace: default }");
  const stack = await Stack.create(
    sandbox,
    `const olm = require("pulumi-olm");
    const catalogs = [new olm.Catalog("hub", { packagesDirectory: ${JSON.stringify(packages)} })];
    olm.fromYaml("files", { yaml: ${JSON.stringify(yaml)}, catalogs });`,
  );
  await sandbox.apply(crd({ group: "operators.coreos.com", kind: "OperatorGroup" }));
  await sandbox.kubectl("wait", "--for=condition=Established", "crd/operatorgroups.operators.coreos.com");
  const metadata = { name: "own", namespace: "default" };
  const spec = { targetNamespaces: ["default"] };
  await sandbox.apply({ apiVersion: "operators.coreos.com/v1", kind: "OperatorGroup", metadata, spec });
  await stack.ok.up();
  assert.match(await sandbox.kubectl("get", "deployment", "lonely", "--output=yaml"), /olm.targetNamespaces: default/);
});
