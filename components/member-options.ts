import type * as pulumi from "@pulumi/pulumi";
import { warning, type Finding } from "../provider/common/findings.js";
import { canonicalJson } from "../provider/common/json.js";
import { anything, fields, flag } from "../provider/common/shape.js";
import { didYouMean } from "../provider/common/suggest.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import { childOptions, type ChildOptions } from "./dynamic.js";
import { isPlain, resourcesIn } from "./inputs.js";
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

/** A member's functions run after the defaults', and never in their place. */
function inTurn(key: "postRender" | "policy", defaults: GivenMember, own: GivenMember): GivenOptions {
  return defaults[key] && own[key] ? { [key]: [defaults[key], own[key]].flat() } : {};
}

/** `defaults` with a member's own options over them. */
export function withDefaults(defaults: GivenMember = {}, own: GivenMember): GivenOptions {
  const { inheritPatches, ...merged } = { ...defaults, ...own };
  const options = { ...merged, ...inTurn("postRender", defaults, own), ...inTurn("policy", defaults, own) };
  if (!inheritPatches || !defaults.patches || !own.patches) return options;
  const isOpen = [inheritPatches, defaults.patches, own.patches].some((value: unknown) => value === UNKNOWN);
  return { ...options, patches: isOpen ? (UNKNOWN as never) : [defaults.patches, own.patches].flat() };
}

/** Warns where a member goes without some of the defaults' patches, and `inheritPatches` doesn't say that it should. */
export function droppedPatches(name: string, defaults: GivenMember = {}, own: GivenMember = {}): Finding[] {
  if ((own.inheritPatches ?? defaults.inheritPatches) !== undefined) return [];
  if (!Array.isArray(defaults.patches) || !Array.isArray(own.patches)) return [];
  const kept = own.patches.map((patch) => canonicalJson(patch));
  if (defaults.patches.every((patch) => kept.includes(canonicalJson(patch)))) return [];
  return [
    warning(
      "default-patches-dropped",
      `${name} has patches of its own, so it doesn't get those of defaults. Set inheritPatches: true to apply both, or false if that is meant.`,
    ),
  ];
}
