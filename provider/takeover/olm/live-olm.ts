import { isCrd } from "../../k8s/objects.js";
import { Discovery } from "../../kube/discovery.js";
import { objectsOfChange } from "../../model/change.js";
import { blocker, type Finding } from "../../model/findings.js";
import type { ChangeContext } from "../../observe/change.js";
import { olmInstallations } from "../../observe/olm.js";
import { need, type Need } from "../../steps/needs.js";
import { takesFromOlm } from "./observe.js";

export async function checkLiveOlm({ cluster, change, record }: ChangeContext): Promise<Finding[]> {
  const crds = objectsOfChange(change).flatMap((object) => (isCrd(object) ? object.metadata.name : []));
  return (await olmInstallations(cluster)).flatMap((installation) => {
    if (installation.package === change.package) {
      const isV1 = installation.kind === "ClusterExtension";
      if (takesFromOlm(change, record) && !isV1) return [];
      const way =
        isV1 || record?.installed
          ? "Read docs/moving-from-olm.md before you remove it from OLM, as that can cost data."
          : "Take it over with adopt: { olm: true }. Don't remove it from OLM yourself, as that can cost custom resources their fields.";
      return blocker(
        "olm-manages-package",
        `OLM already manages ${change.package} here, through ${installation.object}. ${way}`,
      );
    }
    const contested = installation.ownedCrds.filter((name) => crds.includes(name));
    const text = `OLM's ${installation.object} owns ${contested.join(", ")}, which ${change.package} ships too. Install only one of them.`;
    return contested.length > 0 ? blocker("olm-owns-crd", text) : [];
  });
}

const OLM_KINDS = [
  "ClusterServiceVersion.operators.coreos.com",
  "Subscription.operators.coreos.com",
  "ClusterExtension.olm.operatorframework.io",
];

/** To see whether a live OLM has the package. */
export function olmNeeds({ resources }: Discovery): Need[] {
  return resources
    .filter(({ group, kind }) => OLM_KINDS.includes(`${kind}.${group}`))
    .flatMap(({ group, plural }) => need(["list"], { group, resource: plural }));
}
