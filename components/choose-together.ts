import { anything, fields, mapOf } from "../provider/common/shape.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import { dnsLabel } from "../provider/k8s/dns-names.js";
import { acknowledgedIn } from "../provider/model/acknowledge.js";
import {
  blockersFrom,
  errorsOf,
  hasErrors,
  invalidOptions,
  refuseOn,
  warning,
  withoutSecrets,
  type Finding,
} from "../provider/model/findings.js";
import { selectSet } from "../provider/plan/set.js";
import { begin, draftFor, factsFor, selectAfter, type PlannedComponent } from "./choose.js";
import { isPlain } from "./inputs.js";
import {
  defaultsShape,
  memberShape,
  resourceOptionsProblems,
  withDefaults,
  type Layers,
  type ProgramOptions,
} from "./member-options.js";
import { catalogsShape } from "./options-table.js";
import type { Outcome } from "./outcome.js";
import { policyInAdvance } from "./planning.js";
import { show } from "./program-run.js";
import { sourceProblems, type GivenOptions, type RequestDraft } from "./requests.js";
import type { ExtensionSetArgs } from "./set-args.js";
import { targetOf, type Target } from "./target.js";
import { upstreamOf } from "./upstream.js";

/** @internal How `fromYaml` puts what its files say between a set's `defaults` and its members' own options. */
export const fromFiles = Symbol("fromFiles");

/** @internal */
export interface InternalSetArgs extends ExtensionSetArgs {
  readonly [fromFiles]?: (given: ProgramOptions, target: Target) => Promise<Layers>;
}

const shape = fields(
  {
    catalogs: catalogsShape,
    extensions: mapOf(memberShape),
    defaults: defaultsShape,
    lock: anything,
    resourceOptions: anything,
  },
  { required: ["extensions"] },
);

type GivenSet = ProgramOptions & Pick<GivenOptions, "catalogs" | "lock">;

/** A set whose options are settled. */
interface SettledSet {
  readonly args: InternalSetArgs;
  readonly given: GivenSet;
  readonly listed: readonly string[];
  readonly layers: Layers;
  /** What the outcomes of all its members have in common. */
  readonly shared: Outcome;
}

/** With no `member`, those of a dependency. The set's `catalogs` and `lock` serve each that has no source of its own. */
function optionsFor({ given: { catalogs, lock }, layers }: SettledSet, member?: string): GivenOptions {
  const options = layers.optionsOf(member);
  return options.bundle ? options : { catalogs, lock, ...options };
}

function memberOf(set: SettledSet, key: string, more?: Partial<Outcome>): Outcome {
  const options = optionsFor(set, key);
  return { ...set.shared, package: key, policy: options.policy, acknowledged: acknowledgedIn(options), ...more };
}

function problemsIn(set: SettledSet): string[] {
  const { args, given, listed } = set;
  if (!isPlain(args?.extensions))
    return [
      ...shape(given, ""),
      "extensions must be a plain object, as its keys name resources. Its values may be Inputs.",
    ];
  return [
    ...shape(given, ""),
    ...resourceOptionsProblems(args.resourceOptions, listed),
    ...listed.flatMap((key) =>
      // Settling drops a key whose value is `undefined`, but by then the key has named a resource.
      Object.hasOwn(given.extensions, key)
        ? [
            ...dnsLabel(key, `The key "${key}" of extensions`),
            ...sourceProblems(optionsFor(set, key), `extensions.${key}.`),
          ]
        : `extensions.${key} is undefined. Write {} to install it with the defaults, or leave the key out.`,
    ),
  ];
}

/** The members and the dependencies, and what there is to say of the set. */
async function resolveSet(component: PlannedComponent, set: SettledSet): Promise<[Outcome[], Finding[]]> {
  const [{ resource, name, opts, run }, { listed, layers, shared }] = [component, set];
  const { target } = shared;
  const draft = (key?: string): Promise<RequestDraft> =>
    draftFor(component, { ...optionsFor(set, key), package: key ?? "dependency" }, shared);
  const [drafts, dependency, facts, upstream] = await Promise.all([
    Promise.all(listed.map((key) => draft(key))),
    draft(),
    factsFor(target, run),
    upstreamOf(resource, opts.dependsOn, target.connection),
  ]);
  const requests = drafts.flatMap(({ request }) => request ?? []);
  if (!dependency.request || requests.length < drafts.length) {
    const unknown = [...new Set([...drafts, dependency].flatMap((each) => each.unknown))];
    const held = (facts?.records ?? []).filter((record) => record.owner === run.owner && record.set === name);
    return [[...listed, ...held.map((record) => record.package)].map((key) => memberOf(set, key, { unknown })), []];
  }
  const request = {
    name,
    owner: run.owner,
    members: requests,
    dependency: dependency.request,
    declaredElsewhere: run.declarations.announcedByOthers(resource, target.provider),
    otherSets: run.declarations.setsBesides(name),
  };
  const selections = await run.track(selectAfter(upstream, facts, (context) => selectSet(request, context)));
  // Pulumi would delete a dependency that isn't registered.
  if (target.unreachable) return [selections.map((each) => memberOf(set, each.request.package)), []];

  const members = selections.map((selection) => {
    const key = selection.request.package;
    return memberOf(set, key, { selection, unknown: drafts[listed.indexOf(key)]?.unknown ?? [] });
  });
  const planned = [
    ...upstream.planned,
    ...selections.map((each) => ({ ...each.target, package: each.request.package })),
  ];
  const refusals = members.map((member) =>
    policyInAdvance(component, { ...member, upstream: { planned, pending: true } }),
  );
  const findings = [...(layers.review?.(selections) ?? []), ...(await run.track(Promise.all(refusals))).flat()];
  const doubt = "The cluster isn't known yet, so changes to this set's dependencies are tentative.";
  if (target.connection === UNKNOWN) findings.unshift(warning("preview-tentative-dependencies", doubt));
  return [members, findings];
}

/** Chooses the bundles of a set, and prints its findings. Gives the outcome of each member and dependency, by package. */
export async function chooseTogether(
  component: PlannedComponent,
  args: InternalSetArgs,
  listed: readonly string[],
): Promise<Map<string, Outcome>> {
  // Settled with the rest, one member's dependsOn would hold up every member.
  const [given, start] = await begin<GivenSet>(component, { ...args, resourceOptions: undefined });
  const optionsOf = (member = ""): GivenOptions => withDefaults(given.defaults ?? {}, given.extensions?.[member] || {});
  let set: SettledSet = { args, given, listed, layers: { optionsOf }, shared: { ...start, set: component.name } };
  const choose = async (): Promise<[Outcome[], Finding[]]> => {
    refuseOn(invalidOptions(problemsIn(set)));
    const target = await targetOf(component.resource, component.run);
    set = { ...set, shared: { ...set.shared, target } };
    set = { ...set, layers: (await args[fromFiles]?.(given, target)) ?? set.layers };
    return resolveSet(component, set);
  };
  const [chosen, found] = await choose().catch((error: unknown): [Outcome[], Finding[]] => [
    [],
    set.shared.target.unreachable ? [] : blockersFrom(error),
  ]);
  const said = withoutSecrets([...start.findings, ...found], start.secrets);
  await show(said, component.resource, acknowledgedIn(given.defaults));
  const verdict = { findings: errorsOf(said), blocked: hasErrors(said) };
  const all = [...listed.map((key) => memberOf(set, key)), ...chosen];
  return new Map(all.map((member) => [member.package, { ...member, ...verdict }]));
}
