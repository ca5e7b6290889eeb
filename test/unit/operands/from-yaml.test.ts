import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { Catalog, fromYaml } from "../../../components/index.js";
import { withClusterGroups } from "../../../components/manifest-groups.js";
import { layersOf } from "../../../components/manifest-options.js";
import { readManifests } from "../../../provider/manifests/index.js";
import { writeBundle, writePackages } from "../../support/bundles.js";

const folder = mkdtempSync(join(tmpdir(), "from-yaml-"));
const subscription = (name: string) => `apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: { name: ${name}, namespace: operators }
spec: { name: ${name}, channel: stable, source: local }
`;
const valueOf = (output) => new Promise((resolve) => output.apply(resolve));
let catalogs: Catalog[];

before(async () => {
  await pulumi.runtime.setMocks({ newResource: ({ name, inputs }) => ({ id: name, state: inputs }), call: () => ({}) });
  const bundles = ["widgets", "gadgets"].map((name) => ({ package: name }));
  catalogs = [new Catalog("local", { packagesDirectory: writePackages(join(folder, "packages"), bundles) })];
});
after(() => rmSync(folder, { recursive: true }));

test("defaults yield to the files, and the files to a package's own options", async () => {
  const file = join(folder, "saved.yaml");
  const text = `\uFEFF---\n${subscription("widgets")}---\n${subscription("gadgets")}`;
  writeFileSync(file, text.replaceAll("\n", "\r\n"), "utf16le");
  const { extensions } = fromYaml("platform", {
    files: file,
    catalogs,
    defaults: { namespace: "unused", imageMirrors: { "example.com": "mirror.test" } },
    extensions: { gadgets: { namespace: pulumi.output("moved") } },
  });
  assert.equal(await valueOf(extensions.widgets?.namespace), "operators");
  assert.equal(await valueOf(extensions.gadgets?.namespace), "moved");
  assert.deepEqual(await valueOf(extensions.gadgets?.images), ["mirror.test/gadgets:v1.0.0"]);
});

test("a package's own bundle takes the place of the files' source", async () => {
  const directory = writeBundle(join(folder, "patched"), { package: "sprockets", version: "1.2.3" });
  const { extensions } = fromYaml("patched", {
    yaml: subscription("sprockets"),
    catalogs,
    extensions: { sprockets: { bundle: { directory } } },
  });
  assert.equal(await valueOf(extensions.sprockets?.version), "1.2.3");
});

const declare = (...documents: string[]) =>
  readManifests([{ name: "yaml", text: documents.join("---\n") }], { names: ["local"], standIn: true });
const confined = (name: string) => `${subscription(name).replace("namespace: operators", "namespace: shop")}---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: { name: shop, namespace: shop }
spec: { targetNamespaces: [shop] }
`;

test("defaults, the files and a package's own options add up", () => {
  const secret = (name) => ({ object: { apiVersion: "v1", kind: "Secret", metadata: { name } } });
  const { optionsOf } = layersOf(
    declare(confined("widgets"), "apiVersion: v1\nkind: Secret\nmetadata: { name: files }\n"),
    {
      defaults: { prerequisites: [secret("defaults")], config: { deploymentConfig: { nodeSelector: { a: "1" } } } },
      extensions: {
        widgets: { prerequisites: [secret("own")], config: { deploymentConfig: { nodeSelector: { b: "2" } } } },
      },
    },
  );
  assert.deepEqual(optionsOf("widgets").config, {
    watchNamespace: "shop",
    deploymentConfig: { nodeSelector: { a: "1", b: "2" } },
  });
  assert.deepEqual(optionsOf("widgets").prerequisites, ["defaults", "own", "files"].map(secret));
  assert.deepEqual(optionsOf().config, { watchNamespace: "shop", deploymentConfig: { nodeSelector: { a: "1" } } });
});

test("a Namespace's labels join the program's patches, and follow no operator that is moved", () => {
  const namespace = "apiVersion: v1\nkind: Namespace\nmetadata: { name: operators, labels: { team: a } }\n";
  const declarations = declare(subscription("widgets"), subscription("gadgets"), namespace);
  const labels = { target: { kind: "Namespace", name: "operators" }, patch: { metadata: { labels: { team: "a" } } } };
  const own = { target: { kind: "Deployment" }, patch: {} };
  const moved = { namespace: "moved" };
  const { optionsOf, review } = layersOf(declarations, {
    defaults: { patches: [own] },
    extensions: { gadgets: moved },
  });
  assert.deepEqual(
    [optionsOf().patches, optionsOf("widgets").patches, optionsOf("gadgets").patches, review?.([])],
    [[own, labels], [own, labels], [own], []],
  );
  const [finding] = layersOf(declarations, { extensions: { widgets: moved, gadgets: moved } }).review?.([]) ?? [];
  assert.match(finding?.message ?? "", /Namespace operators is not applied/);
});

test("a dependency doesn't watch more than the OperatorGroup of its dependent allows", () => {
  const reviewOf = (...documents: string[]) => {
    const { optionsOf, review } = layersOf(declare(...documents), { extensions: {} });
    const selection = (name, reasons, after): any => ({
      request: { package: name, options: optionsOf(name) },
      reasons,
      after,
    });
    return review?.([selection("db", ["needed"], []), selection("widgets", [], ["db"])])
      .map(({ message }) => message)
      .join();
  };
  assert.equal(reviewOf(confined("widgets")), "");
  assert.match(
    reviewOf(confined("widgets"), subscription("gadgets")) ?? "",
    /confine to shop.*add a Subscription for db/,
  );
});

test("a Subscription with no namespace needs that option", async () => {
  const declarations = declare(subscription("widgets").replace(", namespace: operators", ""));
  const attempt = (defaults) => withClusterGroups(declarations, { defaults, extensions: {} }, { connection: "{}" });
  await assert.rejects(attempt({}), /yaml:1:1: widgets has no namespace/);
  await attempt({ namespace: "shop" });
});

test("options for what the files don't declare are errors", () => {
  const args = { yaml: subscription("widgets"), catalogs, extensions: { widget: {} }, operands: { main: {} } };
  assert.throws(() => fromYaml("typos", args), /"widget".*Did you mean "widgets"[^]*`operands` names "main"/);
});

test("arguments that can't be used are errors", () => {
  const attempt = (args) => () => fromYaml("faulty", args);
  assert.throws(attempt(undefined), /exactly one of files, yaml/);
  assert.throws(attempt({ yaml: "", defaults: pulumi.output({}) }), /defaults must be a plain object/);
  for (const faulty of [null, catalogs[0], Promise.resolve(catalogs), pulumi.output(catalogs)])
    assert.throws(attempt({ yaml: "", catalogs: faulty }), /must be a list of Catalogs/);
  assert.throws(attempt({ yaml: "", kustomize: "yes", otherObjects: true }), /kustomize must[^]*otherObjects must/);
  const yaml = `${subscription("widgets")}---\napiVersion: v1\nkind: Secret\nmetadata: { name: a }\n`;
  assert.throws(attempt({ yaml, catalogs, otherObjects: () => "operand" }), /otherObjects\(Secret a\) must be/);
  assert.throws(attempt({ files: join(folder, "*.yaml") }), /not patterns/);
  assert.throws(attempt({ yaml: subscription("widgets").replace("channel", "chanel"), catalogs }), /yaml:4:\d+/);
});
