import { PolicyPack } from "@pulumi/policy";

/** An extension's objects are one resource of this type, so rules for `kubernetes:*` types never see them. */
const INSTALLATION = "pulumi-nodejs:dynamic/olm:Installation";

/** The inputs that these rules read. `pulumi preview --diff` shows them all. */
interface Installation {
  package: string;
  version: string;
  images?: string[];
  /** Verbs by scope and target, as in `{ "cluster: apps/deployments": "get, list" }`. */
  permissions?: Record<string, string>;
}

new PolicyPack("operators", {
  enforcementLevel: "mandatory",
  policies: [
    {
      name: "no-cluster-wide-secrets",
      description: "An operator may not be granted the Secrets of every namespace.",
      validateResource({ type, props }, report) {
        if (type !== INSTALLATION) return;
        const { package: name, version, permissions = {} } = props as Installation;
        for (const [target, verbs] of Object.entries(permissions))
          if (/^cluster: (\*\/)?(secrets|\*)$/.test(target)) report(`${name} ${version} has ${target}: ${verbs}`);
      },
    },
    {
      name: "no-latest-tag",
      description: "An operator's images must name a version or a digest.",
      validateResource({ type, props }, report) {
        if (type !== INSTALLATION) return;
        for (const image of (props as Installation).images ?? [])
          if (image.endsWith(":latest") || !/:[^/]+$/.test(image)) report(`${image} can change at any time.`);
      },
    },
  ],
});
