import { dig, isObject, objectsAt, textAt, textsAt, type JsonObject } from "../common/json.js";
import { hasUnknowns, UNKNOWN } from "../common/unknown.js";
import { groupKindOf, type KubeObject } from "../k8s/objects.js";
import { uncheckedContainersOf } from "../k8s/pods.js";
import { forEach, when, type Ability } from "./abilities.js";

// Prerequisites and operands are as users wrote them, with unknowns and references, so nothing here trusts a type.

/** Where a Pod, a CronJob and every other workload, a custom one included, have their pod. */
const POD_PATHS = [[], ["spec", "template"], ["spec", "jobTemplate", "spec", "template"]];
const APPARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/";
const WRITABLE_HOST_PATH = "mounts a host path, writable";
const ROOT = "runs as root";
const DEFAULT_CAPABILITIES = "keeps the default capabilities";
const NO_SECCOMP = "turns seccomp off";
const ACCOUNT = "runs as the service account";
const READS_SECRET = "reads a Secret";

/** Nearly every operator has these, so they are news only in one that didn't have them. */
export const USUAL_ABILITIES = [ACCOUNT, READS_SECRET];

function hostPaths(spec: unknown): Ability[] {
  const mounts = uncheckedContainersOf(spec).flatMap((container) => objectsAt(container, "volumeMounts"));
  return objectsAt(spec, "volumes").flatMap(({ name, hostPath }) =>
    forEach(
      [dig(hostPath, "path")],
      mounts.some((mount) => mount.name === name && mount.readOnly !== true)
        ? { risk: "high", does: WRITABLE_HOST_PATH }
        : { risk: "high", does: "mounts a host path, read-only", impliedBy: WRITABLE_HOST_PATH },
    ),
  );
}

function secretsRead(spec: unknown): unknown[] {
  return [
    ...objectsAt(spec, "volumes").flatMap((volume) => [
      dig(volume, "secret", "secretName"),
      ...objectsAt(volume, "projected", "sources").map((source) => dig(source, "secret", "name")),
    ]),
    ...uncheckedContainersOf(spec).flatMap((container) => [
      ...objectsAt(container, "env").map((variable) => dig(variable, "valueFrom", "secretKeyRef", "name")),
      ...objectsAt(container, "envFrom").map((source) => dig(source, "secretRef", "name")),
    ]),
  ];
}

function isPartlyUnknown(spec: JsonObject): boolean {
  const containers = uncheckedContainersOf(spec);
  return (
    [spec.containers, spec.initContainers].flat().includes(UNKNOWN) ||
    hasUnknowns([spec.securityContext, spec.volumes, containers.map((each) => [each.securityContext, each.ports])])
  );
}

function ofPod(spec: JsonObject): Ability[] {
  const volumes = objectsAt(spec, "volumes");
  const sysctls = objectsAt(spec, "securityContext", "sysctls").map(({ name, value }) => [name, value]);
  const account = spec.serviceAccountName || spec.serviceAccount || "default";
  const claims = volumes.map((volume) => dig(volume, "persistentVolumeClaim", "claimName"));
  const audiences = volumes
    .flatMap((volume) => objectsAt(volume, "projected", "sources"))
    .map((source) => dig(source, "serviceAccountToken", "audience"));
  return [
    ...hostPaths(spec),
    ...when(spec.hostNetwork, { risk: "high", does: "uses the host's network" }),
    ...when(spec.hostPID, { risk: "high", does: "sees the host's processes" }),
    ...when(spec.hostIPC, { risk: "high", does: "shares the host's IPC" }),
    ...forEach(sysctls, { risk: "high", does: "sets a sysctl" }),
    ...when(isPartlyUnknown(spec), { risk: "high", does: "has volumes or security settings that aren't known yet" }),
    { risk: "medium", does: ACCOUNT, value: account, ...(account === "default" && { byDefault: true }) },
    ...forEach(secretsRead(spec), { risk: "medium", does: READS_SECRET }),
    ...forEach(claims, { risk: "medium", does: "mounts a volume claim" }),
    ...forEach(audiences, { risk: "medium", does: "gets a token for the audience" }),
    ...when(spec.shareProcessNamespace, { risk: "medium", does: "lets its containers see each other's processes" }),
    ...when(spec.hostUsers !== false, { risk: "medium", does: "uses the host's user IDs", byDefault: true }),
    ...when(spec.automountServiceAccountToken !== false, {
      risk: "medium",
      does: "gets its account's token",
      byDefault: true,
    }),
  ];
}

/** The kernel's confinement. `setting` gives the container's own value, else the pod's. */
function confinement(setting: (field: string) => unknown, appArmorAnnotation: string | undefined): Ability[] {
  const [seccomp, appArmor, seLinux] = ["seccompProfile", "appArmorProfile", "seLinuxOptions"].map(setting);
  const appArmorType = textAt(appArmor, "type") ?? appArmorAnnotation;
  const appArmorProfile = dig(appArmor, "localhostProfile") ?? /^localhost\/(.*)/.exec(appArmorAnnotation ?? "")?.[1];
  const labels = Object.entries(isObject(seLinux) ? seLinux : {});
  return [
    ...when(dig(seccomp, "type") === "Unconfined", { risk: "high", does: NO_SECCOMP }),
    ...when(!seccomp, { risk: "medium", does: "has no seccomp profile", impliedBy: NO_SECCOMP, byDefault: true }),
    ...forEach([dig(seccomp, "localhostProfile")], { risk: "medium", does: "uses a seccomp profile of the node" }),
    ...when(appArmorType?.toLowerCase() === "unconfined", { risk: "high", does: "turns AppArmor off" }),
    ...forEach([appArmorProfile], { risk: "medium", does: "uses an AppArmor profile of the node" }),
    ...forEach(labels, { risk: "high", does: "sets an SELinux label" }),
    ...when(setting("procMount") === "Unmasked", { risk: "high", does: "sees all of /proc" }),
  ];
}

function ofContainer(container: JsonObject, pod: unknown): Ability[] {
  const part = String(container.name);
  const setting = (field: string): unknown =>
    dig(container, "securityContext", field) ?? dig(pod, "spec", "securityContext", field);
  const user = setting("runAsUser");
  const dropped = textsAt(setting("capabilities"), "drop").toSorted();
  // On the host's network every port is the host's, and some API servers fill `hostPort` in.
  const ports = dig(pod, "spec", "hostNetwork") ? [] : objectsAt(container, "ports").map((port) => port.hostPort);
  const abilities: Ability[] = [
    ...when(setting("privileged"), { risk: "high", does: "runs privileged" }),
    ...when(dig(setting("windowsOptions"), "hostProcess"), { risk: "high", does: "runs as a Windows host process" }),
    ...forEach(textsAt(setting("capabilities"), "add"), { risk: "high", does: "adds a capability" }),
    ...forEach(ports.filter(Boolean), { risk: "high", does: "opens a host port" }),
    ...when(user === 0, { risk: "high", does: ROOT }),
    ...confinement(setting, textAt(pod, "metadata", "annotations", APPARMOR_ANNOTATION + part)),
    ...when(setting("runAsGroup") === 0, { risk: "medium", does: "runs in root's group" }),
    ...[
      ...when(typeof user !== "number" && setting("runAsNonRoot") !== true, {
        risk: "medium",
        does: "may run as root",
        impliedBy: ROOT,
      }),
      ...when(setting("allowPrivilegeEscalation") !== false, { risk: "medium", does: "may escalate its privileges" }),
      ...when(dropped.length === 0, { risk: "medium", does: DEFAULT_CAPABILITIES }),
      ...when(dropped.length > 0 && !dropped.some((name) => name.toUpperCase() === "ALL"), {
        risk: "medium",
        does: `${DEFAULT_CAPABILITIES} but for`,
        value: dropped,
        impliedBy: DEFAULT_CAPABILITIES,
      }),
      ...when(setting("readOnlyRootFilesystem") !== true, {
        risk: "medium",
        does: "may write to its root file system",
      }),
    ].map((ability) => ({ ...ability, byDefault: true as const })),
  ];
  return abilities.map((ability) => ({ ...ability, part }));
}

/** What the pods of a workload can do, or what a Namespace lets pods do. Nothing for any other object. */
export function podAbilities(object: KubeObject): Ability[] {
  if (groupKindOf(object) === "Namespace") {
    const level = object.metadata.labels?.["pod-security.kubernetes.io/enforce"];
    return forEach([level], { risk: level === "privileged" ? "high" : "low", does: "admits pods at the level" });
  }
  return POD_PATHS.flatMap((path) => {
    const pod = dig(object, ...path);
    const spec = dig(pod, "spec");
    if (!isObject(spec) || !spec.containers) return [];
    return [...ofPod(spec), ...uncheckedContainersOf(spec).flatMap((container) => ofContainer(container, pod))];
  });
}
