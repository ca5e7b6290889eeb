import { canonicalJson, isObject } from "../common/json.js";
import { someOf } from "../common/plural.js";
import { describe, gvkOf, type KubeObject } from "../k8s/objects.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import type { Migration } from "../model/migration.js";
import { versionNamed } from "./crd.js";
import { decode } from "./decode.js";
import { childPath } from "./model.js";

/** A field that rewriting an object in another version would drop. It never holds the value, which may be a secret. */
export interface Loss {
  /** As read in the version that has the field. */
  readonly object: KubeObject;
  readonly path: string;
  /** Only a dry run could show that the value comes back, and these credentials may make none. */
  readonly unproven?: boolean;
}

type Leaf = readonly [path: string, json: string];

const MOST_LINES = 10;

function leavesAt(value: unknown, path: string): Leaf[] {
  if (Array.isArray(value)) return value.flatMap((item, at) => leavesAt(item, `${path}[${at}]`));
  const fields = isObject(value) ? Object.entries(value) : [];
  if (fields.length > 0) return fields.flatMap(([key, item]) => leavesAt(item, childPath(path, key)));
  return value == null || path === "" ? [] : [[path, canonicalJson(value)]];
}

/** The values of `object` that `other` doesn't have at the same path. */
function leavesOnlyIn(object: KubeObject, other: KubeObject): Leaf[] {
  const leavesOf = ({ apiVersion: _apiVersion, kind: _kind, metadata: _metadata, ...content }: KubeObject): Leaf[] =>
    leavesAt(content, "");
  const others = new Map(leavesOf(other));
  return leavesOf(object).filter(([path, json]) => others.get(path) !== json);
}

export function pathsMissingFrom(other: KubeObject, object: KubeObject): string[] {
  return leavesOnlyIn(object, other).map(([path]) => path);
}

/** The fields whose values `converted` holds neither in place, nor at a new path, nor in an annotation that it gained. */
export function pathsNotMoved(converted: KubeObject, object: KubeObject): string[] {
  const arrivals = leavesOnlyIn(converted, object).map(([, json]) => json);
  const stashes = Object.entries(converted.metadata.annotations ?? {})
    .filter(([name, text]) => object.metadata.annotations?.[name] !== text)
    .map(([, text]) => text);
  return leavesOnlyIn(object, converted).flatMap(([path, json]) => {
    // One new field accounts for one old field only.
    const at = arrivals.indexOf(json);
    if (at >= 0) arrivals.splice(at, 1);
    return at >= 0 || stashes.some((text) => text.includes(json) || JSON.stringify(text) === json) ? [] : [path];
  });
}

/** Without a webhook, the API server relabels an object and prunes what the new version's schema lacks. */
export function prunedBy({ bridge, to }: Migration, objects: readonly KubeObject[]): Loss[] {
  const version = versionNamed(bridge, to);
  return objects.flatMap((object) =>
    version ? decode(version, object, {}).dropped.map(({ path }) => ({ object, path })) : [],
  );
}

function listed(losses: readonly Loss[]): string {
  const lines = [...Map.groupBy(losses, ({ path }) => path)].map(
    ([path, group]) => `  ${someOf([...new Set(group.map(({ object }) => describe(object)))], 5)}: ${path}`,
  );
  return someOf(lines, MOST_LINES, "\n");
}

export function lossFindings({ bridge, dropped, to, converter }: Migration, losses: readonly Loss[]): Finding[] {
  const { name: crd } = bridge.metadata;
  // As for any schema change: nobody chose a default, and the operator writes its status again.
  const isHarmless = ({ object, path }: Loss): boolean => {
    const version = versionNamed(bridge, gvkOf(object).version);
    return /^status\b/.test(path) || (version !== undefined && decode(version, object, {}).atDefault.has(path));
  };
  const groups = Object.groupBy(losses, (loss) => (isHarmless(loss) ? "harmless" : loss.unproven ? "open" : "lost"));
  const subject = `CRD ${crd} drops the stored version ${dropped.join(" and ")}, and rewriting its objects as ${to}`;
  const findings: Finding[] = [];
  if (groups.lost?.[0]) {
    const { object } = groups.lost[0];
    const { name, namespace } = object.metadata;
    const cause = converter === "none" ? `${to} doesn't have` : "the operator's conversion webhook doesn't carry over";
    const edit = `kubectl edit ${crd.replace(".", `.${gvkOf(object).version}.`)} ${name}${namespace ? ` --namespace ${namespace}` : ""}`;
    const advice = `Move or remove these fields first, as the operator's upgrade notes describe, where the objects are declared or with:\n  ${edit}`;
    const text = `${subject} would lose fields that ${cause}:\n${listed(groups.lost)}\n${advice}`;
    findings.push(blocker("crd-stored-version-dropped", text));
  }
  if (groups.open) {
    const text = `${subject} may lose these fields. Telling takes the right to patch them, so it is left for the update:\n${listed(groups.open)}`;
    findings.push(warning("crd-conversion-unchecked", text));
  }
  if (groups.harmless) {
    const paths = [...new Set(groups.harmless.map(({ path }) => path.replace(/\[\d+\]/g, "[*]")))];
    const text = `${subject} drops status or default values: ${someOf(paths, 5)}.`;
    findings.push(warning("crd-drops-status-or-defaults", text));
  }
  return findings;
}
