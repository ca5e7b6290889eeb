import { manifestsIn } from "../bundle/content.js";
import { queueOf } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { printableJson } from "../common/printable.js";
import { runProgram } from "../common/subprocess.js";
import { parseYamlDocuments } from "../common/yaml.js";
import type { KubeObject } from "../k8s/objects.js";
import { archiveOf, type ChartFiles } from "./files.js";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";

const TIMEOUT = 120_000;
/** A process takes about 100 MB, and a program may declare a hundred charts at once. */
const inTurn = queueOf(4 * availableParallelism());
const HOW_TO_GET = "A chart needs helm 3.17 or later on PATH: see https://helm.sh/docs/intro/install/.";

export interface TemplateRequest {
  readonly files: ChartFiles;
  readonly values: unknown;
  readonly releaseName: string;
  readonly namespace: string;
  readonly isUpgrade?: boolean;
  readonly kubeVersion?: string;
  readonly apiVersions?: readonly string[];
  /** The API server for `lookup`. Without one it finds nothing. */
  readonly server?: string;
}

/** One object of Helm's output. */
export interface Templated {
  /** Its file, and its place among that file's objects: the same in every render. */
  readonly id: string;
  readonly object: KubeObject;
}

export class TemplateError extends OlmError {}

export function unlessTemplateFails(error: unknown): undefined {
  if (!(error instanceof TemplateError)) throw error;
}

/** `parsed` lets several renders of a chart share the objects that are alike in them, such as its CRDs. */
function objectsIn(output: string, parsed: Map<string, KubeObject[]>): Templated[] {
  const counts = new Map<string, number>();
  let source = "";
  return `\n${output}`.split(/\n---[ \t]*\r?(?=\n)/).flatMap((text) => {
    source = /^\n# Source: (.*)/.exec(text)?.[1] ?? source;
    const objects =
      parsed.get(text) ??
      parseYamlDocuments(text, source).flatMap((document) => manifestsIn(document, source) as KubeObject[]);
    parsed.set(text, objects);
    return objects.map((object) => {
      const place = `${source} ${object.kind}`;
      counts.set(place, (counts.get(place) ?? 0) + 1);
      return { id: `${place} ${counts.get(place)}`, object };
    });
  });
}

function kubeconfigFor(server = "http://127.0.0.1:1"): string {
  const contexts = [{ name: "own", context: { cluster: "own" } }];
  const clusters = [{ name: "own", cluster: { server } }];
  return JSON.stringify({ apiVersion: "v1", kind: "Config", "current-context": "own", contexts, clusters });
}

/** Has nothing of this machine's Helm or Kubernetes settings. */
function environmentIn(home: string): NodeJS.ProcessEnv {
  const { PATH, PATHEXT, SystemRoot, HOME } = process.env;
  const helm = { HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home, HELM_DATA_HOME: home };
  const kube = { KUBECACHEDIR: home, KUBECONFIG: join(home, "kubeconfig") };
  // Helm ends within a second, so most of its garbage collection is wasted.
  return { PATH, PATHEXT, SystemRoot, HOME, ...helm, ...kube, TZ: "UTC", GOGC: "400" };
}

async function outputOf(request: TemplateRequest): Promise<string> {
  const { files, values = {}, releaseName, namespace, isUpgrade, kubeVersion, apiVersions = [], server } = request;
  const home = await mkdtemp(join(tmpdir(), "pulumi-olm-helm-"));
  try {
    await writeFile(join(home, "chart.tgz"), await archiveOf(files));
    await writeFile(join(home, "kubeconfig"), kubeconfigFor(server), { mode: 0o600 });
    const args = [
      ...["template", `--namespace=${namespace}`, "--values=-", "--include-crds", "--skip-tests"],
      // The second flag came with Helm 3.17, so an older one refuses it.
      ...["--skip-schema-validation", "--take-ownership"],
      ...(isUpgrade ? ["--is-upgrade"] : []),
      ...(kubeVersion ? [`--kube-version=${kubeVersion}`] : []),
      ...(apiVersions.length > 0 ? [`--api-versions=${apiVersions.join()}`] : []),
      ...(server ? ["--dry-run=server", "--disable-openapi-validation", "--qps=1000", "--burst-limit=1000"] : []),
      ...["--", releaseName, join(home, "chart.tgz")],
    ];
    const [env, input] = [environmentIn(home), printableJson(JSON.stringify(values))];
    const { stdout, stderr, failure, notFound } = await runProgram("helm", args, { env, input, timeoutMs: TIMEOUT });
    if (notFound || /unknown flag/.test(stderr)) throw new OlmError(HOW_TO_GET);
    const words = /(?:^|\n)Error: ([^]*)/.exec(stderr)?.[1]?.replace(/Use --debug.*/, "");
    if (failure) throw new TemplateError((words ?? `helm failed: ${failure}`).trim());
    return stdout;
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}

/** Runs `helm template` on a copy of the files. The values go through its standard input. */
export async function helmTemplate(request: TemplateRequest, parsed: Map<string, KubeObject[]>): Promise<Templated[]> {
  return objectsIn(await inTurn(() => outputOf(request)), parsed);
}
