import { dig, textAt } from "../common/json.js";
import { groupKindOf, gvkOf, isCrd, keyOf, refOf, type KubeObject, type ObjectRef } from "../common/objects.js";
import { operatorConditionCrd } from "../common/operator-condition.js";
import type { Discovery } from "../kube/discovery.js";
import { recordCrd } from "../record/crd.js";
import { ownersOf } from "../record/marks.js";
import { distinctObjects } from "./change.js";
import { isNamespace } from "./ownership.js";
import { permissionsOf, type Permission } from "./rbac.js";
import { signalsFor } from "./readiness.js";
import type { Survey } from "./survey.js";

export interface Need extends Permission {
  /** Unset: across the cluster. */
  readonly namespace?: string;
  /** Holding this does instead: RBAC's `escalate` and `bind`. */
  readonly unless?: Permission;
}

export interface Needs {
  /** Of whoever runs Pulumi. */
  readonly caller: readonly Need[];
  /** Of whoever applies the bundle: the caller, or `installAs`. */
  readonly writer: readonly Need[];
}

const RBAC = "rbac.authorization.k8s.io";

function need(verbs: readonly string[], target: Omit<Need, "verb">): Need[] {
  return verbs.map((verb) => ({ verb, ...target }));
}

function resourceOfCrd(crd: KubeObject): Pick<Permission, "group" | "resource"> {
  return { group: textAt(crd, "spec", "group"), resource: textAt(crd, "spec", "names", "plural") };
}

/** RBAC lets nobody grant what they don't hold. */
async function grants({ cluster }: Survey, object: KubeObject, all: readonly KubeObject[]): Promise<Need[]> {
  const { namespace } = object.metadata;
  if (gvkOf(object).group !== RBAC) return [];
  if (!object.kind.endsWith("Binding")) {
    const unless = { verb: "escalate", group: RBAC, resource: `${object.kind.toLowerCase()}s` };
    return object.aggregationRule
      ? [unless]
      : permissionsOf(object).map((permission) => ({ ...permission, namespace, unless }));
  }
  const [kind = "", name = ""] = [textAt(object, "roleRef", "kind"), textAt(object, "roleRef", "name")];
  const ref = { apiVersion: `${RBAC}/v1`, kind, name, namespace: kind === "Role" ? namespace : undefined };
  const unless = { verb: "bind", group: RBAC, resource: `${kind.toLowerCase()}s`, name };
  const role =
    all.find((candidate) => keyOf(candidate) === keyOf(ref)) ?? (await cluster.get(ref).catch(() => undefined));
  return role
    ? permissionsOf(role).map((permission) => ({ ...permission, namespace, unless }))
    : [{ ...unless, namespace }];
}

function readinessNeeds({ change, record }: Survey, discovery: Discovery): Need[] {
  const { http, resource } = record?.installed ? signalsFor(record, change.readiness) : {};
  const served = resource && discovery.find(gvkOf(resource));
  return [
    ...(http ? need(["get"], { group: "", resource: "pods/proxy", namespace: record?.namespace }) : []),
    ...(served ? need(["list"], { group: served.group, resource: served.plural, namespace: resource.namespace }) : []),
  ];
}

/** Every permission that installing, upgrading, rolling back and removing takes. */
export async function needsOf(survey: Survey): Promise<Needs> {
  const { cluster, change, record, live } = survey;
  const discovery = await cluster.discovery();
  const declared = distinctObjects(change.hops);
  const objects = declared.map(({ object }) => object);
  const crds = [...objects.filter(isCrd), operatorConditionCrd, recordCrd];
  const on = (verbs: readonly string[], ref: ObjectRef): Need[] => {
    const { group, kind } = gvkOf(ref);
    const crd = crds.find(
      (item) => dig(item, "spec", "group") === group && dig(item, "spec", "names", "kind") === kind,
    );
    const resource = discovery.versionsOf({ group, kind })[0]?.plural ?? (crd && resourceOfCrd(crd).resource);
    return resource === undefined ? [] : need(verbs, { group, resource, namespace: ref.namespace, name: ref.name });
  };
  const written = declared
    .filter(
      ({ object, prerequisite }) =>
        !(
          (prerequisite ?? isNamespace(object)) &&
          live.has(keyOf(object)) &&
          ownersOf(live.get(keyOf(object))).length === 0
        ),
    )
    .map(({ object }) => object);
  const tracked = (record?.inventory ?? []).filter(({ state }) => state !== "Existing");
  const sharedCrds = [operatorConditionCrd, recordCrd].filter(
    (crd) => !discovery.resources.some(({ group, plural }) => `${plural}.${group}` === crd.metadata.name),
  );
  const [, account, accountName] = /^system:serviceaccount:(.*):(.*)$/.exec(change.removal.installAs ?? "") ?? [];
  const running = objects.filter((object) => ["Deployment.apps", "Job.batch"].includes(groupKindOf(object)));
  return {
    caller: [
      ...need(["get", "list", "create", "update", "delete"], resourceOfCrd(recordCrd)),
      ...sharedCrds.flatMap((crd) => on(["get", "create"], refOf(crd))),
      ...[...objects.map(refOf), ...tracked].flatMap((ref) => on(["get"], ref)),
      ...objects.filter(isCrd).flatMap((crd) => need(["list"], resourceOfCrd(crd))),
      ...running.flatMap(({ metadata: { namespace } }) => [
        ...need(["list"], { group: "", resource: "pods", namespace }),
        ...need(["list"], { group: "apps", resource: "replicasets", namespace }),
      ]),
      ...readinessNeeds(survey, discovery),
      ...(account
        ? need(["impersonate"], { group: "", resource: "serviceaccounts", namespace: account, name: accountName })
        : []),
    ],
    writer: [
      ...written.flatMap((object) =>
        on(["create", "patch", "delete", ...(change.adopt ? ["update"] : [])], refOf(object)),
      ),
      ...tracked.flatMap((entry) => on(["patch", "delete"], entry)),
      ...(await Promise.all(written.map((object) => grants(survey, object, objects)))).flat(),
    ],
  };
}
