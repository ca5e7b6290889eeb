import * as pulumi from "@pulumi/pulumi";
import * as olm from "pulumi-olm";

const config = new pulumi.Config();
const wanted = config.get("package") ?? "rabbitmq-messaging-topology-operator";

const catalog = new olm.Catalog("operators", {
  image: config.get("catalog") ?? "quay.io/operatorhubio/catalog:latest",
});

// List only what you want. The set adds its dependencies, installs them first, and removes them once nobody needs them.
const platform = new olm.ExtensionSet("platform", {
  catalogs: [catalog],
  extensions: { [wanted]: { version: config.get("version") } },
  defaults: { namespace: "operators" },
});

// Both cover the dependencies. Give the lock to another stack's set to install exactly the same bundles.
export const { versions, lock } = platform;
