import { allFinished } from "../common/async.js";
import { messageOf, OlmError } from "../common/errors.js";
import { digestOf, fingerprint } from "../common/fingerprint.js";
import { mapLeaves } from "../common/json.js";
import { hasUnknowns, UNKNOWN } from "../common/unknown.js";
import { servedVersions } from "../crd/crd.js";
import { withEncodedData } from "../k8s/apply-quirks.js";
import { gvkText, isCrd, keyOf, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { Secrets } from "../k8s/secrets.js";
import type { Crd } from "../k8s/types.js";
import type { ApiResource } from "../kube/discovery.js";
import { hasErrors, type Finding } from "../model/findings.js";
import {
  generatedIn,
  pemIn,
  placeholdersIn,
  withDecodedData,
  withGenerated,
  type GeneratedValue,
  type Scalar,
} from "../model/generated.js";
import { Annotation, withAnnotations } from "../model/marks.js";
import type { Chart } from "./chart.js";
import {
  byId,
  differingBesidePlaceholders,
  differingLeaves,
  LONG_ENOUGH,
  whereDifferent,
  withPlaceholders,
  withStableNames,
} from "./differences.js";
import { withHashesMarked } from "./hashes.js";
import { helmTemplate, TemplateError, type Templated, type TemplateRequest } from "./helm.js";
import { answerTo, withLookups, type Answer, type Looked, type OwnObjects, type RenderTarget } from "./lookups.js";
import { CachedRender } from "./render-cache.js";
import { checkValues } from "./values.js";
import { ACTION, isTemplate, longAgo, scrambled, unhashed, withCapabilities } from "./variations.js";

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

export interface ChartRender {
  readonly objects: readonly Templated[];
  readonly generated: readonly GeneratedValue[];
  /** The leaves that are made from a secret. */
  readonly secretLeaves: readonly Scalar[];
  readonly findings?: readonly Finding[];
}

const CHANCE =
  /\b(rand(Alpha|AlphaNum|Ascii|Bytes|Int|Numeric)|gen(CA|PrivateKey|SelfSignedCert|SignedCert)\w*|uuidv4|now|htpasswd|bcrypt|shuffle|encryptAES)\b/;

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

function namesIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [...(Array.isArray(value) ? [] : [key]), ...namesIn(item)]);
}

/** Names and keys are never masked. One that stays when the secrets are scrambled only looks like a secret. */
function refuseSecretNames(render: readonly Templated[], ofSecrets: readonly Templated[], secrets: Secrets): void {
  const all = (object: KubeObject): unknown[] => [object.metadata.name, object.metadata.namespace, ...namesIn(object)];
  const fixed = new Set(ofSecrets.flatMap(({ object }) => all(object)));
  const found = render.find(({ object }) => all(object).some((name) => !fixed.has(name) && secrets.areIn(name)));
  if (found)
    throw new OlmError(
      `It puts a secret of config in the name or a key of a ${found.object.kind}, and those can't be secret. If that value isn't secret, wrap it in pulumi.unsecret.`,
    );
}

/** The renders of one chart for one request. */
class Renders {
  private readonly parsed = new Map<string, KubeObject[]>();
  /** The text of every template action. */
  private readonly actions: string;
  private readonly plain: TemplateRequest;
  /** With the APIs that the chart itself brings, once those are known. */
  private target?: RenderTarget;
  /** What `lookup` has found, by path. */
  readonly found = new Map<string, Promise<Answer>>();

  constructor(
    private readonly chart: Chart,
    private readonly request: ChartRequest,
  ) {
    const { config: values, releaseName, namespace, isUpgrade } = request;
    const texts = [...chart.files].flatMap(([path, bytes]) => (isTemplate(path) ? bytes.toString() : []));
    this.actions = [...texts, JSON.stringify(values ?? {})]
      .flatMap((text) => text.match(ACTION) ?? [])
      .filter((action) => !/^\{\{-?\s*\/\*[^]*\*\/\s*-?\}\}$/.test(action))
      .join("\n");
    this.plain = { files: chart.files, values, releaseName, namespace, isUpgrade };
    this.target = request.target;
  }

  get asksForApis(): boolean {
    return this.actions.includes("APIVersions");
  }

  get looksUp(): boolean {
    return this.target !== undefined && /\blookup\s/.test(this.actions);
  }

  private render(change: (request: TemplateRequest) => TemplateRequest = (same) => same): Promise<Templated[]> {
    const { plain, target } = this;
    return helmTemplate(
      change(target ? withCapabilities(plain, target.kubeVersion, target.resources) : plain),
      this.parsed,
    );
  }

  private withValues(change: (leaf: unknown) => unknown): (request: TemplateRequest) => TemplateRequest {
    return (request) => ({ ...request, values: mapLeaves(request.values, change) });
  }

  private scramblingSecrets(): (request: TemplateRequest) => TemplateRequest {
    return this.withValues((leaf) => (this.request.secrets.areIn(leaf) ? scrambled(leaf) : leaf));
  }

  /** A chart that asks for its own API must get the answer that the next run will give. Tells whether that is news. */
  private learnApis(objects: readonly Templated[]): boolean {
    const { target } = this;
    const known = new Set(target?.resources.map(gvkText));
    const own = apisOf(objects).filter((api) => !known.has(gvkText(api)));
    if (target) this.target = { ...target, resources: [...target.resources, ...own] };
    return target !== undefined && own.some(({ group }) => this.actions.includes(`APIVersions.Has "${group}/`));
  }

  /** Helm's words may quote a value in any spelling, so they are taken from a render with other secrets. */
  private async withoutSecrets(error: unknown): Promise<never> {
    if (!(error instanceof TemplateError) || !this.request.secrets.areIn(this.request.config)) throw error;
    await this.render(this.scramblingSecrets()).catch((other: unknown) => {
      if (messageOf(other) === error.message) throw error;
    });
    const place = /[\w./-]+\.(?:ya?ml|tpl|txt)(:\d+)*/.exec(error.message)?.[0] ?? "a template";
    throw new TemplateError(
      `${place} fails on a secret value of config. Its words are left out, as they may repeat it.`,
    );
  }

  all(): Promise<ChartRender> {
    return (this.looksUp ? this.withLookups() : this.withoutServer((same) => same)).catch((error: unknown) =>
      this.withoutSecrets(error),
    );
  }

  /** The objects with placeholders, and what is made from secrets and unknown values. `base` changes every render. */
  private async withoutServer(base: (request: TemplateRequest) => TemplateRequest): Promise<ChartRender> {
    const { config, secrets, namespace, releaseName } = this.request;
    const varying = (change: (request: TemplateRequest) => TemplateRequest): Promise<Templated[]> =>
      this.render((request) => change(base(request)));
    const [one, two, ofSecrets, ofUnknowns] = await allFinished([
      this.render(base),
      CHANCE.test(this.actions) ? varying(longAgo) : Promise.resolve(undefined),
      secrets.areIn(config) ? varying(this.scramblingSecrets()).catch(() => []) : Promise.resolve(undefined),
      hasUnknowns(config)
        ? varying(this.withValues((leaf) => (leaf === UNKNOWN ? scrambled(leaf) : leaf)))
        : Promise.resolve(undefined),
    ]);
    const first = one as Templated[];
    if (this.learnApis(first)) return this.withoutServer(base);
    const seed = this.chart.digest;
    const stable = two ? withStableNames(first, two, seed) : first;
    const { masked, values } = two
      ? withPlaceholders(stable, withStableNames(two, first, seed))
      : { masked: first, values: [] };
    const byChance = new Set(two ? differingLeaves(first, two) : []);
    const madeFrom = (other: readonly Templated[] | undefined): Scalar[] =>
      other ? differingLeaves(first, other).filter((leaf) => !byChance.has(leaf)) : [];
    const unknowns = new Set<unknown>(madeFrom(ofUnknowns));
    if (ofSecrets?.length === 0)
      throw new OlmError(
        "The chart refuses any other text in the place of a secret of config, so we can't tell what it makes of that. Give it a Secret's name instead, and put that Secret in prerequisites.",
      );
    if (ofSecrets) refuseSecretNames(first, ofSecrets, secrets);
    const plainTexts = values.some((value) => String(value).includes("$2a$"))
      ? await allFinished([varying(unhashed), varying(unhashed)])
      : [];
    const { marked, hashes } = await withHashesMarked(masked, first, plainTexts, `${namespace}/${releaseName}`);
    return {
      objects:
        unknowns.size === 0
          ? marked
          : marked.map(({ id, object }) => ({
              id,
              object: mapLeaves(object, (leaf) => (unknowns.has(leaf) ? UNKNOWN : leaf)),
            })),
      generated: values.map((value) => ({
        value,
        ...(pemIn(value) && { isCertificate: true, renewed: value }),
        ...(hashes.some((hash) => String(value).includes(hash)) && { isHash: true }),
      })),
      secretLeaves: [...madeFrom(ofSecrets), ...(ofSecrets ? differingBesidePlaceholders(masked, ofSecrets) : [])],
    };
  }

  /**
   * A chart often looks its own Secret up, and generates only what that lacks. So the renders that find what is generated
   * see no cluster, and their placeholders go into the render that does.
   */
  private async withLookups(): Promise<ChartRender> {
    const failing = (error: unknown): undefined => {
      if (!(error instanceof TemplateError)) throw error;
    };
    const refsIn = (render?: ChartRender): ObjectRef[] =>
      (render?.objects ?? []).map(({ object }) => ({ namespace: this.request.namespace, ...refOf(object) }));
    const serving = (own: OwnObjects, isUpgrade: boolean): Promise<Looked<ChartRender>> =>
      withLookups(
        () => this.target as RenderTarget,
        own,
        (server) => this.withoutServer((request) => ({ ...request, server, isUpgrade })),
      );
    const offline = await this.withoutServer((request) => ({ ...request, isUpgrade: false })).catch(failing);
    const { result, secrets, asked } = await serving({ refs: refsIn(offline) }, this.request.isUpgrade);
    // Helm also reads each of the chart's own objects, which changes no render.
    const kinds = [...this.actions.matchAll(/\blookup\s+(?:"[^"]*"\s+"(\w+)")?/g)].map(([, kind]) => kind);
    const plurals = this.target?.resources.flatMap(({ kind, plural }) => (kinds.includes(kind) ? plural : [])) ?? [];
    for (const [path, answer] of asked)
      if (
        kinds.includes(undefined) ||
        path
          .split("/")
          .slice(-2)
          .some((part) => plurals.includes(part))
      )
        this.found.set(path, answer);
    // A chart that fails unless it finds others' objects is blind only to its own.
    const blind = offline ?? (await serving({ refs: refsIn(result), areHidden: true }, false).catch(failing))?.result;
    const merged = blind?.generated.length ? withBlindPlaceholders(result, blind) : result;
    const own = new Set(refsIn(result).map(keyOf));
    const texts = secrets.flatMap((secret) =>
      [secret.data, withDecodedData(secret).stringData].flatMap((data) => Object.values(data ?? {}).map(String)),
    );
    const isForeign = secrets.some((secret) => !own.has(keyOf(secret)));
    // Whatever the cluster's answers have changed may come from another's Secret.
    const looked = differingLeaves(
      merged.objects.filter(({ object }) => object.kind !== "Secret"),
      offline?.objects ?? [],
    ).filter(
      (leaf) =>
        typeof leaf === "string" &&
        placeholdersIn(leaf).length === 0 &&
        (isForeign || texts.some((text) => text.length >= LONG_ENOUGH && leaf.includes(text))),
    );
    return { ...merged, secretLeaves: [...merged.secretLeaves, ...looked] };
  }
}

/** `seeing` with the placeholders that only `blind` has. Their values are those that the chart has looked up. */
function withBlindPlaceholders(seeing: ChartRender, blind: ChartRender): ChartRender {
  const templates = byId(blind.objects);
  const generated = [...blind.generated];
  const objects = seeing.objects.map(({ id, object: masked }) => {
    const [template, object] = [
      templates.get(id),
      withGenerated(
        masked,
        seeing.generated.map(({ value }) => value),
      ),
    ];
    if (!template || placeholdersIn(template).length === 0) return { id, object };
    const found = new Map(generatedIn(template, withEncodedData(object)));
    for (const [index, value] of found) generated[index] = { ...generated[index], value };
    // A value that the chart has looked up stays, even if it has another shape than a new one would.
    const merged = whereDifferent(withDecodedData(object), template, (leaf, other) => {
      const indices = placeholdersIn(other);
      return indices.length > 0 && (leaf === "" || indices.every((index) => found.has(index))) ? other : leaf;
    });
    const hashed = template.metadata.annotations?.[Annotation.hashed];
    return { id, object: hashed ? withAnnotations(merged, { [Annotation.hashed]: hashed }) : merged };
  });
  const secretLeaves = [
    ...seeing.secretLeaves,
    ...blind.secretLeaves.filter((leaf) => placeholdersIn(leaf).length > 0),
  ];
  return { ...seeing, objects, generated, secretLeaves };
}

/** Renders a chart with Helm. One whose inputs are as before comes from the cache. Throws `OlmError`. */
export async function renderChart(chart: Chart, request: ChartRequest): Promise<ChartRender> {
  const { config, releaseName, namespace, isUpgrade, target, secrets, isPreview } = request;
  const renders = new Renders(chart, request);
  const inputs = [
    chart.digest,
    config,
    secrets.within(config).list(),
    releaseName,
    namespace,
    isUpgrade,
    target?.kubeVersion,
    (renders.asksForApis || renders.looksUp) && target?.resources.map(gvkText).sort(),
  ];
  const key = await fingerprint(inputs, secrets.areIn(config) ? "render" : undefined);
  const pathsAsked = new CachedRender<string[]>(`${key} paths`);
  // The answers may hold Secrets, so only who has them too can decrypt the render.
  const cacheFor = async (answers: Iterable<Promise<Answer>>): Promise<CachedRender<ChartRender>> =>
    new CachedRender(`${key} ${digestOf(await Promise.all(answers))}`);
  const paths = renders.looksUp ? await pathsAsked.read() : [];
  const cached =
    paths && (await (await cacheFor(paths.flatMap((path) => (target ? answerTo(target.cluster, path) : [])))).read());
  if (cached && (isPreview || cached.generated.length === 0)) return cached;
  const findings = await checkValues(chart, config);
  if (hasErrors(findings)) return { objects: [], generated: [], secretLeaves: [], findings };
  const rendered = { ...(await renders.all()), findings };
  if (renders.looksUp) await pathsAsked.write([...renders.found.keys()]);
  const cache = await cacheFor(renders.found.values());
  // Two installations must never share a password.
  await cache.write({
    ...rendered,
    generated: rendered.generated.map(({ isCertificate, isHash }) => ({ isCertificate, isHash })),
  });
  return rendered;
}
