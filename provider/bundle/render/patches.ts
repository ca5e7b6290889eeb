import { isObject, objectsAt } from "../../common/json.js";
import { didYouMean } from "../../common/suggest.js";
import { mergePatch } from "../../k8s/merge.js";
import { describe, groupKindOf, gvkOf, isDeployment, keyOf, RBAC, type KubeObject } from "../../k8s/objects.js";
import { blocker } from "../../model/findings.js";
import { scalarAt } from "../csv.js";
import type { Patch } from "../model.js";
import { titleOf, type Context, type OptionsContext } from "./context.js";
import { containersOf, deploymentsIn, shapeFaults } from "./deployment-shape.js";
import { tidy } from "./tidy.js";

export const KEPT_METADATA = ["name", "namespace", "labels", "annotations"];

function isKind(object: KubeObject, kind: string): boolean {
  return object.kind === kind || groupKindOf(object) === kind;
}

/** Each part between two `*` takes its first place, which never has to be taken back, as a regular expression would. */
export function fitsWildcards(pattern: string, name: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return name === first;
  let end = first.length;
  for (const part of middle) {
    const start = name.indexOf(part, end);
    if (start < 0) return false;
    end = start + part.length;
  }
  return name.startsWith(first) && name.slice(end).endsWith(last);
}

export function matches({ kind, name = "*" }: Patch["target"], object: KubeObject): boolean {
  if (!isKind(object, kind)) return false;
  // A webhook configuration also answers to the name that its CSV gives it.
  const names = [object.metadata.name, ...objectsAt(object, "webhooks").map((webhook) => scalarAt(webhook, "name"))];
  return names.some((one) => fitsWildcards(name, one));
}

function noMatch({ kind, name }: Patch["target"], objects: readonly KubeObject[]): string {
  const names = [...new Set(objects.filter((object) => isKind(object, kind)).map(({ metadata }) => metadata.name))];
  if (names.length > 0)
    return `no ${kind} named "${name}".${didYouMean(name ?? "", names) || ` It has ${names.join(", ")}.`}`;
  const kinds = [...new Set(objects.map((object) => object.kind))].sort();
  return `no ${kind}.${didYouMean(kind, kinds) || ` Its kinds are ${kinds.join(", ")}.`}`;
}

function faultsOf(before: KubeObject, after: KubeObject): string[] {
  if (!isObject(after.metadata) || after.apiVersion !== before.apiVersion || keyOf(after) !== keyOf(before))
    return [`changes the apiVersion, kind, name or namespace of ${describe(before)}, which a patch can't.`];
  if (after.$patch === "delete" && gvkOf(before).group !== RBAC)
    return [`would leave out ${describe(before)}. Only roles and bindings can be left out.`];
  if (after.status !== undefined) return [`sets the status of ${describe(before)}, which belongs to its controller.`];
  const unkept = Object.keys(after.metadata).filter((key) => !KEPT_METADATA.includes(key));
  if (unkept.length > 0)
    return [
      `sets metadata.${unkept.join(", metadata.")} of ${describe(before)}. Only labels and annotations can be patched there.`,
    ];
  if (!isDeployment(before)) return [];
  const tidied = tidy(after);
  const malformed = shapeFaults(tidied);
  if (malformed.length > 0) return malformed.map((fault) => `leaves ${describe(before)} with ${fault}.`);
  const names = deploymentsIn([tidy(before)])
    .flatMap(containersOf)
    .map(({ name }) => name);
  return deploymentsIn([tidied])
    .flatMap(containersOf)
    .filter(({ name, image }) => !name || (!image && !names.includes(name)))
    .map(({ name }) =>
      name
        ? `names the container "${name}", which ${describe(before)} lacks; it has ${names.join(", ")}.${didYouMean(name, names)} To add a container, give it an image.`
        : `has a container without a name. ${describe(before)} has ${names.join(", ")}.`,
    );
}

export function applyPatches(
  rendered: readonly KubeObject[],
  { bundle, options, report }: OptionsContext,
): readonly KubeObject[] {
  return (options.patches ?? []).reduce((objects, { target, patch }, index) => {
    if (!objects.some((object) => matches(target, object)))
      report(
        blocker(
          "patch-matches-nothing",
          `patches[${index}] matches nothing: ${titleOf(bundle)} has ${noMatch(target, objects)}`,
        ),
      );
    return objects.flatMap((object) => {
      if (!matches(target, object)) return object;
      const patched = mergePatch(object, patch);
      const faults = faultsOf(object, patched);
      for (const fault of faults) report(blocker("patch-invalid", `patches[${index}] ${fault}`));
      return faults.length > 0 ? object : patched.$patch === "delete" ? [] : patched;
    });
  }, rendered);
}

/** Reports what the API server would refuse in a pod after config and patches. */
export function checkPods(objects: readonly KubeObject[], { report }: Context): void {
  for (const deployment of deploymentsIn(objects)) {
    const volumes = (deployment.spec.template.spec.volumes ?? []).map(({ name = "" }) => name);
    const mounts = containersOf(deployment).flatMap(({ volumeMounts = [] }) => volumeMounts);
    for (const name of new Set(mounts.map(({ name = "" }) => name)))
      if (!volumes.includes(name))
        report(
          blocker(
            "volume-missing",
            `${describe(deployment)} mounts the volume "${name}", which it doesn't have.${didYouMean(name, volumes)} Add it to config.deploymentConfig.volumes.`,
          ),
        );
  }
}
