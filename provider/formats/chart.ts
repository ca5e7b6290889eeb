import { documentIn, type Chart } from "../chart/chart.js";
import type { Templated } from "../chart/helm.js";
import { keyOf, type KubeObject } from "../k8s/objects.js";
import { Secrets } from "../k8s/secrets.js";
import type { Declared, Hook, HookEvent } from "../model/change.js";
import { hasErrors } from "../model/findings.js";
import { placeholdersIn, withDecodedData } from "../model/generated.js";
import { withAnnotations } from "../model/marks.js";
import type { Installable, RenderRequest, RenderResult } from "./installable.js";
import { plainPackage, refused, withOptions } from "./plain-objects.js";

const HOOK = "helm.sh/hook";
const EVENTS: readonly string[] = ["pre", "post"].flatMap((when) =>
  ["install", "upgrade", "delete"].map((what) => `${when}-${what}`),
);

function listIn(object: KubeObject, annotation: string): string[] {
  return String(object.metadata.annotations?.[annotation] ?? "")
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

function hookOf(object: KubeObject): Hook | undefined {
  const events = listIn(object, HOOK).filter((event) => EVENTS.includes(event)) as HookEvent[];
  if (events.length === 0) return undefined;
  const policies = listIn(object, `${HOOK}-delete-policy`);
  return {
    events,
    weight: Number(listIn(object, `${HOOK}-weight`)[0]) || 0,
    deletePolicies: policies.length > 0 ? policies : ["before-hook-creation"],
  };
}

/** Hooks for tests and for `helm rollback` never run. Copies of one hook for several events become one. */
function withHooksJoined(objects: readonly KubeObject[]): KubeObject[] {
  const wanted = objects.filter((object) => listIn(object, HOOK).length === 0 || hookOf(object));
  return [...Map.groupBy(wanted, keyOf).values()].map((copies) => {
    const last = copies.reduce((kept, copy) => (hookOf(copy) && !hookOf(kept) ? kept : copy));
    const events = [...new Set(copies.flatMap((copy) => listIn(copy, HOOK)))].join();
    return copies.length > 1 && hookOf(last) ? withAnnotations(last, { [HOOK]: events }) : last;
  });
}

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
  const given = templated.map(({ object }) => object);
  // Helm creates what is in crds/ before any hook.
  const isEarly = ({ id, object }: Templated): unknown =>
    hookOf(object) ?? (id.includes("/crds/") && !id.includes("/templates/"));
  const early = new Set(templated.filter(isEarly).map(({ object }) => labelOf(object)));
  const byLabel = Map.groupBy(templated, ({ object }) => labelOf(object));
  const roleOf = (object: KubeObject): Pick<Declared, "hook" | "early"> => {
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
