// A chart that takes a Helm release over must render as that release did, or its objects would get other names.
import { isDeepStrictEqual } from "node:util";
import { deployedReleases, type DeployedRelease } from "../chart/releases.js";
import { coalesce } from "../chart/values.js";
import { OlmError } from "../common/errors.js";
import { dig, isObject } from "../common/json.js";
import { someOf } from "../common/plural.js";
import { hasUnknowns } from "../common/unknown.js";
import { hasCode } from "../kube/errors.js";
import { warning, type Finding } from "../model/findings.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import type { ExtensionRequest } from "./request.js";

/** The release of this chart that `adopt` is to take over. */
export async function releaseToAdopt(
  request: ExtensionRequest,
  chart: string,
  facts: ClusterFacts,
): Promise<DeployedRelease | undefined> {
  const { adopt, namespace, releaseName } = request.options;
  const [name = releaseName, where = namespace] =
    (typeof adopt === "object" ? adopt.helmRelease : undefined)?.split("/").reverse() ?? [];
  const all = await deployedReleases(facts.cluster, { namespace: where, name }).catch((error: unknown) => {
    if (!hasCode(error, 403)) throw error;
    throw new OlmError(
      `${error.message}. Helm keeps its releases there, so adopt must list Secrets and ConfigMaps${where ? "" : ": set namespace to look in one namespace only"}.`,
    );
  });
  // A takeover empties the release, and may have been stopped right after.
  const begun = recordIn(facts, request.package)?.helmReleases ?? [];
  const found = all.filter((each) => each.chart === chart && (each.manifest !== "" || begun.includes(each.id)));
  if (found.length > 1)
    throw new OlmError(
      `${chart} has the Helm releases ${found.map(({ id }) => id).join(", ")}. Name the one to take over, as in adopt: { helmRelease: "${found[0]?.id}" }.`,
    );
  return found[0];
}

export function differingPaths(one: unknown, other: unknown, path: string): string[] {
  if (Array.isArray(one) && Array.isArray(other) && one.length === other.length)
    return one.flatMap((item, at) => differingPaths(item, other[at], `${path}[${at}]`));
  if (!isObject(one ?? other) || !isObject(other ?? one))
    return isDeepStrictEqual(one ?? null, other ?? null) || hasUnknowns(other) ? [] : [path];
  return Object.keys({ ...(one as object), ...(other as object) }).flatMap((key) =>
    differingPaths(dig(one, key), dig(other, key), `${path}.${key}`),
  );
}

/** It names no value, as Helm doesn't know which are secret. */
export function differingValues(
  { id, name, namespace, defaults, values }: DeployedRelease,
  config: unknown = {},
): Finding[] {
  const paths = differingPaths(coalesce(defaults, values), coalesce(defaults, config), "config");
  const text = `config differs from the values of Helm release ${id}, so the takeover changes what runs: ${someOf(paths, 30)}. See them with: helm get values ${name} --namespace ${namespace}`;
  return paths.length > 0 ? [warning("helm-values-differ", text)] : [];
}
