import { dig, isObject, objectsAt, textAt, textsAt } from "../common/json.js";
import { hasUnknowns } from "../common/unknown.js";
import type { SchemaProblem } from "../crd/index.js";
import { childPath } from "../crd/model.js";
import { gvkOf, refOf, type KubeObject } from "../k8s/objects.js";
import { crdFor } from "../k8s/types.js";
import { hasReferences } from "../references/value-from.js";
import type { OperandHome, Probe } from "./context.js";
import type { OperandContext } from "./plan.js";
import { schemaProblems, textOf } from "./problems.js";
import type { OperandReads } from "./reads.js";
import { isDeepStrictEqual } from "node:util";

const MISSING = "is required.";

/** The server pairs a list's items only by their keys, so a path into a list stands for the whole list. */
function sameAt(wanted: string, one: unknown, other: unknown, path = ""): boolean {
  if (wanted === path || !isObject(one)) return isDeepStrictEqual(one, other);
  return Object.entries(one).some(([key, item]) => {
    const below = childPath(path, key);
    return (
      wanted.startsWith(below) &&
      /^($|[.[])/.test(wanted.slice(below.length)) &&
      sameAt(wanted, item, dig(other, key), below)
    );
  });
}

function shipsMutatingWebhook({ plan }: OperandHome, crd: KubeObject, object: KubeObject): boolean {
  const { group, version } = gvkOf(object);
  const wanted = {
    apiGroups: group,
    apiVersions: version,
    resources: textAt(crd, "spec", "names", "plural"),
    operations: "CREATE",
  };
  return (plan?.change.hops.at(-1)?.objects ?? [])
    .filter((declared) => declared.object.kind === "MutatingWebhookConfiguration")
    .flatMap((declared) => objectsAt(declared.object, "webhooks"))
    .flatMap((webhook) => objectsAt(webhook, "rules"))
    .some((rule) =>
      Object.entries(wanted).every(([list, value]) => textsAt(rule, list).some((one) => one === "*" || one === value)),
    );
}

/**
 * The schema's objections that the API server doesn't share: it lets an invalid field stand while it is unchanged, and
 * validates only after mutating webhooks have run.
 */
export async function toleratedProblems(
  object: KubeObject,
  context: OperandContext,
  home: OperandHome,
  probe: Probe,
  reads: OperandReads,
): Promise<string[]> {
  const objections = (crds: readonly KubeObject[]): SchemaProblem[] =>
    schemaProblems(object, { ...context, crds }).filter(({ kind }) => kind === "invalid");
  const [crd, problems] = [crdFor(object, context.crds), objections(context.crds)];
  if (!crd || !home.cluster || problems.length === 0) return [];
  if (probe.unserved || hasUnknowns(object) || hasReferences(object)) {
    // The server can't be asked yet, so it judges at the apply what a webhook may fill in.
    const missing = problems.filter(({ message }) => message === MISSING);
    return shipsMutatingWebhook(home, crd, object) ? missing.map(textOf) : [];
  }
  const [live, accepted] = await Promise.all([
    reads.crd(crd.metadata.name),
    home.cluster.apply(object, { dryRun: true }).catch(() => undefined),
  ]);
  if (!live || !accepted) return [];
  // The server's answer says nothing of a rule that only the coming version of the CRD has. That rule spares what the
  // write leaves as it is, but for a missing field and a list's keys. A version that is no longer served spares nothing.
  const stored = probe.live && (await home.cluster.get(refOf(object)).catch(() => undefined));
  const isUnchanged = ({ path, message }: SchemaProblem): boolean =>
    path !== "apiVersion" &&
    message !== MISSING &&
    !message.startsWith("has the same") &&
    sameAt(path, accepted, stored);
  return [...objections([live]), ...problems.filter(isUnchanged)].map(textOf);
}
