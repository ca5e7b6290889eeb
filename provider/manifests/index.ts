import { blocker, blockersOf, type Finding } from "../common/findings.js";
import { CatalogIndex } from "./catalogs.js";
import { ofKind, readDocuments, type Manifest } from "./documents.js";
import { dependencyDefaults, mergeInstalls, type Install } from "./installs.js";
import type { Declarations, GivenCatalogs, ManifestText } from "./model.js";
import { KEEP_LABEL } from "./odlm-config.js";
import { readOdlm } from "./odlm.js";
import { readOperatorGroups, readSubscription } from "./olm-v0.js";
import { readClusterExtension } from "./olm-v1.js";

export type { Declarations, GivenCatalogs, ManifestText } from "./model.js";

/** Warns of the objects and labels that had an effect under OLM and have none here. */
function reportLeftovers(manifests: readonly Manifest[], installs: readonly Install[]): void {
  const isUsed = (namespace: string | undefined): boolean =>
    installs.some(({ options }) => options.namespace === namespace);
  for (const { kind, name, namespace, root } of manifests) {
    const metadata = root.get("metadata");
    if (kind === "Subscription") metadata.get("labels").get(KEEP_LABEL).ignore("use the retainOnDelete option.");
    if (kind === "OperatorGroup" && !isUsed(namespace))
      root.report(
        "warning",
        "operator-group-unused",
        `OperatorGroup ${name} is ignored: no operator goes into its namespace.`,
      );
    if (kind !== "Namespace") continue;
    const advice = "Declare the namespace as a Kubernetes resource, and name that in dependsOn.";
    if (!isUsed(name))
      root.report(
        "warning",
        "namespace-unused",
        `Namespace ${name} is not created, since no operator goes into it. ${advice}`,
      );
    for (const [key, field] of isUsed(name)
      ? ["labels", "annotations"].flatMap((part) => metadata.get(part).entries())
      : []) {
      if (!/^(kubectl\.)?kubernetes\.io\//.test(key))
        field.report("warning", "namespace-metadata-ignored", `is ignored. ${advice}`);
    }
  }
}

/** Reads OLM v0, OLM v1 and ODLM manifests as catalogs, extensions and operands. */
export function readManifests(
  texts: readonly ManifestText[],
  given: GivenCatalogs = { names: [], standIn: false },
): Declarations {
  const findings: Finding[] = [];
  const manifests = readDocuments(texts, findings);
  if (manifests.length === 0 && blockersOf(findings).length === 0) {
    // Going on would uninstall whatever the files held before, say after an export that failed.
    const others = texts.length > 1 ? ", here or in the other files" : "";
    findings.push(
      blocker("manifest-invalid", `${texts[0]?.name ?? "yaml"}:1:1: there is no OLM or ODLM object${others}.`),
    );
  }
  const catalogs = new CatalogIndex(manifests, given);
  const groups = readOperatorGroups(manifests);
  const olm = [
    ...ofKind(manifests, "Subscription").flatMap((manifest) => readSubscription(manifest, groups, catalogs)),
    ...ofKind(manifests, "ClusterExtension").flatMap((manifest) => readClusterExtension(manifest, catalogs)),
  ];
  const odlm = readOdlm(manifests, olm, groups, catalogs);
  const installs = [...olm, ...odlm.installs];
  const extensions = mergeInstalls(installs, odlm.prerequisites);
  // After an error, an object may only seem unused.
  if (blockersOf(findings).length === 0) reportLeftovers(manifests, installs);
  return {
    catalogs: catalogs.declarations,
    extensions,
    defaults: dependencyDefaults(extensions),
    operands: odlm.operands,
    findings,
  };
}
