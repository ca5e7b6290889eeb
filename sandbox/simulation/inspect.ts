import type { KubeObject } from "../../provider/k8s/objects.js";
import type { ExtensionRecord } from "../../provider/model/record.js";
import type { Store } from "./api-server/store.js";
import { GROUP, type PackageName } from "./operators.js";

export const RECORD_KIND = "Extension.pulumi-olm.dev";
export const DATABASE_KIND = `Database.${GROUP}`;

export function recordIn(store: Store, name: PackageName): ExtensionRecord | undefined {
  return store.get(RECORD_KIND, name)?.spec as ExtensionRecord | undefined;
}

export function named(store: Store, groupKind: string, name: string): KubeObject[] {
  return store.list(groupKind).filter(({ metadata }) => metadata.name === name);
}

export function isOperand({ kind, metadata }: KubeObject): boolean {
  return kind === "Database" && metadata.name.startsWith("of-");
}

export function isMarkedAs({ metadata }: KubeObject, name: PackageName): boolean {
  return metadata.labels?.[`owner.pulumi-olm.dev/${name}`] !== undefined;
}

export function uidOf({ metadata }: KubeObject): string {
  return metadata.uid ?? "";
}

/** The Deployment that the user has run by hand, while db has never been installed. */
export function isUnadopted({ log }: Store, object: KubeObject): boolean {
  return (
    object.kind === "Deployment" &&
    log.some((write) => !write.before && write.by !== "pulumi-olm" && uidOf(write.object) === uidOf(object)) &&
    !log.some(({ object: { kind, spec } }) => kind === "Extension" && (spec as ExtensionRecord).installed)
  );
}

/** The record's, or where that is lost, the newest that a Deployment or else an OperatorCondition names. */
export function installedVersion(store: Store, name: PackageName): string | undefined {
  const running = named(store, "Deployment.apps", name).flatMap(
    (deployment) => /"OPERATOR_CONDITION_NAME","value":"\w+\.v([\d.]+)"/.exec(JSON.stringify(deployment))?.[1] ?? [],
  );
  const conditions = store.filter((each) => each.kind === "OperatorCondition" && isMarkedAs(each, name));
  const ofConditions = conditions.map(({ metadata }) => metadata.name.replace(/.*\.v/, ""));
  return recordIn(store, name)?.installed?.version ?? (running.length > 0 ? running : ofConditions).sort().at(-1);
}

export function isKept({ metadata }: KubeObject): boolean {
  return metadata.annotations?.["pulumi-olm.dev/kept-for"] !== undefined;
}
