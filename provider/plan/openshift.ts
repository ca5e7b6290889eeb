import { dig, isObject, textAt } from "../common/json.js";
import type { Secrets } from "../k8s/secrets.js";
import { warning, type Finding } from "../model/findings.js";
import type { Release } from "../model/record.js";
import { PROXY_VARIABLES, type OpenShiftFacts } from "../observe/openshift.js";
import type { ExtensionOptions } from "./options.js";

/** As under OLM, the cluster's proxy overrides the bundle's, unless `config` sets any of its three variables. */
export function withClusterProxy(
  options: ExtensionOptions,
  openShift: OpenShiftFacts | undefined,
  secrets: Secrets,
): ExtensionOptions {
  const { config = {} } = options;
  const deploymentConfig = dig(config, "deploymentConfig") ?? {};
  const env: unknown = dig(deploymentConfig, "env") ?? [];
  if (!openShift?.proxyEnv.length || !isObject(config) || !isObject(deploymentConfig) || !Array.isArray(env))
    return options;
  if (env.some((item) => Object.hasOwn(PROXY_VARIABLES, textAt(item, "name") ?? ""))) return options;
  for (const { value } of openShift.proxyEnv) if (value.includes("@")) secrets.add(value);
  const withProxy = { ...deploymentConfig, env: [...(env as unknown[]), ...openShift.proxyEnv] };
  return { ...options, config: { ...config, deploymentConfig: withProxy } };
}

/** Counts minor versions. OpenShift 5.0 is 4.23 under another name. */
function minorOf(version: unknown): number {
  const [, major, minor] = /^"?v?(\d+)\.(\d+)/.exec(String(version)) ?? [];
  return (Number(major) - 4) * 23 + Number(minor);
}

/** OLM holds back the cluster's upgrade for such an operator. Nothing does for ours. */
export function openShiftLimit({ name, properties }: Release, openShift: OpenShiftFacts | undefined): Finding[] {
  const limit = properties.find(({ type }) => type === "olm.maxOpenShiftVersion")?.value;
  if (!(minorOf(openShift?.version) >= minorOf(limit))) return [];
  const most = JSON.stringify(limit).replace(/["\\]/g, "");
  return [
    warning(
      "openshift-version-limit",
      `${name} supports OpenShift up to ${most}, and the cluster runs ${openShift?.version}. Nothing holds back the cluster's upgrades for it, so upgrade the operator first.`,
    ),
  ];
}
