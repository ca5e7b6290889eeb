import type { Rendered } from "../bundle/model.js";
import { podImagesOf, withPodImages } from "../bundle/pod-images.js";
import { OlmError } from "../common/errors.js";
import type { Installable } from "../formats/installable.js";
import type { KubeObject } from "../k8s/objects.js";
import { refuseOn, warning } from "../model/findings.js";
import { withGenerated } from "../model/generated.js";
import type { Pin } from "../model/record.js";
import { applyMirrors, parseReference } from "../oci/reference.js";
import { describeRequirements } from "../resolve/index.js";
import { renderOptionsOf, type ExtensionOptions } from "./options.js";
import { postRender } from "./post-render.js";
import type { ExtensionRequest } from "./request.js";
import { select } from "./select.js";
import type { Selection } from "./selection.js";
import { unsignedImages } from "./verify-images.js";

/** The one bundle that a request comes to on an empty cluster, whatever it depends on. */
export async function selectAlone(request: ExtensionRequest): Promise<Selection & { readonly bundle: Installable }> {
  const [selection] = await select([request], { ignoreDependencies: true });
  const bundle = selection?.steps.at(-1)?.bundle;
  if (!selection || !bundle) throw new OlmError(`${request.package} has no bundle to render.`);
  return { ...selection, bundle };
}

/** For each pod image that a lock pins, the name by digest that an install would run. */
export function lockedImages(
  objects: readonly KubeObject[],
  { images = {} }: Pin,
  { lock, imageMirrors }: ExtensionOptions,
): Map<string, string> {
  const used = new Set(podImagesOf(objects).map(({ image }) => image));
  return new Map(
    Object.entries(lock === undefined ? {} : images).flatMap(([original, digest]) => {
      const image = applyMirrors(original, imageMirrors);
      return used.has(image) ? [[image, `${parseReference(image).name}@${digest}`]] : [];
    }),
  );
}

/** Renders a request with no cluster and no lifecycle. Throws `OlmError` where it can't be rendered. */
export async function renderAlone(request: ExtensionRequest): Promise<Rendered> {
  const { bundle, target, findings: ofChoosing } = await selectAlone(request);
  const { namespace = bundle.defaultNamespace, postRender: option } = request.options;
  const context = { package: request.package, version: target.version, namespace };
  const rendered = await bundle.render({
    ...renderOptionsOf(request.options, namespace),
    postRender: option && ((objects) => postRender(option, objects, context)),
  });
  refuseOn(rendered.findings);
  const unsigned = await unsignedImages(podImagesOf(rendered.objects), target, request);
  if (unsigned.length > 0) throw new OlmError(unsigned);
  const needs = describeRequirements(target.properties);
  const secretNames = rendered.certificates.map(({ secretName }) => secretName).join(", ");
  const findings = [...ofChoosing, ...rendered.findings];
  if (needs.length > 0) {
    const text = `${target.name} needs ${needs.join(" and ")}, which isn't rendered with it.`;
    findings.push(warning("dependencies-not-rendered", text));
  }
  if (secretNames) {
    const text = `Self-signed certificates are made only by an Extension, so the Secrets ${secretNames} and their CA bundles are missing. Supply them, or set certificates to "cert-manager" or "openshift".`;
    findings.push(warning("certificates-not-rendered", text));
  }
  const values = rendered.generated?.map(({ value }) => value) ?? [];
  const pinned = lockedImages(rendered.objects, target, request.options);
  const objects = rendered.objects.map((object) => withPodImages(object, pinned));
  return { ...rendered, objects: values.length > 0 ? withGenerated(objects, values) : objects, findings };
}
