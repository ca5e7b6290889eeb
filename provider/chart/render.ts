import { OlmError } from "../common/errors.js";
import { digestOf, fingerprint } from "../common/fingerprint.js";
import { gvkText } from "../k8s/objects.js";
import { blocker, hasErrors, type Finding } from "../model/findings.js";
import type { Chart } from "./chart.js";
import { configuredKeys, type Digests } from "./configured-keys.js";
import { renderWithLookups } from "./looked-up.js";
import { Lookups } from "./lookups.js";
import { maskedRender, type ChartRender } from "./masked.js";
import { CachedRender } from "./render-cache.js";
import { Renderer, type ChartRequest } from "./renderer.js";
import { Templates } from "./templates.js";
import { checkValues } from "./values.js";

/** A preview needs no generated value, and an update makes its own: two installations must never share a password. */
async function cachedRender(key: string, isPreview: boolean): Promise<ChartRender | undefined> {
  const cached = await new CachedRender<ChartRender>(key).read();
  return isPreview || cached?.generated.length === 0 ? cached : undefined;
}

async function stored(key: string, render: ChartRender): Promise<ChartRender> {
  const generated = render.generated.map(({ isCertificate, isHash }) => ({ isCertificate, isHash }));
  await new CachedRender(key).write({ ...render, generated });
  return render;
}

/** What the templates can learn of the cluster without `lookup`. */
function capabilitiesOf({ templates, request: { target } }: Renderer): unknown[] {
  const apis = target?.resources.filter((api) => templates.mayAskFor(api) || templates.mayLookUp(api)).map(gvkText);
  return [target?.kubeVersion, apis?.sort()];
}

async function renderOrRecall(renderer: Renderer, inputs: string): Promise<ChartRender> {
  const { templates, request } = renderer;
  const { target, isUpgrade, isPreview } = request;
  const capabilities = capabilitiesOf(renderer);
  const keyOf = (...parts: unknown[]): string => digestOf([inputs, ...capabilities, ...parts]);
  const withoutCluster = async (asUpgrade: boolean): Promise<ChartRender> =>
    (await cachedRender(keyOf(asUpgrade), isPreview)) ??
    stored(keyOf(asUpgrade), await maskedRender(renderer, renderer.as(asUpgrade)));
  if (!target || !templates.looksUp) return withoutCluster(isUpgrade);

  // The answers may hold Secrets, so only who has them too can decrypt the render.
  const keyWith = async (lookups: Lookups, paths: readonly string[]): Promise<string> =>
    keyOf(isUpgrade, paths, await Promise.all(paths.map((path) => lookups.ask(path))));
  const pathsAsked = new CachedRender<string[]>(keyOf(isUpgrade, "paths"));
  const paths = await pathsAsked.read();
  const cached = paths && (await cachedRender(await keyWith(new Lookups(target.cluster, templates), paths), isPreview));
  if (cached) return cached;
  const lookups = new Lookups(target.cluster, templates);
  const rendered = await renderWithLookups(renderer, lookups, withoutCluster(false));
  await pathsAsked.write(lookups.paths);
  return stored(await keyWith(lookups, lookups.paths), rendered);
}

/** Checks the values and renders a chart with Helm. What has the same inputs as before comes from the cache. */
export async function renderChart(
  chart: Chart,
  request: ChartRequest,
): Promise<Partial<ChartRender> & { findings: readonly Finding[]; configured?: Record<string, string[]> }> {
  const { config, releaseName, namespace, isUpgrade, secrets } = request;
  const given = [chart.digest, config, secrets.within(config).list(), releaseName, namespace];
  const inputs = await fingerprint(given, secrets.areIn(config) ? "render" : undefined);
  const findings = await new CachedRender<Finding[]>(`values ${inputs}`).orElse(() => checkValues(chart, config));
  if (hasErrors(findings)) return { findings };
  const renderer = new Renderer(chart, new Templates(chart.files, config), request);
  try {
    const rendered = await renderOrRecall(renderer, inputs).catch((error: unknown) => renderer.withoutSecrets(error));
    const varied = new CachedRender<Digests[]>(`varied ${digestOf([inputs, isUpgrade, capabilitiesOf(renderer)])}`);
    const configured = await configuredKeys(renderer, rendered, varied);
    return { ...rendered, configured, findings };
  } catch (error) {
    if (!(error instanceof OlmError)) throw error;
    return {
      findings: [blocker("render-invalid", `Chart ${chart.name} ${chart.version} can't be rendered: ${error.message}`)],
    };
  }
}
