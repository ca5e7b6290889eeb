import * as pulumi from "@pulumi/pulumi";
import * as olm from "pulumi-olm";

const config = new pulumi.Config();

const catalog = new olm.Catalog("operators", {
  image: config.get("catalog") ?? "quay.io/operatorhubio/catalog:latest",
});

// Without a version, this installs the latest and stays there. To upgrade, set a newer one and preview it.
const operator = new olm.Extension(config.get("package") ?? "grafana-operator", {
  catalogs: [catalog],
  version: config.get("version"),
});

export const { version, latestVersion, namespace } = operator;
