import type * as pulumi from "@pulumi/pulumi";
import { isObject } from "../provider/common/json.js";
import { anything, fields, flag, type Shape } from "../provider/common/shape.js";
import { didYouMean } from "../provider/common/suggest.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import { defined } from "../provider/manifests/model.js";
import type { Finding } from "../provider/model/findings.js";
import { mergeBy, replace } from "../provider/plan/joins.js";
import { shapesOf } from "../provider/plan/options.js";
import type { Selection } from "../provider/plan/selection.js";
import { childOptions, type ChildOptions } from "./dynamic.js";
import { isPlain, resourcesIn } from "./inputs.js";
import { OPTIONS, rulesOf } from "./options-table.js";
import type { GivenOptions } from "./requests.js";

/** The resource options that one member of a set can have. Its parent and its cluster are the set's. */
export type MemberResourceOptions = Pick<
  pulumi.ComponentResourceOptions,
  "aliases" | "deletedWith" | "dependsOn" | "protect" | "retainOnDelete" | "transformations" | "transforms"
>;

/** A member's args or the set's `defaults`, settled. */
export interface GivenMember extends GivenOptions {
  readonly inheritPatches?: boolean;
}

/** @internal A set's `defaults` and `extensions`, settled. */
export interface ProgramOptions {
  readonly defaults?: GivenMember;
  readonly extensions: Readonly<Record<string, GivenMember>>;
}

/** @internal Joins the layers of a set's options. */
export interface Layers {
  /** With no `member`, those of a dependency. */
  readonly optionsOf: (member?: string) => GivenOptions;
  /** What there is to say once the bundles are chosen. */
  readonly review?: (selections: readonly Selection[]) => Finding[];
}

const resourceOptionsShape = fields({
  aliases: anything,
  deletedWith: anything,
  dependsOn: anything,
  protect: flag,
  retainOnDelete: flag,
  transformations: anything,
  transforms: anything,
} satisfies Record<keyof MemberResourceOptions, unknown>);

export function resourceOptionsProblems(given: unknown, members: readonly string[]): string[] {
  if (given === undefined) return [];
  if (!isPlain(given) || !Object.values(given).every((own) => own === undefined || isPlain(own)))
    return ["resourceOptions and its entries must be plain objects, as resources are registered with them."];
  return Object.entries(given).flatMap(([key, own = {}]: [string, unknown]) =>
    members.includes(key)
      ? resourceOptionsShape(own, `resourceOptions.${key}`)
      : `resourceOptions names "${key}", which extensions doesn't list.${didYouMean(key, members) || " List it there too."}`,
  );
}

/** A member's own options replace those that the set passes down, but it waits for the `dependsOn` of both. */
export function memberResourceOptions(
  { parent, inherited, dependsOn }: ChildOptions,
  own: MemberResourceOptions | undefined,
): pulumi.ComponentResourceOptions {
  const { aliases, transformations, transforms } = own ?? {};
  const merged = {
    protect: own?.protect ?? inherited.protect,
    retainOnDelete: own?.retainOnDelete ?? inherited.retainOnDelete,
    deletedWith: own?.deletedWith ?? inherited.deletedWith,
    dependsOn: inherited.dependsOn,
  };
  const awaited = Promise.all([resourcesIn(own?.dependsOn), dependsOn ?? []]).then((lists) => lists.flat());
  return { ...childOptions({ parent, inherited: merged, dependsOn: awaited }), aliases, transformations, transforms };
}

const joinOptions = mergeBy((option) => rulesOf(option)?.joins ?? replace);

/** `defaults` with each layer of a member's options added in turn. */
export function withDefaults(defaults: GivenMember = {}, ...layers: GivenMember[]): GivenOptions {
  // A layer that is unknown as a whole leaves the choice of bundle open.
  if ([defaults, ...layers].includes(UNKNOWN as GivenMember)) return { version: UNKNOWN };
  const { inheritPatches: inherits, patches } = layers.at(-1) ?? {};
  const inheritPatches: unknown = patches && (inherits ?? defaults.inheritPatches);
  const inherited = inheritPatches === false ? undefined : inheritPatches === UNKNOWN ? UNKNOWN : defaults.patches;
  const joined = layers.reduce<unknown>(joinOptions, { ...defaults, patches: inherited }) as GivenMember;
  const { inheritPatches: _inheritPatches, ...options } = joined;
  return defined(options);
}

const { package: _package, ...memberShapes } = shapesOf(OPTIONS);

export const defaultsShape = fields(
  Object.fromEntries(Object.entries(memberShapes).filter(([option]) => !rulesOf(option)?.hasNoDefault)),
);

/** Checks what is left once `null` has done its work. A demand can't be dropped, so there `null` is an error. */
export const memberShape: Shape = (own, path) => {
  if (!isObject(own)) return fields(memberShapes)(own, path);
  const demands = Object.entries(own).filter(([option]) => rulesOf(option)?.isDemand);
  return fields(memberShapes)({ ...(joinOptions({}, own) as object), ...Object.fromEntries(demands) }, path);
};
