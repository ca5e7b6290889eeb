import assert from "node:assert/strict";
import { test } from "node:test";
import { extensionReport } from "../../../provider/report/extension.js";
import { markdownOf, MAX_BYTES } from "../../../provider/report/markdown.js";
import type { ExtensionReport, Report } from "../../../provider/report/model.js";
import { permissionChanges, permissionRows, permissionText } from "../../../provider/report/permissions.js";
import { blocker } from "../../../provider/common/findings.js";
import { Secrets } from "../../../provider/common/secrets.js";

const grant = (verb: string, resource: string, more = {}) => ({ scope: "cluster", group: "", verb, resource, ...more });
const RBAC = { group: "rbac.authorization.k8s.io" };

function extension(more: Partial<ExtensionReport> = {}): ExtensionReport {
  const previewed = { package: "widgets", findings: [], secrets: new Secrets(), tentative: false };
  return { ...extensionReport("widgets", previewed, { objects: [], unreadable: [] }), action: "install", ...more };
}

function markdown(extensions: ExtensionReport[], more: Partial<Report> = {}) {
  return markdownOf({ format: 1, stack: "o/p/s", failed: false, unplanned: [], resources: [], extensions, ...more });
}

test("risky permissions come first", () => {
  const rows = permissionRows([
    grant("get", "configmaps"),
    grant("*", "pods"),
    grant("get", "secrets", { name: "one" }),
    grant("get", "secrets", { group: "example.com" }),
    grant("get", "roles", RBAC),
    grant("bind", "clusterroles", RBAC),
    grant("everything in it", "ClusterRole", { group: undefined, name: "cluster-admin" }),
    grant("*", "*", { group: "*" }),
  ]);
  assert.deepEqual(rows.map(permissionText), [
    "[escalation, secrets, wildcard] cluster: */*: *",
    "[escalation] cluster: ClusterRole (cluster-admin): everything in it",
    "[escalation] cluster: rbac.authorization.k8s.io/clusterroles: bind",
    "[secrets] cluster: secrets (one): get",
    "[wildcard] cluster: pods: *",
    "cluster: configmaps: get",
    "cluster: example.com/secrets: get",
    "cluster: rbac.authorization.k8s.io/roles: get",
  ]);
});

test("permissions are compared by effect, and those of versions on the way count", () => {
  const local = { scope: "namespace a" };
  const { gained, lost } = permissionChanges(
    [grant("*", "pods"), grant("get", "services", local), grant("get", "events")],
    [grant("get", "pods", local), grant("get", "services"), grant("get", "events"), grant("list", "events")],
    [grant("get", "secrets"), grant("list", "pods")],
  );
  assert.deepEqual(gained.map(permissionText), [
    "[secrets, only during the upgrade] cluster: secrets: get",
    "cluster: events: list",
    "cluster: services: get",
  ]);
  assert.deepEqual(lost.map(permissionText), ["[wildcard] cluster: pods: *"]);
});

test("secrets are hidden, even where one is a word of the report's own", () => {
  const findings = [blocker("options-invalid", `Neither hunter22 nor ${btoa("hunter22")} fits.`)];
  const previewed = { package: "widgets", findings, secrets: new Secrets(["hunter22", "unknown"]), tentative: false };
  const { blockers, action } = extensionReport("widgets", previewed, { objects: [], unreadable: [] });
  assert.deepEqual([blockers, action], [["Neither [secret] nor [secret] fits."], "unknown"]);
});

test("a report without extensions doesn't pass for one without changes", () => {
  assert.match(markdown([]), /No extension was planned\. \*\*Any that the stack had may be removed/);
});

test("text from a catalog never leaves a code span or a code block", () => {
  const attacks = ["`", "``", "\n```\n", "\r````\r", "\n\n", " | ", "\\", "</details>", "\u001b[2J", "\n   ```\n"];
  for (const attack of attacks) {
    const text = `${attack}EVIL <img src=x> @team [a](b)${attack}EVIL${attack}`;
    const row = { scope: text, target: text, verbs: [text], risks: [] };
    const messages = { blockers: [text], warnings: [text] };
    const hostile = extension({
      ...{ name: `n${text}`, package: text, namespace: text, versions: [text, text], notes: [text], ...messages },
      permissions: { gained: [row], lost: [row] },
      crds: [{ name: text, fields: [{ version: text, path: text, change: "changed", detail: text }] }],
      images: { added: [text], removed: [text] },
      objects: { added: [text], pruned: [text] },
    });
    const output = markdown([hostile, extension({ action: "none", package: text })], {
      stack: text,
      unplanned: [text],
      resources: [{ type: text, name: text, ...messages }],
    });
    // A block ends at the first line that any Markdown reader could take for a fence.
    const outside = output.replace(/^```(text|diff)\n[^]*?^ *`{3,} *$/gm, "").replace(/(?<![`\\])`[^`\n]+`(?!`)/g, "");
    assert.match(output, /EVIL <img src=x> @team/);
    assert.doesNotMatch(outside, /EVIL|`|\|/, JSON.stringify(attack));
    assert.doesNotMatch(output, /(?!\n)\p{Cc}/u);
  }
});

test("a long report is cut to fit a comment, blockers and risks last of all", () => {
  const many = Array.from({ length: 120 }, (_, index) => grant("get", `räume-${index}`));
  const permissions = { gained: permissionRows([...many, grant("get", "secrets")]), lost: [] };
  const of = (count: number) =>
    markdown([
      ...Array.from({ length: count }, (_, index) => extension({ package: `p${index}`, permissions })),
      extension({ package: "z", blocked: true, blockers: ["It is too old.", "x".repeat(100_000)] }),
    ]);
  const [some, all] = [of(25), of(300)];
  for (const text of [some, all]) {
    assert.ok(Buffer.byteLength(text) <= MAX_BYTES);
    assert.match(text, /install blocked[^]*It is too old[^]*`p0`/);
    assert.equal((text.match(/^```/gm) ?? []).length % 2, 0);
  }
  assert.equal(some.match(/\[secrets\]/g)?.length, 25);
  assert.match(some, /… and \d+ more lines/);
  assert.match(all, /300 to install[^]*The rest doesn't fit/);
});

test("an error of a set is shown once, and an unfinished preview says so", () => {
  const member = extension({ action: "unknown", blocked: true, blockers: ["No such channel."] });
  const resources = [{ type: "ExtensionSet", name: "all", blockers: member.blockers, warnings: [] }];
  const text = markdown([member, member], { resources, failed: true });
  assert.equal(text.match(/No such channel/g)?.length, 1);
  assert.doesNotMatch(text, /didn't finish/);
  assert.match(markdown([extension()], { failed: true }), /didn't finish/);
  assert.match(markdown([], { unplanned: ["widgets"] }), /didn't finish/);
});
