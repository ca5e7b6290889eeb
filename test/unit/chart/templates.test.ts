import assert from "node:assert/strict";
import { test } from "node:test";
import { Templates } from "../../../provider/chart/templates.js";

const POLICY = { group: "policy", version: "v1", kind: "PodDisruptionBudget" };

const CASES: [title: string, template: string, dependsOn: string, file?: string, values?: object][] = [
  ["text and comments", "# now, lookup\n{{/* randAlpha 3 */}}{{ .Values.a }}", ""],
  ["chance", "{{ randAlpha 3 }}", "chance"],
  ["a template among the values", "{{ tpl .Values.a . }}", "chance", "", { a: "{{ now }}" }],
  ["a file that is only read", '{{ .Files.Get "files/a" }}', "", "{{ uuidv4 }}"],
  [
    "a file that tpl renders",
    '{{ tpl (.Files.Get "files/a") . }}',
    "chance Secret",
    '{{ uuidv4 }}{{ lookup "v1" "Secret" "" "" }}',
  ],
  ["another API", '{{ .Capabilities.APIVersions.Has "batch/v1" }}{{ has "a/v1" $.Capabilities.APIVersions }}', ""],
  ["an API's version", '{{ .Capabilities.APIVersions.Has "policy/v1" }}', "policy"],
  ["an API's kind", '{{ has "policy/v1/PodDisruptionBudget" .Capabilities.APIVersions }}', "policy"],
  ["a computed API", '{{ .Capabilities.APIVersions.Has "batch/v1" }}{{ .Capabilities.APIVersions.Has $a }}', "policy"],
  ["a lookup", '{{ lookup "v1" "Secret" $a $b }}', "Secret"],
  ["a lookup of a computed kind", '{{ lookup "v1" $kind $a $b }}', "Secret Service"],
];

for (const [title, template, expected, file = "", values] of CASES)
  test(`what a chart with ${title} may depend on`, () => {
    const files = new Map([
      ["templates/a.yaml", Buffer.from(template)],
      ["files/a", Buffer.from(file)],
    ]);
    const templates = new Templates(files, values);
    const found = [
      templates.mayGenerate && "chance",
      templates.mayAskFor(POLICY) && "policy",
      ...["Secret", "Service"].filter((kind) => templates.mayLookUp({ kind })),
    ];
    assert.equal(found.filter(Boolean).join(" "), expected);
  });
