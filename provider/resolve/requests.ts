import type { CatalogPackage } from "../catalog/model.js";
import { messageOf, OlmError } from "../common/errors.js";
import { note, warning, type Finding } from "../model/findings.js";
import { withApis } from "../model/properties.js";
import { labelOf, versionText } from "../model/versions.js";
import { byPriority, channelFor, lookUp, type Candidate, type Place } from "./candidate.js";
import { graphOf } from "./graph.js";
import type { InstalledPackage, PackageRequest, RankedCatalog } from "./model.js";
import { Moves, passedOver, type ClusterFacts } from "./offers.js";
import { channelGone, noSingleHead, unknownChannel, unknownPackage, unknownVersion } from "./request-problems.js";
import { fixedCandidate, homeOf, staying } from "./staying.js";
import { parseUserRange, type UserRange } from "./user-range.js";
import { named } from "./words.js";

interface RequestContext {
  readonly request: PackageRequest;
  readonly range?: UserRange;
  readonly cluster: ClusterFacts;
  readonly installed?: InstalledPackage;
  /** The installed bundle, where it satisfies the request. */
  readonly stay?: Candidate;
}

/** What one catalog has for a request. */
interface Answer {
  readonly catalog: RankedCatalog;
  /** The best candidate comes first. The list is empty where the catalog has nothing usable. */
  readonly candidates: readonly Candidate[];
  /** Why the catalog has no candidate. */
  readonly problem?: string;
  /** The problem is the catalog's own fault, which must not hand the package to a lower priority. */
  readonly faulty?: boolean;
  /** What to say of this catalog if the installed bundle stays. */
  readonly findings?: readonly Finding[];
}

/** Every way to satisfy a request, best first. Throws where there is none. */
export function candidatesFor(
  request: PackageRequest,
  installed: InstalledPackage | undefined,
  cluster: ClusterFacts,
): readonly Candidate[] {
  const { apis } = request;
  const candidates = listedFor(request, installed, cluster);
  if (!apis) return candidates;
  return candidates.map((each) => ({ ...each, bundle: withApis(each.bundle, apis) }));
}

function listedFor(
  request: PackageRequest,
  installed: InstalledPackage | undefined,
  cluster: ClusterFacts,
): readonly Candidate[] {
  if (request.fixed) return [fixedCandidate(request, request.fixed, installed)];
  return freeCandidates(request, installed, cluster).map((candidate) =>
    installed ? withFindings(candidate, channelGone(request, installed, candidate.place)) : candidate,
  );
}

function freeCandidates(
  request: PackageRequest,
  installed: InstalledPackage | undefined,
  cluster: ClusterFacts,
): readonly Candidate[] {
  const range = rangeOf(request);
  const stay = installed && (range?.test(installed) ?? true) ? staying(request, installed) : undefined;
  const context = { request, range, cluster, installed, stay };
  if (request.updatePolicy === "automatic") return bestOf(context);

  const resumed = resume(context);
  if (stay) return [...resumed, withFindings(stay, newerVersion(stay, range))];
  return resumed.length > 0 ? resumed : bestOf(context);
}

function rangeOf({ package: name, version }: PackageRequest): UserRange | undefined {
  try {
    return version === undefined ? undefined : parseUserRange(version);
  } catch (error) {
    throw new OlmError(`${name}: ${messageOf(error)}`);
  }
}

/** The target of an unfinished upgrade, while it satisfies the request. */
function resume({ request, range, cluster, installed }: RequestContext): Candidate[] {
  if (installed?.unfinishedTarget === undefined || installed.unfinishedTarget === installed.name) return [];
  for (const catalog of byPriority(request.catalogs)) {
    const pkg = lookUp(catalog, request.package);
    if (pkg instanceof OlmError) break;
    const channel = pkg && channelFor(pkg, request.channel, installed.channel);
    const target = channel && graphOf(pkg, channel).bundle(installed.unfinishedTarget);
    if (target && (range?.test(target) ?? true)) {
      return [...new Moves({ catalog, pkg, channel }, request, cluster, installed).offer([target]).candidates];
    }
  }
  return [];
}

function bestOf(context: RequestContext): readonly Candidate[] {
  const { request, stay } = context;
  const answers = consult(context);
  const usable = answers.filter(({ candidates }) => candidates.length > 0);
  const current = usable.filter((answer) => !isDeprecated(answer));
  const [best, ...rest] = current.length > 0 ? current : usable;

  if (!best) {
    if (stay)
      return [
        withFindings(
          stay,
          answers.flatMap(({ findings = [] }) => findings),
        ),
      ];
    throw answers.length > 0 ? new OlmError(answers.flatMap(({ problem }) => problem ?? [])) : unknownPackage(request);
  }
  const tied = [best, ...rest.filter(({ catalog }) => catalog.priority === best.catalog.priority)];
  const winner = tied.length === 1 ? best : tied.find(({ catalog }) => catalog.name === context.installed?.catalog);
  if (!winner) {
    const catalogs = named(
      "catalog",
      tied.map(({ catalog }) => catalog),
    );
    const tie =
      `${request.package} is in ${catalogs}, which share the priority ${best.catalog.priority}. ` +
      "Give one a higher `priority`, or list only one in `catalogs`.";
    if (stay) return [withFindings(stay, [warning("catalogs-tied", tie)])];
    throw new OlmError(tie);
  }

  const bypassed = answers
    .filter(({ catalog }) => catalog.priority > winner.catalog.priority)
    .map(({ catalog, problem = `What it has of ${request.package} is deprecated.` }) =>
      note(
        "catalog-bypassed",
        `Catalog "${winner.catalog.name}" is used though "${catalog.name}" has a higher priority. ${problem}`,
      ),
    );
  return winner.candidates.map((candidate) => (candidate.stays ? candidate : withFindings(candidate, bypassed)));
}

/** Asks the catalogs that have the package, a priority at a time, until one settles the matter. */
function consult(context: RequestContext): Answer[] {
  const answers: Answer[] = [];
  for (const tier of Map.groupBy(byPriority(context.request.catalogs), ({ priority }) => priority).values()) {
    const given = tier.flatMap((catalog) => {
      const pkg = lookUp(catalog, context.request.package);
      return pkg ? [answerOf(context, catalog, pkg)] : [];
    });
    const faulty = given.filter((answer) => answer.faulty);
    // The installed bundle's own catalog wins a tie, so a fault in another catalog of its priority is ignored.
    const own = given.find(({ catalog, candidates }) => catalog.name === context.installed?.catalog && candidates[0]);
    if (faulty.length > 0) return [...answers, ...(own ? [own] : faulty)];
    answers.push(...given);
    if (given.some((answer) => answer.candidates.length > 0 && !isDeprecated(answer))) break;
  }
  return answers;
}

function answerOf(context: RequestContext, catalog: RankedCatalog, pkg: CatalogPackage | OlmError): Answer {
  const { request, range, installed, stay } = context;
  const fault = (problem: string): Answer => {
    // `staying` has already warned of an unreadable package in the installed bundle's own catalog.
    const reported = pkg instanceof OlmError && installed && stay && homeOf(request, installed) === catalog;
    return {
      catalog,
      candidates: [],
      problem,
      faulty: true,
      findings: reported ? [] : [warning("catalog-package-invalid", problem)],
    };
  };
  if (pkg instanceof OlmError) return fault(pkg.message);
  const channel = channelFor(pkg, request.channel, installed?.channel);
  if (!channel) return { catalog, candidates: [], problem: unknownChannel(catalog, pkg, request) };

  const place = { catalog, pkg, channel };
  const { ranked, offered: unasked, heads } = graphOf(pkg, channel);
  const fitting = range ? ranked.filter(range.test) : unasked;
  if (fitting.length === 0) return { catalog, candidates: [], problem: unknownVersion(place, request) };
  if (heads.length !== 1 && !range?.exact && fitting.length > 1) return fault(noSingleHead(place));

  const moves = new Moves(place, request, context.cluster, installed);
  if (stay) return aroundStay(stay, place, moves, fitting);
  const { candidates: offered, refusals } = moves.offer(fitting);
  // A request that a later version satisfies doesn't ask to go back, even where that version can't be had.
  const looksAhead = fitting.some((bundle) => moves.advances(bundle));
  const candidates = offered.filter(({ jumps, entry }) => !(looksAhead && jumps && entry && !moves.advances(entry)));
  return { catalog, candidates, problem: candidates.length === 0 ? refusals[0]?.explain() : undefined };
}

/** The steps forward from the installed bundle, with that bundle at its own rank among them. */
export function aroundStay(
  stay: Candidate,
  place: Place,
  moves: Moves,
  fitting = graphOf(place.pkg, place.channel).offered,
): Answer {
  const rank = fitting.findIndex(({ name }) => name === stay.bundle.name);
  const forward = fitting.filter((bundle) => bundle.name !== stay.bundle.name && moves.advances(bundle));
  const better = forward.filter((bundle) =>
    rank >= 0
      ? fitting.indexOf(bundle) < rank
      : bundle.deprecation === undefined || stay.entry?.deprecation !== undefined,
  );
  const ahead = moves.offer(better);
  const behind = moves.offer(forward.filter((bundle) => !better.includes(bundle)));
  const findings = passedOver(ahead.refusals);
  if (rank < 0 && ahead.candidates.length + behind.candidates.length === 0) {
    const problem = `It has no upgrade from ${labelOf(stay.bundle)}.`;
    return { catalog: place.catalog, candidates: [], problem, findings };
  }
  return {
    catalog: place.catalog,
    candidates: [...ahead.candidates, withFindings(stay, findings), ...behind.candidates],
  };
}

function newerVersion({ bundle, place }: Candidate, range?: UserRange): Finding[] {
  const graph = place && graphOf(place.pkg, place.channel);
  const head = graph?.heads.length === 1 ? graph.heads[0] : undefined;
  if (!head || head.name === bundle.name || !graph?.isAhead(head, bundle)) return [];
  const fix = (range?.test(head) ?? true) ? 'set `version`, or updatePolicy: "automatic"' : "change `version`";
  return [
    note("upgrade-available", `${labelOf(bundle)} stays, and ${versionText(head)} is available. To upgrade, ${fix}.`),
  ];
}

function isDeprecated({ candidates }: Answer): boolean {
  return candidates[0]?.entry?.deprecation !== undefined;
}

function withFindings(candidate: Candidate, findings: readonly Finding[]): Candidate {
  return { ...candidate, findings: [...candidate.findings, ...findings] };
}
