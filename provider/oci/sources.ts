import { once } from "../common/async.js";
import { isCacheFailure } from "../common/cache.js";
import { OlmError, UnavailableError } from "../common/errors.js";
import { thisHost } from "../common/host.js";
import { readMirrorSets } from "./mirror-sets.js";
import { pullOrder, type PullOrder } from "./mirrors.js";
import { mirrorOf, parseReference, type ImageReference } from "./reference.js";
import { readRegistriesConf } from "./registries-conf.js";
import { NotHeldError, Repository } from "./repository.js";
import { RegistrySession, type PullOptions } from "./session.js";
import { retrying } from "./transport.js";

async function orderOf(image: string, { registry, clusterMirrors }: PullOptions): Promise<PullOrder> {
  // The program's own mirror is the only source.
  const own = mirrorOf(image, registry?.mirrors);
  if (own !== undefined) return { sources: [{ image: own }] };
  const rules = await Promise.all([
    readMirrorSets(registry?.mirrorSets),
    clusterMirrors?.() ?? [],
    readRegistriesConf(thisHost()),
  ]);
  return pullOrder(parseReference(image), rules);
}

/** The repositories that may hold an image: its mirrors in order, and then its own. */
export class ImageSources {
  /** A warm cache needs no mirrors, so they are read on the first request. */
  private readonly order = once(() => orderOf(this.image, this.options));
  private lastGood?: string;

  constructor(
    private readonly image: string,
    private readonly options: PullOptions,
    readonly session = options.session ?? new RegistrySession(),
  ) {}

  /** Runs an exchange against each repository, with retries, until one succeeds. */
  async ask<T>(exchange: (repository: Repository, image: ImageReference) => Promise<T>): Promise<T> {
    const { sources, blockedBy } = await this.order();
    const { registry, onProgress } = this.options;
    const failures: OlmError[] = [];
    const rank = ({ image }: { image: string }): number => (image === this.lastGood ? 0 : 1);
    for (const { image, insecure } of sources.toSorted((a, b) => rank(a) - rank(b))) {
      try {
        const target = parseReference(image);
        const insecureHosts = [...(registry?.insecureHosts ?? []), target.registry];
        const repository = Repository.of(target, insecure ? { ...registry, insecureHosts } : registry, this.session);
        const result = await retrying(() => exchange(repository, target), onProgress);
        this.lastGood = image;
        return result;
      } catch (error) {
        const isOnlySource = sources.length === 1 && blockedBy === undefined;
        if (isOnlySource || !(error instanceof OlmError) || isCacheFailure(error)) throw error;
        failures.push(error);
      }
    }
    const lines = failures.map(({ message }) => message);
    if (blockedBy) lines.push(`${blockedBy} forbids its own registry. Mirror the image, or set registry.mirrors.`);
    // A source that didn't answer may have it.
    const Refusal = failures.every((error) => error instanceof NotHeldError) ? NotHeldError : OlmError;
    const Failure = failures.some((error) => error instanceof UnavailableError) ? UnavailableError : Refusal;
    throw new Failure([`${this.image} can't be pulled from any of its sources:`, ...lines].join("\n  "));
  }
}
