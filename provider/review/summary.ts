import { someOf } from "../common/plural.js";
import { hasFailed } from "./failure.js";
import { code } from "./inert.js";
import type { ExtensionReport, Level, OperandReport, PrivilegeRow, Report, ReportedAction } from "./model.js";
import { permissionText, weight } from "./permissions.js";
import { USUAL_ABILITIES } from "./pod-abilities.js";
import { workloadFieldLines } from "./workloads.js";

/** With the heading and the counts above them, these fill one screen. */
export const MOST_LINES = 20;
const LONGEST_NAME = 120;
const LONGEST_CAUSE = 200;
/** For what the summary names in full. Only a comment's size limits it. */
const ALL = 100;

/** The lines of one topic. */
type Topic = (report: Report) => string[];

function name(text: string): string {
  return code(text, LONGEST_NAME);
}

function names(texts: readonly string[], most = 3): string {
  return someOf(texts.map(name), most);
}

/** One line for all of them, or none. */
function listed(label: string, texts: readonly string[], most?: number): string[] {
  return texts.length === 0 ? [] : [`**${label}:** ${names(texts, most)}`];
}

/** A topic of one line, for what the extensions have. */
function listing(label: string, pick: (extension: ExtensionReport) => readonly string[], most?: number): Topic {
  return ({ extensions }) => listed(label, extensions.flatMap(pick), most);
}

function operandsTo(action: OperandReport["action"], { operands }: Report): string[] {
  return operands.filter((operand) => operand.action === action).map(({ object }) => object);
}

function gained(risk: Level, owners: readonly (ExtensionReport | OperandReport)[]): PrivilegeRow[] {
  return owners.flatMap(({ privileges }) => privileges.gained).filter((row) => row.risk === risk);
}

function abilityText({ ability, values, temporary }: PrivilegeRow): string {
  // In front, or it would seem to cover the abilities before it on the line.
  return `${temporary ? "only during the upgrade, " : ""}${ability}${values.length > 0 ? `: ${names(values, 2)}` : ""}`;
}

function abilityLines(label: string, rows: readonly PrivilegeRow[], perLine: number): string[] {
  return [...Map.groupBy(rows, ({ object }) => object)].flatMap(([object, own]) => {
    const texts = [...new Set(own.map(abilityText))];
    const lines = Map.groupBy(texts, (_, index) => Math.floor(index / perLine));
    return [...lines.values()].map((some) => `**${label}:** ${name(object)} ${some.join("; ")}`);
  });
}

function removalText({ package: key, lastOnCluster, retained }: ExtensionReport): string {
  const last = lastOnCluster ? ", this stack's last one on its cluster" : "";
  return `**Removes the operator** ${name(key)}${last}${retained ? ", unless its retainOnDelete or deletedWith spares it" : ""}`;
}

function withoutFailed(report: Report): Report {
  const failedOperands = report.resources.filter((each) => each.type === "Operand" && hasFailed(each));
  return {
    ...report,
    extensions: report.extensions.filter((each) => !hasFailed(each)),
    resources: report.resources.filter((each) => !hasFailed(each)),
    operands: report.operands.filter((operand) => !failedOperands.some((each) => each.name === operand.name)),
  };
}

const failed: Topic = ({ extensions, resources }) =>
  listed(
    "Failed, for a cause that Pulumi's output gives",
    [
      ...extensions.filter(hasFailed).map((each) => `${each.package} ${way(each.versions)}`),
      ...resources.filter(hasFailed).map((each) => each.name),
    ],
    ALL,
  );

/** With many hops, the target would be cut off. */
function way(versions: readonly string[]): string {
  return (versions.length > 4 ? [versions[0], "…", versions.at(-1)] : versions).join(" → ");
}

/** A line for each cause. An error of a set or a catalog is told of that, and not of each extension that it stops. */
const blocked: Topic = (report) => {
  const { extensions, resources } = withoutFailed(report);
  const ofResources = resources.flatMap(({ blockers }) => blockers);
  const causes = [
    ...resources.map((resource) => ({ who: resource.name, why: resource.blockers[0] })),
    ...extensions.map(({ package: who, blockers }) => ({
      who,
      why: blockers.find((each) => !ofResources.includes(each)),
    })),
  ];
  const lines = [...Map.groupBy(causes, ({ why }) => why)].flatMap(([why, same]) => {
    const sentence = why?.split(/(?<=\.)\s/)[0];
    return sentence ? `**Blocked:** ${names(same.map(({ who }) => who))}: ${code(sentence, LONGEST_CAUSE)}` : [];
  });
  const unexplained = extensions.filter((extension) => extension.blocked && extension.blockers.length === 0);
  return [
    ...lines,
    ...listed(
      "Blocked",
      unexplained.map((extension) => extension.package),
    ),
  ];
};

const deletedOperands: Topic = (report) =>
  operandsTo("delete", report).map((object) => `**Deletes the operand** ${name(object)}`);

const deletedData: Topic = ({ extensions }) =>
  extensions
    .flatMap(({ objects }) => objects.prunedWithData)
    .map((object) => `**Deletes with its data** ${name(object)}`);

const removals: Topic = ({ extensions }) => extensions.filter(({ action }) => action === "remove").map(removalText);

const highRisks: Topic = ({ extensions, operands }) =>
  abilityLines("New high-risk access", gained("high", [...extensions, ...operands]), 2);

function worstGain({ permissions }: ExtensionReport): number {
  return permissions.gained.reduce((worst, row) => Math.max(worst, weight(row)), 0);
}

const riskyPermissions: Topic = ({ extensions }) =>
  extensions
    .toSorted((a, b) => worstGain(b) - worstGain(a))
    .flatMap(({ package: key, permissions }) => {
      const risky = permissions.gained.filter(({ risks }) => risks.length > 0).map(permissionText);
      return risky.length === 0 ? [] : `**New risky permissions** for ${name(key)}: ${names(risky, 1)}`;
    });

const doubts: Topic = (report) => [
  ...listed("Can't tell whether operands are deleted, of the kinds", report.unlisted.customKinds),
  ...listed("Can't tell what happens to", [
    ...operandsTo("unknown", report),
    ...report.extensions.flatMap(({ objects }) => objects.maybePruned),
  ]),
];

const takeovers: Topic = (report) => [
  ...report.extensions.flatMap(({ package: key, takeover }) => {
    if (!takeover) return [];
    if (takeover.by === "adopt")
      return `**Takes over** ${name(key)} from OLM, and deletes its Subscription and CSV. What it can already do shows as new`;
    const how =
      takeover.by === "rename" ? "as a renamed or replaced resource" : `from the stack ${name(takeover.from)}`;
    return `**Takes over** ${name(key)} in place, ${how}`;
  }),
  ...listed("Takes over existing objects", [
    ...operandsTo("takeover", report),
    ...report.extensions.flatMap(({ objects }) => objects.adopted),
  ]),
];

/** All that a new operator or operand can do is new, so they share one line, for what isn't usual. */
const mediumRisks: Topic = ({ extensions, operands }) => {
  const { fresh = [], running = [] } = Object.groupBy([...extensions, ...operands], ({ action }) =>
    action === "install" || action === "create" ? "fresh" : "running",
  );
  const unusual = gained("medium", fresh).filter(({ ability }) => !USUAL_ABILITIES.includes(ability));
  const news = gained("medium", running).filter(
    ({ restored, ability }) => !restored || !USUAL_ABILITIES.includes(ability),
  );
  return [
    ...abilityLines("New access", news, 2),
    ...listed("Installs with other access, listed below", [...new Set(unusual.map(({ object }) => object))]),
  ];
};

/** What runs or serves an API. A Job that goes has run already. */
const NOTABLE_KIND =
  /^(Deployment|StatefulSet|DaemonSet|ReplicaSet|CronJob|Pod|CustomResourceDefinition|APIService|\w+WebhookConfiguration) /;

const pruned = listing("Prunes", ({ action, objects }) =>
  action === "remove"
    ? []
    : objects.pruned.filter((each) => NOTABLE_KIND.test(each) && !objects.prunedWithData.includes(each)),
);

const recreated = listing("Deletes and recreates", ({ objects }) => objects.recreated);

const removedFields = listing("Removes from CRDs", ({ crds }) =>
  crds.flatMap(({ name: crd, fields }) =>
    fields.filter(({ change }) => change === "removed").map(({ version, path }) => `${crd} ${version} ${path}`),
  ),
);

function moves(label: string, wanted: ReportedAction, most?: number): Topic {
  return listing(label, (each) => (each.action === wanted ? [`${each.package} ${way(each.versions)}`] : []), most);
}

function waiversOf({ package: key, waivers }: ExtensionReport): string[] {
  return [...new Set(waivers.map(({ check, code: found }) => `${key}: ${check} (${found})`))];
}

function rewritesOf({ rewrites }: ExtensionReport): string[] {
  return rewrites.map(({ crd, count }) => `${count ?? "all"} of ${crd}`);
}

/** Nearly every upgrade of a chart changes these, so they are left to the extension's section. */
const ROUTINE = /metadata\.(annotations\..*checksum|labels\.(app\.kubernetes\.io\/version|helm\.sh\/chart)$)/;

const workloads: Topic = ({ extensions }) =>
  extensions
    .flatMap((each) => each.workloads)
    .flatMap(({ object, fields }) => {
      const lines = fields
        .filter(({ path }) => !ROUTINE.test(path))
        .flatMap(workloadFieldLines)
        .map((line) => line.replace(/^! /, "").replace(/containers\[.*?\]\./, ""));
      return lines.length > 0 ? `**Changes** ${name(object)}: ${names(lines)}` : [];
    });

const namespaceMoves = listing("Moves to another namespace", ({ package: key, movedFrom, namespace }) =>
  movedFrom === undefined ? [] : [`${key} ${movedFrom} → ${namespace}`],
);

const AILMENTS = ["operator-unhealthy", "operator-scaled-to-zero", "object-missing", "object-edited"];

const ailing = listing("Unhealthy or edited on the cluster", ({ package: key, warningCodes }) =>
  AILMENTS.filter((each) => warningCodes.includes(each)).map((each) => `${key} (${each})`),
);

const otherOperands: Topic = (report) => [
  ...listed("Changes operands", operandsTo("update", report)),
  ...listed("Creates operands", operandsTo("create", report)),
];

const kept: Topic = (report) =>
  listed("Keeps, though no longer declared", [
    ...operandsTo("keep", report),
    ...report.extensions.flatMap(({ objects }) => objects.kept.map(({ object }) => object)),
  ]);

const available = listing("Available, and not taken", (each) =>
  each.available ? [`${each.package} ${each.available}`] : [],
);

/** Topics that share one turn. */
function both(first: Topic, second: Topic): Topic {
  return (report) => [...first(report), ...second(report)];
}

const warnings: Topic = ({ extensions, resources }) => {
  const all = [...extensions, ...resources];
  const [codes, read] = [all.flatMap(({ warningCodes }) => warningCodes), all.flatMap((each) => each.acknowledged)];
  const counts = [
    ...(codes.length > 0 ? [`${codes.length} to read (${names([...new Set(codes)])})`] : []),
    ...(read.length > 0 ? [`${read.length} acknowledged`] : []),
  ];
  return counts.length === 0 ? [] : [`**Warnings:** ${counts.join(", ")}`];
};

/** The riskiest first. Spare lines go to the grave topics before the others. */
const GRAVE = [
  both(failed, blocked),
  deletedOperands,
  deletedData,
  removals,
  listing("Waived by force", waiversOf, ALL),
  listing("Rewrites stored objects", rewritesOf, ALL),
  highRisks,
  riskyPermissions,
  doubts,
];
const OTHERS = [
  both(takeovers, namespaceMoves),
  mediumRisks,
  both(pruned, recreated),
  moves("Downgrades", "downgrade", ALL),
  moves("Upgrades", "upgrade", ALL),
  both(
    listing("Runs hooks", ({ hooks }) => hooks),
    workloads,
  ),
  removedFields,
  both(moves("Installs", "install"), moves("Updates, at the same version", "update")),
  otherOperands,
  both(kept, available),
];

/** Markdown lines. Every topic that has anything to say gets one, so that no flood of one risk hides another. */
export function summaryLines(report: Report): string[] {
  // A failed update didn't end as planned, though some of the grave things may have happened on its way.
  const asPlanned = withoutFailed(report);
  const topics = [
    ...GRAVE.map((topic) => topic(report)),
    ...OTHERS.map((topic) => topic(asPlanned)),
    both(ailing, warnings)(report),
  ];
  const turnOf = (topic: number, line: number): number =>
    line === 0 ? 0 : line + (topic < GRAVE.length ? 0 : MOST_LINES);
  const chosen = topics
    .flatMap((lines, topic) => lines.slice(0, MOST_LINES).map((_, line) => ({ topic, turn: turnOf(topic, line) })))
    .sort((a, b) => a.turn - b.turn)
    .slice(0, MOST_LINES);
  return topics.flatMap((lines, topic) => {
    const count = chosen.filter((each) => each.topic === topic).length;
    const rest = lines.length > count ? `, **and ${lines.length - count} more like it below**` : "";
    return lines.slice(0, count).map((line, index) => `- ${line}${index === count - 1 ? rest : ""}`);
  });
}
