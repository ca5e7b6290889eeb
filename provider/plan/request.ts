import type { OpenedCatalog } from "../catalog/source.js";
import type { PullOptions } from "../oci/session.js";
import type { Advice } from "../resolve/advice.js";
import type { ExtensionOptions } from "./options.js";

/** One package that a program asks for, or that a set adds. */
export interface ExtensionRequest extends Omit<PullOptions, "registry"> {
  readonly package: string;
  readonly options: ExtensionOptions;
  readonly catalogs: readonly OpenedCatalog[];
  readonly advice?: Advice;
}
