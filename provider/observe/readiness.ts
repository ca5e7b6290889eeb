import { messageOf } from "../common/errors.js";
import { dig, objectsAt } from "../common/json.js";
import { fields, inTurn, oneOf, rule, seconds, text } from "../common/shape.js";
import { conditionText } from "../k8s/health.js";
import { describe, isDeployment, type KubeObject } from "../k8s/objects.js";
import { containersOf } from "../k8s/pods.js";
import { isTrue, type Deployment, type Pod } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { ApiError, hasCode } from "../kube/errors.js";
import type { ReadinessSignals } from "../model/change.js";
import { expectationShape, unmet } from "../model/expectation.js";
import { isOperand } from "../model/operand-mark.js";
import { isOperatorCondition } from "../model/operator-condition.js";
import type { ExtensionRecord, InventoryEntry } from "../model/record.js";
import { podsOf } from "./workloads.js";

export const readinessShape = fields({
  http: fields(
    {
      port: rule("a port's number or name", (port) =>
        typeof port === "string" ? /^[-a-z0-9]+$/.test(port) : Number.isInteger(port),
      ),
      // It is appended to the pod's proxy path, and must stay below it.
      path: inTurn(
        text,
        rule('a path without ".."', (path) => !/(\.|%2e)\s*(\.|%2e)/i.test(String(path))),
      ),
      scheme: oneOf(["http", "https"]),
    },
    { required: ["port", "path"] },
  ),
  podAnnotation: text,
  resource: expectationShape(
    { apiVersion: text, kind: text, name: text, namespace: text },
    { required: ["apiVersion", "kind"] },
  ),
  timeoutSeconds: seconds,
});

export interface Answer {
  /** Whether there was any signal to ask. */
  readonly asked: boolean;
  /** Empty: go ahead. */
  readonly objections: readonly string[];
  /** Whether the operator itself has written the `Upgradeable` condition. */
  readonly usesCondition: boolean;
}

/** The installer's signals replace the author's, which are those of the version that is running. */
export function signalsFor(record: ExtensionRecord, installer: ReadinessSignals | undefined): ReadinessSignals {
  const { timeoutSeconds, ...own } = installer ?? {};
  return Object.keys(own).length > 0
    ? { ...own, timeoutSeconds }
    : { ...(record.installed?.readiness as ReadinessSignals), ...installer };
}

function isOfInstalledBundle({ prerequisite, fresh, state }: InventoryEntry): boolean {
  return !prerequisite && !fresh && state === "Ready";
}

export function operatorDeployments(cluster: Cluster, record: ExtensionRecord): Promise<(Deployment | undefined)[]> {
  const entries = record.inventory.filter((entry) => isDeployment(entry) && isOfInstalledBundle(entry));
  return Promise.all(entries.map((entry) => cluster.get(entry)));
}

function portOf(pod: Pod, port: number | string): number | undefined {
  return containersOf(pod.spec)
    .flatMap(({ ports = [] }) => ports)
    .find(({ name, containerPort }) => name === port || String(containerPort) === String(port))?.containerPort;
}

async function askHttp(
  cluster: Cluster,
  pods: readonly KubeObject[],
  http: NonNullable<ReadinessSignals["http"]>,
): Promise<string[]> {
  // Of several Deployments, perhaps only one has the endpoint.
  const declaring = pods.filter((pod) => portOf(pod, http.port) !== undefined);
  const answers = (declaring.length > 0 ? declaring : pods).map(async (pod) => {
    const { namespace, name } = pod.metadata;
    const target = `${http.scheme ?? "http"}:${name}:${portOf(pod, http.port) ?? http.port}`;
    try {
      await cluster.send({
        path: `/api/v1/namespaces/${namespace}/pods/${target}/proxy/${http.path.replace(/^\//, "")}`,
        accept: "*/*",
        probe: true,
      });
      return [];
    } catch (error) {
      if (!(error instanceof ApiError)) return [`${describe(pod)} doesn't answer ${http.path}: ${messageOf(error)}`];
      if (hasCode(error, 403) && error.message.includes("pods/proxy")) throw error;
      const said =
        typeof error.status === "string" || dig(error.status, "message")
          ? error.message
          : JSON.stringify(error.status).slice(0, 500);
      return [`${describe(pod)} answers ${http.path} with ${error.code}: ${said}`];
    }
  });
  return (await Promise.all(answers)).flat();
}

async function askPods(
  cluster: Cluster,
  record: ExtensionRecord,
  { http, podAnnotation }: ReadinessSignals,
): Promise<string[]> {
  const deployments = (await operatorDeployments(cluster, record)).filter((deployment) => deployment !== undefined);
  const podsByDeployment = await Promise.all(deployments.map((deployment) => podsOf(cluster, deployment)));
  // An evicted pod stays listed, and will never answer again.
  const pods = podsByDeployment.flat().filter((pod) => pod.status?.phase !== "Failed");
  const anyReady = (some: readonly KubeObject[] = []): boolean => some.some((pod) => isTrue(pod, "Ready"));
  if (!anyReady(pods)) return ["the operator has no ready pod"];
  const down = deployments.filter(
    (deployment, index) => deployment.spec?.replicas !== 0 && !anyReady(podsByDeployment[index]),
  );
  if (down.length > 0) return down.map((deployment) => `${describe(deployment)} has no ready pod`);
  const annotated = pods.flatMap((pod) => {
    const value = podAnnotation && pod.metadata.annotations?.[podAnnotation];
    return value === undefined ? [] : [`${describe(pod)} has the annotation ${podAnnotation}: "${value}"`];
  });
  return [...annotated, ...(http ? await askHttp(cluster, pods, http) : [])];
}

async function askResources(
  cluster: Cluster,
  record: ExtensionRecord,
  signal: NonNullable<ReadinessSignals["resource"]>,
): Promise<string[]> {
  const { apiVersion, kind, name, namespace, ...expectation } = signal;
  if (!(await cluster.resourceOf(signal))) return [`the cluster doesn't serve ${kind} of ${apiVersion}`];
  const objects = await cluster.list({ apiVersion, kind, namespace, fieldSelector: name && `metadata.name=${name}` });
  if (name !== undefined && objects.length === 0) return [`${kind} ${name} doesn't exist`];
  const equals =
    typeof expectation.equals === "string"
      ? expectation.equals.replaceAll("$installedVersion", record.installed?.version ?? "")
      : expectation.equals;
  const reasons = await Promise.all(
    objects.map((object) => unmet(object, { ...expectation, equals }, isOperand(object))),
  );
  return objects.flatMap((object, index) => (reasons[index] ? [`${describe(object)}: ${reasons[index]}`] : []));
}

export interface Verdict {
  readonly objections: readonly string[];
  readonly by?: "operator" | "override";
}

async function askOperatorCondition(cluster: Cluster, record: ExtensionRecord): Promise<Verdict | undefined> {
  const entry = record.inventory.find((item) => isOperatorCondition(item) && isOfInstalledBundle(item));
  return conditionVerdict(entry && (await cluster.get(entry)));
}

/** What an OperatorCondition says: `undefined` where nobody has set `Upgradeable`. */
export async function conditionVerdict(object: KubeObject | undefined): Promise<Verdict | undefined> {
  if (!object) return undefined;
  const upgradeable = (...path: string[]): unknown =>
    objectsAt(object, ...path).find(({ type }) => type === "Upgradeable");
  // Writing the spec moves the generation on, so only a condition in the status can be stale.
  const inSpec = upgradeable("spec", "overrides") ?? upgradeable("spec", "conditions");
  if (!inSpec && !upgradeable("status", "conditions")) return undefined;
  const reason = inSpec
    ? dig(inSpec, "status") !== "True" && conditionText(inSpec)
    : await unmet(object, { condition: "Upgradeable" });
  return {
    objections: reason ? [`${describe(object)}: ${reason}`] : [],
    by: upgradeable("spec", "overrides") ? "override" : "operator",
  };
}

/** Asks the installed operator. Throws only where we lack the permission to ask. */
export async function askOperator(
  cluster: Cluster,
  record: ExtensionRecord,
  signals: ReadinessSignals,
): Promise<Answer> {
  const orObjection = (error: unknown): string[] => {
    if (hasCode(error, 403)) throw error;
    return [`its answer can't be read: ${messageOf(error)}`];
  };
  const [condition, fromResources = []] = await Promise.all([
    askOperatorCondition(cluster, record).catch((error: unknown): Verdict => ({ objections: orObjection(error) })),
    signals.resource && askResources(cluster, record, signals.resource).catch(orObjection),
  ]);
  const declared = Boolean(signals.http ?? signals.podAnnotation ?? signals.resource);
  const usesCondition = condition?.by === "operator";
  // What a dead operator once said doesn't count. An override is an administrator's word, and needs no pod.
  const fromPods = declared || usesCondition ? await askPods(cluster, record, signals).catch(orObjection) : [];
  return {
    asked: declared || condition !== undefined,
    objections: [...(condition?.objections ?? []), ...fromResources, ...fromPods],
    usesCondition,
  };
}
