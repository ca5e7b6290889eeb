// An operator that needs a licence and a generated key, and one of its custom resources, in one `pulumi up`.
// ledger-operator is invented: put your own operator and its needs in its place.
import * as pulumi from "@pulumi/pulumi";
import * as olm from "pulumi-olm";

const config = new pulumi.Config();
const catalog = new olm.Catalog("catalog", { image: config.require("catalog") });

const rbac = "rbac.authorization.k8s.io";
const keygen = { name: "keygen" };

const operator = new olm.Extension("ledger-operator", {
  catalogs: [catalog],
  namespace: "ledger",
  prerequisites: [
    // A new licence restarts the operator, as its pods read this Secret.
    {
      object: {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "licence" },
        stringData: { key: config.requireSecret("licence") },
      },
    },
    // The Job fills this in. Declaring it here makes it leave with the extension.
    { object: { apiVersion: "v1", kind: "Secret", metadata: { name: "signing-key" } }, createOnly: true },
    { object: { apiVersion: "v1", kind: "ServiceAccount", metadata: keygen } },
    {
      object: {
        apiVersion: `${rbac}/v1`,
        kind: "Role",
        metadata: keygen,
        rules: [{ apiGroups: [""], resources: ["secrets"], resourceNames: ["signing-key"], verbs: ["get", "patch"] }],
      },
    },
    {
      object: {
        apiVersion: `${rbac}/v1`,
        kind: "RoleBinding",
        metadata: keygen,
        roleRef: { apiGroup: rbac, kind: "Role", ...keygen },
        subjects: [{ kind: "ServiceAccount", ...keygen }],
      },
    },
    // It runs once, and again only when you change it.
    {
      object: {
        apiVersion: "batch/v1",
        kind: "Job",
        metadata: keygen,
        spec: {
          backoffLimit: 0,
          ttlSecondsAfterFinished: 0,
          template: {
            spec: {
              serviceAccountName: keygen.name,
              restartPolicy: "Never",
              containers: [{ name: "keygen", image: "example.com/ledger-keygen:1.0", args: ["--bits=2048"] }],
            },
          },
        },
      },
    },
  ],
});

const ledger = new olm.Operand("main", {
  extension: operator,
  object: {
    kind: "Ledger",
    metadata: { name: "main" },
    spec: { size: 3, audit: true, password: config.requireSecret("password") },
  },
  waitFor: "Ready",
});

export const endpoint = ledger.status.endpoint;
export const token = ledger.readSecret("main-credentials").token;
