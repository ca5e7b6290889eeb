import { keyOf, type KubeObject } from "../k8s/objects.js";
import type { Hook, HookEvent } from "../model/change.js";
import { withAnnotations } from "../model/marks.js";

const HOOK = "helm.sh/hook";

const EVENTS: readonly string[] = ["pre", "post"].flatMap((when) =>
  ["install", "upgrade", "delete"].map((what) => `${when}-${what}`),
);

function listIn(object: KubeObject, annotation: string): string[] {
  return String(object.metadata.annotations?.[annotation] ?? "")
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

export function hookOf(object: KubeObject): Hook | undefined {
  const events = listIn(object, HOOK).filter((event) => EVENTS.includes(event)) as HookEvent[];
  if (events.length === 0) return undefined;
  const policies = listIn(object, `${HOOK}-delete-policy`);
  return {
    events,
    weight: Number(listIn(object, `${HOOK}-weight`)[0]) || 0,
    deletePolicies: policies.length > 0 ? policies : ["before-hook-creation"],
  };
}

/** Helm 2 installed such a CRD first, and many charts and manifests still carry the annotation. */
export function isCrdInstall(object: KubeObject): boolean {
  return listIn(object, HOOK).includes("crd-install");
}

/** Hooks for tests and for `helm rollback` never run. Copies of one hook for several events become one. */
export function withHooksJoined(objects: readonly KubeObject[]): KubeObject[] {
  const wanted = objects.filter(
    (object) => listIn(object, HOOK).length === 0 || isCrdInstall(object) || hookOf(object),
  );
  return [...Map.groupBy(wanted, keyOf).values()].map((copies) => {
    const last = copies.reduce((kept, copy) => (hookOf(copy) && !hookOf(kept) ? kept : copy));
    const events = [...new Set(copies.flatMap((copy) => listIn(copy, HOOK)))].join();
    return copies.length > 1 && hookOf(last) ? withAnnotations(last, { [HOOK]: events }) : last;
  });
}
