import { manifestsIn } from "../bundle/content.js";
import { OlmError } from "../common/errors.js";
import { printableJson } from "../common/printable.js";
import { runProgram } from "../common/subprocess.js";
import { parseYamlDocuments } from "../common/yaml.js";
import type { KubeObject } from "../k8s/objects.js";
import type { ChartFiles } from "./files.js";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const TIMEOUT = 120_000;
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

/**
 * Runs `helm template` on a copy of the files, with nothing of this machine's Helm or Kubernetes settings. The values go
 * through its standard input.
 */
export async function helmTemplate(
  request: TemplateRequest,
  parsed = new Map<string, KubeObject[]>(),
): Promise<Templated[]> {
  const { files, values = {}, releaseName, namespace, isUpgrade, kubeVersion, apiVersions = [], server } = request;
  const home = await mkdtemp(join(tmpdir(), "pulumi-olm-helm-"));
  try {
    const paths = [...files.keys()].map((path) => join(home, "chart", path));
    for (const folder of new Set(paths.map(dirname))) await mkdir(folder, { recursive: true });
    await Promise.all([...files.values()].map((bytes, at) => writeFile(paths[at] as string, bytes)));
    const kubeconfig = {
      "current-context": "own",
      contexts: [{ name: "own", context: { cluster: "own" } }],
      clusters: [{ name: "own", cluster: { server: server ?? "http://127.0.0.1:1" } }],
    };
    await writeFile(join(home, "kubeconfig"), JSON.stringify({ apiVersion: "v1", kind: "Config", ...kubeconfig }), {
      mode: 0o600,
    });
    const args = [
      ...["template", `--namespace=${namespace}`, "--values=-", "--include-crds", "--skip-tests"],
      // The second flag came with Helm 3.17, so an older one refuses it.
      ...["--skip-schema-validation", "--take-ownership"],
      ...(isUpgrade ? ["--is-upgrade"] : []),
      ...(kubeVersion ? [`--kube-version=${kubeVersion}`] : []),
      ...(apiVersions.length > 0 ? [`--api-versions=${apiVersions.join()}`] : []),
      ...(server ? ["--dry-run=server", "--disable-openapi-validation", "--qps=1000", "--burst-limit=1000"] : []),
      ...["--", releaseName, join(home, "chart")],
    ];
    const { PATH, PATHEXT, SystemRoot } = process.env;
    const homes = Object.fromEntries(["CACHE", "CONFIG", "DATA"].map((name) => [`HELM_${name}_HOME`, home]));
    const env = {
      PATH,
      PATHEXT,
      SystemRoot,
      HOME: process.env.HOME,
      ...homes,
      KUBECACHEDIR: home,
      KUBECONFIG: join(home, "kubeconfig"),
      TZ: "UTC",
    };
    const input = printableJson(JSON.stringify(values));
    const { stdout, stderr, failure, notFound } = await runProgram("helm", args, { env, input, timeoutMs: TIMEOUT });
    if (notFound || /unknown flag/.test(stderr)) throw new OlmError(HOW_TO_GET);
    const words = /(?:^|\n)Error: ([^]*)/.exec(stderr)?.[1]?.replace(/Use --debug.*/, "");
    if (failure) throw new TemplateError((words ?? `helm failed: ${failure}`).trim());
    return objectsIn(stdout, parsed);
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}
