// With a connection, lock the operator and carry all that it needs:
//   pulumi-olm update <package> --pin-images --lock olm.lock.json --catalog <image>
//   pulumi-olm mirror --lock olm.lock.json --to-dir carried
// On the far side, push it, and set the config `mirrors` to the `imageMirrors` that this prints:
//   pulumi-olm mirror --lock olm.lock.json --from-dir carried --to mirror.example.com/olm
import * as fs from "node:fs";
import * as pulumi from "@pulumi/pulumi";
import * as olm from "pulumi-olm";

const config = new pulumi.Config();
const mirrors = config.requireObject<Record<string, string>>("mirrors");

const operators = new olm.ExtensionSet("operators", {
  // The lock names each bundle and image by digest, so no catalog is needed.
  lock: fs.readFileSync("olm.lock.json", "utf8"),
  extensions: { [config.require("package")]: {} },
  // The defaults hold for its dependencies too.
  defaults: {
    // Pulumi reads bundles and signatures from the mirror, and the pods pull from it.
    registry: { mirrors },
    imageMirrors: mirrors,
    // The publisher has signed each bundle and each image.
    verify: { keys: [fs.readFileSync("cosign.pub", "utf8")], images: true },
    policy: [olm.allowedRegistries(Object.values(mirrors)), olm.noRiskyRbac()],
  },
});

export const { versions, lock } = operators;
