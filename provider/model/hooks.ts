// `destroy` runs no program, so an extension's delete hooks wait for it in a Secret beside the operator.
import { canonicalJson, compareText, parseJson } from "../common/json.js";
import type { KubeObject, ObjectRef } from "../k8s/objects.js";
import type { Secret } from "../k8s/types.js";
import type { Declared, HookEvent, Hop } from "./change.js";

const KEY = "hooks.json";

export function hooksFor(objects: readonly Declared[], event: HookEvent): Declared[] {
  return objects
    .filter(({ hook }) => hook?.events.includes(event))
    .sort(
      (a, b) =>
        (a.hook?.weight ?? 0) - (b.hook?.weight ?? 0) || compareText(a.object.metadata.name, b.object.metadata.name),
    );
}

export function hookStoreRef(name: string, namespace: string | undefined): ObjectRef {
  return { apiVersion: "v1", kind: "Secret", name: `pulumi-olm-${name}-delete-hooks`, namespace };
}

/** The Secret that keeps a hop's delete hooks, if it has any. */
export function hookStoreOf(name: string, hop: Hop): KubeObject | undefined {
  const hooks = hop.objects.filter(({ hook }) => hook?.events.some((event) => event.endsWith("-delete")));
  const { apiVersion, kind, ...metadata } = hookStoreRef(name, hop.namespace);
  return hooks.length > 0 ? { apiVersion, kind, metadata, stringData: { [KEY]: canonicalJson(hooks) } } : undefined;
}

export function hooksStoredIn(store: Secret | undefined): Declared[] {
  return store?.data?.[KEY] ? (parseJson(Buffer.from(store.data[KEY], "base64").toString()) as Declared[]) : [];
}
