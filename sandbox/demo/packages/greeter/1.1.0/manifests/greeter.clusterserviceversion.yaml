apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: greeter.v1.1.0
  annotations:
    description: An invented operator that publishes greetings
    alm-examples: |
      [{ "apiVersion": "demo.example.com/v1", "kind": "Greeting", "metadata": { "name": "sample" }, "spec": { "text": "Hello" } }]
spec:
  displayName: Greeter
  version: 1.1.0
  replaces: greeter.v1.0.0
  installModes:
    - { type: AllNamespaces, supported: true }
    - { type: OwnNamespace, supported: true }
    - { type: SingleNamespace, supported: true }
    - { type: MultiNamespace, supported: false }
  customresourcedefinitions:
    owned:
      - { name: greetings.demo.example.com, kind: Greeting, version: v1 }
  install:
    strategy: deployment
    spec:
      clusterPermissions:
        - serviceAccountName: greeter
          rules:
            - { apiGroups: [demo.example.com], resources: [greetings], verbs: [get, list, watch] }
            - { apiGroups: [""], resources: [configmaps], verbs: [get, create, update] }
            - { apiGroups: [""], resources: [secrets], verbs: [get] }
      deployments:
        - name: greeter
          spec:
            selector:
              matchLabels: { app: greeter }
            template:
              metadata:
                labels: { app: greeter }
              spec:
                serviceAccountName: greeter
                containers:
                  - name: manager
                    image: example.com/demo/greeter:v1.1.0
