import { documentIn, type Chart } from "../chart/chart.js";
import type { Templated } from "../chart/helm.js";
import type { KubeObject } from "../k8s/objects.js";
import { Secrets } from "../k8s/secrets.js";
import { hasErrors } from "../model/findings.js";
import { placeholdersIn, withDecodedData } from "../model/generated.js";
import { hookOf, isCrdInstall, withHooksJoined } from "./helm-hooks.js";
import type { Installable, ObjectRole, RenderRequest, RenderResult } from "./installable.js";
import { plainPackage, refused, withOptions } from "./plain-objects.js";

/** It is the same once the object has its namespace. */
function labelOf({ kind, metadata }: KubeObject): string {
  return `${kind} ${metadata.name}`;
}

async function render(chart: Chart, request: RenderRequest): Promise<RenderResult> {
  const { config, namespace, from, facts, secrets = new Secrets(), isPreview = false } = request;
  const releaseName = request.releaseName ?? (from?.helm ?? request.adopted)?.releaseName ?? chart.name;
  // What is installed renders as it did, or every preview after an install would show a change.
  const isUpgrade = from
    ? from.digest !== chart.digest || from.helm?.isUpgrade === true
    : request.adopted?.isUpgrade === true;
  const target = facts && { ...facts, resources: facts.discovery.resources };
  const { renderChart } = await import("../chart/render.js");
  const rendered = await renderChart(chart, { config, releaseName, namespace, isUpgrade, target, secrets, isPreview });
  const { objects: templated = [], generated, secretLeaves, configured, findings } = rendered;
  if (hasErrors(findings)) return refused(findings);
  const isInCrds = ({ id }: Templated): boolean => id.includes("/crds/") && !id.includes("/templates/");
  // Helm skips a template that is marked crd-install, but not a file in crds/.
  const given = templated.filter((each) => isInCrds(each) || !isCrdInstall(each.object)).map(({ object }) => object);
  // Helm creates what is in crds/ before any hook.
  const isEarly = (each: Templated): unknown => hookOf(each.object) ?? isInCrds(each);
  const early = new Set(templated.filter(isEarly).map(({ object }) => labelOf(object)));
  const byLabel = Map.groupBy(templated, ({ object }) => labelOf(object));
  const roleOf = (object: KubeObject): ObjectRole => {
    const hook = hookOf(object);
    return hook ? { hook } : early.has(labelOf(object)) ? { early: true } : {};
  };
  const result = withOptions(withHooksJoined(given), { package: chart.name, version: chart.version }, request);
  return {
    ...result,
    // Tidying has encoded a Secret's values, and a placeholder must stay readable.
    objects: result.objects.map((object) =>
      object.kind === "Secret" && placeholdersIn(withDecodedData(object)).length > 0 ? withDecodedData(object) : object,
    ),
    findings: [...findings, ...result.findings],
    roleOf,
    configuredKeysOf: (object) => byLabel.get(labelOf(object))?.flatMap(({ id }) => configured?.[id] ?? []) ?? [],
    generated,
    secretLeaves,
    helm: { releaseName, isUpgrade },
  };
}

export function fromChart(chart: Chart): Installable {
  const { name, version, digest } = chart;
  return {
    ...plainPackage(name, version),
    digest,
    defaultNamespace: name,
    chartName: name,
    configSchema: () => documentIn(chart.files, "values.schema.json"),
    render: (request) => render(chart, request),
  };
}
