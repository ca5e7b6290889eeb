export { checkCrdChange } from "./change.js";
export { servedVersions, storageVersion } from "./crd.js";
export { crdFieldChanges, type FieldChange } from "./differences.js";
export type { SchemaProblem } from "./model.js";
export { validateCustomResource } from "./validate.js";
