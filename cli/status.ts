import { messageOf, UnavailableError } from "../provider/common/errors.js";
import { compareText } from "../provider/common/json.js";
import { someOf } from "../provider/common/plural.js";
import { describe, isCrd, type KubeObject } from "../provider/k8s/objects.js";
import type { Cluster } from "../provider/kube/cluster.js";
import { ignoring } from "../provider/kube/errors.js";
import { Annotation, annotationOf } from "../provider/model/marks.js";
import { isOperand } from "../provider/model/operand-mark.js";
import type { ExtensionRecord } from "../provider/model/record.js";
import { reportingAmong, servedResources, unreadyText } from "../provider/observe/custom-resources.js";
import { driftLines, driftOf, editsIn, editsOf, type Drift } from "../provider/observe/drift.js";
import { extensionHealth, type ExtensionHealth } from "../provider/observe/health.js";
import { MetadataCache } from "../provider/observe/metadata-cache.js";
import { olmInstallations, type OlmInstallation } from "../provider/observe/olm.js";
import { usable } from "../provider/plan/catalog-states.js";
import { readRecords } from "../provider/record/store.js";
import { resolve, versionText, type RankedCatalog } from "../provider/resolve/index.js";
import { commandLine } from "./advice.js";
import { clusterOf, notInstalled } from "./cluster.js";
import { Exit, type Answer, type Invocation } from "./command.js";
import { UsageError } from "./flags.js";
import { namesCatalog, openCatalogs } from "./sources.js";
import { indented, oneLine, table } from "./text.js";

interface Row {
  readonly package: string;
  readonly version?: string;
  readonly channel?: string;
  readonly namespace?: string;
  readonly phase?: string;
  readonly stack?: string;
  readonly set?: string;
  readonly health: ExtensionHealth["state"];
  /** Of the objects of its CRDs that report readiness. Unset where they can't be listed. */
  readonly resources?: { readonly ready: number; readonly total: number; readonly unready: readonly string[] };
  /** The version that the last run failed to reach. `update` doesn't offer it. */
  readonly failed?: string;
  /** Unset where it can't be read. */
  readonly drift?: Readonly<Record<string, Drift>>;
  /** By edited object: who has written which fields. */
  readonly edits?: Readonly<Record<string, readonly string[]>>;
  /** By Operand: what kubectl has written since the last update. */
  readonly operandEdits?: Readonly<Record<string, readonly string[]>>;
  /** Where the catalog's upgrade edges lead, `null` for nowhere. Unset where no catalog says. */
  readonly update?: string | null;
  readonly problems: readonly string[];
}

function updateFor({ package: name, installed }: ExtensionRecord, catalogs: readonly RankedCatalog[]): Row["update"] {
  if (!installed || !catalogs.some(({ index }) => index.package(name))) return undefined;
  const forces = (check: string): boolean => check === "dependencies";
  const [member] = resolve({
    requests: [{ package: name, catalogs, updatePolicy: "automatic", provided: [], forces }],
    // The program's name for a catalog means nothing here.
    installed: [{ ...installed, package: name, catalog: undefined }],
    external: [],
  });
  const target = member?.path.at(-1);
  return target ? versionText(target) : null;
}

async function resourcesOf(cluster: Cluster, record: ExtensionRecord): Promise<KubeObject[]> {
  const lists = record.inventory.filter(isCrd).map(async (entry) => {
    const crd = await cluster.get(entry);
    return crd ? servedResources(cluster, crd) : [];
  });
  return (await Promise.all(lists)).flat();
}

function readinessOf(objects: readonly KubeObject[], record: ExtensionRecord): Row["resources"] {
  const all = reportingAmong(objects);
  const unready = all.filter(({ health }) => health.state !== "current").map((each) => unreadyText(each, record));
  return { ready: all.length - unready.length, total: all.length, unready };
}

/**
 * Operators write to operands too, so only kubectl's writes are named. They don't count as drift, as only Pulumi's
 * state knows which fields are declared, and whether the operand is `createOnly`.
 */
function operandEditsIn(objects: readonly KubeObject[]): Row["operandEdits"] {
  const edited = objects.filter(isOperand).flatMap((object) => {
    const secret = !annotationOf(object, Annotation.operandPlain);
    const edits = editsOf(object, { secret }).filter((edit) => edit.startsWith("kubectl"));
    return edits.length > 0 ? [[describe(object), edits] as const] : [];
  });
  return Object.fromEntries(edited);
}

async function rowOf(
  cluster: Cluster,
  record: ExtensionRecord,
  catalogs: readonly RankedCatalog[],
  installations: readonly OlmInstallation[],
  metadata: MetadataCache,
  invocation: Invocation,
): Promise<Row> {
  const { installed, namespace, phase, owner, set } = record;
  const problems: string[] = [];
  const attempt = <T>(what: string, read: () => T | Promise<T>): Promise<T | undefined> =>
    Promise.resolve()
      .then(read)
      .catch((error: unknown) => void problems.push(`Its ${what} can't be told: ${messageOf(error)}`));
  const [health, drift, update, objects] = await Promise.all([
    installed && attempt("health", () => extensionHealth(cluster, record, metadata)),
    attempt("drift", () => driftOf(cluster, record, metadata)),
    attempt("update", () => updateFor(record, catalogs)),
    attempt("custom resources' readiness", () => resourcesOf(cluster, record)),
  ]);
  const resources = objects && readinessOf(objects, record);
  const edits = drift && (await attempt("edits", () => editsIn(cluster, record, drift)));
  const olm = installations.find((each) => each.package === record.package);
  const lastRun = record.runs?.at(-1);
  const hasFailed = lastRun?.result === "RolledBack" || lastRun?.result === "Failed";
  const failed = hasFailed && lastRun.to !== installed?.version ? lastRun.to : undefined;
  if (failed)
    problems.push(
      `The last update, to ${failed}, failed. See \`${commandLine(invocation, "history", record.package)}\`.`,
    );
  const isOlms = olm !== undefined && installed !== undefined;
  if (isOlms) problems.push(`OLM has taken it back, through ${olm.object}.`);
  const isBroken = isOlms || (record.awaited !== undefined && Boolean(resources?.unready.length));
  return {
    package: record.package,
    version: installed?.version,
    channel: installed?.channel,
    namespace,
    phase,
    stack: owner,
    set,
    health: isBroken ? "unhealthy" : (health?.state ?? "unknown"),
    resources,
    drift,
    edits,
    operandEdits: objects && operandEditsIn(objects),
    update: failed !== undefined && update === failed ? null : update,
    failed,
    problems: [...(health?.findings ?? []).map(({ message }) => message), ...problems],
  };
}

function textOf(rows: readonly Row[], withUpdates: boolean): string {
  if (rows.length === 0) return "Nothing is installed.";
  const cells = rows.map(
    ({ package: name, version = "-", phase = "Damaged", stack = "-", health, resources, drift, update, failed }) => [
      ...[name, version, phase, stack, health],
      resources ? (resources.total > 0 ? `${resources.ready}/${resources.total}` : "-") : "unknown",
      drift ? String(Object.keys(drift).length || "none") : "unknown",
      update === undefined ? "unknown" : (update ?? (failed ? `${failed} failed` : "none")),
    ],
  );
  const all = [["PACKAGE", "VERSION", "PHASE", "STACK", "HEALTH", "READY", "DRIFT", "UPDATE"], ...cells];
  const details = rows.flatMap(({ package: name, problems, resources, drift = {}, edits, operandEdits = {} }) => {
    const drifted = driftLines(drift, edits).map((line) => `${line}.`);
    const byHand = Object.entries(operandEdits).map(
      ([object, writes]) =>
        `${object}, an Operand, was edited (${writes.join("; ")}). \`pulumi refresh\` tells whether that is drift.`,
    );
    const lines = [
      ...new Set([
        ...problems,
        ...(resources?.unready.length ? someOf(resources.unready, 10, "\n").split("\n") : []),
        ...drifted,
        ...byHand,
      ]),
    ].map((line) => oneLine(line));
    return lines.length > 0 ? `${oneLine(name)}:\n${indented(lines)}` : [];
  });
  return [table(withUpdates ? all : all.map((row) => row.slice(0, -1))).join("\n"), ...details].join("\n\n");
}

/** What can't be told doesn't pass. After a rollback the earlier version runs, whole. */
function isWell({ phase, health, drift }: Row): boolean {
  const isSettled = phase === "Installed" || phase === "RolledBack";
  return isSettled && health === "healthy" && drift !== undefined && Object.keys(drift).length === 0;
}

export async function status(invocation: Invocation): Promise<Answer> {
  const { words, flags, warn } = invocation;
  if (words.length > 1) throw new UsageError(`Name only one package, not ${words.join(", ")}.`);
  const [wanted] = words;
  const isShown = (name: string): boolean => (wanted ?? name) === name;
  const cluster = clusterOf(invocation);
  const all = await readRecords(cluster);
  const records = all.records.filter((record) => isShown(record.package));
  const damaged = [...(all.damaged ?? [])].filter(([name]) => isShown(name));
  if (wanted !== undefined && records.length + damaged.length === 0) throw notInstalled(wanted, all, invocation);

  const names = records.map((record) => record.package);
  const hasCatalog = namesCatalog(invocation);
  const opened = await (hasCatalog ? openCatalogs(invocation, names) : Promise.resolve([])).catch((error: unknown) => {
    if (!(error instanceof UnavailableError)) throw error;
    return void warn("catalog-unavailable", error.message);
  });
  const olm = (await olmInstallations(cluster).catch(ignoring(403))) ?? [];
  const metadata = new MetadataCache(cluster);
  const rows = [
    ...(await Promise.all(
      records.map((record) => rowOf(cluster, record, usable(opened ?? []), olm, metadata, invocation)),
    )),
    ...damaged.map(([name, problem]): Row => ({ package: name, health: "unknown", problems: [problem] })),
  ].sort((a, b) => compareText(a.package, b.package));
  const exit =
    damaged.length > 0
      ? Exit.failed
      : flags.check && !rows.every(isWell)
        ? Exit.found
        : opened
          ? Exit.ok
          : Exit.unavailable;
  return { data: rows, text: () => textOf(rows, hasCatalog), status: exit };
}
