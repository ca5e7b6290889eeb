import { dig } from "../../../provider/common/json.js";
import type { KubeObject } from "../../../provider/k8s/objects.js";
import { failure } from "./status.js";

type Matcher = (object: KubeObject) => boolean;

const REQUIREMENT = /^(!?)([\w./-]+)(?:(==?|!=)(.*)| (in|notin) \((.*)\))?$/;

function matchers(selector: string | undefined, valueOf: (object: KubeObject, key: string) => unknown): Matcher[] {
  return (selector ? selector.split(/,(?![^(]*\))/) : []).map((requirement) => {
    const [, absent, key, comparison, value, membership, values] = REQUIREMENT.exec(requirement.trim()) ?? [];
    if (key === undefined) throw failure(400, "BadRequest", `unable to parse requirement: ${requirement}`);
    const wanted: unknown[] | undefined = (value ?? values)?.split(",");
    const negated = absent === "!" || comparison === "!=" || membership === "notin";
    return (object) => {
      const found = valueOf(object, key);
      return (wanted ? wanted.includes(found) : found !== undefined) !== negated;
    };
  });
}

export function matcherFor(labelSelector: string | undefined, fieldSelector: string | undefined): Matcher {
  const all = [
    ...matchers(labelSelector, ({ metadata }, key) => metadata.labels?.[key]),
    ...matchers(fieldSelector, (object, path) => dig(object, ...path.split("."))),
  ];
  return (object) => all.every((matches) => matches(object));
}
