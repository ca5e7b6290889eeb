import { dig, isObject } from "../../common/json.js";
import { containerFields, fieldsAt, fieldText, type Field } from "./fields.js";
import type { ReviewedPod } from "./pods.js";

// The Pod Security Standards of Kubernetes 1.35, as k8s.io/pod-security-admission checks them by default.

/** A level of Kubernetes' Pod Security Standards. */
export type PodSecurityLevel = "privileged" | "baseline" | "restricted";

type Check = (pod: ReviewedPod) => string[];
type Fields = (spec: unknown, path: string) => Field[];

const podAndContainers: Fields = (spec, path) => [...fieldsAt(spec, path), ...containerFields(spec, path)];

function mustBe(fields: readonly Field[], allowed: readonly unknown[]): string[] {
  const choices = allowed.filter((value) => value !== "").map((value) => JSON.stringify(value) ?? "unset");
  return fields
    .filter(({ value }) => !allowed.includes(value))
    .map((field) => `${fieldText(field)}, and must be ${choices.join(" or ")}`);
}

function only(fields: Fields, path: string, ...allowed: unknown[]): Check {
  return ({ spec }) => mustBe(fields(spec, path), allowed);
}

/** A container needs the setting, unless its pod has it. */
function inherited(path: string, ...allowed: unknown[]): Check {
  return ({ spec }) => {
    const ofPod = fieldsAt(spec, path).filter(({ value }) => value !== undefined);
    const own = containerFields(spec, path).filter(({ value }) => value !== undefined || ofPod.length === 0);
    return mustBe([...ofPod, ...own], allowed);
  };
}

function onLinux(check: Check): Check {
  return (pod) => (dig(pod.spec, "os", "name") === "windows" ? [] : check(pod));
}

/** Root in a user namespace of the pod's own is not root on the node. */
function withHostUsers(check: Check): Check {
  return (pod) => (dig(pod.spec, "hostUsers") === false ? [] : check(pod));
}

const PROFILES = ["RuntimeDefault", "Localhost"];
const SELINUX_TYPES = ["container_t", "container_init_t", "container_kvm_t", "container_engine_t"];
const HANDLERS = ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];
const DEFAULT_CAPABILITIES = [
  ...["AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"],
  ...["SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"],
];
const SAFE_SYSCTLS = [
  "kernel.shm_rmid_forced",
  ...[
    ...["ip_local_port_range", "ip_local_reserved_ports", "ip_unprivileged_port_start", "ping_group_range"],
    ...["tcp_syncookies", "tcp_fin_timeout", "tcp_rmem", "tcp_wmem"],
    ...["tcp_keepalive_time", "tcp_keepalive_intvl", "tcp_keepalive_probes"],
  ].map((name) => `net.ipv4.${name}`),
];
const VOLUME_TYPES = [
  ...["configMap", "csi", "downwardAPI", "emptyDir", "ephemeral"],
  ...["image", "persistentVolumeClaim", "projected", "secret"],
];

const appArmorAnnotations: Check = ({ metadata }) => {
  const annotations = dig(metadata, "annotations");
  return Object.entries(isObject(annotations) ? annotations : {})
    .filter(([name]) => name.startsWith("container.apparmor.security.beta.kubernetes.io/"))
    .filter(([, value]) => typeof value !== "string" || !/^(runtime\/default$|localhost\/|$)/.test(value))
    .map(([path, value]) => `${fieldText({ path, value })}, and must be "runtime/default" or "localhost/…"`);
};

const volumeTypes: Check = ({ spec }) =>
  fieldsAt(spec, "volumes.*").flatMap(({ path, value }) =>
    Object.entries(isObject(value) ? value : {})
      .filter(([key, source]) => source !== null && !["name", "hostPath", ...VOLUME_TYPES].includes(key))
      .map(([key]) => `${path} is of the type ${key}, and must be one of ${VOLUME_TYPES.join(", ")}`),
  );

const notRoot: Check = ({ spec }) =>
  podAndContainers(spec, "securityContext.runAsUser")
    .filter(({ value }) => value !== undefined && (typeof value !== "number" || value === 0))
    .map((field) => `${fieldText(field)}, and must be unset or above 0`);

const dropsAll: Check = ({ spec }) =>
  containerFields(spec, "securityContext.capabilities.drop")
    .filter(({ value }) => !Array.isArray(value) || !value.includes("ALL"))
    .map((field) => `${fieldText(field)}, and must include "ALL"`);

const masksProc = only(containerFields, "securityContext.procMount", undefined, "Default");

const BOTH_LEVELS: readonly Check[] = [
  ...["hostNetwork", "hostPID", "hostIPC"].map((field) => only(fieldsAt, field, undefined, false)),
  only(fieldsAt, "volumes.*.hostPath", undefined),
  only(fieldsAt, "securityContext.sysctls.*.name", ...SAFE_SYSCTLS),
  only(containerFields, "securityContext.privileged", undefined, false),
  only(containerFields, "ports.*.hostPort", undefined, 0),
  ...HANDLERS.flatMap((handler) =>
    ["httpGet", "tcpSocket"].map((action) => only(containerFields, `${handler}.${action}.host`, undefined, "")),
  ),
  only(podAndContainers, "securityContext.windowsOptions.hostProcess", undefined, false),
  only(podAndContainers, "securityContext.appArmorProfile.type", undefined, ...PROFILES),
  appArmorAnnotations,
  only(podAndContainers, "securityContext.seLinuxOptions.type", undefined, "", ...SELINUX_TYPES),
  only(podAndContainers, "securityContext.seLinuxOptions.user", undefined, ""),
  only(podAndContainers, "securityContext.seLinuxOptions.role", undefined, ""),
];

const CHECKS: Readonly<Record<PodSecurityLevel, readonly Check[]>> = {
  privileged: [],
  baseline: [
    ...BOTH_LEVELS,
    withHostUsers(masksProc),
    only(containerFields, "securityContext.capabilities.add.*", ...DEFAULT_CAPABILITIES),
    only(podAndContainers, "securityContext.seccompProfile.type", undefined, ...PROFILES),
  ],
  restricted: [
    ...BOTH_LEVELS,
    masksProc,
    volumeTypes,
    withHostUsers(inherited("securityContext.runAsNonRoot", true)),
    withHostUsers(notRoot),
    onLinux(only(containerFields, "securityContext.allowPrivilegeEscalation", false)),
    onLinux(inherited("securityContext.seccompProfile.type", ...PROFILES)),
    onLinux(dropsAll),
    onLinux(only(containerFields, "securityContext.capabilities.add.*", "NET_BIND_SERVICE")),
  ],
};

export const POD_SECURITY_LEVELS = Object.keys(CHECKS);

/** Each field of the pod that the level doesn't allow. */
export function violationsOf(pod: ReviewedPod, level: PodSecurityLevel): string[] {
  return CHECKS[level].flatMap((check) => check(pod));
}
