import { canonicalJson, isObject } from "../common/json.js";
import { gvkOf, type KubeObject } from "../k8s/objects.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import type { Migration } from "../model/migration.js";
import { versionNamed } from "./crd.js";
import { decode } from "./decode.js";
import { editCommand, harmlessWarning, isHarmlessLoss, listed, type Harm } from "./harm.js";
import { childPath } from "./model.js";

/** A field that rewriting an object in another version would drop. The object is as read in the version that has it. */
export interface Loss extends Harm {
  /** Only a dry run could show that the value comes back, and these credentials may make none. */
  readonly unproven?: boolean;
}

type Leaf = readonly [path: string, json: string];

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
    version ? decode(version, object).dropped.map(({ path }) => ({ object, path })) : [],
  );
}

export function lossFindings({ bridge, dropped, to, converter }: Migration, losses: readonly Loss[]): Finding[] {
  const { name: crd } = bridge.metadata;
  const isHarmless = (loss: Loss): boolean => isHarmlessLoss(versionNamed(bridge, gvkOf(loss.object).version), loss);
  const groups = Object.groupBy(losses, (loss) => (isHarmless(loss) ? "harmless" : loss.unproven ? "open" : "lost"));
  const subject = `CRD ${crd} drops the stored version ${dropped.join(" and ")}, and rewriting its objects as ${to}`;
  const findings: Finding[] = [];
  if (groups.lost?.[0]) {
    const { object } = groups.lost[0];
    const cause = converter === "none" ? `${to} doesn't have` : "the operator's conversion webhook doesn't carry over";
    const edit = editCommand(crd.replace(".", `.${gvkOf(object).version}.`), object);
    const advice = `Move or remove these fields first, as the operator's upgrade notes describe, where the objects are declared or with:\n  ${edit}`;
    const text = `${subject} would lose fields that ${cause}:\n${listed(groups.lost)}\n${advice}`;
    findings.push(blocker("crd-stored-version-dropped", text));
  }
  if (groups.open) {
    const text = `${subject} may lose these fields. Telling takes the right to patch them, so it is left for the update:\n${listed(groups.open)}`;
    findings.push(warning("crd-conversion-unchecked", text));
  }
  return [...findings, ...harmlessWarning(`${subject} drops status or default values`, groups.harmless)];
}
