import { blocker, warning, type Finding } from "../common/findings.js";
import { describe, keyOf, type KubeObject } from "../common/objects.js";
import { retiredBy } from "../decide/olm-handover.js";
import { ApiError } from "../kube/errors.js";
import { isOperatorDeployment, type Hop } from "../model/change.js";
import { holdsVolumes } from "../model/kinds.js";
import type { Deployment } from "../model/kubernetes.js";
import { valueOf } from "../model/live.js";
import { annotationOf, foreignOwner, ownersOf } from "../model/marks.js";
import type { Survey } from "../observe/change.js";
import { HELM_RELEASE_NAME } from "../observe/helm.js";

/** The names of a Deployment's images, whatever their registry and tag, but for the sidecar that many operators share. */
function imageNames(deployment: Deployment): string[] {
  return (deployment.spec?.template.spec?.containers ?? [])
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
      (other as Deployment).spec?.replicas !== 0 &&
      imageNames(other).some((name) => images.includes(name)),
  );
}

export async function checkAdoption(survey: Survey): Promise<Finding[]> {
  const { change, record, live, helm } = survey;
  const hop = change.hops.at(-1);
  if (!change.adopt || !hop) return [];
  const { helmRelease } = change.adopt;
  if (helm?.is === "unknown") throw new ApiError(403, helm.why);
  const release = valueOf(helm);
  const findings: Finding[] = [];
  if (release?.records.length) {
    const leftovers = release.leftovers
      .filter((object) => !holdsVolumes(object))
      .map((object) => `, and so will its ${describe(object)}`)
      .join("");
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
  const unretired = [...live.values()].map((each) => annotationOf(valueOf(each.live), HELM_RELEASE_NAME)).find(Boolean);
  if (unretired && !release) {
    findings.push(
      warning(
        "helm-release-not-retired",
        `Helm release ${unretired} still lists the adopted objects, and \`helm uninstall\` would delete them. Retire it with adopt: { helmRelease: "${unretired}" }.`,
      ),
    );
  }
  const copies = await secondCopies(survey, hop, [...(release?.leftovers ?? []), ...retiredBy(hop, survey.olm)]);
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
