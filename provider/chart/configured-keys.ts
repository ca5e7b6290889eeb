// An edit to a key that a chart ships stays. One that the values have made is the program's, and is always applied.
import { allFinished } from "../common/async.js";
import { digestOf } from "../common/fingerprint.js";
import { leavesOf } from "../common/json.js";
import { dataOf } from "../k8s/data-keys.js";
import { rulesFor } from "../k8s/kinds.js";
import { unlessTemplateFails, type Templated } from "./helm.js";
import type { ChartRender } from "./masked.js";
import type { CachedRender } from "./render-cache.js";
import type { Renderer } from "./renderer.js";
import { scrambling, withFlagsFlipped, withoutValues } from "./variations.js";

/** By `Templated.id`, and then by key. */
export type Digests = Record<string, Record<string, string>>;

function digestsOf(objects: readonly Templated[]): Digests {
  return Object.fromEntries(
    objects
      .filter(({ object }) => rulesFor(object).holds === "keys")
      .map(({ id, object }) => [
        id,
        Object.fromEntries([...dataOf(object)].map(([key, value]) => [key, digestOf(value ?? "")])),
      ]),
  );
}

/**
 * By `Templated.id`: the keys of Secrets and ConfigMaps that hold a secret, or that other values give otherwise. A render
 * that fails, or lacks the object, tells nothing. An empty key that it lacks is how a chart leaves one to its operator.
 */
export async function configuredKeys(
  renderer: Renderer,
  { objects, secretLeaves }: ChartRender,
  cache: CachedRender<Digests[]>,
): Promise<Record<string, string[]>> {
  const { config, isUpgrade, target } = renderer.request;
  const own = target && Object.keys(config ?? {}).length > 0 ? digestsOf(objects) : {};
  const hasFlags = leavesOf(config).some((leaf) => typeof leaf === "boolean");
  const renders = (): Promise<Digests[]> =>
    allFinished(
      [withoutValues, scrambling(() => true), ...(hasFlags ? [withFlagsFlipped] : [])].map(async (variation) =>
        digestsOf((await renderer.as(isUpgrade)(variation).catch(unlessTemplateFails)) ?? []),
      ),
    );
  const others = Object.values(own).some((keys) => Object.keys(keys).length > 0) ? await cache.orElse(renders) : [];
  const secret = new Set<unknown>(secretLeaves);
  return Object.fromEntries(
    objects.map(({ id, object: { data, stringData } }) => {
      const varying = Object.entries(own[id] ?? {}).filter(([key, digest]) =>
        others.some((other) => other[id] && digest !== (other[id][key] ?? digestOf(""))),
      );
      const holding = Object.entries({ ...(data as object), ...(stringData as object) }).filter(([, value]) =>
        secret.has(value),
      );
      return [id, [...varying, ...holding].map(([key]) => key)];
    }),
  );
}
