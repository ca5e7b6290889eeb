import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { render } from "../../../components/index.js";
import { settle } from "../../../components/inputs.js";
import { cachedBundle, readBundleDirectory } from "../../../provider/bundle/load.js";
import { digestOf } from "../../../provider/common/fingerprint.js";
import { canonicalJson, cloneJson, parseJson, sha256 } from "../../../provider/common/json.js";
import { parseYamlDocuments } from "../../../provider/common/yaml.js";
import { crdFieldChanges, validateCustomResource } from "../../../provider/crd/index.js";
import { crd, writeBundle } from "../../support/bundles.js";
import { folder, terminalWith } from "../cli/terminal.js";
import { crdOf, integer, objectOf, version, widget } from "../schema/fixtures.js";

const [ODD, MAX] = ["9007199254740993", "9223372036854775807"];
const exact = (digits) => (parseJson(`[${digits}]`) as any)[0];

/** A bundle whose pod has `digits` as a number and as a variable, and whose CRD has the largest int64 as a bound. */
function bundleWith(digits, name = "widgets") {
  const directory = writeBundle(join(folder, name, "packages/widgets/1.0.0"), {
    crds: [crd({ schema: objectOf({ size: { ...integer, maximum: 222 } }) })],
    edit(csv) {
      const pod = csv.spec.install.spec.deployments[0].spec.template.spec;
      pod.terminationGracePeriodSeconds = 111;
      pod.containers[0].env = [{ name: "SEED", value: 111 }];
    },
  });
  for (const file of ["widgets.clusterserviceversion.yaml", "widgets.example.com.yaml"]) {
    const path = join(directory, "manifests", file);
    writeFileSync(path, readFileSync(path, "utf8").replaceAll("111", digits).replace("222", MAX));
  }
  return directory;
}

test("every spelling of a large integer keeps its digits, and other numbers stay numbers", () => {
  for (const [written, json] of [
    [`a: ${ODD}`, ODD],
    [`a: -${MAX}`, `-${MAX}`],
    ["a: 0x7FFF_FFFF_FFFF_FFFF", MAX],
    ["a: 0777777777777777777777", MAX],
    [`a: !!int "${ODD}"`, ODD],
    [`{"a":\n -${ODD}}`, `-${ODD}`],
    [`{"a":["x:${ODD}",${ODD}.5]}`, `["x:${ODD}",9007199254740994]`],
  ] as const)
    assert.equal(canonicalJson(cloneJson(parseYamlDocuments(written, "f")[0])), `{"a":${json}}`, written);
  assert.deepEqual(parseYamlDocuments(`${ODD}: 10000000000000000`, "f"), [{ [ODD]: 1e16 }]);
  assert.notEqual(digestOf({ a: exact(ODD) }), digestOf({ a: exact("9007199254740992") }));
});

test("the cache gives a bundle's own digits, under the digest that locks hold", async () => {
  const read = (digits) => readBundleDirectory(bundleWith(digits, "cached"));
  const { digest } = await read("9007199254740992");
  for (const digits of [ODD, "9007199254740992", ODD, ODD]) {
    const bundle = await read(digits);
    assert.equal(bundle.digest, digest);
    assert.ok(JSON.stringify(bundle).includes(`"terminationGracePeriodSeconds":${digits}`), digits);
  }
  const entry = join(folder, "cache/bundles-v1/content", digest.replace(":", "-"));
  const rounded = JSON.stringify(JSON.parse(readFileSync(entry, "utf8").split("\n")[1]!));
  writeFileSync(entry, `${digest} ${sha256(rounded)}\n${rounded}`);
  assert.equal(await cachedBundle(digest), undefined);
});

test("the command prints the digits of a bundle and of its config, as YAML and as JSON", async () => {
  const cli = terminalWith(join(bundleWith(ODD), "../.."));
  const config = `{"deploymentConfig":{"tolerations":[{"operator":"Exists","tolerationSeconds":${MAX}}]}}`;
  for (const format of [[], ["--json"]]) {
    const { stdout, stderr } = await cli("render", "widgets", "--config", config, ...format);
    const lines = [`GracePeriodSeconds"?: ${ODD}`, `value"?: "${ODD}"`, `maximum"?: ${MAX}`, `tionSeconds"?: ${MAX}`];
    for (const line of lines) assert.match(stdout, new RegExp(line), stderr);
  }
});

test("render() gives the digits as text, except in a CRD's bounds, which are floats", async () => {
  const { value } = await settle(render({ bundle: { directory: bundleWith(ODD) } }));
  assert.match(JSON.stringify(value), new RegExp(`"terminationGracePeriodSeconds":"${ODD}"`));
  assert.match(JSON.stringify(value), /"maximum":9223372036854776000/);
});

test("a schema takes a large integer as an integer, and its bound as the API server rounds it", () => {
  const bounded = (maximum, more = {}) => crdOf([version("v1", objectOf({ size: { ...integer, maximum, ...more } }))]);
  const problems = (schema, size) => validateCustomResource(schema, widget({ size })).map(({ message }) => message);
  const isOdd = { "x-kubernetes-validations": [{ rule: "self % 2 == 1" }] };
  assert.deepEqual(problems(bounded(exact(MAX), isOdd), exact(ODD)), []);
  assert.deepEqual(problems(bounded(exact(ODD)), exact(MAX)), [`must be at most ${ODD}.`]);
  assert.deepEqual(crdFieldChanges(bounded(Number(MAX)), bounded(exact(MAX))), []);
});
