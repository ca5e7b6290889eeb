import type { KubeObject } from "../k8s/objects.js";
import type { Seen } from "../model/live.js";
import type { OlmHoldings } from "../model/olm.js";
import type { Survey } from "../steps/step.js";
import type { HelmRelease } from "./helm/release.js";

/** What an adoption finds besides the objects that it takes. */
export interface Adopted {
  /** The Deployments that run the operator's image. */
  readonly copies: readonly KubeObject[];
  readonly releases: readonly HelmRelease[];
}

/** What is known of whoever had the extension's objects before. */
export interface FormerOwners {
  /** What OLM has for a package that is about to be adopted. */
  readonly olm?: OlmHoldings;
  readonly adoption?: Seen<Adopted>;
}

export type TakeoverSurvey = Survey & FormerOwners;
