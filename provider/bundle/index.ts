import { OlmError } from "../common/errors.js";
import type { JsonObject } from "../common/json.js";
import { configSchema as registrySchema } from "./config/schema.js";
import type { Bundle, BundleFormat, Rendered, RenderOptions } from "./model.js";
import { REGISTRY_V1 } from "./read.js";
import { renderBundle as renderRegistry } from "./render/render.js";

export { defaultConfig, defaultNamespace } from "./config/schema.js";

const registryV1: BundleFormat = {
  name: REGISTRY_V1,
  configSchema: registrySchema,
  render: renderRegistry,
};

const FORMATS: readonly BundleFormat[] = [registryV1];

function formatOf({ format, name }: Bundle): BundleFormat {
  const found = FORMATS.find((known) => known.name === format);
  if (!found)
    throw new OlmError(
      `The bundle ${name} has the format "${format}", which this version of pulumi-olm can't install.`,
    );
  return found;
}

/** Pure and deterministic. The objects share their CRD schemas with the bundle, so copy one before changing it. */
export function renderBundle(bundle: Bundle, options: RenderOptions): Rendered {
  return formatOf(bundle).render(bundle, options);
}

/** The JSON Schema of `config` for a bundle installed in a namespace. */
export function configSchema(bundle: Bundle, namespace: string): JsonObject {
  return formatOf(bundle).configSchema(bundle, namespace);
}
