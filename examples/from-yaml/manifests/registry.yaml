apiVersion: operator.ibm.com/v1alpha1
kind: OperandRegistry
metadata:
  name: platform
  namespace: ledger
spec:
  operators:
    - name: ledger
      packageName: ledger-operator
      channel: stable
      namespace: ledger
      sourceName: operators
      sourceNamespace: olm
---
apiVersion: operator.ibm.com/v1alpha1
kind: OperandRequest
metadata:
  name: platform
  namespace: ledger
spec:
  requests:
    - registry: platform
      operands:
        - name: ledger
