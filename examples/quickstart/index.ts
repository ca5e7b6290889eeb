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

// A Helm chart is an extension too, from a folder, an archive or oci://host/path/name:version.
const chart = config.get("chart");
if (chart) new olm.Extension("chart", { bundle: { chart }, config: config.getObject("values") });

export const { version, latestVersion, namespace } = operator;
