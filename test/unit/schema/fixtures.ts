export const text = { type: "string" };
export const integer = { type: "integer" };

export function objectOf(properties, more = {}) {
  return { type: "object", properties, ...more };
}

/** A CRD version whose `spec` has the given schema. */
export function version(name, spec, more = {}) {
  return { name, served: true, storage: true, schema: { openAPIV3Schema: objectOf({ spec }) }, ...more };
}

export function crdOf(versions, more = {}, storedVersions = [] as string[]) {
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "widgets.example.com" },
    spec: {
      group: "example.com",
      scope: "Namespaced",
      names: { kind: "Widget", plural: "widgets" },
      versions,
      ...more,
    },
    status: { storedVersions },
  };
}

export function widget(spec, name = "one", more = {}) {
  return { apiVersion: "example.com/v1", kind: "Widget", metadata: { name, namespace: "shop" }, spec, ...more };
}
