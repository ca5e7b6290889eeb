/**
 * Installs Kubernetes operators from OLM catalogs, Helm charts and manifests with `pulumi up`, with no controller.
 * @packageDocumentation
 */

export { Catalog, type CatalogArgs } from "./catalog.js";
export { Extension } from "./extension.js";
export type { BundleArgs, PatchArgs } from "./bundle-args.js";
export type { ExtensionArgs, ObjectArgs, PrerequisiteArgs } from "./extension-args.js";
export { ExtensionSet } from "./extension-set.js";
export type { DemandOption, PackageOption } from "./option-names.js";
export type { DefaultArgs, ExtensionSetArgs, MemberArgs, MergedArgs, Removable } from "./set-args.js";
export { fromYaml, type FromYamlArgs, type Manifests } from "./from-yaml.js";
export type { DeepInput } from "./inputs.js";
export type { MemberResourceOptions } from "./member-options.js";
export type { ExampleOperandArgs, OperandArgs } from "./operand-args.js";
export { Operand } from "./operand.js";
export { render, type RenderArgs } from "./render.js";
export type { FieldInput, ObjectInput, Overrides, ValueFromArgs } from "./typed-object.js";

export {
  allowedRegistries,
  noNewPermissions,
  noRiskyRbac,
  podSecurity,
  type PermissionExceptions,
} from "../provider/review/policy/ready.js";
export type { PodSecurityLevel } from "../provider/review/policy/pod-security.js";
export type { ReviewedPod } from "../provider/review/policy/pods.js";
export type { Policy, Review, ReviewedHop } from "../provider/review/policy/review.js";
export type {
  CrdChange,
  ExtensionReport,
  Level,
  Messages,
  ObjectChanges,
  PermissionRow,
  PrivilegeRow,
  Privileges,
  ReportedAction,
  Risk,
  WorkloadChange,
  WorkloadField,
} from "../provider/review/model.js";
export type { FieldChange } from "../provider/crd/index.js";

export type { Expectation, ReadinessSignals, WaitFor } from "../provider/model/change.js";
export type { ForceName } from "../provider/model/findings-table.js";
export type { Condition } from "../provider/model/findings.js";
export type { KubeObject, ManagedFields, Metadata, ObjectRef, OwnerReference } from "../provider/k8s/objects.js";
export type { Placement } from "../provider/manifests/model.js";
export type { RegistryCredentials, RegistryOptions } from "../provider/oci/options.js";
export type { PostRender, PostRenderContext } from "../provider/plan/post-render.js";
export type { CatalogVerifyOptions, VerifyOptions } from "../provider/signatures/options.js";
export type { ObjectState, ObjectStatus } from "../provider/model/record.js";
