// Existing OLM and ODLM manifests, applied with neither controller in the cluster.
// ledger-operator is invented: put your own manifests in the folder.
import * as pulumi from "@pulumi/pulumi";
import * as olm from "pulumi-olm";

const config = new pulumi.Config();

// The licence belongs in Pulumi's secrets rather than in a file.
const licence = {
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: "licence" },
  stringData: { key: config.requireSecret("licence"), password: config.requireSecret("password") },
};

const platform = olm.fromYaml("platform", {
  files: ["manifests"],
  catalogs: { operators: new olm.Catalog("catalog", { image: config.require("catalog") }) },
  defaults: { timeoutSeconds: 900 },
  extensions: { "ledger-operator": { prerequisites: [{ object: licence }] } },
  operands: { "ledger-ledger": { waitFor: "Ready" } },
});

export const endpoint = platform.operands["ledger-ledger"]?.status.endpoint;
