apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: stamps.stamps.example.com
spec:
  group: stamps.example.com
  scope: Namespaced
  names: { kind: Stamp, plural: stamps }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: { type: object, properties: { cents: { type: integer } } }
