import { Secrets } from "../../../provider/k8s/secrets.js";
import type { ExtensionOptions } from "../../../provider/plan/options.js";
import { planExtension } from "../../../provider/plan/plan.js";
import { select } from "../../../provider/plan/select.js";
import type { BundleOptions } from "../../support/bundles.js";
import { catalogOf } from "./selecting.js";

export function requestFor(options: ExtensionOptions, bundle: BundleOptions = {}) {
  return { package: "widgets", options, catalogs: [catalogOf([{ package: "widgets", ...bundle }])], onProgress() {} };
}

/** The plan for installing `widgets`, with no cluster. */
export async function planOf(options: ExtensionOptions, bundle: BundleOptions = {}, secrets = new Secrets()) {
  const [selection] = await select([requestFor(options, bundle)], {});
  return planExtension(selection, { owner: "o/p/s", startedAt: "", secrets, preview: true });
}
