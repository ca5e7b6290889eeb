import * as pulumi from "@pulumi/pulumi";
import * as olm from "pulumi-olm";

const config = new pulumi.Config();
const username = config.require("username");
const password = config.requireSecret("password");

// The mirror is a host, or a host and a path. It holds the upstream registries' images under their own paths.
const mirror = config.require("mirror");
const mirrorHost = mirror.replace(/\/.*/, "");
const upstreams = config.getObject<string[]>("upstreams") ?? ["quay.io", "ghcr.io", "docker.io"];
const mirrors = Object.fromEntries(upstreams.map((upstream) => [upstream, mirror]));

// Pulumi reads the catalog and its bundles from the mirror. Without `credentials`, it would use your `docker login`.
const catalog = new olm.Catalog("operators", {
  image: config.get("catalog") ?? "quay.io/operatorhubio/catalog:latest",
  registry: { mirrors, credentials: { [mirrorHost]: { username, password } }, ca: config.get("ca") },
});

// The cluster pulls the operator's own images, so it needs the mirror and the password too.
const pullSecret = {
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: "mirror" },
  type: "kubernetes.io/dockerconfigjson",
  stringData: { ".dockerconfigjson": pulumi.jsonStringify({ auths: { [mirrorHost]: { username, password } } }) },
};

const operator = new olm.Extension(config.get("package") ?? "grafana-operator", {
  catalogs: [catalog],
  imageMirrors: mirrors,
  imagePullSecrets: [pullSecret.metadata.name],
  prerequisites: [{ object: pullSecret }],
});

export const { images } = operator;
