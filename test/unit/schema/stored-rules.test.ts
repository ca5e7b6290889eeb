import assert from "node:assert/strict";
import { test } from "node:test";
import { checkCrdChange } from "../../../provider/crd/index.js";
import { blockersOf } from "../../../provider/model/findings.js";
import { crdOf, objectOf, text, version, widget } from "./fixtures.js";

const fields = { provider: text, region: text, zones: { type: "array", items: text } };
const withRules = (rules: string[]) =>
  crdOf([version("v1", objectOf(fields, { "x-kubernetes-validations": rules.map((rule) => ({ rule })) }))]);

test("a new rule must be seen to hold for each stored object", () => {
  const region = "self.provider != 'cloud' || has(self.region)";
  const cases: [string[], string, object, RegExp][] = [
    [[], region, {}, /shop\/one: spec lacks provider for a rule of the CRD: self\.provider/],
    [[], region, { provider: "local" }, /^$/],
    [["has(self.zones)"], region, {}, /lacks provider/],
    [[region], "!has(self.zones)", {}, /^$/],
    [[], "self.region == oldSelf.region", {}, /lacks region/],
    [[], "self.zones == oldSelf.zones && self == oldSelf", { zones: ["b", "a"] }, /^$/],
    [[], "isURL(self.region)", { region: "north" }, /only the API server can evaluate[^]*spec has the rule isURL/],
    [[], "!has(self.region) || isURL(self.region)", {}, /^$/],
    [["isURL(self.region)"], "!has(self.zones)", { region: "north" }, /^$/],
  ];
  for (const [old, added, spec, expected] of cases) {
    const findings = checkCrdChange(withRules(old), [withRules([...old, added])], [widget(spec)]);
    assert.match(blockersOf(findings).join("\n"), expected, added);
  }
});
