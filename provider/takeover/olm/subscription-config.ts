import { dig, isObject, objectsAt } from "../../common/json.js";
import { UNKNOWN } from "../../common/unknown.js";
import type { KubeObject } from "../../k8s/objects.js";
import { mainContainersOf, podOf } from "../../k8s/pods.js";

/** OLM writes a Subscription back with Go's empty values, which ask for nothing. */
function holds(actual: unknown, wanted: unknown): boolean {
  if (actual === UNKNOWN || wanted === "" || wanted === null) return true;
  if (Array.isArray(wanted))
    return wanted.every((item) => Array.isArray(actual) && actual.some((each) => holds(each, item)));
  if (isObject(wanted)) return Object.entries(wanted).every(([key, value]) => holds(dig(actual, key), value));
  // A quantity may be a number on one side and text on the other.
  return actual === wanted || (typeof actual !== typeof wanted && Number(actual) === Number(wanted));
}

/** The parts of a Subscription's `config` that none of the Deployments has. It names no value, as one may be a secret. */
export function settingsLost(subscription: KubeObject, deployments: readonly KubeObject[]): string[] {
  const config = dig(subscription, "spec", "config");
  const pods = deployments.map((each) => podOf(each)?.spec);
  const containers = pods.flatMap(mainContainersOf);
  const lacks = (holders: unknown[], field: string, wanted = dig(config, field)): boolean =>
    wanted !== undefined && !holders.some((holder) => holds(dig(holder, field), wanted));
  const variables = objectsAt(config, "env").filter(({ value, valueFrom }) => value || valueFrom);
  // OLM never overrides an annotation of the bundle's, so only its key counts.
  const annotations = Object.keys(dig(config, "annotations") ?? {}).filter((key) =>
    deployments.every((each) => podOf(each)?.metadata?.annotations?.[key] === undefined),
  );
  return [
    ...variables.filter((each) => lacks(containers, "env", [each])).map(({ name }) => `env ${String(name)}`),
    ...["envFrom", "volumeMounts", "resources"].filter((field) => lacks(containers, field)),
    ...["volumes", "tolerations", "nodeSelector", "affinity"].filter((field) => lacks(pods, field)),
    ...annotations.map((key) => `annotation ${key}`),
  ];
}
