// A chart often looks its own Secret up, and generates only what that lacks. So the renders that find what is generated are
// blind to the cluster, and their placeholders go into the render that sees it.
import { isDeepStrictEqual } from "node:util";
import { withEncodedData } from "../k8s/apply-quirks.js";
import { keyOf, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import {
  generatedIn,
  placeholderFor,
  placeholdersIn,
  withDecodedData,
  withGenerated,
  type Scalar,
} from "../model/generated.js";
import { Annotation, withAnnotations } from "../model/marks.js";
import { byId, differingLeaves, LONG_ENOUGH, whereDifferent } from "./differences.js";
import { unlessTemplateFails } from "./helm.js";
import { Lookups } from "./lookups.js";
import { maskedRender, type ChartRender } from "./masked.js";
import { Renderer } from "./renderer.js";

/**
 * `seeing` with the placeholders of `blind`, whose values are those that the chart has looked up. Its own stay only where
 * `blind` has none, and are numbered after those.
 */
function withBlindPlaceholders(seeing: ChartRender, blind: ChartRender): ChartRender {
  const templates = byId(blind.objects);
  const values = seeing.generated.map(({ value }) => value);
  const generated = [...blind.generated];
  const renumbered: string[] = [];
  const withOwnPlaceholders = (object: KubeObject, masked: KubeObject): KubeObject =>
    whereDifferent(withDecodedData(object), masked, (leaf, other) => {
      const own = placeholdersIn(leaf).length > 0 ? [] : placeholdersIn(other);
      for (const index of own) renumbered[index] ??= placeholderFor(generated.push({ ...seeing.generated[index] }) - 1);
      return own.length > 0 ? withGenerated(other, renumbered) : leaf;
    });
  const withBlind = (object: KubeObject, template: KubeObject | undefined): KubeObject => {
    if (!template || placeholdersIn(template).length === 0) return object;
    const found = new Map(generatedIn(template, withEncodedData(object)));
    for (const [index, value] of found) generated[index] = { ...generated[index], value };
    // A value that the chart has looked up stays, even if it has another shape than a new one would.
    const merged = whereDifferent(withDecodedData(object), template, (leaf, other) => {
      const indices = placeholdersIn(other);
      return indices.length > 0 && (leaf === "" || indices.every((index) => found.has(index))) ? other : leaf;
    });
    const hashed = template.metadata.annotations?.[Annotation.hashed];
    return hashed ? withAnnotations(merged, { [Annotation.hashed]: hashed }) : merged;
  };
  const objects = seeing.objects.map(({ id, object: masked }) => {
    if (placeholdersIn(masked).length === 0) return { id, object: withBlind(masked, templates.get(id)) };
    return { id, object: withOwnPlaceholders(withBlind(withGenerated(masked, values), templates.get(id)), masked) };
  });
  const secretLeaves = [
    ...withGenerated(seeing.secretLeaves, renumbered),
    ...blind.secretLeaves.filter((leaf) => placeholdersIn(leaf).length > 0),
  ];
  return { objects, generated, secretLeaves };
}

/** Whatever the cluster's answers have changed may come from another's Secret. */
function leavesFromSecrets(
  seeing: ChartRender,
  offline: ChartRender | undefined,
  secrets: readonly KubeObject[],
  own: readonly ObjectRef[],
): Scalar[] {
  const isForeign = secrets.some((secret) => !own.some((ref) => keyOf(ref) === keyOf(secret)));
  const texts = secrets
    .flatMap((secret) => [secret.data, withDecodedData(secret).stringData])
    .flatMap((data) => Object.values(data ?? {}).map(String))
    .filter((text) => text.length >= LONG_ENOUGH);
  const shown = seeing.objects.filter(({ object }) => object.kind !== "Secret");
  return differingLeaves(shown, offline?.objects ?? []).filter(
    (leaf) =>
      typeof leaf === "string" &&
      placeholdersIn(leaf).length === 0 &&
      (isForeign || texts.some((text) => leaf.includes(text))),
  );
}

/** `withoutCluster` is the render of a first install in which `lookup` finds nothing. */
export async function renderWithLookups(
  renderer: Renderer,
  lookups: Lookups,
  withoutCluster: Promise<ChartRender>,
): Promise<ChartRender> {
  const { namespace, isUpgrade } = renderer.request;
  const refsIn = (render?: ChartRender): ObjectRef[] =>
    (render?.objects ?? []).map(({ object }) => ({ namespace, ...refOf(object) }));
  const offline = await withoutCluster.catch(unlessTemplateFails);
  if (offline) renderer.learnApis(offline.objects);
  const render = renderer.as(isUpgrade, { lookups, refs: refsIn(offline) });
  const plain = render();
  if (offline) {
    // Most answers change only generated values, or nothing. What the blind renders have shown then holds.
    const merged = withBlindPlaceholders({ objects: await plain, generated: [], secretLeaves: [] }, offline);
    if (isDeepStrictEqual(merged.objects, offline.objects)) return { ...offline, generated: merged.generated };
  }
  const seeing = await maskedRender(renderer, render, plain);
  const refs = refsIn(seeing);
  // A chart that fails unless it finds others' objects is blind only to its own.
  const blind =
    offline ??
    (await maskedRender(renderer, renderer.as(false, { lookups, refs, areHidden: true })).catch(unlessTemplateFails));
  const merged = blind?.generated.length ? withBlindPlaceholders(seeing, blind) : seeing;
  const looked = leavesFromSecrets(merged, offline, await lookups.secrets(), refs);
  return { ...merged, secretLeaves: [...merged.secretLeaves, ...looked] };
}
