import assert from "node:assert/strict";
import { test } from "node:test";
import {
  defaultsShape,
  memberShape,
  resourceOptionsProblems,
  withDefaults,
} from "../../../components/member-options.js";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { EXTENSION_OPTIONS, shapesOf, waivedFor } from "../../../provider/plan/options.js";
import { bundleSigners } from "../../../provider/plan/signers.js";

const claim = (name, size = "1Gi") => ({
  object: { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name }, spec: { size } },
});
const patch = (kind) => ({ target: { kind }, patch: {} });
const env = (...pairs: string[]) => ({
  deploymentConfig: { env: pairs.map((pair) => ({ name: pair.split("=")[0], value: pair.split("=")[1] })) },
});
const [first, second] = [() => [], () => []];

/** The option, its default, the member's own value, and the result. */
const CASES: [string, unknown, unknown, unknown][] = [
  ["config", { watchNamespace: "a" }, env("A=1"), { watchNamespace: "a", ...env("A=1") }],
  ["config", { watchNamespace: "a", ...env("A=1") }, { watchNamespace: null }, env("A=1")],
  ["config", { watchNamespace: "a" }, { watchNamespaces: ["b"] }, { watchNamespaces: ["b"] }],
  ["config", { watchNamespaces: ["a"] }, { watchNamespaces: ["b", "a"] }, { watchNamespaces: ["b", "a"] }],
  ["config", env("A=1", "B=1"), env("B=2", "C=2"), env("A=1", "B=2", "C=2")],
  ["config", { watchNamespace: "a" }, null, undefined],
  ["config", UNKNOWN, env("A=1"), UNKNOWN],
  ["prerequisites", [claim("a")], [claim("b")], [claim("a"), claim("b")]],
  ["prerequisites", [claim("a")], [], [claim("a")]],
  ["prerequisites", [claim("a")], [claim("a", "2Gi")], [claim("a", "2Gi")]],
  ["prerequisites", [claim("a")], UNKNOWN, UNKNOWN],
  ["patches", [patch("A")], [patch("B")], [patch("A"), patch("B")]],
  ["patches", [patch("A")], [patch("B"), patch("A")], [patch("B"), patch("A")]],
  ["imagePullSecrets", ["a"], ["b"], ["a", "b"]],
  ["provided", ["a"], ["b"], ["a", "b"]],
  ["acknowledge", ["deprecated"], ["pods-restart"], ["deprecated", "pods-restart"]],
  ["imageMirrors", { a: "1", b: "1" }, { b: null, c: "2" }, { a: "1", c: "2" }],
  [
    "registry",
    { ca: "A", insecureHosts: ["a"], credentials: { a: { token: "t" }, b: { token: "t" } } },
    { ca: "B", insecureHosts: ["b"], credentials: { b: { password: "p" } } },
    { ca: "A\nB", insecureHosts: ["a", "b"], credentials: { a: { token: "t" }, b: { password: "p" } } },
  ],
  ["upgradeReadiness", { podAnnotation: "a" }, { timeoutSeconds: 1 }, { podAnnotation: "a", timeoutSeconds: 1 }],
  ["policy", first, [second], [first, second]],
  ["postRender", [first], second, [first, second]],
  ["allowedKinds", ["Secret", "Job.batch"], ["batch/v1/Job", "ClusterRoleBinding"], ["batch/v1/Job"]],
  ["allowedKinds", ["v1/Secret", "Job.batch"], ["Secret", "Job.other"], ["v1/Secret"]],
  ["force", ["crdSafety"], false, false],
  ["namespace", "a", "b", "b"],
  ["installAs", "a", null, undefined],
];

test("a member's options add to its set's defaults", () => {
  for (const [option, inherited, own, result] of CASES)
    assert.deepEqual(
      withDefaults({ [option]: inherited }, { [option]: own })[option],
      result,
      JSON.stringify([option, own]),
    );
});

test("inheritPatches: false, on the member or in defaults, keeps only the member's patches", () => {
  const [defaults, own] = [{ patches: [patch("A")] }, { patches: [patch("B")] }];
  assert.deepEqual(withDefaults(defaults, { ...own, inheritPatches: false }), own);
  assert.deepEqual(withDefaults({ ...defaults, inheritPatches: false }, own), own);
  assert.deepEqual(withDefaults({ ...defaults, inheritPatches: false }, {}), defaults);
});

test("a member's verify holds beside the default's", () => {
  const options = withDefaults({ verify: { keys: ["ours"] } }, { verify: { keys: ["theirs"] } });
  const signers = bundleSigners({ package: "app", options, catalogs: [] }, { image: "example.com/app:1" });
  assert.deepEqual(signers, [{ keys: ["ours"] }, { keys: ["theirs"] }]);
});

test("waivers add up, and one for a version stays inert for the others", () => {
  const { force } = withDefaults(
    { force: ["readiness"] },
    { force: { checks: ["dependencies"], forVersion: "2.0.0" } },
  );
  assert.deepEqual(waivedFor(force, "2.0.0"), ["readiness", "dependencies"]);
  for (const version of ["1.0.0", undefined]) assert.deepEqual(waivedFor(force, version), ["readiness"]);
});

test("null may remove a default, but not a demand", () => {
  assert.deepEqual(memberShape({ patches: null, imageMirrors: { a: null }, registry: { ca: null } }, "m"), []);
  for (const demand of ["verify", "policy", "postRender", "allowedKinds"])
    assert.match(memberShape({ [demand]: null }, "m").join(), new RegExp(`^m.${demand} must be`));
  assert.match(memberShape({ pathces: [] }, "m").join(), /Did you mean "patches"/);
  assert.match(defaultsShape({ version: "1.0.0" }, "defaults").join(), /Unknown option "defaults.version"/);
});

test("no option in seconds takes Infinity, which would reach the provider as 0", () => {
  for (const option of ["timeoutSeconds", "graceSeconds", "stableSeconds"])
    assert.match(shapesOf(EXTENSION_OPTIONS)[option](Infinity, option).join(), /must be a finite number/);
  assert.match(
    shapesOf(EXTENSION_OPTIONS).upgradeReadiness({ timeoutSeconds: Infinity }, "").join(),
    /must be a finite number/,
  );
});

test("a resource option or a member that doesn't exist is named", () => {
  const problems = resourceOptionsProblems({ both: { protect: true, provider: {} }, maent: {} }, ["both", "meant"]);
  assert.match(problems.join("\n"), /resourceOptions\.both.*provider/);
  assert.match(problems.join("\n"), /resourceOptions names "maent".*Did you mean "meant"/);
});

test("a set's defaults have no releaseName, as two charts can't share one", () => {
  const defaults = { releaseName: "shared" };
  assert.match(defaultsShape(defaults, "defaults").join(), /Unknown option "defaults.releaseName"/);
  assert.deepEqual(memberShape(defaults, "member"), []);
});
