import { manifestsIn } from "../../provider/bundle/content.js";
import { toChart } from "../../provider/chart/chart.js";
import { readChartFiles } from "../../provider/chart/files.js";
import { deployedReleases } from "../../provider/chart/releases.js";
import { OlmError } from "../../provider/common/errors.js";
import { someOf } from "../../provider/common/plural.js";
import { parseYamlDocuments } from "../../provider/common/yaml.js";
import { withEncodedData } from "../../provider/k8s/apply-quirks.js";
import { isNamespace } from "../../provider/k8s/kinds.js";
import { describe, type KubeObject } from "../../provider/k8s/objects.js";
import { inputsOf } from "../../provider/k8s/pod-inputs.js";
import type { Pod } from "../../provider/k8s/types.js";
import { connectCluster } from "../../provider/kube/cluster.js";
import { hookStoreRef } from "../../provider/model/hooks.js";
import { annotationOf } from "../../provider/model/marks.js";
import type { ExtensionRecord } from "../../provider/model/record.js";
import { differingPaths } from "../../provider/plan/running-release.js";
import { Driver } from "../driver.js";
import type { Sandbox } from "../index.js";
import { start } from "../processes.js";
import { waitFor } from "../wait.js";
import { placeholderFor, type Trial } from "./trial.js";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export interface ChartVersions {
  readonly folder: string;
  /** The folders or archives of its two highest versions, the lower first. */
  readonly paths: readonly string[];
  readonly valuesFile?: string;
  readonly values?: unknown;
}

/** The charts in a folder laid out as `<chart>/<version>/` or `<chart>/<version>.tgz`, with an optional `<chart>/values.yaml`. */
export function chartsIn(root: string, only: readonly string[]): ChartVersions[] {
  const folders = existsSync(root)
    ? readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isDirectory())
    : [];
  return folders.flatMap(({ name: folder }) => {
    const paths = readdirSync(join(root, folder))
      .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
      .map((name) => join(root, folder, name))
      .filter((path) => path.endsWith(".tgz") || existsSync(join(path, "Chart.yaml")));
    const [valuesFile] = [join(root, folder, "values.yaml")].filter((path) => existsSync(path));
    const [values] = valuesFile ? parseYamlDocuments(readFileSync(valuesFile, "utf8"), valuesFile) : [];
    const isWanted = paths.length > 0 && (only.length === 0 || only.includes(folder));
    return isWanted ? { folder, paths: paths.slice(-2), valuesFile, values } : [];
  });
}

/** Without what says who manages it, or the revision that a controller may not have written yet. */
function contentOf(live: KubeObject | undefined): unknown {
  if (!live) return undefined;
  const { status: _status, metadata, ...body } = live;
  const marks = Object.entries({ ...metadata.labels, ...metadata.annotations }).filter(
    ([key]) =>
      !/(pulumi-olm\.dev|meta\.helm\.sh)\/|^app\.kubernetes\.io\/managed-by$|^deployment\.kubernetes\.io\//.test(key),
  );
  return { ...body, uid: metadata.uid, marks: Object.fromEntries(marks) };
}

/** A simulated pod does nothing, so the Secrets that a hook or an operator would make are made for it. */
export function supplyInputs({ api }: Sandbox): () => void {
  const supply = async (): Promise<void> => {
    for (const pod of await api.list({ apiVersion: "v1", kind: "Pod" }))
      for (const input of inputsOf(pod).filter(({ ref, required }) => ref.kind === "Secret" && required)) {
        const [live, { name, namespace, uid = "" }] = [await api.get(input.ref), pod.metadata];
        const owners = live?.metadata.ownerReferences ?? [];
        if (live && (owners[0]?.kind !== "Pod" || owners.some((owner) => owner.uid === uid))) continue;
        // A running pod has read it already, and Helm may be between deleting a hook's Secret and creating it.
        if (!live && (pod as Pod).status?.phase === "Running") continue;
        const secret = withEncodedData(placeholderFor(input));
        const ownerReferences = [{ apiVersion: "v1", kind: "Pod", name, uid }];
        await api.apply({ ...secret, metadata: { ...secret.metadata, namespace, ownerReferences } }, name);
      }
  };
  const timer = setInterval(() => void supply().catch(() => undefined), 1500);
  return () => clearInterval(timer);
}

/**
 * Installs a chart's earlier version, upgrades it and removes it. Then Helm installs it, and the takeover shows whether
 * our objects equal Helm's.
 */
export async function tryChart(
  sandbox: Sandbox,
  { folder, paths, valuesFile, values: config }: ChartVersions,
  timeoutSeconds: number,
): Promise<Trial> {
  const cluster = connectCluster({ kubeconfig: sandbox.kubeconfig });
  const newest = paths.at(-1) as string;
  const { name } = toChart(await readChartFiles(newest));
  const driver = new Driver(cluster, name);
  const versions: string[] = [];
  const up = async (chart: string, adopt?: true): Promise<ExtensionRecord> => {
    const options = { bundle: { chart }, config, adopt, timeoutSeconds };
    const record = await driver.up(options);
    const [{ work }, drift] = await Promise.all([driver.preview(options), driver.drift()]);
    const diff = work ?? Object.keys(drift).join(", ");
    if (diff) throw new OlmError(`The second preview of ${record.installed?.version} isn't empty: ${diff}`);
    return record;
  };
  const remove = async ({ inventory }: ExtensionRecord): Promise<KubeObject[]> => {
    await driver.destroy();
    const live = await Promise.all(inventory.map((entry) => sandbox.api.get(entry)));
    return live.flatMap((each) => each ?? []);
  };
  const stopSupplying = supplyInputs(sandbox);
  try {
    let record: ExtensionRecord | undefined;
    for (const path of paths) versions.push((record = await up(path)).installed?.version ?? "");
    const left = await remove(record as ExtensionRecord);
    const kept = left.filter((each) => annotationOf(each, "helm.sh/resource-policy") === "keep");
    const holdsKept = (each: KubeObject): boolean =>
      isNamespace(each) && kept.some(({ metadata }) => metadata.namespace === each.metadata.name);
    if (left.some((each) => !kept.includes(each) && !holdsKept(each)))
      throw new OlmError(`Left behind: ${left.map(describe).join(", ")}. ${driver.warnings.join(" ")}`);
    await Promise.all(kept.map((each) => sandbox.api.delete(each)));
    for (const each of kept) await waitFor(`${describe(each)} to go`, async () => !(await sandbox.api.get(each)));

    const args = [
      "install",
      name,
      newest,
      `--namespace=${name}`,
      "--create-namespace",
      ...(valuesFile ? [`--values=${valuesFile}`] : []),
    ];
    const { code, output } = await start("helm", args, { env: sandbox.env }).result;
    if (code !== 0) throw new OlmError(`Helm can't install it: ${output}`);
    const [release] = await deployedReleases(cluster, { namespace: name });
    const listed = parseYamlDocuments(release?.manifest ?? "", name).flatMap((each) =>
      each ? manifestsIn(each, name) : [],
    ) as KubeObject[];
    const refs = (record as ExtensionRecord).inventory.filter(
      (entry) => !entry.hook && entry.kind !== "Namespace" && entry.name !== hookStoreRef(name, name).name,
    );
    const read = (): Promise<unknown[]> => Promise.all(refs.map(async (ref) => contentOf(await sandbox.api.get(ref))));
    const helms = await read();
    const adopted = await up(newest, true);
    const ours = await read();
    const unlike = [
      ...refs.flatMap((ref, at) => differingPaths(helms[at], ours[at], `${describe(ref)} `)),
      ...listed
        .filter(({ kind, metadata }) => !refs.some((ref) => ref.kind === kind && ref.name === metadata.name))
        .map(describe),
    ];
    if (unlike.length > 0) throw new OlmError(`Unlike Helm's: ${someOf(unlike, 10)}`);
    await remove(adopted);
    const detail = kept.length > 0 ? `${kept.length} objects stay, as the chart marks them to be kept.` : "";
    return { package: folder, version: versions.join(" -> "), objects: refs.length, result: "ok", detail };
  } finally {
    stopSupplying();
  }
}
