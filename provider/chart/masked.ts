// What depends on chance, on the time or on a secret is found by rendering twice and comparing.
import { allFinished } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { hasUnknowns, UNKNOWN } from "../common/unknown.js";
import type { KubeObject } from "../k8s/objects.js";
import { Secrets } from "../k8s/secrets.js";
import { pemIn, type GeneratedValue, type Scalar } from "../model/generated.js";
import {
  differingBesidePlaceholders,
  differingLeaves,
  withLeaves,
  withPlaceholders,
  withStableNames,
} from "./differences.js";
import { withHashesMarked } from "./hashes.js";
import type { Templated } from "./helm.js";
import type { Render, Renderer } from "./renderer.js";
import { longAgo, scrambling, unhashed } from "./variations.js";

export interface ChartRender {
  readonly objects: readonly Templated[];
  readonly generated: readonly GeneratedValue[];
  /** The leaves that are made from a secret. */
  readonly secretLeaves: readonly Scalar[];
}

function namesIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [...(Array.isArray(value) ? [] : [key]), ...namesIn(item)]);
}

/** Names and keys are never masked. One that stays when the secrets are scrambled only looks like a secret. */
function refuseSecretNames(render: readonly Templated[], ofSecrets: readonly Templated[], secrets: Secrets): void {
  const all = (object: KubeObject): unknown[] => [object.metadata.name, object.metadata.namespace, ...namesIn(object)];
  const fixed = new Set(ofSecrets.flatMap(({ object }) => all(object)));
  const found = render.find(({ object }) => all(object).some((name) => !fixed.has(name) && secrets.areIn(name)));
  if (found)
    throw new OlmError(
      `It puts a secret of config in the name or a key of a ${found.object.kind}, and those can't be secret. If that value isn't secret, wrap it in pulumi.unsecret.`,
    );
}

/** The objects with placeholders, and what is made from secrets and unknown values. `plain` is the render with nothing varied. */
export async function maskedRender(renderer: Renderer, render: Render, plain = render()): Promise<ChartRender> {
  const { config, secrets, namespace, releaseName } = renderer.request;
  const [first = [], second = first, ofSecrets, ofUnknowns] = await allFinished([
    plain,
    renderer.templates.mayGenerate ? render(longAgo) : Promise.resolve(undefined),
    secrets.areIn(config)
      ? render(scrambling((leaf) => secrets.areIn(leaf))).catch(() => [])
      : Promise.resolve(undefined),
    hasUnknowns(config) ? render(scrambling((leaf) => leaf === UNKNOWN)) : Promise.resolve(undefined),
  ]);
  if (renderer.learnApis(first)) return maskedRender(renderer, render);
  if (ofSecrets?.length === 0)
    throw new OlmError(
      "The chart refuses any other text in the place of a secret of config, so we can't tell what it makes of that. Give it a Secret's name instead, and put that Secret in prerequisites.",
    );
  if (ofSecrets) refuseSecretNames(first, ofSecrets, secrets);
  const { digest } = renderer.chart;
  const { masked, values } = withPlaceholders(
    withStableNames(first, second, digest),
    withStableNames(second, first, digest),
  );
  const byChance = new Set(differingLeaves(first, second));
  const madeFrom = (other: readonly Templated[]): Scalar[] =>
    differingLeaves(first, other).filter((leaf) => !byChance.has(leaf));
  const plainTexts = values.some((value) => String(value).includes("$2a$"))
    ? await allFinished([render(unhashed), render(unhashed)])
    : [];
  const { marked, hashes } = await withHashesMarked(masked, first, plainTexts, `${namespace}/${releaseName}`);
  const unknowns = new Set<unknown>(ofUnknowns && madeFrom(ofUnknowns));
  return {
    objects: unknowns.size > 0 ? withLeaves(marked, (leaf) => (unknowns.has(leaf) ? UNKNOWN : leaf)) : marked,
    generated: values.map((value) => ({
      value,
      ...(pemIn(value) && { isCertificate: true, renewed: value }),
      ...(hashes.some((hash) => String(value).includes(hash)) && { isHash: true }),
    })),
    secretLeaves: ofSecrets ? [...madeFrom(ofSecrets), ...differingBesidePlaceholders(masked, ofSecrets)] : [],
  };
}
