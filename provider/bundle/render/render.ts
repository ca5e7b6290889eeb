import { isDnsLabel } from "../../k8s/dns-names.js";
import { isCrd, keyOf, type KubeObject } from "../../k8s/objects.js";
import { blocker, hasErrors, type Finding } from "../../model/findings.js";
import { withoutRepeatedKeys } from "../../model/repeated-keys.js";
import { checkConfig } from "../config/check.js";
import { namespaceTemplate } from "../csv.js";
import type { Bundle, Rendered, RenderOptions } from "../model.js";
import {
  certificateRequests,
  certManagerObjects,
  checkCertificateProvider,
  withoutPlaceholders,
} from "./certificates.js";
import type { Context, Generator } from "./context.js";
import { checkCrdSchemas } from "./crd-shape.js";
import { configureDeployments, deployments } from "./deployments.js";
import { addPullSecrets, imagesOf, mirrorImages } from "./images.js";
import { applyPatches, checkPods } from "./patches.js";
import { clusterRoles, namespacedRoles, operatorCondition, ownedApiRoles, serviceAccounts } from "./rbac.js";
import { shippedObjects, withoutUnserved } from "./shipped.js";
import { textMap, tidy } from "./tidy.js";
import { defectsOf } from "./validate.js";
import { warningsOf } from "./warnings.js";
import { admissionWebhooks, apiServices, crds, serverRoles, serverServices } from "./webhooks.js";

const namespaces: Generator = ({ bundle, namespace, watched }) => {
  const { labels, annotations } = namespaceTemplate(bundle.csv);
  // The server keeps this label equal to the name, and ours may not be the template's.
  const { "kubernetes.io/metadata.name": _name, ...ownLabels } = textMap(labels);
  return [
    { name: namespace, labels: ownLabels, annotations: textMap(annotations) },
    ...watched.filter((name) => name !== namespace).map((name) => ({ name })),
  ].map((metadata) => ({ apiVersion: "v1", kind: "Namespace", metadata }));
};

const otherShipped: Generator = ({ shipped }) => shipped.filter((object) => !isCrd(object));

/** Where two generators give the same object, the later one wins. */
const GENERATORS: readonly Generator[] = [
  namespaces,
  crds,
  serviceAccounts,
  ownedApiRoles,
  otherShipped,
  namespacedRoles,
  clusterRoles,
  operatorCondition,
  serverServices,
  certManagerObjects,
  deployments,
  apiServices,
  serverRoles,
  admissionWebhooks,
];

function generate(context: Context): KubeObject[] {
  const objects = GENERATORS.flatMap((generator) => generator(context));
  return [...new Map(objects.map((object) => [keyOf(object), object])).values()];
}

function namespaceProblems(namespace: string): string[] {
  return isDnsLabel(namespace)
    ? []
    : [`namespace "${namespace}" is not a namespace's name. Use lower-case letters, digits and "-", at most 63.`];
}

/** Pure and deterministic. The objects share their CRD schemas with the bundle, so copy one before changing it. */
export function renderBundle(bundle: Bundle, options: RenderOptions): Rendered {
  const { namespace } = options;
  const { watched, deploymentConfig, problems } = checkConfig(bundle, namespace, options.config);
  const findings: Finding[] = [...defectsOf(bundle), ...namespaceProblems(namespace), ...problems].map((problem) =>
    blocker("render-invalid", problem),
  );
  const report = (finding: Finding): void => void findings.push(finding);
  const shipped = shippedObjects(bundle, namespace, report);
  const context: Context = { bundle, options, namespace, watched, deploymentConfig, shipped, report };
  const withUniqueKeys = (objects: readonly KubeObject[]): KubeObject[] => {
    const merged = withoutRepeatedKeys(objects);
    merged.findings.forEach(report);
    return merged.objects;
  };

  // Config and patches find a list's entry by its key, and may themselves repeat a key.
  const generated = withUniqueKeys(generate(context));
  configureDeployments(generated, context);
  addPullSecrets(generated, context);
  // What a patch finds depends on the config, so a refused config would only make it fail too.
  const patched = problems.length > 0 ? generated : applyPatches(generated, context);
  const tidied = withUniqueKeys(withoutUnserved(patched, context).map(tidy));
  mirrorImages(tidied, context);
  // The user's function may rely on what config and patches should have done.
  const changed = hasErrors(findings) ? undefined : options.postRender?.(tidied);
  changed?.findings.forEach(report);
  const objects = changed ? withUniqueKeys(changed.objects) : tidied;

  checkPods(objects, context);
  checkCrdSchemas(objects, context);
  checkCertificateProvider(context);
  const certificates = certificateRequests(context, objects);
  return {
    objects: withoutPlaceholders(objects, certificates),
    watchedNamespaces: watched,
    certificates,
    images: imagesOf(objects),
    findings: [...findings, ...warningsOf(context, objects)],
  };
}
