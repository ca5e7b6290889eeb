import type { KubeObject } from "../k8s/objects.js";

/** How a CRD's objects leave the stored versions that its next form drops, or can't convert. */
export interface Migration {
  readonly dropped: readonly string[];
  /** The version in which they are written again. */
  readonly to: string;
  /** The stored versions in which they can be read as they are before that. */
  readonly sources: readonly string[];
  /** The CRD while they are rewritten: the installed one, storing `to`. */
  readonly bridge: KubeObject;
  /** `unable`: the running webhook serves no version that stays. */
  readonly converter: "none" | "webhook" | "unable";
  /** It goes ahead even where objects lose fields. */
  readonly forced?: boolean;
}
