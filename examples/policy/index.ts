import * as pulumi from "@pulumi/pulumi";
import * as olm from "pulumi-olm";

const config = new pulumi.Config();

const catalog = new olm.Catalog("operators", {
  image: config.get("catalog") ?? "quay.io/operatorhubio/catalog:latest",
});

interface PodSpec {
  containers: { securityContext?: object }[];
  initContainers?: { securityContext?: object }[];
}

/** Gives every container what the "restricted" level asks for, whatever its name is in this version. */
const harden: olm.PostRender = (objects) => {
  for (const deployment of objects.filter(({ kind }) => kind === "Deployment")) {
    const pod = (deployment.spec as { template: { spec: PodSpec } }).template.spec;
    for (const container of [...(pod.initContainers ?? []), ...pod.containers])
      container.securityContext = {
        ...container.securityContext,
        runAsNonRoot: true,
        allowPrivilegeEscalation: false,
        capabilities: { drop: ["ALL"] },
        seccompProfile: { type: "RuntimeDefault" },
      };
  }
  return objects;
};

const noDowngrades: olm.Policy = ({ action, versions }) =>
  action === "downgrade" ? [`${versions.join(" to ")} is a downgrade.`] : [];

const operator = new olm.Extension(config.get("package") ?? "grafana-operator", {
  catalogs: [catalog],
  version: config.get("version"),
  postRender: harden,
  policy: [
    olm.allowedRegistries(config.getObject<string[]>("registries") ?? ["ghcr.io/grafana", "docker.io/grafana"]),
    olm.podSecurity("restricted"),
    olm.noRiskyRbac({ risks: ["wildcard"] }),
    // To approve an upgrade's new permissions, list their targets.
    olm.noNewPermissions({ allow: config.getObject<string[]>("approved") }),
    noDowngrades,
  ],
});

export const { version } = operator;
