export { ALL_CHANNELS } from "./all-channels.js";
export { channelHeads, channelOrder, upgradeEdges, type EdgeKind, type UpgradeEdge } from "./graph.js";
export { unmetWithout } from "./matching.js";
export type * from "./model.js";
export { UnknownPackageError } from "./request-problems.js";
export { describeRequirements, providedApis } from "./requirements.js";
export { MissingDependencyError, resolve } from "./resolve.js";
export {
  exclusionsIn,
  isExcluded,
  parseUserRange,
  rangeAfter,
  satisfiesRequest,
  type UserRange,
} from "./user-range.js";
export { compareVersions, meetsKubeVersion, versionText, type Versioned } from "../model/versions.js";
export { apisExpectedOf } from "./context.js";
