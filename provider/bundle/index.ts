export { configSchema, defaultConfig, defaultNamespace } from "./config/schema.js";
export { renderBundle } from "./render/render.js";
