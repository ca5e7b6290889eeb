import type { CatalogBundle } from "../catalog/model.js";
import type { OpenedCatalog } from "../catalog/source.js";
import { countOf } from "../common/plural.js";
import type { Condition } from "../model/findings.js";
import type { RankedCatalog } from "../resolve/index.js";
import type { ExtensionRequest } from "./request.js";

/** The catalogs whose `hold` stops anything new from being resolved. */
export function holding(catalogs: readonly OpenedCatalog[]): OpenedCatalog[] {
  return catalogs.filter(({ state }) => state === "Unavailable");
}

/** None while one is held, so that a lower priority never stands in for it. */
export function usable(catalogs: readonly OpenedCatalog[]): RankedCatalog[] {
  if (holding(catalogs).length > 0) return [];
  return catalogs.flatMap((opened) =>
    "index" in opened ? [{ name: opened.spec.name, priority: opened.priority, index: opened.index }] : [],
  );
}

/** Every bundle of a request's package in its usable catalogs. */
export function listedBundles({ catalogs, package: name }: ExtensionRequest): CatalogBundle[] {
  return usable(catalogs).flatMap(({ index }) => index.package(name)?.bundles ?? []);
}

function ageOf(date: Date): string {
  const minutes = Math.max(0, Math.round((Date.now() - date.getTime()) / 60_000));
  if (minutes < 120) return countOf(minutes, "minute");
  return minutes < 2880 ? countOf(Math.round(minutes / 60), "hour") : countOf(Math.round(minutes / 1440), "day");
}

export function catalogConditions(catalogs: readonly OpenedCatalog[]): Condition[] {
  return catalogs.flatMap((opened): Condition[] => {
    if (opened.state === "Ready") return [];
    const lead = `Catalog "${opened.spec.name}" is unavailable`;
    const status = "True";
    if (opened.state === "Stale") {
      const message = `${lead}, so its cached copy, ${ageOf(opened.readAt)} old, is used. ${opened.reason}`;
      return [{ type: "UsingStaleCatalog", status, reason: "UseCache", message }];
    }
    const [reason, effect] =
      opened.state === "Skipped"
        ? ["Skip", "it is skipped"]
        : ["Hold", "what is installed stays and nothing new is resolved"];
    return [{ type: "CatalogUnavailable", status, reason, message: `${lead}, so ${effect}. ${opened.reason}` }];
  });
}
