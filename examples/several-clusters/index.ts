import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as olm from "pulumi-olm";

const config = new pulumi.Config();
const packageName = config.get("package") ?? "grafana-operator";

/** A context of your kubeconfig. A provider with a `kubeconfig` of its own works as well. */
function cluster(name: string): k8s.Provider {
  return new k8s.Provider(name, { context: config.require(`${name}Context`) });
}

const catalog = new olm.Catalog("operators", {
  image: config.get("catalog") ?? "quay.io/operatorhubio/catalog:latest",
});

const staging = new olm.Extension(
  "staging",
  { package: packageName, catalogs: [catalog], version: config.get("version"), updatePolicy: "automatic" },
  { provider: cluster("staging") },
);

// Production gets the very bundle that staging runs, and only once it is ready there.
const production = new olm.Extension(
  "production",
  { package: packageName, lock: staging.lock },
  { provider: cluster("production") },
);

export const versions = { staging: staging.version, production: production.version };
