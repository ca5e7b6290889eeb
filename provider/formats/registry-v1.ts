import { configSchema, defaultConfig, defaultNamespace } from "../bundle/config/schema.js";
import type { Bundle } from "../bundle/model.js";
import { renderBundle } from "../bundle/render/render.js";
import type { Installable } from "./installable.js";

export function fromBundle(bundle: Bundle): Installable {
  return {
    ...bundle,
    registryV1: bundle,
    defaultNamespace: defaultNamespace(bundle),
    defaultConfig: (namespace) => defaultConfig(bundle, namespace),
    configSchema: (namespace) => configSchema(bundle, namespace),
    render: (request) => Promise.resolve(renderBundle(bundle, request)),
  };
}
