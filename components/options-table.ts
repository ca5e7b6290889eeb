import { isObject } from "../provider/common/json.js";
import { fields, flag, functions, listOf, rule } from "../provider/common/shape.js";
import { addUp, replace } from "../provider/plan/joins.js";
import { EXTENSION_OPTIONS, shapesOf, type OptionRules } from "../provider/plan/options.js";
import { catalogOutcome } from "./catalog.js";
import type { ExtensionArgs } from "./extension-args.js";

export const catalogsShape = listOf(rule("a Catalog", (value) => isObject(value) && catalogOutcome in value));

/** Doesn't compile while an option has a row and no documentation. */
type Documented = keyof Pick<ExtensionArgs, keyof typeof EXTENSION_OPTIONS>;

/** The rows of the planner's options, and of those that only the components know. */
export const OPTIONS: Readonly<Record<keyof ExtensionArgs | "inheritPatches", OptionRules>> = {
  catalogs: { shape: catalogsShape, joins: replace, decides: "bundle", hasNoDefault: true },
  ...(EXTENSION_OPTIONS satisfies Record<Documented, OptionRules>),
  policy: { shape: functions, joins: addUp, isDemand: true },
  inheritPatches: { shape: flag, joins: replace },
};

export function rulesOf(option: string): OptionRules | undefined {
  return Object.hasOwn(OPTIONS, option) ? OPTIONS[option as keyof typeof OPTIONS] : undefined;
}

const { inheritPatches: _inheritPatches, ...extensionShapes } = shapesOf(OPTIONS);

export const extensionShape = fields(extensionShapes);
