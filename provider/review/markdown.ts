import { countOf } from "../common/plural.js";
import type { FieldChange } from "../crd/differences.js";
import { hasFailed } from "./failure.js";
import { block, code } from "./inert.js";
import type {
  CrdChange,
  ExtensionReport,
  Messages,
  OperandReport,
  Privileges,
  Report,
  ReportedAction,
  ResourceReport,
} from "./model.js";
import { permissionText } from "./permissions.js";
import { privilegeText } from "./privileges.js";
import { summaryLines } from "./summary.js";
import { workloadFieldLines } from "./workloads.js";

/** GitHub takes 65,536 characters in a comment. The rest is for what a workflow adds. */
export const MAX_BYTES = 60_000;

/** The lines of each list, tried in turn until the report fits. */
const LINE_LIMITS = [400, 100, 40, 15, 5];
const CUT_SHORT = "**The rest doesn't fit in a comment.** A report named `*.json` has it all.";
const NOTHING_PLANNED =
  "No extension was planned. **Any that the stack had may be removed: see Pulumi's own preview.**";
const OPERAND_SIGNS: Record<OperandReport["action"], string> = {
  delete: "-",
  unknown: "!",
  takeover: "!",
  update: "!",
  create: "+",
  keep: " ",
};
const WRAP = /(.{60,110}) (?=.{20})/g;

const VERBS: Record<ReportedAction, string> = {
  upgrade: "upgrade",
  downgrade: "downgrade",
  remove: "remove",
  install: "install",
  update: "update",
  unknown: "not known yet",
  none: "no change",
};

function section(title: string, language: string, lines: readonly string[], limit: number): string[] {
  return lines.length === 0 ? [] : [`**${title}**`, block(language, lines, limit)];
}

function folded(title: string, lines: readonly string[], limit: number, language = "diff"): string[] {
  return lines.length === 0
    ? []
    : [`<details><summary>${title}</summary>`, block(language, lines, limit), "</details>"];
}

function signed(added: readonly string[], removed: readonly string[]): string[] {
  return [...added.map((line) => `+ ${line}`), ...removed.map((line) => `- ${line}`)];
}

/** Indented lines are YAML to copy, and stay whole. */
function prose(messages: readonly string[]): string[] {
  const wrapped = (line: string): string[] => (/^\s/.test(line) ? line : line.replace(WRAP, "$1\n")).split("\n");
  return messages.flatMap((message, index) => [
    ...(index > 0 ? [""] : []),
    ...message.trimEnd().split(/\r?\n/).flatMap(wrapped),
  ]);
}

/** The report's own remarks have no code. */
function withCodes(texts: readonly string[], { findings }: Messages): string[] {
  return texts.map((text) => {
    const found = findings.find(({ message }) => message === text);
    return found ? `[${found.code}] ${text}` : text;
  });
}

/** One entry for each code. */
function byCode(warnings: readonly { code: string; message: string }[]): string[] {
  return [...Map.groupBy(warnings, (each) => each.code)].map(([name, same]) =>
    same.length === 1
      ? `[${name}] ${same[0]?.message}`
      : [`[${name}] ${same.length} times:`, ...same.map(({ message }) => `- ${message.trimEnd()}`)].join("\n"),
  );
}

function messageSections(messages: Messages, notes: readonly string[], limit: number): string[] {
  const { blockers, warnings, warningCodes, acknowledged } = messages;
  const coded = byCode(warnings.map((message, index) => ({ code: warningCodes[index] ?? "", message })));
  return [
    ...section(hasFailed(messages) ? "Errors" : "Blockers", "text", prose(withCodes(blockers, messages)), limit),
    ...section("Warnings", "text", prose(coded), limit),
    ...folded(`Acknowledged warnings: ${acknowledged.length}`, prose(byCode(acknowledged)), limit, "text"),
    ...section("Notes", "text", prose(withCodes(notes, messages)), limit),
  ];
}

function privilegeSections(all: readonly Privileges[], limit: number): string[] {
  const { routine = [], notable = [] } = Object.groupBy(
    all.flatMap(({ gained }) => gained),
    ({ risk }) => (risk === "low" ? "routine" : "notable"),
  );
  const lost = all.flatMap((each) => each.lost);
  return [
    ...section("What pods and webhooks gain", "diff", signed(notable.map(privilegeText), []), limit),
    ...folded(
      `Lesser gains, such as the defaults of what is new: ${routine.length}`,
      signed(routine.map(privilegeText), []),
      limit,
    ),
    ...section("What pods and webhooks lose", "diff", signed([], lost.map(privilegeText)), limit),
  ];
}

function fieldLines(crds: readonly CrdChange[], kind: FieldChange["change"], sign: string): string[] {
  return crds.flatMap(({ name, fields }) =>
    fields
      .filter(({ change }) => change === kind)
      .map(
        ({ version, path, detail }) => `${sign} ${name} ${version}${path && ` ${path}`}${detail ? `: ${detail}` : ""}`,
      ),
  );
}

function stopOf(messages: Messages): string {
  return hasFailed(messages) ? "failed" : "blocked";
}

function stopCounts(stopped: readonly Messages[]): string[] {
  return [...Map.groupBy(stopped, stopOf)].map(([stop, same]) => `**${same.length} ${stop}**`);
}

function labelOf({ name, package: packageName }: ExtensionReport): string {
  return code(packageName) + (name === undefined || name === packageName ? "" : ` (${code(name)})`);
}

function extensionText(extension: ExtensionReport, saidAbove: readonly string[], limit: number): string {
  const { action, blocked, tentative, versions, namespace, permissions, images, objects } = extension;
  const stop = stopOf(extension);
  const verb = !blocked ? VERBS[action] : ["unknown", "none"].includes(action) ? stop : `${action} ${stop}`;
  const facts = [
    versions.map((version) => code(version)).join(" → "),
    namespace && `in namespace ${code(namespace)}`,
  ].filter(Boolean);
  const otherFields = [...fieldLines(extension.crds, "changed", "!"), ...fieldLines(extension.crds, "added", "+")];
  const blockers = extension.blockers.filter((message) => !saidAbove.includes(message));
  return [
    `### ${labelOf(extension)}: ${verb}${tentative ? " (tentative)" : ""}`,
    ...(facts.length > 0 ? [facts.join(" ")] : []),
    ...(blockers.length < extension.blockers.length ? ["An error above blocks it."] : []),
    ...messageSections({ ...extension, blockers }, extension.notes, limit),
    ...section(
      "Workloads",
      "diff",
      extension.workloads.flatMap(({ object, fields }) => [`  ${object}`, ...fields.flatMap(workloadFieldLines)]),
      limit,
    ),
    ...privilegeSections([extension.privileges], limit),
    ...section("Permissions gained", "diff", signed(permissions.gained.map(permissionText), []), limit),
    ...section("Permissions lost", "diff", signed([], permissions.lost.map(permissionText)), limit),
    ...section("Images", "diff", signed(images.added, images.removed), limit),
    ...section("CRD fields removed", "diff", fieldLines(extension.crds, "removed", "-"), limit),
    ...folded(`CRD fields changed or added: ${otherFields.length}`, otherFields, limit),
    // Those of an update have a note.
    ...section("Delete hooks that run", "text", action === "remove" ? extension.hooks : [], limit),
    ...section("Deleted with their data", "diff", signed([], objects.prunedWithData), limit),
    ...section("Deleted and recreated", "text", objects.recreated, limit),
    ...section("Taken over", "text", objects.adopted, limit),
    ...section(
      "Kept",
      "text",
      objects.kept.map(({ object, because }) => `${object}, as ${because}`),
      limit,
    ),
    ...section("Pruned or kept: these credentials can't tell", "text", objects.maybePruned, limit),
    ...folded(`Objects added: ${objects.added.length}`, signed(objects.added, []), limit),
    ...folded(
      `Objects that only get a new name: ${objects.renamed.length}`,
      objects.renamed.map(({ from, to }) => `${from} → ${to.replace(/^.*[ /]/, "")}`),
      limit,
      "text",
    ),
    ...folded(`Objects pruned: ${objects.pruned.length}`, signed([], objects.pruned), limit),
  ].join("\n\n");
}

function resourceText(resource: ResourceReport, limit: number): string {
  const notes = resource.findings.filter(({ severity }) => severity === "info").map(({ message }) => message);
  return [`### ${code(resource.name)} (${code(resource.type)})`, ...messageSections(resource, notes, limit)].join(
    "\n\n",
  );
}

function operandsText(operands: readonly OperandReport[], limit: number): string {
  const lines = Object.entries(OPERAND_SIGNS).flatMap(([kind, sign]) =>
    operands
      .filter(({ action }) => action === kind)
      .map(({ object, fields, note }) =>
        [`${sign} ${kind}: ${object}`, fields.length > 0 && `: ${fields.join(", ")}`, note && `. ${note}`]
          .filter(Boolean)
          .join(""),
      ),
  );
  const privileges = operands.map((operand) => operand.privileges);
  return lines.length === 0
    ? ""
    : ["### Operands", block("diff", lines, limit), ...privilegeSections(privileges, limit)].join("\n\n");
}

function scopeText({ clusters, unlisted: { kinds } }: Report, limit: number): string {
  const searched = clusters === 0 ? "weren't looked for" : `were looked for on ${countOf(clusters, "cluster")}`;
  return [
    `This report covers operators and operands. Their removals ${searched}. Pulumi's own preview has the rest.`,
    ...folded(`Kinds that couldn't be searched for deleted operands: ${kinds.length}`, kinds, limit, "text"),
  ].join("\n\n");
}

function countsOf({ extensions, operands, resources, failed, unplanned, clusters }: Report): string {
  const refused = resources.filter(({ blockers }) => blockers.length > 0);
  const blocked = extensions.filter((extension) => extension.blocked);
  const counts = Object.entries(VERBS).flatMap(([action, verb]) => {
    const count = extensions.filter((extension) => !extension.blocked && extension.action === action).length;
    if (count === 0) return [];
    return action === "none" ? `${count} unchanged` : action === "unknown" ? `${count} ${verb}` : `${count} to ${verb}`;
  });
  const parts = [...stopCounts(blocked), ...counts];
  const ofOperands = Object.keys(OPERAND_SIGNS).flatMap((kind) => {
    const count = operands.filter(({ action }) => action === kind).length;
    return count === 0
      ? []
      : `${count} ${kind === "unknown" ? VERBS.unknown : `to ${kind.replace("takeover", "take over")}`}`;
  });
  ofOperands.unshift(...stopCounts(refused.filter(({ type }) => type === "Operand")));
  const lead = [
    parts.length > 0 ? `Operators: ${parts.join(", ")}.` : clusters === 0 ? NOTHING_PLANNED : "No operators.",
    ...(ofOperands.length > 0 ? [`Operands, the objects that operators look after: ${ofOperands.join(", ")}.`] : []),
  ].join(" ");
  const isPartial = unplanned.length > 0 || (failed && blocked.length + refused.length === 0);
  return isPartial ? `${lead} **The preview didn't finish, so this report may be incomplete. See its log.**` : lead;
}

function isQuiet({ action, blocked, warnings, acknowledged }: ExtensionReport): boolean {
  return action === "none" && !blocked && warnings.length + acknowledged.length === 0;
}

/** In order of importance, as the last ones go where space runs out. */
function* partsOf(report: Report, limit: number): Generator<string> {
  const rank = ({ blocked, action }: ExtensionReport): number => (blocked ? -1 : Object.keys(VERBS).indexOf(action));
  const extensions = report.extensions.toSorted((a, b) => rank(a) - rank(b));
  const saidAbove = report.resources.flatMap(({ blockers }) => blockers);
  const quiet = extensions.filter(isQuiet);
  const unchanged = quiet.flatMap((each) => [
    `  ${each.package} ${each.versions.join()}${each.available ? ` (${each.available} is available)` : ""}`,
    ...withCodes(each.notes, each).map((note) => `    ${note}`),
  ]);
  yield `## Operators in ${code(report.stack)}`;
  yield countsOf(report);
  yield summaryLines(report).join("\n");
  yield section("Not planned", "text", report.unplanned, limit).join("\n\n");
  for (const resource of report.resources) yield resourceText(resource, limit);
  yield operandsText(report.operands, limit);
  for (const extension of extensions) if (!isQuiet(extension)) yield extensionText(extension, saidAbove, limit);
  yield folded(`Unchanged: ${quiet.length}`, unchanged, limit).join("\n\n");
  yield scopeText(report, limit);
}

/** The first parts, as many as fit. */
function fitting(parts: Iterable<string>): { kept: string[]; isAll: boolean } {
  const kept: string[] = [];
  let room = MAX_BYTES - Buffer.byteLength(CUT_SHORT) - 1;
  for (const part of parts) {
    room -= Buffer.byteLength(part) + 2;
    if (room < 0) return { kept, isAll: false };
    if (part !== "") kept.push(part);
  }
  return { kept, isAll: true };
}

/** A pull-request comment of at most `MAX_BYTES`. */
export function markdownOf(report: Report): string {
  let parts: string[] = [];
  for (const limit of LINE_LIMITS) {
    const { kept, isAll } = fitting(partsOf(report, limit));
    parts = isAll ? kept : [...kept, CUT_SHORT];
    if (isAll) break;
  }
  return `${parts.join("\n\n")}\n`;
}
