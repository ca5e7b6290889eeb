import { readManifests } from "../../../provider/manifests/index.js";

export const SOURCE = `apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata: { name: hub, namespace: olm }
spec:
  sourceType: grpc
  image: registry.example.com/hub:latest
  displayName: Hub
`;

export const GROUP = `apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: { name: shop, namespace: shop }
spec:
  targetNamespaces: [shop]
`;

export const SUBSCRIPTION = `apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: { name: db, namespace: shop }
spec:
  name: postgres
  channel: 1.10
  source: hub
  sourceNamespace: olm
`;

export const CLUSTER_CATALOG = `apiVersion: olm.operatorframework.io/v1
kind: ClusterCatalog
metadata: { name: main, labels: { tier: gold } }
spec:
  priority: 5
  source: { type: Image, image: { ref: registry.example.com/main:v1 } }
`;

export const CLUSTER_EXTENSION = `apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata: { name: cache }
spec:
  namespace: cache
  source:
    sourceType: Catalog
    catalog:
      packageName: redis
      version: 1.10
`;

export const REGISTRY = `apiVersion: operator.ibm.com/v1alpha1
kind: OperandRegistry
metadata: { name: common, namespace: shop }
spec:
  operators:
    - { name: db, packageName: postgres, channel: stable, sourceName: hub, sourceNamespace: olm, scope: public }
    - { name: queue, packageName: kafka, channel: stable, sourceName: hub, installMode: cluster }
`;

export const CONFIG = `apiVersion: operator.ibm.com/v1alpha1
kind: OperandConfig
metadata: { name: common, namespace: shop }
spec:
  services:
    - name: db
`;

export const REQUEST = `apiVersion: operator.ibm.com/v1alpha1
kind: OperandRequest
metadata: { name: app, namespace: shop }
spec:
  requests:
    - registry: common
      operands:
        - name: db
`;

export const joined = (...documents) => documents.join("---\n");

/** Reads each text as a file of its own: 1.yaml, 2.yaml and so on. */
export const read = (...texts) => readManifests(texts.map((text, at) => ({ name: `${at + 1}.yaml`, text })));

export const messages = ({ findings }) => findings.map(({ severity, message }) => `${severity} ${message}`);
