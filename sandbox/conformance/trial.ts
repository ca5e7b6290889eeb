import { defaultConfig, defaultNamespace } from "../../provider/bundle/config/schema.js";
import { readBundleDirectory } from "../../provider/bundle/load.js";
import { renderBundle } from "../../provider/bundle/render/render.js";
import { undeclaredInputs } from "../../provider/checks/pod-inputs.js";
import { messageOf, OlmError } from "../../provider/common/errors.js";
import { textAt } from "../../provider/common/json.js";
import {
  describe,
  groupKindOf,
  isBuiltIn,
  isCrd,
  keyOf,
  refOf,
  type KubeObject,
  type ObjectRef,
} from "../../provider/k8s/objects.js";
import type { PodInput } from "../../provider/k8s/pod-inputs.js";
import type { Cluster } from "../../provider/kube/cluster.js";
import { blockersOf } from "../../provider/model/findings.js";
import { isOperatorCondition } from "../../provider/model/operator-condition.js";
import { Driver } from "../driver.js";
import type { NewestBundle } from "./packages.js";

export interface Trial {
  readonly package: string;
  readonly version: string;
  /**
   * `ok with input`: it was given a placeholder for a Secret or ConfigMap that no installer could do without.
   * `defect`: it was refused for a fault of the bundle, which `detail` names. `FAILED`: the fault is ours, or unknown.
   */
  readonly result: "ok" | "ok with input" | "defect" | "FAILED";
  readonly objects: number;
  readonly detail: string;
}

/** The API server refuses an object as the bundle wrote it, or the bundle needs another cluster. */
const DEFECT =
  /API server rejects|can't be applied: .*(is invalid|failed to create typed patch)|needs (Kubernetes|the API)|its pods can't be created|InvalidImageName/i;

/** Lets trials run side by side, unless they share a key. */
export class Turns {
  private readonly last = new Map<string, Promise<unknown>>();

  take<T>(keys: readonly string[], work: () => Promise<T>): Promise<T> {
    const turn = Promise.allSettled(keys.map((key) => this.last.get(key) ?? Promise.resolve())).then(work);
    for (const key of keys) this.last.set(key, turn);
    return turn;
  }
}

export interface TrialContext {
  readonly cluster: Cluster;
  readonly turns: Turns;
  /** Bounds how many trials run at once. */
  readonly limit: <T>(work: () => Promise<T>) => Promise<T>;
  readonly timeoutSeconds: number;
  /** The keys of what the cluster held at the start. */
  readonly before: ReadonlySet<string>;
}

async function leftBehind({ cluster, before }: TrialContext, refs: readonly ObjectRef[]): Promise<string[]> {
  const { resources } = await cluster.discovery();
  const served = refs.filter((ref) => !before.has(keyOf(ref)) && resources.some(({ kind }) => kind === ref.kind));
  const live = await Promise.all(served.map((ref) => cluster.get(ref, { metadataOnly: true })));
  return live.filter((object) => object !== undefined).map(describe);
}

/** An optional object, such as a ServiceMonitor, fails if a neighbour takes its CRD away between plan and apply. */
function customKindsIn(objects: readonly KubeObject[]): string[] {
  return objects.flatMap((object) => {
    if (isCrd(object)) return `${textAt(object, "spec", "names", "kind")}.${textAt(object, "spec", "group")}`;
    return isBuiltIn(object) || isOperatorCondition(object) ? [] : groupKindOf(object);
  });
}

export function placeholderFor({ ref: { apiVersion, kind, name }, keys }: PodInput): KubeObject {
  const data = Object.fromEntries(keys.map((key) => [key, "conformance-placeholder"]));
  return { apiVersion, kind, metadata: { name }, [kind === "Secret" ? "stringData" : "data"]: data };
}

/** Installs a bundle, removes it, and looks for what is left. */
export async function tryBundle(context: TrialContext, { folder, directory }: NewestBundle): Promise<Trial> {
  const bundle = await readBundleDirectory(directory).catch((error: unknown) => error as Error);
  if (bundle instanceof Error)
    return {
      package: folder,
      version: "?",
      objects: 0,
      result: bundle instanceof OlmError ? "defect" : "FAILED",
      detail: bundle.message,
    };
  const namespace = defaultNamespace(bundle);
  const config = defaultConfig(bundle, namespace);
  const { objects, findings, certificates } = renderBundle(bundle, { namespace, config });
  const base = { package: bundle.package, version: bundle.version, objects: 0 };
  if (blockersOf(findings).length > 0) return { ...base, result: "defect", detail: blockersOf(findings).join(" ") };

  const inputs = undeclaredInputs(objects).filter(
    ({ ref }) => ref.kind !== "ServiceAccount" && !certificates.some(({ secretName }) => secretName === ref.name),
  );
  const prerequisites = inputs.map((input) => ({ object: placeholderFor(input) }));
  const refs = objects.map(refOf);
  const trial = async (): Promise<Trial> => {
    const driver = new Driver(context.cluster, bundle.package);
    const installed = await driver
      .up({
        bundle: { directory },
        config,
        prerequisites,
        force: ["dependencies"],
        timeoutSeconds: context.timeoutSeconds,
      })
      .catch(messageOf);
    const inventory = typeof installed === "string" ? [] : installed.inventory;
    const left = await driver.destroy().then(
      () => leftBehind(context, [...refs, ...inventory]),
      (error: unknown) => [messageOf(error)],
    );
    if (left.length > 0)
      return { ...base, result: "FAILED", detail: `Left behind: ${[...new Set(left), ...driver.warnings].join("; ")}` };
    if (typeof installed === "string")
      return { ...base, result: DEFECT.test(installed) ? "defect" : "FAILED", detail: installed };
    const given = inputs.map(({ ref }) => describe(ref)).join(", ");
    return {
      ...base,
      objects: inventory.length,
      result: given ? "ok with input" : "ok",
      detail: given && `Its pods need ${given}, which the bundle leaves to its user.`,
    };
  };
  return context.turns.take([bundle.package, ...refs.map(keyOf), ...customKindsIn(objects)], () =>
    context.limit(trial),
  );
}
