import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { fromYaml } from "../../../components/index.js";
import { readManifestFiles } from "../../../provider/formats/manifest-files.js";
import { GROUP, joined, SOURCE, SUBSCRIPTION } from "./samples.js";

const root = mkdtempSync(join(tmpdir(), "kustomize-"));
process.chdir(root);
after(() => rmSync(root, { recursive: true }));

const echoing = '#!/bin/sh\necho "$@"\n';
const quoted = SUBSCRIPTION.replace("1.10", '"1.10"');
for (const [path, text] of Object.entries({
  "both/kustomize": echoing,
  "both/kubectl": echoing,
  "kubectl/kubectl": echoing,
  "failing/kustomize": "#!/bin/sh\necho 'no such file' >&2\nexit 1\n",
  "failing/kubectl": echoing,
  "repo/catalog.yaml": SOURCE,
  "repo/base/kustomization.yaml": "\uFEFFresources:\r\n- operator.yaml\r\n",
  "repo/base/operator.yaml": joined(GROUP, quoted),
  "repo/prod/kustomization.yml": "resources: [../base/]\npatches: [{ path: patch.yaml }]\n",
  "repo/prod/patch.yaml": "- { op: remove, path: /spec/channel }\n",
  "repeated/kustomization.yaml": "resources: [a.yaml]\nresources: [b.yaml]\n",
  "unquoted/kustomization.yaml": "resources: [a.yaml]\n",
  "unquoted/a.yaml": joined(SOURCE, GROUP, SUBSCRIPTION),
})) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o755 });
}

function readWith(tools, path, kustomize: false | string[] = []) {
  process.env.PATH = join(root, tools);
  const { texts, problems } = readManifestFiles([path], kustomize);
  return [...texts.map(({ name, text }) => (name.endsWith(")") ? `${name} ${text.trim()}` : name)), ...problems];
}

test("an overlay is built by kustomize, else kubectl, and its base only through it", () => {
  const prod = join(process.cwd(), "repo/prod");
  assert.deepEqual(readWith("both", "repo", ["--enable-helm"]), [
    "repo/catalog.yaml",
    `repo/prod/(kustomize build) build --enable-helm ${prod}`,
  ]);
  assert.deepEqual(readWith("kubectl", "repo/prod/kustomization.yml"), [
    `repo/prod/(kubectl kustomize) kustomize ${prod}`,
  ]);
  assert.deepEqual(readWith("both", "repo/prod", false), ["repo/prod/kustomization.yml", "repo/prod/patch.yaml"]);
});

test("a failed build is an error, and so is a missing tool, unless the kustomization only lists files", () => {
  assert.deepEqual(readWith("failing", "repo/prod"), ["`kustomize build repo/prod` failed: no such file"]);
  assert.match(readWith("none", "repo/prod").join(), /neither kustomize nor kubectl is on PATH/);
  assert.deepEqual(readWith("none", "repo/base"), ["repo/base/operator.yaml"]);
});

test("a build is refused where its kustomization repeats a key, or it has lost a number's spelling", () => {
  process.env.PATH = join(root, "none");
  assert.throws(() => fromYaml("a", { files: "repeated" }), /has the key "resources" twice/);
  assert.throws(() => fromYaml("b", { files: "unquoted" }), /spec\.channel must be text\. Put it in quotes/);
});
