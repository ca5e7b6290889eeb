import assert from "node:assert/strict";
import { test } from "node:test";
import { releaseParagraph, releasesToImport, skippedReleases } from "../../../cli/import-releases.js";

const release = (rest: object) => ({
  ...{ id: "ops/old", name: "old", namespace: "ops", revision: 1, chart: "app", version: "1.0.0" },
  ...{ values: {}, defaults: {}, manifest: "kind: Service", shipsCrds: false, ...rest },
});

test("a release is imported if it has CRDs or is named, unless it has been taken over", () => {
  const crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: { name: a }";
  const all = [
    { chart: "a" },
    { chart: "b", shipsCrds: true },
    { chart: "c", manifest: crd },
    { chart: "d", shipsCrds: true, manifest: "" },
  ].map(release);
  const charts = (...names: string[]) => releasesToImport(all, names).map(({ chart }) => chart);
  assert.deepEqual([charts(), charts("a", "d")], [["b", "c"], ["a"]]);
  assert.deepEqual(
    [skippedReleases(all), skippedReleases(all.slice(1))],
    ["Skipped 1 Helm release without CRDs. To get one, name it, as in `pulumi-olm import old`.", undefined],
  );
});

test("a value that may be secret is left to the stack's config", () => {
  const values = {
    admin: { password: "HIDE1", existingSecret: "show1" },
    database: "pg://app:HIDE2@db",
    env: [
      { name: "API_TOKEN", value: "HIDE3" },
      { name: "LEVEL", value: "show2" },
    ],
    seed: "HIDE4",
    tolerations: [{ key: "show3" }],
  };
  const manifest = JSON.stringify({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "s" },
    data: { x: btoa("HIDE4") },
  });
  const text = releaseParagraph(release({ values, manifest }), "").join("\n");
  assert.deepEqual(text.match(/HIDE\d|show\d/g), ["show1", "show2", "show3"]);
  assert.match(
    text,
    /pulumi config set --secret app-env-0-value\n[^]*value: config\.requireSecret\("app-env-0-value"\)/,
  );
});
