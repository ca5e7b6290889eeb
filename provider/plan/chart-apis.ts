import type { Installable } from "../formats/installable.js";
import { apiPropertiesOf } from "../formats/plain-objects.js";
import { hasErrors } from "../model/findings.js";
import type { Property } from "../model/properties.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import { renderOptionsOf } from "./options.js";
import type { ExtensionRequest } from "./request.js";

/** The APIs that a chart will provide, which depend on its values. Unset where it can't be rendered: its hop says why. */
export async function apisOfChart(
  request: ExtensionRequest,
  bundle: Installable,
  facts: ClusterFacts | undefined,
): Promise<Property[] | undefined> {
  const record = recordIn(facts, request.package);
  const namespace = request.options.namespace ?? record?.namespace ?? bundle.defaultNamespace;
  const { config, releaseName } = renderOptionsOf(request.options, namespace);
  const { objects, findings } = await bundle.render({
    namespace,
    config,
    releaseName,
    facts,
    from: record?.installed,
    isPreview: true,
  });
  return hasErrors(findings) ? undefined : apiPropertiesOf(objects);
}
