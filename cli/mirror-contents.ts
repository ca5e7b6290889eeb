import { mapReportingAll } from "../provider/common/async.js";
import { OlmError } from "../provider/common/errors.js";
import { countOf } from "../provider/common/plural.js";
import { readLayout } from "../provider/mirror/layout.js";
import { nameOf, type Artifact } from "../provider/mirror/model.js";
import { readImage, readSignatures, type WantedImage } from "../provider/mirror/registry-source.js";
import type { Pin } from "../provider/model/record.js";
import { imageOf, isLocal, isPlain, placesOf } from "../provider/model/sources.js";
import { parseReference } from "../provider/oci/reference.js";
import type { LockedPackages } from "../provider/plan/lock.js";
import type { Invocation } from "./command.js";
import { configsOf } from "./config.js";
import { aboutImage, imagesOfPin, isSkipped, pinsIn } from "./lock-images.js";
import { openCatalogs, pullOptionsOf, registryOf, requestFor } from "./sources.js";
import { requireSigned, signerOf } from "./verify.js";

/** The images that the lock itself names. */
function listedIn({ source, images = {} }: Pin): WantedImage[] {
  const pinned = Object.entries(images).map(([image, digest]) => ({ image, digest }));
  const own = imageOf(source);
  return [...(own ? [{ image: own }] : []), ...pinned];
}

function sourceWarning({ name, source }: Pin): string | undefined {
  if (imageOf(source)) return undefined;
  if ("chart" in source && !isLocal(source))
    return `${name} comes from a repository over HTTP, and is no image. Put it in a Helm repository on the far side, and list that as a catalog beside the lock.`;
  if (isPlain(source))
    return `${name} is read from ${placesOf(source).join(", ")}, and is no image. The far side needs it at the same place.`;
  return "directory" in source
    ? `${name} is the folder ${source.directory}, and no image. Carry that folder with the project.`
    : `${name} came inline with its catalog, and is no image. The far side needs that catalog too.`;
}

async function wantedBy(packages: LockedPackages, invocation: Invocation): Promise<WantedImage[]> {
  const { sources, flags, warn } = invocation;
  const configs = configsOf(invocation, Object.keys(packages));
  const catalogs = sources.length > 0 ? await openCatalogs(invocation, Object.keys(packages)) : [];
  const options = { registry: registryOf(invocation), verify: signerOf(invocation, "bundles") };
  const ofPins = await mapReportingAll(pinsIn(packages), async (hop) => {
    const { name, pin } = hop;
    const request = requestFor(name, { ...options, config: configs.get(name) }, catalogs, invocation);
    const named = await imagesOfPin(hop, request, invocation);
    const problem = sourceWarning(pin);
    if (problem) warn("source-not-mirrored", problem);
    const unpinned = named.filter((image) => !Object.hasOwn(pin.images ?? {}, image));
    return [...listedIn(pin), ...unpinned.map((image) => ({ image }))];
  });
  const all: WantedImage[] = [...ofPins.flat(), ...(flags["add-image"] ?? []).map((image) => ({ image }))];
  // Of those that want one tag the last gets it, and one that isn't pinned can't do without it.
  const ordered = all.toSorted((a, b) => Number(!a.digest) - Number(!b.digest)).toReversed();
  const distinct = new Map(ordered.map((wanted) => [`${wanted.image} ${wanted.digest}`, wanted]));
  return [...distinct.values()].reverse().filter(({ image }) => !isSkipped(image, invocation));
}

/** Each once. An image whose tag a later one takes goes by its digest. */
function distinctArtifacts(artifacts: readonly Artifact[]): Artifact[] {
  const owners = new Map(artifacts.map((artifact) => [nameOf(artifact), artifact.manifest.digest]));
  const named = artifacts.map((one) =>
    owners.get(nameOf(one)) === one.manifest.digest ? one : { ...one, tag: undefined },
  );
  return [...new Map(named.map((artifact) => [nameOf(artifact), artifact])).values()];
}

/** The bundles of every hop, the images that they name, and the signatures of all. Nothing large is read yet. */
export async function contentsOfLock(packages: LockedPackages, invocation: Invocation): Promise<Artifact[]> {
  const options = pullOptionsOf(invocation);
  const wanted = await wantedBy(packages, invocation);
  invocation.progress(`Reading the manifests of ${countOf(wanted.length, "image")}`);
  const bundles = new Set(pinsIn(packages).flatMap(({ pin }) => imageOf(pin.source) ?? []));
  const [bundleSigner, imageSigner] = [signerOf(invocation, "bundles"), signerOf(invocation, "images")];
  const read = async (one: WantedImage): Promise<Artifact[]> => {
    const image = await readImage(one, options);
    const signer = bundles.has(one.image) ? bundleSigner : imageSigner;
    if (signer) await requireSigned([{ ...one, digest: image.manifest.digest }], signer, options);
    return [image, ...(invocation.flags["no-signatures"] ? [] : await readSignatures(image, options))];
  };
  return distinctArtifacts((await mapReportingAll(wanted, (one) => aboutImage(one.image, read(one)))).flat());
}

/** All that a folder holds. It must have what the lock names, where there is one. */
export async function contentsOfFolder(
  folder: string,
  packages: LockedPackages,
  invocation: Invocation,
): Promise<Artifact[]> {
  const { artifacts, unnamed } = await readLayout(folder);
  if (unnamed > 0)
    invocation.warn("images-incomplete", `${unnamed} of the entries in ${folder} name no registry, and are left out.`);
  const held = new Set(artifacts.map((artifact) => nameOf({ ...artifact, tag: undefined })));
  const missing = pinsIn(packages)
    .flatMap(({ pin }) => listedIn(pin))
    .filter(({ image }) => !isSkipped(image, invocation))
    .filter(({ image, digest: locked }) => {
      const { registry, repository, digest = locked } = parseReference(image);
      return !held.has(`${registry}/${repository}@${digest}`);
    });
  if (missing.length > 0) {
    const names = [...new Set(missing.map(({ image }) => image))].join(", ");
    throw new OlmError(`${folder} lacks ${names}, which the lock needs. Run mirror --to-dir with this lock again.`);
  }
  return artifacts.filter((artifact) => !isSkipped(nameOf(artifact), invocation));
}
