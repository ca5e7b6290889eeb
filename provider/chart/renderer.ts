import { messageOf } from "../common/errors.js";
import { servedVersions } from "../crd/crd.js";
import { gvkText, isCrd, type KubeObject } from "../k8s/objects.js";
import { Secrets } from "../k8s/secrets.js";
import type { Crd } from "../k8s/types.js";
import type { ApiResource } from "../kube/discovery.js";
import type { Chart } from "./chart.js";
import { helmTemplate, TemplateError, type Templated } from "./helm.js";
import { Lookups, type OwnObjects, type RenderTarget } from "./lookups.js";
import { Templates } from "./templates.js";
import { scrambling, withCapabilities, type Variation } from "./variations.js";

export interface ChartRequest {
  readonly config: unknown;
  readonly releaseName: string;
  readonly namespace: string;
  readonly isUpgrade: boolean;
  /** Unset where no cluster is known. */
  readonly target?: RenderTarget;
  /** Learns what the chart makes of the secrets among `config`. */
  readonly secrets: Secrets;
  /** A preview needs no generated value. */
  readonly isPreview: boolean;
}

/** One run of Helm for a request, with one thing varied or none. */
export type Render = (variation?: Variation) => Promise<Templated[]>;

function apisOf(objects: readonly Templated[]): ApiResource[] {
  return objects.flatMap(({ object }) => {
    const { group, names, scope } = isCrd(object) ? ((object as Partial<Crd>).spec ?? {}) : {};
    if (!group || !names) return [];
    return servedVersions(object).map((version) => ({
      group,
      version,
      kind: names.kind,
      plural: names.plural,
      namespaced: scope !== "Cluster",
      verbs: ["get", "list"],
    }));
  });
}

/** Runs Helm for one chart and request. */
export class Renderer {
  private readonly parsed = new Map<string, KubeObject[]>();
  /** With the APIs that the chart itself brings, once those are known. */
  private target?: RenderTarget;

  constructor(
    readonly chart: Chart,
    readonly templates: Templates,
    readonly request: ChartRequest,
  ) {
    this.target = request.target;
  }

  /** `lookup` finds nothing, unless `seeing` is given. */
  as(isUpgrade: boolean, seeing?: OwnObjects & { readonly lookups: Lookups }): Render {
    return (variation = (same) => same) => {
      const [{ config: values, releaseName, namespace }, { target }] = [this.request, this];
      const plain = { files: this.chart.files, values, releaseName, namespace, isUpgrade };
      const varied = variation(target ? withCapabilities(plain, target) : plain);
      const run = (server?: string): Promise<Templated[]> => helmTemplate({ ...varied, server }, this.parsed);
      return target && seeing ? seeing.lookups.serving(target, seeing, run) : run();
    };
  }

  /** A chart that asks for its own API must get the answer that the next run will give. Tells whether that is news. */
  learnApis(objects: readonly Templated[]): boolean {
    const { target, templates } = this;
    if (!target) return false;
    const known = new Set(target.resources.map(gvkText));
    const own = apisOf(objects).filter((api) => !known.has(gvkText(api)));
    this.target = { ...target, resources: [...target.resources, ...own] };
    return own.some((api) => templates.mayAskFor(api) && templates.mentions(`"${api.group}/`));
  }

  /** Helm's words may quote a value in any spelling, so they are taken from a render with other secrets. */
  async withoutSecrets(error: unknown): Promise<never> {
    const { config, secrets, isUpgrade } = this.request;
    if (!(error instanceof TemplateError) || !secrets.areIn(config)) throw error;
    await this.as(isUpgrade)(scrambling((leaf) => secrets.areIn(leaf))).catch((other: unknown) => {
      if (messageOf(other) === error.message) throw error;
    });
    const place = /[\w./-]+\.(?:ya?ml|tpl|txt)(:\d+)*/.exec(error.message)?.[0] ?? "a template";
    throw new TemplateError(
      `${place} fails on a secret value of config. Its words are left out, as they may repeat it.`,
    );
  }
}
