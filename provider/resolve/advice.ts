import type { ForceName } from "../model/findings-table.js";
import { forceLine } from "../model/waivers.js";
import { listOf, quoted } from "./words.js";

interface Subject {
  readonly package: string;
  readonly version?: string;
  readonly channel?: string;
}

/** How the reader of a message can act on it. Each gives a clause that starts with a verb. */
export interface Advice {
  readonly channel: (names: readonly string[], request: Omit<Subject, "channel">) => string;
  readonly provided: (names: readonly string[]) => string;
  /** Unset where the reader can't waive that check. */
  readonly force: (
    check: Extract<ForceName, "dependencies" | "upgradeEdges">,
    bundle: Subject & { readonly version: string },
  ) => string | undefined;
  /** The command that lists the packages of the reader's catalogs. */
  readonly search: string;
}

export const PROGRAM_ADVICE: Advice = {
  channel: (names) =>
    names.length === 1
      ? `set channel: ${quoted(names).join()}`
      : `set \`channel\` to ${listOf(quoted(names), "or", 20)}`,
  provided: (names) => `set provided: [${quoted(names).join(", ")}]`,
  force: (check, bundle) =>
    `set ${forceLine(check, bundle.version)}${check === "dependencies" ? ` on ${bundle.package}` : ""}`,
  search: "`pulumi-olm search`",
};

export function adviceFor(asker: { readonly advice?: Advice } | undefined): Advice {
  return asker?.advice ?? PROGRAM_ADVICE;
}

export function sentence(clause: string): string {
  return `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;
}
