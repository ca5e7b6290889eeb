import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as olm from "pulumi-olm";

const config = new pulumi.Config();

const catalog = new olm.Catalog("operators", {
  image: config.get("catalog") ?? "quay.io/operatorhubio/catalog:latest",
});

// Like `helm template`: no dependencies, upgrade edges, checks or rollback. Pin a version, or every run takes the latest.
const objects = olm.render({
  catalogs: [catalog],
  package: config.get("package") ?? "grafana-operator",
  version: config.get("version"),
  namespace: "monitoring",
});

// Each object becomes a resource of its own, which policies, transforms and renderYamlToDirectory can act on.
new k8s.yaml.v2.ConfigGroup("operator", { objs: objects });

export const rendered = objects.apply((all) => all.map(({ kind, metadata }) => `${kind} ${metadata.name}`));
