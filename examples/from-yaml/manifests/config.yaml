apiVersion: operator.ibm.com/v1alpha1
kind: OperandConfig
metadata:
  name: platform
  namespace: ledger
spec:
  services:
    - name: ledger
      resources:
        - apiVersion: v1
          kind: Secret
          name: signing-key
          force: false
        - apiVersion: v1
          kind: ServiceAccount
          name: keygen
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: Role
          name: keygen
          data:
            rules:
              - apiGroups: [""]
                resources: [secrets]
                resourceNames: [signing-key]
                verbs: [get, patch]
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          name: keygen
          data:
            roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: keygen }
            subjects: [{ kind: ServiceAccount, name: keygen }]
        - apiVersion: batch/v1
          kind: Job
          name: keygen
          data:
            spec:
              backoffLimit: 0
              ttlSecondsAfterFinished: 0
              template:
                spec:
                  serviceAccountName: keygen
                  restartPolicy: Never
                  containers:
                    - name: keygen
                      image: example.com/ledger-keygen:1.0
                      args: [--bits=2048]
      spec:
        ledger:
          size: 3
          audit: true
          password:
            templatingValueFrom:
              secretKeyRef: { name: licence, key: password }
              required: true
