import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { serviceAccountToken } from "../../sandbox/cluster/api.js";
import { unshare } from "../../sandbox/namespaces.js";
import type { TestSandbox } from "./sandbox.js";

const MOUNT_POINT = "/var/run/secrets/kubernetes.io/serviceaccount";

/**
 * An `env` for a `Stack`, with which `pulumi` runs as it would in a pod of an existing ServiceAccount: with no
 * kubeconfig, and with the account's token in /var/run/secrets, in a mount namespace of its own.
 */
export async function podEnvironment(sandbox: TestSandbox, namespace: string, account: string) {
  const { server, ca } = sandbox.api.credentials;
  const [secrets, bin] = [sandbox.tempFolder("serviceaccount"), sandbox.tempFolder("bin")];
  const files = { token: await serviceAccountToken(sandbox.api, namespace, account), "ca.crt": ca, namespace };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(secrets, name), content);
  // The empty /var/run takes the mount point, so that the machine's own is never written to.
  const inside = `mount -t tmpfs tmpfs /var/run && mkdir -p ${MOUNT_POINT} && mount --bind "$0" ${MOUNT_POINT} && exec "$@"`;
  const command = unshare(["--mount"], ["/bin/sh", "-c", inside, secrets, join(sandbox.folder, "bin/pulumi")]);
  const quoted = command.map((word) => `'${word.replaceAll("'", `'\\''`)}'`);
  writeFileSync(join(bin, "pulumi"), `#!/bin/sh\nexec ${quoted.join(" ")} "$@"\n`, { mode: 0o755 });
  return {
    PATH: [bin, sandbox.env.PATH].join(delimiter),
    HOME: sandbox.tempFolder("home"),
    KUBECONFIG: undefined,
    KUBERNETES_SERVICE_HOST: new URL(server).hostname,
    KUBERNETES_SERVICE_PORT: new URL(server).port,
  };
}
