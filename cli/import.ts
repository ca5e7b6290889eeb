import { openCatalog } from "../provider/catalog/open.js";
import type { CatalogSpec } from "../provider/catalog/source.js";
import { deployedReleases, type DeployedRelease } from "../provider/chart/releases.js";
import { OlmError } from "../provider/common/errors.js";
import { textAt } from "../provider/common/json.js";
import { didYouMean } from "../provider/common/suggest.js";
import { CSV_KIND, type KubeObject } from "../provider/k8s/objects.js";
import type { Cluster, ListQuery } from "../provider/kube/cluster.js";
import { hasCode, ignoring } from "../provider/kube/errors.js";
import { readRecords } from "../provider/record/store.js";
import { clusterOf } from "./cluster.js";
import { Exit, type Answer, type Invocation } from "./command.js";
import { olmOperatorsIn, type OlmOperator } from "./import-operators.js";
import { planImport, type ImportCatalog } from "./import-plan.js";
import { programFor, remarksOn } from "./import-program.js";
import { releasesToImport, skippedReleases } from "./import-releases.js";
import { openCatalogs, registryOf } from "./sources.js";

const V1ALPHA1 = "operators.coreos.com/v1alpha1";

const QUERIES: readonly ListQuery[] = [
  { apiVersion: V1ALPHA1, kind: "Subscription" },
  { apiVersion: V1ALPHA1, kind: CSV_KIND, labelSelector: "!olm.copiedFrom" },
  { apiVersion: V1ALPHA1, kind: "CatalogSource" },
  { apiVersion: "operators.coreos.com/v1", kind: "OperatorGroup" },
  { apiVersion: "olm.operatorframework.io/v1", kind: "ClusterExtension" },
];

async function olmObjectsOn(cluster: Cluster): Promise<KubeObject[]> {
  try {
    return (await Promise.all(QUERIES.map((query) => cluster.list(query)))).flat();
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    const kinds = QUERIES.map(({ kind }) => kind).join(", ");
    throw new OlmError(`${error.message}. Use credentials that may list ${kinds} in every namespace.`);
  }
}

interface Catalogs {
  readonly catalogs: readonly ImportCatalog[];
  /** A later try might read more of them. */
  readonly hasOutage: boolean;
}

/** The CatalogSources that these operators come from. One that has an image is read from it, which needs no OLM. */
async function catalogsOfCluster(
  invocation: Invocation,
  cluster: Cluster,
  objects: readonly KubeObject[],
  operators: readonly OlmOperator[],
): Promise<Catalogs> {
  const context = { cluster, onProgress: invocation.progress, session: invocation.registries };
  const registry = registryOf(invocation);
  const catalogs: ImportCatalog[] = [];
  let hasOutage = false;
  for (const object of objects.filter(({ kind }) => kind === "CatalogSource")) {
    const { name, namespace = "" } = object.metadata;
    const source = `${namespace}/${name}`;
    if (!operators.some((operator) => operator.source === source)) continue;
    const image = textAt(object, "spec", "image");
    const spec: CatalogSpec = {
      name: source,
      location: image ? { image } : { catalogSource: { name, namespace } },
      registry,
    };
    try {
      const opened = await openCatalog(spec, context);
      hasOutage ||= !("index" in opened);
      const content = "index" in opened ? opened.index : `Catalog "${source}" is unavailable: ${opened.reason}`;
      catalogs.push({ spec, source, content });
    } catch (error) {
      if (!(error instanceof OlmError)) throw error;
      catalogs.push({ spec, source, content: error.message });
    }
  }
  return { catalogs, hasOutage };
}

async function catalogsOfFlags(invocation: Invocation): Promise<Catalogs> {
  const opened = await openCatalogs(invocation, []);
  return { catalogs: opened.map(({ spec, index }) => ({ spec, content: index })), hasOutage: false };
}

/** A cluster has one extension of each package. */
function firstOfEachChart(releases: readonly DeployedRelease[], warn: Invocation["warn"]): DeployedRelease[] {
  return [...Map.groupBy(releases, ({ chart }) => chart).values()].flatMap((same) => {
    for (const { id, chart } of same.slice(1))
      warn("import-incomplete", `${id} stays with Helm, as a cluster can have only one extension of ${chart}.`);
    return same.slice(0, 1);
  });
}

export async function importCluster(invocation: Invocation): Promise<Answer> {
  const { words, sources, flags, warn } = invocation;
  const cluster = clusterOf(invocation);
  const [objects, ours, deployed] = await Promise.all([
    olmObjectsOn(cluster),
    readRecords(cluster).catch(ignoring(403)),
    deployedReleases(cluster).catch(ignoring(403)),
  ]);
  if (!deployed)
    warn(
      "import-incomplete",
      "Helm's releases are left out, as these credentials may not list Secrets and ConfigMaps.",
    );
  const operators = olmOperatorsIn(objects);
  const releases = firstOfEachChart(releasesToImport(deployed ?? [], words), warn);
  const skipped = words.length === 0 && skippedReleases(deployed ?? []);
  if (skipped) warn("import-incomplete", skipped);
  if (operators.length + releases.length === 0)
    throw new OlmError(`OLM runs no operator on the cluster at ${(await cluster.id()).server}, and neither does Helm.`);
  const names = [
    ...operators.map((operator) => operator.package),
    ...(deployed ?? []).flatMap(({ chart, name }) => [chart, name]),
  ];
  const unknown = words.filter((word) => !names.includes(word));
  if (unknown.length > 0)
    throw new OlmError(
      unknown.map((word) => `OLM runs no ${word} on this cluster, and neither does Helm.${didYouMean(word, names)}`),
    );

  const wanted = operators.filter((operator) => words.length === 0 || words.includes(operator.package));
  const { catalogs, hasOutage } = await (sources.length > 0
    ? catalogsOfFlags(invocation)
    : catalogsOfCluster(invocation, cluster, objects, wanted));
  const plan = planImport(operators, catalogs, words);
  for (const remark of remarksOn(plan)) warn("import-incomplete", remark);
  for (const [stack, records] of Map.groupBy(ours?.records ?? [], ({ owner }) => owner)) {
    const held = records.map((record) => record.package).join(", ");
    warn(
      "import-incomplete",
      `The stack ${stack} already has ${held}. Add to its program: an update removes what a program leaves out.`,
    );
  }
  const connection = { kubeconfig: flags.kubeconfig, context: flags.context };
  const program =
    plan.moving.length + releases.length > 0 ? programFor(plan, releases, { connection, caFile: flags.ca }) : undefined;
  const moving = plan.moving.map(({ catalog, ...rest }) => ({ ...rest, catalog: catalog.name }));
  return {
    data: {
      program,
      moving,
      staying: plan.staying,
      releases: releases.map(({ id, chart, version }) => ({ id, chart, version })),
    },
    text: () => program ?? "",
    status: hasOutage ? Exit.unavailable : program ? Exit.ok : Exit.failed,
  };
}
