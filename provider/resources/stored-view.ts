import { isObject } from "../common/json.js";
import type { Inputs } from "./state.js";

/** The inputs whose layout has changed since 0.2.0, which showed each object as JSON text under its own name. */
const RELAID = ["crds", "workloads", "objects"];

function hasJsonText(section: unknown): boolean {
  return (
    isObject(section) && Object.values(section).some((value) => typeof value === "string" && value.startsWith("{"))
  );
}

/** For an extension with nothing to do. It keeps the layout that its state has, so a newer library shows no change. */
export function inStoredLayout(olds: Inputs, inputs: Inputs): Inputs {
  if (olds.bundle !== inputs.bundle || ![olds.workloads, olds.objects].some(hasJsonText)) return inputs;
  return Object.fromEntries([
    ...Object.entries(inputs).filter(([key]) => !RELAID.includes(key)),
    ...Object.entries(olds).filter(([key]) => RELAID.includes(key)),
  ]) as Inputs;
}
