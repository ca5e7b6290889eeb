import { createRequire } from "node:module";
import { join } from "node:path";
import { checkout } from "../checkout.js";
import type * as Provision from "./provision.mjs";

export type { Provided, Settings, Source, Tool } from "./provision.mjs";

// The compiler doesn't copy JavaScript to dist/, so this comes from the source tree.
export const { condaForge, findOnPath, isAtLeast, micromamba, provide, runQuietly, settingsFrom } = createRequire(
  __filename,
)(join(checkout, "sandbox/tools/provision.mjs")) as typeof Provision;
