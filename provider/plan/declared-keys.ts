import { matches } from "../bundle/render/patches.js";
import type { RenderResult } from "../formats/installable.js";
import { dataOf } from "../k8s/data-keys.js";
import { rulesFor } from "../k8s/kinds.js";
import { keyOf, type KubeObject } from "../k8s/objects.js";
import type { Hop } from "../model/change.js";
import type { ExtensionOptions } from "./options.js";

/**
 * The keys that the program sets in the bundle's Secrets and ConfigMaps.
 * @param given What `postRender` was given, where there is one.
 * @param prerequisites In their namespaces.
 */
export function declaredKeysOf(
  { objects, configuredKeysOf }: RenderResult,
  { patches = [] }: ExtensionOptions,
  given: readonly KubeObject[] | undefined,
  prerequisites: readonly KubeObject[],
): Hop["declaredKeys"] {
  const keysOf = (object: KubeObject): string[] => {
    const isSame = (other: KubeObject): boolean => keyOf(other) === keyOf(object);
    const patching = patches.filter(({ target }) => matches(target, object));
    const sources = [
      ...prerequisites.filter(isSame),
      ...patching.map(({ patch }) => ({ ...patch, apiVersion: "v1", kind: object.kind }) as KubeObject),
    ];
    const before = given && dataOf(given.find(isSame) ?? { ...object, data: {}, binaryData: {}, stringData: {} });
    const postRendered = [...dataOf(object)].filter(([key, value]) => before && before.get(key) !== value);
    const written = [...sources.flatMap((source) => [...dataOf(source)]), ...postRendered].map(([key]) => key);
    return [...written, ...(configuredKeysOf?.(object) ?? [])];
  };
  return Object.fromEntries(
    objects.filter((object) => rulesFor(object).holds === "keys").map((object) => [keyOf(object), keysOf(object)]),
  );
}
