import { isObject, type JsonObject } from "../common/json.js";
import { groupKindOf, type KubeObject } from "../k8s/objects.js";
import type { Field } from "./field.js";
import { defined, KEEP_LABEL, unlessEmpty, type OperandDeclaration, type PrerequisiteDeclaration } from "./model.js";
import { templatedData } from "./odlm-values.js";

/** These have their content at the top, so there the older `spec` form can only mean what `data` does. */
const WITHOUT_SPEC = [
  ...["ConfigMap", "Secret", "ServiceAccount"],
  ...["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"].map((kind) => `${kind}.rbac.authorization.k8s.io`),
];

export interface Operand extends OperandDeclaration {
  readonly at: Field;
}

export interface Prerequisite extends PrerequisiteDeclaration {
  readonly at: Field;
  /** The object's identity. */
  readonly name: string;
}

function readResource(resource: Field, packageName: string, configNamespace: string | undefined): Prerequisite {
  resource.only(
    "apiVersion",
    "kind",
    "name",
    "namespace",
    "labels",
    "annotations",
    "force",
    "data",
    "spec",
    "ownerReferences",
    "optionalFields",
  );
  const [apiVersion = "", kind = "", name = ""] = ["apiVersion", "kind", "name"].map((key) =>
    resource.get(key).required().text(),
  );
  const namespace = resource.get("namespace").name() ?? configNamespace;
  resource.get("ownerReferences").ignore("the object is deleted with its extension.");
  resource
    .get("optionalFields")
    .refuse(
      "every field is applied, whatever the cluster holds. Remove it, and the fields that this cluster mustn't get.",
    );
  resource
    .get("labels")
    .get(KEEP_LABEL)
    .refuse(
      "the object would be deleted with its extension. Remove the label, or declare the object outside these files.",
    );

  const groupKind = groupKindOf({ apiVersion, kind });
  const { metadata: inner, ...data } = templatedData(resource.get("data"), configNamespace);
  const spec = templatedData(resource.get("spec"), configNamespace);
  const older: JsonObject = WITHOUT_SPEC.includes(groupKind) ? spec : defined({ spec: unlessEmpty(spec) });
  if (Object.keys(older).some((key) => key in data)) resource.get("spec").fail("sets what data sets too. Keep one.");
  const written = isObject(inner) ? inner : {};
  const merged = (key: string): JsonObject | undefined =>
    unlessEmpty({ ...(isObject(written[key]) ? written[key] : {}), ...resource.get(key).textMap() });
  const metadata = defined({
    ...written,
    name,
    namespace,
    labels: merged("labels"),
    annotations: merged("annotations"),
  });
  return defined({
    at: resource,
    package: packageName,
    name: `${groupKind} ${namespace ? `${namespace}/` : ""}${name}`,
    object: { ...older, ...data, apiVersion, kind, metadata } as KubeObject,
    createOnly: resource.get("force").flag() === false || undefined,
    fromOdlm: true,
  });
}

/** One of an OperandConfig's services, for the package that it configures. */
export function readService(
  service: Field,
  packageName: string,
  namespace: string | undefined,
): { prerequisites: Prerequisite[]; operands: Operand[] } {
  service
    .get("state")
    .ignore("ODLM doesn't act on it either. To leave a service out, remove it from the OperandRequest.");
  return {
    prerequisites: service
      .get("resources")
      .items()
      .map((resource) => readResource(resource, packageName, namespace)),
    operands: service
      .get("spec")
      .entries()
      .map(([kind, spec]) => ({
        at: spec,
        name: `${service.get("name").text()}-${kind.toLowerCase()}`,
        package: packageName,
        options: {
          object: defined({
            kind,
            metadata: unlessEmpty(defined({ namespace })),
            spec: unlessEmpty(templatedData(spec, namespace)),
          }),
          fromExample: true,
        },
      })),
  };
}
