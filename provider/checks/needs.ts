import { textAt } from "../common/json.js";
import { groupKindOf, gvkOf, isCrd, keyOf, RBAC, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { operatorConditionCrd } from "../model/operator-condition.js";
import { liveIn } from "../decide/change.js";
import type { Discovery } from "../kube/discovery.js";
import { helmReleaseOf } from "../takeover/helm/release.js";
import { namedRelease } from "../takeover/helm/observe.js";
import { adoptedBy, isApply, type Action } from "../model/action.js";
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import { distinctObjects } from "../model/change.js";
import { isWorkload } from "../k8s/kinds.js";
import type { Crd } from "../k8s/types.js";
import { valueOf } from "../model/live.js";
import type { Survey } from "../observe/change.js";
import { recordCrd } from "../record/crd.js";
import { permissionsOf, type Permission } from "../k8s/rbac.js";
import { signalsFor } from "../observe/readiness.js";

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

type NeedsOn = (verbs: readonly string[], ref: ObjectRef) => Need[];

const OLM_KINDS = [
  "ClusterServiceVersion.operators.coreos.com",
  "Subscription.operators.coreos.com",
  "ClusterExtension.olm.operatorframework.io",
];

function need(verbs: readonly string[], target: Omit<Need, "verb">): Need[] {
  return verbs.map((verb) => ({ verb, ...target }));
}

function resourceOfCrd(crd: KubeObject): Pick<Permission, "group" | "resource"> {
  const { group, names } = (crd as Crd).spec;
  return { group, resource: names.plural };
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

/** To see whether a live OLM has the package. */
function olmNeeds({ resources }: Discovery): Need[] {
  return resources
    .filter(({ group, kind }) => OLM_KINDS.includes(`${kind}.${group}`))
    .flatMap(({ group, plural }) => need(["list"], { group, resource: plural }));
}

/** To find a second copy of the operator, and to retire the Helm releases that have marked what is adopted. */
function adoptionNeeds({ change, record, adoption, actions }: Survey, on: NeedsOn): Needs {
  const copies = change.adopt && !record?.installed ? need(["list"], { group: "apps", resource: "deployments" }) : [];
  const releases = valueOf(adoption)?.releases ?? [];
  const ids = [namedRelease(change), ...releases.map(({ id }) => id), ...adoptedBy(actions).map(helmReleaseOf)];
  const stores = [...new Set(ids)].flatMap((id) =>
    id ? ["secrets", "configmaps"].map((resource) => ({ group: "", resource, namespace: id.split("/")[0] })) : [],
  );
  const leftovers = releases.flatMap((release) => release.leftovers).map(refOf);
  return {
    caller: [
      ...copies,
      ...stores.flatMap((store) => need(["get", "list"], store)),
      ...leftovers.flatMap((ref) => on(["get"], ref)),
    ],
    writer: [...stores.flatMap((store) => need(["patch"], store)), ...leftovers.flatMap((ref) => on(["delete"], ref))],
  };
}

/** To make OLM let go, and to prune what it leaves. */
function handoverNeeds({ olm }: Survey, on: NeedsOn): Needs {
  const { subscriptions = [], csvs = [], copies = [], objects = [] } = olm ?? {};
  const touched = [...subscriptions, ...csvs, ...copies, ...objects].map(refOf);
  return {
    caller: touched.flatMap((ref) => on(["get"], ref)),
    writer: touched.flatMap((ref) => on(["patch", "delete"], ref)),
  };
}

/** An upgrade may rewrite a CRD's objects, as may a rollback or a removal that takes its conversion webhook away. */
function migrationNeeds(action: Action): Need[] {
  if (!isApply(action) || !(action.migration ?? hasConversionWebhook(action.object))) return [];
  const status = { group: gvkOf(action.ref).group, resource: "customresourcedefinitions/status" };
  return [...need(["patch"], resourceOfCrd(action.object)), ...need(["patch"], status)];
}

/** Every permission that installing, upgrading, rolling back and removing takes. */
export async function needsOf(survey: Survey): Promise<Needs> {
  const { cluster, change, record, actions } = survey;
  const discovery = await cluster.discovery();
  const objects = distinctObjects(change.hops).map(({ object }) => object);
  const crds = [...objects.filter(isCrd), operatorConditionCrd, recordCrd];
  const on: NeedsOn = (verbs, ref) => {
    const { group, kind } = gvkOf(ref);
    const crd = (crds as Crd[]).find(({ spec }) => spec.group === group && spec.names.kind === kind);
    const resource = discovery.versionsOf({ group, kind })[0]?.plural ?? (crd && resourceOfCrd(crd).resource);
    return resource === undefined ? [] : need(verbs, { group, resource, namespace: ref.namespace, name: ref.name });
  };
  const foreign = new Set(actions.filter(({ entry }) => entry?.state === "Existing").map(({ ref }) => keyOf(ref)));
  // What this run leaves as it is, a repair or a removal may have to write.
  const written = objects.filter((object) => !foreign.has(keyOf(object)));
  const tracked = [
    ...(record?.inventory ?? []).filter(({ state }) => state !== "Existing"),
    ...survey.recovered.map(refOf),
  ];
  const sharedCrds = [operatorConditionCrd, recordCrd].filter(
    (crd) => !discovery.resources.some(({ group, plural }) => `${plural}.${group}` === crd.metadata.name),
  );
  const [, accountNamespace, accountName] =
    /^system:serviceaccount:(.*):(.*)$/.exec(change.removal.installAs ?? "") ?? [];
  const running = objects.filter((object) => ["Deployment.apps", "Job.batch"].includes(groupKindOf(object)));
  const adoption = adoptionNeeds(survey, on);
  const handover = handoverNeeds(survey, on);
  // A rollback grants again what the live roles grant.
  const granting = [...written, ...written.flatMap((object) => liveIn(survey, object) ?? [])];
  return {
    caller: [
      ...need(["get", "list", "create", "update", "delete"], resourceOfCrd(recordCrd)),
      ...sharedCrds.flatMap((crd) => on(["get", "create"], refOf(crd))),
      ...[...objects.map(refOf), ...tracked].flatMap((ref) => on(["get"], ref)),
      ...objects.filter(isCrd).flatMap((crd) => need(["list"], resourceOfCrd(crd))),
      ...tracked.filter(isCrd).flatMap(({ name }) => {
        const [resource, ...group] = name.split(".");
        return need(["list"], { group: group.join("."), resource });
      }),
      ...objects
        .filter(isWorkload)
        .flatMap(({ metadata: { namespace } }) =>
          need(["list"], { group: "autoscaling", resource: "horizontalpodautoscalers", namespace }),
        ),
      ...olmNeeds(discovery),
      ...adoption.caller,
      ...handover.caller,
      ...running.flatMap(({ metadata: { namespace } }) => [
        ...need(["list"], { group: "", resource: "pods", namespace }),
        ...need(["list"], { group: "apps", resource: "replicasets", namespace }),
      ]),
      ...readinessNeeds(survey, discovery),
      ...(accountNamespace
        ? need(["impersonate"], {
            group: "",
            resource: "serviceaccounts",
            namespace: accountNamespace,
            name: accountName,
          })
        : []),
    ],
    writer: [
      ...written.flatMap((object) =>
        on(["create", "patch", "delete", ...(change.adopt ? ["update"] : [])], refOf(object)),
      ),
      ...tracked.flatMap((entry) => on(["patch", "delete"], entry)),
      ...adoption.writer,
      ...handover.writer,
      ...actions.flatMap(migrationNeeds),
      ...(await Promise.all(granting.map((object) => grants(survey, object, objects)))).flat(),
    ],
  };
}
