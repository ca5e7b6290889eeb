// An edit to a key that a chart ships stays. One that the values have made is the program's, and is always applied.
import { digestOf } from "../common/fingerprint.js";
import { dataOf } from "../k8s/data-keys.js";
import { rulesFor } from "../k8s/kinds.js";
import { unlessTemplateFails, type Templated } from "./helm.js";
import type { CachedRender } from "./render-cache.js";
import type { Renderer } from "./renderer.js";

/** By `Templated.id`, and then by key. */
type Digests = Record<string, Record<string, string>>;

function digestsOf(objects: readonly Templated[]): Digests {
  return Object.fromEntries(
    objects.map(({ id, object }) => [
      id,
      Object.fromEntries([...dataOf(object)].map(([key, value]) => [key, digestOf(value ?? "")])),
    ]),
  );
}

function withKeys(objects: readonly Templated[]): Templated[] {
  return objects.filter(({ object }) => rulesFor(object).holds === "keys" && dataOf(object).size > 0);
}

/**
 * By `Templated.id`: the keys of Secrets and ConfigMaps that the chart's default values give otherwise. A key that those
 * don't give counts unless it is empty, which is how a chart leaves one to its operator.
 */
export async function configuredKeys(
  renderer: Renderer,
  objects: readonly Templated[],
  cache: CachedRender<Digests>,
): Promise<Record<string, string[]>> {
  const { config, isUpgrade, target } = renderer.request;
  const holders = Object.keys(config ?? {}).length > 0 || renderer.templates.looksUp ? withKeys(objects) : [];
  if (!target || holders.length === 0) return {};
  const shipped = await cache.orElse(async () => {
    const plain = await renderer
      .as(isUpgrade)((request) => ({ ...request, values: {} }))
      .catch(unlessTemplateFails);
    return digestsOf(withKeys(plain ?? []));
  });
  return Object.fromEntries(
    Object.entries(digestsOf(holders)).map(([id, digests]) => [
      id,
      Object.keys(digests).filter((key) => digests[key] !== (shipped[id]?.[key] ?? digestOf(""))),
    ]),
  );
}
