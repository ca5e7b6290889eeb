apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: postcards.demo.example.com
spec:
  group: demo.example.com
  scope: Namespaced
  names: { kind: Postcard, plural: postcards }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                to: { type: string }
