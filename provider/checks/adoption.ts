import { gunzipSync } from "node:zlib";
import { blocker, warning, type Finding } from "../common/findings.js";
import { dig, objectsAt, textAt } from "../common/json.js";
import { describe, groupKindOf, keyOf, refOf, type KubeObject, type ObjectRef } from "../common/objects.js";
import { parseYamlDocuments } from "../common/yaml.js";
import type { Cluster } from "../kube/cluster.js";
import { isWorkload } from "../kube/workloads.js";
import type { Hop } from "../model/change.js";
import { ownersOf } from "../model/marks.js";
import { foreignOwner } from "./ownership.js";
import { isOperatorDeployment } from "./restarts.js";
import type { Survey } from "./survey.js";

const RELEASE_NAME = "meta.helm.sh/release-name";

/** These route the API server's requests to a workload, and would fail them once it is gone. */
export function routesToPods(object: Pick<ObjectRef, "apiVersion" | "kind">): boolean {
  return /^((Validating|Mutating)WebhookConfiguration\.admissionregistration|APIService\.apiregistration)\.k8s\.io$/.test(
    groupKindOf(object),
  );
}

export interface HelmRelease {
  /** Helm's Secrets, one per revision. */
  readonly records: readonly KubeObject[];
  /** Its live workloads, and what routes to them, that the bundle doesn't replace. */
  readonly leftovers: readonly KubeObject[];
}

function manifestOf(secret: KubeObject): KubeObject[] {
  const packed = Buffer.from(Buffer.from(textAt(secret, "data", "release") ?? "", "base64").toString(), "base64");
  const manifest = textAt(JSON.parse(gunzipSync(packed).toString()), "manifest") ?? "";
  return parseYamlDocuments(manifest, describe(secret)).filter(
    (object) => textAt(object, "kind") && textAt(object, "metadata", "name"),
  ) as KubeObject[];
}

/** `release` is `name`, in the operator's namespace, or `namespace/name`. */
export async function findHelmRelease(cluster: Cluster, release: string, hop: Hop): Promise<HelmRelease> {
  const [name = "", namespace = hop.namespace] = release.split("/").reverse();
  const records = await cluster.list({
    apiVersion: "v1",
    kind: "Secret",
    namespace,
    labelSelector: `owner=helm,name=${name}`,
  });
  const candidates = records.flatMap(manifestOf).filter((object) => isWorkload(object) || routesToPods(object));
  const refs = new Map(
    candidates
      .map((object) =>
        isWorkload(object) ? { namespace, ...refOf(object) } : { ...refOf(object), namespace: undefined },
      )
      .map((ref) => [keyOf(ref), ref]),
  );
  for (const { object } of hop.objects) refs.delete(keyOf(object));
  const live = await Promise.all([...refs.values()].map((ref) => cluster.get(ref)));
  return {
    records,
    leftovers: live.filter(
      (object): object is KubeObject =>
        object?.metadata.annotations?.[RELEASE_NAME] === name && ownersOf(object).length === 0,
    ),
  };
}

/** The names of a Deployment's images, whatever their registry and tag, but for the sidecar that many operators share. */
function imageNames(deployment: KubeObject): string[] {
  return objectsAt(deployment, "spec", "template", "spec", "containers")
    .map(({ image }) =>
      String(image)
        .replace(/@.*|:[^:/@]*(@.*)?$/, "")
        .replace(/^[^/]*[.:][^/]*\//, ""),
    )
    .filter((name) => !name.endsWith("kube-rbac-proxy"));
}

async function secondCopies({ cluster }: Survey, hop: Hop, retired: readonly KubeObject[]): Promise<KubeObject[]> {
  const ours = hop.objects.filter(isOperatorDeployment).map(({ object }) => object);
  const images = ours.flatMap(imageNames);
  const accounted = new Set([...ours, ...retired].map(keyOf));
  return (await cluster.list({ apiVersion: "apps/v1", kind: "Deployment" })).filter(
    (other) =>
      !accounted.has(keyOf(other)) &&
      !foreignOwner(other) &&
      !other.metadata.ownerReferences?.length &&
      ownersOf(other).length === 0 &&
      dig(other, "spec", "replicas") !== 0 &&
      imageNames(other).some((name) => images.includes(name)),
  );
}

export async function checkAdoption(survey: Survey): Promise<Finding[]> {
  const { cluster, change, record, live } = survey;
  const hop = change.hops.at(-1);
  if (!change.adopt || !hop) return [];
  const { helmRelease } = change.adopt;
  const release = helmRelease === undefined ? undefined : await findHelmRelease(cluster, helmRelease, hop);
  const findings: Finding[] = [];
  if (release?.records.length) {
    const leftovers = release.leftovers.map((object) => `, and so will its ${describe(object)}`).join("");
    findings.push(
      warning(
        "helm-release-retired",
        `Once the operator is ready, the record of Helm release ${helmRelease} will be deleted${leftovers}.`,
      ),
    );
  } else if (release && !record?.installed) {
    findings.push(
      warning(
        "helm-release-missing",
        `There is no Helm release ${helmRelease} to retire. For one outside namespace ${hop.namespace}, write "namespace/name".`,
      ),
    );
  }
  if (record?.installed) return findings;
  const unretired = [...live.values()].map((object) => object.metadata.annotations?.[RELEASE_NAME]).find(Boolean);
  if (unretired && !release) {
    findings.push(
      warning(
        "helm-release-not-retired",
        `Helm release ${unretired} still lists the adopted objects, and \`helm uninstall\` would delete them. Retire it with adopt: { helmRelease: "${unretired}" }.`,
      ),
    );
  }
  const copies = await secondCopies(survey, hop, release?.leftovers ?? []);
  return [
    ...findings,
    ...copies.map((copy) =>
      blocker(
        "operator-already-running",
        `${describe(copy)} runs this operator's image under another name, and would keep running beside it. Scale it to 0 or delete it, or name its Helm release in adopt.helmRelease.`,
      ),
    ),
  ];
}
