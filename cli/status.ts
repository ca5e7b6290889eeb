import { messageOf, UnavailableError } from "../provider/common/errors.js";
import { compareText } from "../provider/common/json.js";
import type { Cluster } from "../provider/kube/cluster.js";
import type { ExtensionRecord } from "../provider/model/record.js";
import { driftOf, type Drift } from "../provider/observe/drift.js";
import { healthOf, type Health } from "../provider/observe/health.js";
import { usable } from "../provider/plan/catalog-states.js";
import { readRecords } from "../provider/record/store.js";
import { resolve, versionText, type RankedCatalog } from "../provider/resolve/index.js";
import { clusterOf, notInstalled } from "./cluster.js";
import { Exit, UsageError, type Answer, type Invocation } from "./command.js";
import { openCatalogs } from "./sources.js";
import { columns, indented, oneLine } from "./text.js";

interface Row {
  readonly package: string;
  readonly version?: string;
  readonly channel?: string;
  readonly namespace?: string;
  readonly phase?: string;
  readonly stack?: string;
  readonly set?: string;
  readonly health: Health["state"];
  /** Unset where it can't be read. */
  readonly drift?: Readonly<Record<string, Drift>>;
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

async function rowOf(cluster: Cluster, record: ExtensionRecord, catalogs: readonly RankedCatalog[]): Promise<Row> {
  const { installed, namespace, phase, owner, set } = record;
  const problems: string[] = [];
  const attempt = <T>(what: string, read: () => T | Promise<T>): Promise<T | undefined> =>
    Promise.resolve()
      .then(read)
      .catch((error: unknown) => void problems.push(`Its ${what} can't be told: ${messageOf(error)}`));
  const [health, drift, update] = await Promise.all([
    installed && attempt("health", () => healthOf(cluster, record)),
    attempt("drift", () => driftOf(cluster, record)),
    attempt("update", () => updateFor(record, catalogs)),
  ]);
  return {
    package: record.package,
    version: installed?.version,
    channel: installed?.channel,
    namespace,
    phase,
    stack: owner,
    set,
    health: health?.state ?? "unknown",
    drift,
    update,
    problems: [...(health?.findings ?? []).map(({ message }) => message), ...problems],
  };
}

function textOf(rows: readonly Row[], withUpdates: boolean): string {
  if (rows.length === 0) return "Nothing is installed.";
  const cells = rows.map(({ package: name, version = "-", phase = "Damaged", stack = "-", health, drift, update }) => [
    ...[name, version, phase, stack, health].map((cell) => oneLine(cell)),
    drift ? String(Object.keys(drift).length || "none") : "unknown",
    oneLine(update === undefined ? "unknown" : (update ?? "none")),
  ]);
  const table = [["PACKAGE", "VERSION", "PHASE", "STACK", "HEALTH", "DRIFT", "UPDATE"], ...cells];
  const details = rows.flatMap(({ package: name, problems, drift = {} }) => {
    const drifted = Object.entries(drift).map(([object, how]) => `${object} was ${how}.`);
    const lines = [...new Set([...problems, ...drifted])].map((line) => oneLine(line));
    return lines.length > 0 ? `${oneLine(name)}:\n${indented(lines)}` : [];
  });
  return [columns(withUpdates ? table : table.map((row) => row.slice(0, -1))).join("\n"), ...details].join("\n\n");
}

export async function status(invocation: Invocation): Promise<Answer> {
  const { words, sources, env, warn } = invocation;
  if (words.length > 1) throw new UsageError(`Name only one package, not ${words.join(", ")}.`);
  const [wanted] = words;
  const isShown = (name: string): boolean => (wanted ?? name) === name;
  const cluster = clusterOf(invocation);
  const all = await readRecords(cluster);
  const records = all.records.filter((record) => isShown(record.package));
  const damaged = [...(all.damaged ?? [])].filter(([name]) => isShown(name));
  if (wanted !== undefined && records.length + damaged.length === 0) throw notInstalled(wanted, all);

  const hasCatalog = sources.length > 0 || Boolean(env.PULUMI_OLM_CATALOG);
  const opened = await (hasCatalog ? openCatalogs(invocation) : Promise.resolve([])).catch((error: unknown) => {
    if (!(error instanceof UnavailableError)) throw error;
    return void warn(error.message);
  });
  const rows = [
    ...(await Promise.all(records.map((record) => rowOf(cluster, record, usable(opened ?? []))))),
    ...damaged.map(([name, problem]): Row => ({ package: name, health: "unknown", problems: [problem] })),
  ].sort((a, b) => compareText(a.package, b.package));
  const exit = damaged.length > 0 ? Exit.failed : opened ? Exit.ok : Exit.unavailable;
  return { data: rows, text: () => textOf(rows, hasCatalog), status: exit };
}
