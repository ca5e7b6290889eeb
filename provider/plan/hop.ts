import type { RenderOptions } from "../bundle/model.js";
import { isObject } from "../common/json.js";
import { hasUnknowns, withoutUnknowns } from "../common/unknown.js";
import type { RenderResult } from "../formats/installable.js";
import { apiPropertiesOf, inPlace } from "../formats/plain-objects.js";
import { isNamespace } from "../k8s/kinds.js";
import { mergePatch } from "../k8s/merge.js";
import { describe, gvkText, isCrd, keyOf, type KubeObject } from "../k8s/objects.js";
import type { Secrets } from "../k8s/secrets.js";
import type { Declared, Hop } from "../model/change.js";
import { blocker, errorsOf, note, warning, type Finding } from "../model/findings.js";
import { withApis } from "../model/properties.js";
import { withoutRepeatedKeys } from "../model/repeated-keys.js";
import { readinessShape } from "../observe/readiness.js";
import { compareVersions, meetsKubeVersion, providedApis } from "../resolve/index.js";
import type { HopContext } from "./context.js";
import { declaredKeysOf } from "./declared-keys.js";
import { expectationOf, renderOptionsOf, type ExtensionOptions } from "./options.js";
import { postRender, type PostRendered } from "./post-render.js";
import { kindRefusal } from "./scope.js";
import type { Stop } from "./selection.js";

export interface RenderedHop {
  readonly hop: Hop;
  readonly findings: readonly Finding[];
  readonly postRendered?: PostRendered;
}

function withNeededWatch({ bundle }: Stop, config: unknown, namespace: string): unknown {
  const needed = bundle.defaultConfig(namespace);
  const given = isObject(config) ? config : {};
  return !needed || "watchNamespace" in given || "watchNamespaces" in given ? config : { ...needed, ...given };
}

/** Pruning a Namespace that the extension still lives in would take the operator with it. */
function droppedNamespaces(given: readonly KubeObject[], result: readonly KubeObject[], own: string): Finding[] {
  const inUse = new Set([own, ...result.map(({ metadata }) => metadata.namespace)]);
  const kept = new Set(result.map(keyOf));
  return given
    .filter((object) => isNamespace(object) && inUse.has(object.metadata.name) && !kept.has(keyOf(object)))
    .map((object) =>
      blocker(
        "post-render-invalid",
        `postRender leaves out ${describe(object)}, which the extension needs. Keep it: one that exists already is left as it is. To move the operator, set namespace.`,
      ),
    );
}

/** Whether the cluster serves an API, or will once the extensions in `dependsOn` are installed. */
function servesOf({ facts, planned = [] }: HopContext): RenderOptions["serves"] {
  const coming = new Set(planned.flatMap(({ properties }) => providedApis(properties).map(gvkText)));
  return facts && ((api) => facts.discovery.find(api) !== undefined || coming.has(gvkText(api)));
}

type Rendering = RenderResult & Pick<RenderedHop, "postRendered">;

async function render(step: Stop, context: HopContext, options: ExtensionOptions): Promise<Rendering> {
  const { selection, namespace, facts, secrets, record } = context;
  const { request, running } = selection;
  const about = { package: request.package, version: step.release.version, namespace };
  let postRendered: PostRendered | undefined;
  const change: RenderOptions["postRender"] = (given) => {
    postRendered = postRender(options.postRender ?? [], given, about, facts?.discovery);
    const { objects, findings } = postRendered;
    return { objects, findings: [...findings, ...droppedNamespaces(given, objects, namespace)] };
  };
  const rendered = await step.bundle.render({
    ...renderOptionsOf(options, namespace),
    postRender: options.postRender && change,
    serves: servesOf(context),
    facts,
    secrets,
    isPreview: context.preview,
    from: record?.installed,
    adopted: running?.helm && {
      releaseName: running.helm.name,
      isUpgrade: running.differs || running.helm.revision > 1,
    },
  });
  return { ...rendered, postRendered };
}

function chosenWatch(name: string, config: unknown): Finding[] {
  return Object.entries(isObject(config) ? config : {})
    .filter(([key]) => key.startsWith("watchNamespace"))
    .map(([key, value]) => {
      const text = `${name} can't watch all namespaces, so the set gives it ${key}: ${JSON.stringify(value)}. List it in extensions to choose another.`;
      return note("watch-namespace-chosen", text);
    });
}

/** Renders a version. Where that fails, tries without what a preview doesn't know, or else says what is at fault. */
async function renderExplained(step: Stop, context: HopContext): Promise<Rendering> {
  const { selection, options, namespace, record } = context;
  const [name, installed] = [selection.request.package, record?.installed];
  // A dependency gets a `watchNamespace` where it needs one, as its user never asked for it.
  const config = selection.reasons.length > 0 ? withNeededWatch(step, options.config, namespace) : options.config;
  const led = (leads: Finding[], all: Rendering): Rendering => ({ ...all, findings: [...leads, ...all.findings] });
  const rendered = await render(step, context, { ...options, config });
  const problems = errorsOf(rendered.findings);
  if (problems.length === 0) return led(config === options.config ? [] : chosenWatch(name, config), rendered);

  const asked = { ...renderOptionsOf(options, namespace), config };
  if (hasUnknowns(asked)) {
    // A placeholder is text, and may stand where a list or a namespace belongs.
    const { config: knownConfig, patches } = withoutUnknowns(asked);
    const known = { patches, config: hasUnknowns(config) ? withNeededWatch(step, knownConfig, namespace) : config };
    const text = "Some of config or patches isn't known yet, so this preview leaves it out and is tentative.";
    return led([warning("preview-tentative-config", text)], await render(step, context, { ...options, ...known }));
  }
  const isPostRenderAtFault = problems.some(({ code }) => code === "post-render-invalid");
  // Edited files keep their version, so there is no other to stay with.
  if (!installed || compareVersions(installed, step.release) === 0 || isPostRenderAtFault) return rendered;
  const plain = { ...options, config: step.bundle.defaultConfig(namespace), postRender: undefined };
  const isConfigAtFault = errorsOf((await render(step, context, plain)).findings).length < problems.length;
  const [cause, fix] = isConfigAtFault
    ? ["the present config isn't valid for", `Correct it as follows. If it suits ${installed.version}, you can also`]
    : ["of problems in", "Resolve them, or"];
  const move = compareVersions(step.release, installed) < 0 ? "downgrade" : "upgrade";
  const lead = `The ${move} of ${name} from ${installed.version} is blocked, because ${cause} ${step.release.version}. ${fix} stay with version: "${installed.version}".`;
  return led([blocker("upgrade-blocked", lead)], rendered);
}

function clusterRequirements({ bundle, release }: Stop, context: HopContext): Finding[] {
  const { facts, record, selection } = context;
  if (!facts || record?.installed?.digest === release.digest) return [];
  const findings: Finding[] = [];
  if (selection.fixed && bundle.minKubeVersion && !meetsKubeVersion(bundle.minKubeVersion, facts.kubeVersion)) {
    const text = `${release.name} needs Kubernetes ${bundle.minKubeVersion}, and the cluster runs ${facts.kubeVersion}. Upgrade the cluster, or choose an older version.`;
    findings.push(blocker("kubernetes-too-old", text));
  }
  for (const api of bundle.nativeApis.filter((each) => !servesOf(context)?.(each))) {
    const text = `${release.name} needs the API ${gvkText(api)}, which the cluster doesn't serve. Install what provides it first.`;
    findings.push({ ...blocker("required-api-missing", text), curable: true });
  }
  return findings;
}

function addPrerequisites(
  declared: Map<string, Declared>,
  { options, namespace, facts, secrets }: HopContext,
): { placed: KubeObject[]; findings: Finding[] } {
  const prerequisites = options.prerequisites ?? [];
  const crds = [...[...declared.values()].map(({ object }) => object), ...prerequisites.map(({ object }) => object)];
  const seen = new Set<string>();
  const placed: KubeObject[] = [];
  const { objects, findings } = withoutRepeatedKeys(prerequisites.map(({ object }) => object));
  const refusals = prerequisites.flatMap(({ createOnly, waitFor }, index) => {
    const object = inPlace(objects[index] as KubeObject, crds, { namespace, facts });
    const key = keyOf(object);
    placed.push(object);
    const shipped = declared.get(key);
    const refusal = seen.has(key)
      ? "it is listed twice. Keep one."
      : shipped?.generated
        ? "that Secret holds a certificate that we issue. Remove it from the list."
        : kindRefusal(object, options.allowedKinds);
    if (refusal) return [blocker("prerequisite-invalid", `Prerequisite ${describe(object)}: ${refusal}`)];
    seen.add(key);
    const secret = secrets.areIn(object);
    // Prerequisites are applied in the order of their list, so it moves to the end.
    declared.delete(key);
    if (shipped)
      declared.set(key, {
        object: mergePatch(shipped.object, object),
        extended: true,
        secret: secret || shipped.secret,
      });
    else declared.set(key, { object, prerequisite: { createOnly, waitFor: expectationOf(waitFor) }, secret });
    return [];
  });
  return { placed, findings: [...findings, ...refusals] };
}

/** A user name in a Secret is often the product's name too, and must not hide the images and APIs that bear it. */
export function renderedSecrets(options: ExtensionOptions, secrets: Secrets): Secrets {
  const { config, patches, imageMirrors } = options;
  const settings = isObject(config) ? { ...config, watchNamespace: undefined, watchNamespaces: undefined } : config;
  return secrets.within([settings, patches?.map(({ patch }) => patch), imageMirrors, secrets.derived]);
}

export async function renderHop(step: Stop, context: HopContext): Promise<RenderedHop> {
  const rendered = await renderExplained(step, context);
  const { objects, watchedNamespaces, certificates, images, findings, postRendered, helm } = rendered;
  for (const leaf of rendered.secretLeaves ?? []) context.secrets.add(leaf, { isDerived: true });
  const patchesCrds =
    postRendered !== undefined ||
    context.options.patches?.some(({ target }) => target.kind === "CustomResourceDefinition");
  const secrets = renderedSecrets(context.options, context.secrets);
  const declared = new Map<string, Declared>();
  for (const object of objects) {
    const secret = (patchesCrds === true || !isCrd(object)) && secrets.areIn(object);
    declared.set(keyOf(object), { object, ...rendered.roleOf?.(object), secret });
  }
  for (const { secretName: name, namespace } of certificates) {
    const object = { apiVersion: "v1", kind: "Secret", metadata: { name, namespace }, type: "kubernetes.io/tls" };
    declared.set(keyOf(object), { object, generated: true });
  }
  const { placed, findings: prerequisiteFindings } = addPrerequisites(declared, context);
  // Only a render tells which CRDs a chart has.
  const release = helm ? withApis({ ...step.release, helm }, apiPropertiesOf(objects)) : step.release;
  const signalProblems =
    release.readiness === undefined ? [] : readinessShape(release.readiness, "pulumi-olm.dev/upgrade-readiness");
  const overridden = context.options.upgradeReadiness !== undefined;
  return {
    postRendered,
    hop: {
      release: signalProblems.length > 0 ? { ...release, readiness: undefined } : release,
      byEdge: step.byEdge,
      namespace: context.namespace,
      watchedNamespaces,
      objects: [...declared.values()],
      declaredKeys: declaredKeysOf(rendered, context.options, postRendered?.given, placed),
      fromOdlm: placed.filter((_, at) => context.options.prerequisites?.[at]?.fromOdlm).map(keyOf),
      certificates,
      generated: rendered.generated?.length ? rendered.generated : undefined,
      images: secrets.mask(images),
    },
    findings: [
      ...findings,
      ...prerequisiteFindings,
      ...clusterRequirements(step, context),
      ...(overridden ? [] : signalProblems).map((problem) =>
        blocker(
          "readiness-annotation-invalid",
          `${release.name} has a faulty annotation: ${problem} Tell its author, and set upgradeReadiness to replace it.`,
        ),
      ),
    ],
  };
}
