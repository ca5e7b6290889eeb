import type { RenderOptions } from "../bundle/model.js";
import { isObject } from "../common/json.js";
import { hasUnknowns, withoutUnknowns } from "../common/unknown.js";
import type { RenderResult } from "../formats/installable.js";
import { apiPropertiesOf } from "../formats/plain-objects.js";
import { isNamespace } from "../k8s/kinds.js";
import { mergePatch } from "../k8s/merge.js";
import { describe, gvkText, isCrd, keyOf, type Gvk, type KubeObject } from "../k8s/objects.js";
import type { Secrets } from "../k8s/secrets.js";
import { isNamespaced } from "../kube/discovery.js";
import type { Declared, Hop } from "../model/change.js";
import { blocker, blockersOf, note, warning, type Finding } from "../model/findings.js";
import { withApis } from "../model/properties.js";
import type { Release } from "../model/record.js";
import { withoutRepeatedKeys } from "../model/repeated-keys.js";
import { readinessShape } from "../observe/readiness.js";
import { compareVersions, meetsKubeVersion } from "../resolve/index.js";
import type { Stop } from "./bundles.js";
import { declaredKeysOf } from "./declared-keys.js";
import type { ClusterFacts } from "./facts.js";
import { expectationOf, renderOptionsOf, type ExtensionOptions } from "./options.js";
import { postRender, type PostRendered } from "./post-render.js";
import { kindRefusal } from "./scope.js";

export interface HopContext {
  readonly package: string;
  readonly options: ExtensionOptions;
  readonly namespace: string;
  readonly secrets: Secrets;
  readonly facts?: ClusterFacts;
  readonly serves?: (api: Gvk) => boolean;
  readonly installed?: Release;
  /** A dependency gets a `watchNamespace` where it needs one, as its user never asked for it. */
  readonly isDependency: boolean;
  readonly fixed: boolean;
  readonly isPreview?: boolean;
  /** The Helm release that it takes over. */
  readonly adopted?: Release["helm"];
}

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

async function render(step: Stop, context: HopContext): Promise<RenderResult & Pick<RenderedHop, "postRendered">> {
  const { options, namespace, facts } = context;
  const option = options.postRender;
  if (!option) return renderWith(step, context);
  const about = { package: context.package, version: step.release.version, namespace };
  let postRendered: PostRendered | undefined;
  const rendered = await renderWith(step, context, (given) => {
    postRendered = postRender(option, given, about, facts?.discovery);
    const { objects, findings } = postRendered;
    return { objects, findings: [...findings, ...droppedNamespaces(given, objects, namespace)] };
  });
  return { ...rendered, postRendered };
}

async function renderWith(
  step: Stop,
  context: HopContext,
  change?: RenderOptions["postRender"],
): Promise<RenderResult> {
  const { options, namespace, serves, installed } = context;
  const config = context.isDependency ? withNeededWatch(step, options.config, namespace) : options.config;
  const asked = { ...renderOptionsOf(options, namespace), config };
  const { facts, secrets, isPreview, adopted } = context;
  const where = { serves, facts, secrets, isPreview, adopted, from: installed };
  const rendered = await step.bundle.render({ ...where, ...asked, postRender: change });
  const problems = blockersOf(rendered.findings);
  if (problems.length === 0) {
    const watch = Object.entries(isObject(config) && config !== options.config ? config : {});
    const given = watch
      .filter(([key]) => key.startsWith("watchNamespace"))
      .map(([key, value]) =>
        note(
          "watch-namespace-chosen",
          `${context.package} can't watch all namespaces, so it is given ${key}: ${JSON.stringify(value)}. List it in extensions to choose another.`,
        ),
      );
    return { ...rendered, findings: [...given, ...rendered.findings] };
  }
  if (hasUnknowns(asked)) {
    // A placeholder is text, and may stand where a list or a namespace belongs.
    const known = withoutUnknowns(asked);
    const retried = await step.bundle.render({
      ...where,
      ...known,
      postRender: change,
      config: hasUnknowns(config) ? withNeededWatch(step, known.config, namespace) : config,
    });
    return {
      ...retried,
      findings: [
        warning(
          "preview-tentative-config",
          "Some of config or patches isn't known yet, so this preview leaves it out and is tentative.",
        ),
        ...retried.findings,
      ],
    };
  }
  const isPostRenderAtFault = rendered.findings.some(({ code }) => code === "post-render-invalid");
  if (!installed || installed.digest === step.release.digest || isPostRenderAtFault) return rendered;
  const configAtFault =
    blockersOf(
      (await step.bundle.render({ ...where, ...asked, config: step.bundle.defaultConfig(namespace) })).findings,
    ).length < problems.length;
  const [cause, fix] = configAtFault
    ? ["the present config isn't valid for", `Correct it as follows. If it suits ${installed.version}, you can also`]
    : ["of problems in", "Resolve them, or"];
  const move = compareVersions(step.release, installed) < 0 ? "downgrade" : "upgrade";
  const lead = `The ${move} of ${context.package} from ${installed.version} is blocked, because ${cause} ${step.release.version}. ${fix} stay with version: "${installed.version}".`;
  return { ...rendered, findings: [blocker("upgrade-blocked", lead), ...rendered.findings] };
}

function clusterRequirements({ bundle, release }: Stop, { facts, serves, installed, fixed }: HopContext): Finding[] {
  if (!facts || installed?.digest === release.digest) return [];
  const tooOld = fixed && bundle.minKubeVersion && !meetsKubeVersion(bundle.minKubeVersion, facts.kubeVersion);
  return [
    ...(tooOld
      ? [
          blocker(
            "kubernetes-too-old",
            `${release.name} needs Kubernetes ${bundle.minKubeVersion}, and the cluster runs ${facts.kubeVersion}. Upgrade the cluster, or choose an older version.`,
          ),
        ]
      : []),
    ...bundle.nativeApis
      .filter((api) => !serves?.(api))
      .map((api) => ({
        ...blocker(
          "required-api-missing",
          `${release.name} needs the API ${gvkText(api)}, which the cluster doesn't serve. Install what provides it first.`,
        ),
        curable: true,
      })),
  ];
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
    const given = objects[index] as KubeObject;
    const { status: _status, ...body } = given;
    const { name, labels, annotations, ownerReferences, finalizers } = given.metadata;
    const scope = isNamespaced(given, crds, facts?.discovery) ? (given.metadata.namespace ?? namespace) : undefined;
    const object: KubeObject = {
      ...body,
      metadata: { name, namespace: scope, labels, annotations, ownerReferences, finalizers },
    };
    const key = keyOf(object);
    placed.push(object);
    const refusal = seen.has(key) ? "it is listed twice. Keep one." : kindRefusal(object, options.allowedKinds);
    if (refusal) return [blocker("prerequisite-invalid", `Prerequisite ${describe(object)}: ${refusal}`)];
    seen.add(key);
    const shipped = declared.get(key);
    const secret = secrets.areIn(object);
    declared.delete(key);
    if (shipped && !shipped.generated)
      declared.set(key, {
        object: mergePatch(shipped.object, object),
        extended: true,
        secret: secret || shipped.secret,
      });
    else declared.set(key, { object, prerequisite: { createOnly, waitFor: expectationOf(waitFor) }, secret });
    return shipped?.generated
      ? [
          blocker(
            "prerequisite-invalid",
            `Prerequisite ${describe(object)}: that Secret holds a certificate that we issue. Remove it from the list.`,
          ),
        ]
      : [];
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
  const rendered = await render(step, context);
  const {
    objects,
    watchedNamespaces,
    certificates,
    images,
    findings,
    postRendered,
    secretLeaves = [],
    helm,
  } = rendered;
  for (const leaf of secretLeaves) context.secrets.add(leaf, { isDerived: true });
  const patchesCrds =
    postRendered !== undefined ||
    context.options.patches?.some(({ target }) => target.kind === "CustomResourceDefinition");
  const secrets = renderedSecrets(context.options, context.secrets);
  const declared = new Map<string, Declared>(
    objects.map((object) => [
      keyOf(object),
      {
        object,
        ...rendered.roleOf?.(object),
        secret: (patchesCrds === true || !isCrd(object)) && secrets.areIn(object),
      },
    ]),
  );
  for (const { secretName: name, namespace } of certificates) {
    const object = { apiVersion: "v1", kind: "Secret", metadata: { name, namespace }, type: "kubernetes.io/tls" };
    declared.set(keyOf(object), { object, generated: true });
  }
  const { placed, findings: prerequisiteFindings } = addPrerequisites(declared, context);
  const { byEdge } = step;
  // Only a render tells which CRDs a chart has.
  const release = helm ? withApis({ ...step.release, helm }, apiPropertiesOf(objects)) : step.release;
  const signalProblems =
    release.readiness === undefined ? [] : readinessShape(release.readiness, "pulumi-olm.dev/upgrade-readiness");
  const overridden = context.options.upgradeReadiness !== undefined;
  return {
    postRendered,
    hop: {
      release: signalProblems.length > 0 ? { ...release, readiness: undefined } : release,
      byEdge,
      namespace: context.namespace,
      watchedNamespaces,
      objects: [...declared.values()],
      declaredKeys: declaredKeysOf(objects, context.options, postRendered?.given, placed),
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
