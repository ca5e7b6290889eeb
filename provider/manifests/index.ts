import type { ManifestText } from "../common/text.js";
import { blocker, distinctFindings, hasErrors, type Finding } from "../model/findings.js";
import { CatalogIndex } from "./catalogs.js";
import { ofKind, readDocuments, type Manifest, type OtherObject } from "./documents.js";
import { mergeInstalls, type Install } from "./installs.js";
import {
  defined,
  KEEP_LABEL,
  unlessEmpty,
  type Declarations,
  type GivenCatalogs,
  type NamespaceMetadata,
  type Placer,
} from "./model.js";
import { namespacesOf, readNamespaces, writtenMarks } from "./namespaces.js";
import { readOdlm } from "./odlm.js";
import { readOperatorGroups, readSubscription } from "./olm-v0.js";
import { readClusterExtension } from "./olm-v1.js";
import { placeOthers } from "./other-objects.js";

/** Tells of the objects and labels that had an effect under OLM and have none here. */
function reportLeftovers(manifests: readonly Manifest[], installs: readonly Install[]): void {
  for (const { kind, name, namespace, root } of manifests.filter((manifest) => manifest.kind !== "Namespace")) {
    if (kind === "OperatorGroup" && !installs.some(({ options }) => options.namespace === namespace))
      root.report(
        "warning",
        "manifest-kind-ignored",
        `OperatorGroup ${name} is ignored: no operator goes into its namespace.`,
      );
    // Selectors read a catalog's labels.
    const labels = kind === "ClusterCatalog" || kind === "CatalogSource" ? [] : writtenMarks(root, "labels");
    const keys = [...labels, ...writtenMarks(root, "annotations")]
      .map(([key]) => key)
      .filter((key) => key !== KEEP_LABEL);
    if (keys.length > 0)
      root.report(
        "info",
        "manifest-metadata-ignored",
        `no ${kind} is created, so nothing gets the labels and annotations of ${name}: ${keys.join(", ")}.`,
      );
  }
}

/** The Namespaces that no extension creates. */
function spareNamespaces(
  manifests: readonly Manifest[],
  namespaces: ReadonlyMap<string, NamespaceMetadata>,
  installs: readonly Install[],
): OtherObject[] {
  const used = installs.flatMap(({ options }) => namespacesOf(options));
  return ofKind(manifests, "Namespace")
    .filter(({ name }) => !used.includes(name))
    .map(({ kind, name, root }) => {
      const content = { apiVersion: "v1", kind, metadata: { name, ...namespaces.get(name) } };
      return { apiVersion: "v1", kind, name, root, content };
    });
}

/** Reads OLM v0, OLM v1 and ODLM manifests as catalogs, extensions and operands. */
export function readManifests(
  texts: readonly ManifestText[],
  given: GivenCatalogs = { names: [], standIn: false },
  placer: Placer = () => undefined,
): Declarations {
  const findings: Finding[] = [];
  const others: OtherObject[] = [];
  const manifests = readDocuments(texts, findings, others);
  const fail = (fault: string): number =>
    findings.push(blocker("manifest-invalid", `${texts[0]?.name ?? "yaml"}:1:1: ${fault}`));
  // Going on would uninstall whatever the files held before, say after an export that failed.
  if (manifests.length === 0 && !hasErrors(findings))
    fail(`there is no OLM or ODLM object${texts.length > 1 ? ", here or in the other files" : ""}.`);
  const catalogs = new CatalogIndex(manifests, given);
  const groups = readOperatorGroups(manifests);
  const olm = [
    ...ofKind(manifests, "Subscription").flatMap((manifest) => readSubscription(manifest, groups, catalogs)),
    ...ofKind(manifests, "ClusterExtension").flatMap((manifest) => readClusterExtension(manifest, catalogs)),
  ];
  const odlm = readOdlm(manifests, olm, groups, catalogs);
  const installs = [...olm, ...odlm.installs];
  const namespaces = readNamespaces(manifests);
  const spare = spareNamespaces(manifests, namespaces, installs);
  // After an error, an object may only seem unused.
  const isSound = !hasErrors(findings);
  const placed = placeOthers(isSound ? [...spare, ...others] : [], installs, placer);
  if (isSound) reportLeftovers(manifests, installs);
  for (const { name } of spare) namespaces.delete(name);
  const extensions = mergeInstalls(installs, [...placed.prerequisites, ...odlm.prerequisites]);
  const operands = [...odlm.operands, ...placed.operands];
  for (const [name, same] of Map.groupBy(operands, (operand) => operand.name))
    if (same.length > 1) fail(`two objects would be the operand "${name}". Rename one, or skip it in otherObjects.`);
  const marked = [...namespaces].filter(([, metadata]) => unlessEmpty(metadata));
  return defined({
    catalogs: catalogs.declarations,
    extensions,
    operands,
    namespaces: unlessEmpty(Object.fromEntries(marked)),
    // A field may be read, and so report, more than once.
    findings: distinctFindings(findings),
  });
}
