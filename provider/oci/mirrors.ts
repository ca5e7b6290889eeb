import type { MirrorRule, PullLocation } from "./options.js";
import { covers, type ImageReference } from "./reference.js";

/** One place to ask for an image. */
export interface PullSource {
  readonly image: string;
  readonly insecure?: boolean;
}

export interface PullOrder {
  readonly sources: readonly PullSource[];
  /** The origin of the rule that keeps the image's own registry out of `sources`. */
  readonly blockedBy?: string;
}

/** What follows the prefix in the image's name; `undefined` where the prefix doesn't cover it. */
function restAfter(prefix: string, image: string): string | undefined {
  if (!prefix.startsWith("*.")) return covers(prefix, image) ? image.slice(prefix.length) : undefined;
  const host = image.slice(0, image.indexOf("/"));
  return host.endsWith(prefix.slice(1)) ? image.slice(host.length) : undefined;
}

/** Mirrors first, then the source. Of each list of rules only those with the longest prefix that covers the image count. */
export function pullOrder(reference: ImageReference, ruleLists: readonly (readonly MirrorRule[])[]): PullOrder {
  const { registry, repository, tag, digest } = reference;
  const image = `${registry}/${repository}${digest ? `@${digest}` : `:${tag}`}`;
  const rules = ruleLists.flatMap((list) => {
    const covering = list.filter(({ prefix }) => restAfter(prefix, image) !== undefined);
    const longest = Math.max(...covering.map(({ prefix }) => prefix.length));
    return covering.filter(({ prefix }) => prefix.length === longest);
  });
  const at = ({ prefix }: MirrorRule, { location, insecure }: PullLocation): PullSource => ({
    image: location ? `${location}${restAfter(prefix, image)}` : image,
    insecure,
  });
  const mirrors = (wanted: (only: PullLocation["only"]) => boolean): PullSource[] =>
    rules.flatMap((rule) => rule.mirrors.filter(({ only }) => wanted(only)).map((mirror) => at(rule, mirror)));
  // A tag is pinned before its content is pulled, so a mirror of tags must serve digests too.
  const mirrored = digest
    ? [...mirrors((only) => only !== "tag"), ...mirrors((only) => only === "tag")]
    : mirrors((only) => only !== "digest");
  const blockedBy = rules.find(({ blocked }) => blocked)?.origin;
  const [source = { image }] = rules.flatMap((rule) => (rule.source ? [at(rule, rule.source)] : []));
  const all = blockedBy === undefined ? [...mirrored, source] : mirrored;
  return {
    sources: all.filter((one, index) => all.findIndex((other) => other.image === one.image) === index),
    blockedBy,
  };
}
