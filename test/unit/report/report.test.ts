import assert from "node:assert/strict";
import { test } from "node:test";
import { refOf } from "../../../provider/k8s/objects.js";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { blocker, note } from "../../../provider/model/findings.js";
import { hookStoreOf } from "../../../provider/model/hooks.js";
import { extensionReport, removalReport } from "../../../provider/review/extension.js";
import { CAUSE_LEFT_OUT } from "../../../provider/review/failure.js";
import { markdownOf, MAX_BYTES } from "../../../provider/review/markdown.js";
import { LEVELS, type ExtensionReport, type Report } from "../../../provider/review/model.js";
import { permissionChanges, permissionRows, permissionText } from "../../../provider/review/permissions.js";

const grant = (verb: string, resource: string, more = {}) => ({ scope: "cluster", group: "", verb, resource, ...more });
const RBAC = { group: "rbac.authorization.k8s.io" };

function extension(more: Partial<ExtensionReport> = {}): ExtensionReport {
  const previewed = { package: "widgets", findings: [], secrets: new Secrets(), tentative: false };
  return { ...extensionReport("widgets", previewed, { objects: [], unreadable: [] }), action: "install", ...more };
}

function markdown(extensions: ExtensionReport[], more: Partial<Report> = {}) {
  const empty = { unplanned: [], resources: [], operands: [], unlisted: { kinds: [], customKinds: [] } };
  return markdownOf({
    format: 1,
    stack: "o/p/s",
    failed: false,
    clusters: 0,
    ...empty,
    extensions,
    ...more,
  });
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

test("every error and note has a row with its code", () => {
  const findings = [blocker("patch-invalid", "No."), note("catalog-bypassed", "Elsewhere.")];
  const previewed = { package: "widgets", findings, secrets: new Secrets(["error"]), tentative: false, blocked: true };
  const report = extensionReport("widgets", previewed, { objects: [], unreadable: [] });
  assert.deepEqual(report.findings, findings);
  assert.match(markdown([report]), /\[patch-invalid\] No\.[^]*\[catalog-bypassed\] Elsewhere\./);
});

test("a report without extensions doesn't pass for one without changes", () => {
  assert.match(markdown([]), /No extension was planned\. \*\*Any that the stack had may be removed/);
});

test("text from a catalog never leaves a code span or a code block", () => {
  const attacks = ["`", "``", "\n```\n", "\r````\r", "\n\n", " | ", "\\", "</details>", "\u001b[2J", "\n   ```\n"];
  for (const attack of attacks) {
    const text = `${attack}EVIL <img src=x> @team [a](b)${attack}EVIL${attack}`;
    const row = { scope: text, target: text, verbs: [text], risks: ["secrets" as const] };
    const messages = {
      ...{
        findings: [{ code: "patch-invalid", severity: "error" as const, message: text }],
        blockers: [text],
        warnings: [text],
        warningCodes: [text],
      },
      acknowledged: [{ code: "deprecated", message: text } as const],
    };
    const rows = LEVELS.map((risk) => ({ object: text, part: text, ability: "does", values: [text], risk }));
    const privileges = { gained: rows, lost: rows };
    const hostile = extension({
      ...{ name: `n${text}`, package: text, namespace: text, versions: [text, text], notes: [text], ...messages },
      permissions: { gained: [row], lost: [row] },
      crds: [{ name: text, fields: [{ version: text, path: text, change: "changed", detail: text }] }],
      images: { added: [text], removed: [text] },
      workloads: [{ object: text, fields: [{ path: text, added: [text], removed: [text, text] }] }],
      ...{ waivers: [{ check: text, code: text }], rewrites: [{ crd: text }] },
      objects: {
        ...{ added: [text], pruned: [text], prunedWithData: [text], maybePruned: [text] },
        ...{
          renamed: [{ from: text, to: text }],
          recreated: [text],
          adopted: [text],
          kept: [{ object: text, because: text }],
        },
      },
      ...{ privileges, available: text, takeover: { by: "takeOverFrom", from: text } },
    });
    const output = markdown(
      [
        hostile,
        { ...hostile, action: "remove", blocked: true },
        extension({ action: "none", package: text, available: text }),
      ],
      {
        stack: text,
        unplanned: [text],
        unlisted: { kinds: [text], customKinds: [text] },
        operands: (["create", "update", "takeover", "delete", "keep", "unknown"] as const).map((action) => ({
          action,
          object: text,
          fields: [text],
          note: text,
          privileges,
        })),
        resources: [{ type: text, name: text, ...messages }],
      },
    );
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
  assert.equal(some.match(/^\+ \[secrets\]/gm)?.length, 25);
  assert.match(some, /… and \d+ more lines/);
  assert.match(all, /300 to install[^]*The rest doesn't fit/);
});

test("an error of a set is shown once and named in the summary, and an unfinished preview says so", () => {
  const member = extension({
    action: "unknown",
    blocked: true,
    blockers: ["No such channel of db 1.0.\nPick another."],
  });
  const resources = [
    {
      type: "ExtensionSet",
      name: "all",
      findings: [],
      blockers: member.blockers,
      warnings: [],
      warningCodes: [],
      acknowledged: [],
    },
  ];
  const text = markdown([member, member], { resources, failed: true });
  assert.equal(text.match(/Pick another/g)?.length, 1);
  const own = extension({ package: "old", blocked: true, blockers: ["It is too old. Upgrade it.", "It is odd."] });
  assert.deepEqual(markdown([member, member, own], { resources }).split("\n").slice(2, 6), [
    "Operators: **3 blocked**.",
    "",
    "- **Blocked:** `all`: `No such channel of db 1.0.`",
    "- **Blocked:** `old`: `It is too old.`",
  ]);
  assert.doesNotMatch(text, /didn't finish/);
  assert.match(markdown([extension()], { failed: true }), /didn't finish/);
  assert.match(markdown([], { unplanned: ["widgets"] }), /didn't finish/);
});

test("the summary fits one screen, and a flood of one risk hides no other", () => {
  const row = (object: string, ability: string) => ({ object, ability, values: [], risk: "high" as const });
  const none = { gained: [], lost: [] };
  const operands = Array.from({ length: 50 }, (_, index) => ({
    object: `Widget w${index}`,
    action: "delete" as const,
    fields: [],
    privileges: none,
  }));
  const privileges = { ...none, gained: [row("Deployment a", "runs privileged"), row("Job b", "runs as root")] };
  const text = markdown([extension({ privileges, versions: ["1.0.0"], available: "9.0.0" })], { operands });
  const screen = text.slice(0, text.indexOf("###")).trimEnd();
  assert.equal(screen.split("\n").length, 24);
  assert.match(
    screen,
    /`Widget w15`, \*\*and 34 more like it below\*\*\n.*runs privileged\n.*runs as root\n.*Installs.*\n.*9\.0\.0`$/,
  );
  assert.match(text, /- delete: Widget w49[^]*^`1\.0\.0`$/m);
});

test("what was applied with a secret isn't quoted from the cluster", () => {
  const rbac = (kind: string, more: object) => ({
    apiVersion: `${RBAC.group}/v1`,
    kind,
    metadata: { name: "r" },
    ...more,
  });
  const role = rbac("ClusterRole", {
    rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get"], resourceNames: ["hunter22"] }],
  });
  const objects = [role, rbac("ClusterRoleBinding", { roleRef: { kind: "ClusterRole", name: "r" } })];
  const lost = (secret: boolean) => {
    const record: any = { package: "widgets", inventory: [{ ...refOf(role), secret }] };
    return removalReport(record, { objects, unreadable: [] }, [], []).permissions.lost.map(permissionText);
  };
  assert.deepEqual(
    [lost(false), lost(true)],
    [["cluster: pods (hunter22): get (to nobody)"], ["cluster: pods ([secret]): get (to nobody)"]],
  );
});

const summaryOf = (text: string) => text.split("\n").filter((line) => line.startsWith("- **"));

test("the worst grant of all leads the summary", () => {
  const granting = (name: string, ...grants: ReturnType<typeof grant>[]) =>
    extension({ package: name, permissions: { gained: permissionRows(grants), lost: [] } });
  const local = grant("*", "*", { group: "*", scope: "namespace a" });
  const admin = grant("everything in it", "ClusterRole", { group: undefined, name: "cluster-admin" });
  const all = [
    granting("a", local),
    granting("b", local, grant("get", "secrets")),
    granting("c", local, grant("*", "clusterroles", RBAC), admin),
  ];
  assert.deepEqual(summaryOf(markdown(all)).slice(0, 3), [
    "- **New risky permissions** for `c`: `[escalation] cluster: ClusterRole (cluster-admin): everything in it` and 2 more",
    "- **New risky permissions** for `b`: `[secrets] cluster: secrets: get` and 1 more",
    "- **New risky permissions** for `a`: `[escalation, secrets, wildcard] namespace a: */*: *`",
  ]);
});

test("an install's lesser access takes one line of the summary, and an upgrade's is spelled out", () => {
  const gained = [
    ["Deployment a", "runs as the service account"],
    ["Deployment a", "reads a Secret"],
    ["ValidatingWebhookConfiguration b", "may refuse requests"],
    ["StatefulSet c", "mounts a volume claim"],
  ].map(([object, ability]) => ({ object, ability, values: [], risk: "medium" as const }));
  const access = (action: ExtensionReport["action"]) =>
    summaryOf(markdown([extension({ action, privileges: { gained, lost: [] } })])).slice(0, -1);
  assert.deepEqual(access("install"), [
    "- **Installs with other access, listed below:** `ValidatingWebhookConfiguration b`, `StatefulSet c`",
  ]);
  assert.equal(access("upgrade")[0], "- **New access:** `Deployment a` runs as the service account; reads a Secret");
});

test("the summary names the workloads and APIs that an upgrade prunes, once", () => {
  const pruned = ["ClusterRole r", "Deployment a/hooks", "Job a/once", "StatefulSet a/db", "APIService v1.a"];
  const objects = { ...extension().objects, pruned, prunedWithData: ["StatefulSet a/db"] };
  assert.deepEqual(summaryOf(markdown([extension({ action: "upgrade", objects })])).slice(0, 2), [
    "- **Deletes with its data** `StatefulSet a/db`",
    "- **Prunes:** `Deployment a/hooks`, `APIService v1.a`",
  ]);
  assert.doesNotMatch(markdown([extension({ action: "remove", objects })]), /Prunes/);
});

test("a removal names the delete hooks that it will run", () => {
  const hook = (kind: string, name: string, event: string) => ({
    object: { apiVersion: kind === "Job" ? "batch/v1" : "v1", kind, metadata: { name, namespace: "a" } },
    hook: { events: [event] },
  });
  const objects = [
    hook("Job", "last", "post-delete"),
    hook("Job", "bye", "pre-delete"),
    hook("Secret", "s", "pre-delete"),
  ];
  const store: any = hookStoreOf("shop", { namespace: "a", objects } as any);
  const live = { ...store, data: { "hooks.json": btoa(store.stringData["hooks.json"]) } };
  const removal = (more = {}, ...others: any[]) => {
    const record: any = { package: "shop", namespace: "a", installed: { version: "1.0.0" }, inventory: [], ...more };
    const actions = [...others, { do: "delete", ref: refOf(live), live }];
    return removalReport(record, { objects: [], unreadable: [] }, [], actions);
  };
  assert.equal(summaryOf(markdown([removal()]))[1], "- **Runs hooks:** `Job a/bye`, `Job a/last`");
  assert.deepEqual(removal({ hooksRun: "pre-delete" }).hooks, ["Job a/last"]);
  assert.deepEqual(removal({}, { do: "leave", ref: { apiVersion: "v1", kind: "A" }, leavesObjects: true }).hooks, []);
});

test("an update that failed is called so, and isn't listed as done", () => {
  const objects = { ...extension().objects, pruned: ["Deployment a/old"] };
  const stopped = { blocked: true, blockers: [CAUSE_LEFT_OUT] };
  const text = markdown([extension({ action: "upgrade", versions: ["1.0.0", "1.1.0"], objects, ...stopped })]);
  assert.deepEqual(summaryOf(text), ["- **Failed, for a cause that Pulumi's output gives:** `widgets 1.0.0 → 1.1.0`"]);
  assert.match(text, /Operators: \*\*1 failed\*\*\.[^]*`widgets`: upgrade failed/);
  assert.doesNotMatch(text, /block/i);
});
