# What a preview reads. Bind it to the CI user with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pulumi-olm-preview
rules:
  # Required: what is installed, and which cluster this is.
  - apiGroups: [pulumi-olm.dev]
    resources: [extensions]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
  # The installed side of the report's permissions and CRD fields.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [get, list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list]
  # Ownership, restarts and upgrade readiness.
  - apiGroups: [""]
    resources: [configmaps, pods, serviceaccounts, services]
    verbs: [get, list]
  - apiGroups: [apps, batch, admissionregistration.k8s.io, apiregistration.k8s.io, networking.k8s.io, policy]
    resources: ["*"]
    verbs: [get, list]
  # OperatorConditions, and what a live OLM manages.
  - apiGroups: [operators.coreos.com, olm.operatorframework.io]
    resources: ["*"]
    verbs: [get, list]
  # Whether existing objects fit a changed CRD, and which operands go. List your operators' API groups here.
  - apiGroups: [example.com]
    resources: ["*"]
    verbs: [get, list]
