apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: postcards.v0.3.0
  annotations:
    description: An invented operator that mails Greeter's greetings
    alm-examples: |
      [{ "apiVersion": "demo.example.com/v1", "kind": "Postcard", "metadata": { "name": "sample" }, "spec": { "to": "World" } }]
spec:
  displayName: Postcards
  version: 0.3.0
  installModes:
    - { type: AllNamespaces, supported: true }
    - { type: OwnNamespace, supported: true }
    - { type: SingleNamespace, supported: true }
    - { type: MultiNamespace, supported: false }
  customresourcedefinitions:
    owned:
      - { name: postcards.demo.example.com, kind: Postcard, version: v1 }
  install:
    strategy: deployment
    spec:
      clusterPermissions:
        - serviceAccountName: postcards
          rules:
            - { apiGroups: [demo.example.com], resources: [postcards], verbs: [get, list, watch] }
            - { apiGroups: [demo.example.com], resources: [greetings], verbs: [get] }
      deployments:
        - name: postcards
          spec:
            selector:
              matchLabels: { app: postcards }
            template:
              metadata:
                labels: { app: postcards }
              spec:
                serviceAccountName: postcards
                containers:
                  - name: manager
                    image: example.com/demo/postcards:v0.3.0
